// Command scproxy adds self-consistency to OpenAI-compatible calls.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"
)

type commands struct {
	Serve   serveCommand   `cmd:"" default:"withargs" help:"Run the proxy (the default)."`
	Demo    demoCommand    `cmd:"" help:"See votes through the real proxy, on a simulated model. Needs no key."`
	Ask     askCommand     `cmd:"" help:"Put one question to a vote."`
	Eval    evalCommand    `cmd:"" help:"Measure whether voting pays on a data set, and how many samples it takes."`
	Check   checkCommand   `cmd:"" help:"Check a config file."`
	Key     keyCommand     `cmd:"" help:"Make a key for a tenant."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// environment is the streams that a command talks through.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

func main() {
	logging.Disable() // go-redis would put lines of plain text among the JSON logs
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	if err := run(ctx, os.Args[1:], &environment{os.Stdin, os.Stdout, os.Stderr}); err != nil {
		fmt.Fprintln(os.Stderr, "scproxy:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, env *environment) error {
	parser, err := kong.New(&commands{},
		kong.Name("scproxy"),
		kong.Description("Sample a model several times and return the majority response, for any OpenAI-compatible app."),
		kong.Writers(env.stdout, env.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(env))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see scproxy --help)", err)
	}
	return command.Run()
}
