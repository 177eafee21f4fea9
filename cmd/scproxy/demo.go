package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/price"
	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

const anyPort = "127.0.0.1:0"

type demoCommand struct {
	Serve       bool   `help:"Stay up afterwards, to be tried with curl or an SDK."`
	Listen      string `placeholder:"ADDR" help:"Address for the API (default: a free loopback port)."`
	AdminListen string `placeholder:"ADDR" help:"Address for the status page (default: a free loopback port)."`
	Report      string `placeholder:"DIR" help:"Evaluate the simulated model instead, and write the report to this folder."`
}

func (c *demoCommand) Run(ctx context.Context, env *environment) (err error) {
	model := sim.Model{ErrorRates: map[sim.Task]float64{sim.Invoices: 0.2}}
	if c.Report == "" {
		model.Latency = 100 * time.Millisecond
	}
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	upstream := &http.Server{Handler: sim.New(model.Script()), ReadTimeout: time.Minute}
	go upstream.Serve(listener) //nolint:errcheck // if it fails, so do the calls to it
	defer upstream.Close()

	cfg := proxy.DefaultConfig()
	cfg.SetUpstream("http://" + listener.Addr().String() + "/v1")
	cfg.Listen, cfg.AdminListen = cmp.Or(c.Listen, anyPort), cmp.Or(c.AdminListen, anyPort)
	s, err := startService(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop(slog.New(slog.DiscardHandler))) }()
	return c.show(ctx, env, s)
}

func (c *demoCommand) show(ctx context.Context, env *environment, s *service) error {
	out, baseURL := newScreen(env.stdout), localURL(s.address)+"/v1"
	fmt.Fprintf(out, "The real proxy is at %s, in front of a %s.\nNo key, network or language model is involved.\n", baseURL, out.paint(bold, "simulated model"))
	var err error
	if c.Report != "" {
		err = demoReport(ctx, env, client{s.proxy, nil}, c.Report)
	} else {
		err = demoVotes(ctx, out, client{s.proxy, nil})
	}
	if err != nil {
		return err
	}
	if !c.Serve {
		fmt.Fprint(out, "\nNext: demo --serve stays up for curl, demo --report DIR shows what eval finds,\nand ask --model NAME QUESTION votes on a real model.\n")
		return nil
	}
	fmt.Fprintf(out, "\nStill serving; Ctrl-C stops it. The status page is at %s/. Try:\n\n", localURL(s.adminAddress))
	fmt.Fprintf(out, "curl -i %s/responses -H '%s: 5' -H 'Content-Type: application/json' -d '{\"model\": %q, \"input\": \"What is 387 * 46?\"}'\n", baseURL, proxy.Header, sim.ModelName)
	select {
	case err = <-s.failed:
	case <-ctx.Done():
	}
	return err
}

// localURL names a listener to a client on this machine. One that listens everywhere
// has an address that Windows cannot dial, and that the status page refuses.
func localURL(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

// demoVotes holds four votes. A seed makes them go the same way every time, and the problems were picked for how.
func demoVotes(ctx context.Context, out screen, c client) error {
	problems := sim.Problems(1, 25)
	for i, scene := range []struct {
		title, header string
		problem       sim.Problem
		show          func(screen, reply)
	}{
		{"Spellings of one number vote together, and outvote a slip", "5", problems[2], showSamples},
		{"A tie is reported as a tie", "5", problems[12], showSamples},
		{"An easy question stops early", "5; mode=cheap", problems[24], showSamples},
		{"No two extractions are alike, but each field has a majority", "5; ignore=summary", sim.Invoices.Problems(1, 68)[67], showFields},
	} {
		fmt.Fprintf(out, "\n%s\n\n%s\n", out.paint(bold, fmt.Sprintf("%d. %s", i+1, scene.title)), scene.problem.Question)
		header := scene.header + "; detail"
		fmt.Fprintf(out, "%s\n\n> %s: %s\n\n", out.paint(dim, "(The right answer is "+scene.problem.Answer+".)"), proxy.Header, header)
		request := api.Chat.Request(sim.ModelName, scene.problem.Question)
		request.Body, _ = sjson.Set(request.Body, "seed", 1) // the path is valid
		r, err := c.vote(ctx, request, header)
		if err != nil {
			return err
		}
		scene.show(out, r)
		fmt.Fprintln(out)
		for _, name := range slices.Sorted(maps.Keys(r.header)) {
			if strings.HasPrefix(name, proxy.Header) && name != proxy.Header+"-Id" {
				fmt.Fprintf(out, "< %s: %s\n", name, out.paint(outcomeStyle(r.verdict.Outcome), oneLine(r.header.Get(name), 60)))
			}
		}
	}
	return nil
}

// showSamples shows how each reply ends, and the tally.
func showSamples(out screen, r reply) {
	const width = 64
	for i, b := range r.verdict.Ballots {
		text := []rune(strings.Join(strings.Fields(b.Text), " "))
		if len(text) > width {
			text = append([]rune("…"), text[len(text)-width+1:]...)
		}
		fmt.Fprintf(out, "  sample %d  %s\n", i+1, string(text))
	}
	fmt.Fprintln(out)
	out.tally(r.verdict, extract.Options{})
}

// showFields shows each sample's value for each disputed field, and stars those that were outvoted.
func showFields(out screen, r reply) {
	paths := r.verdict.Disputed
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\t\t%s\t\n", strings.Join(paths, "\t"))
	for i, b := range r.verdict.Ballots {
		fmt.Fprintf(table, "\tsample %d\t", i+1)
		for _, path := range paths {
			value := gjson.Get(b.Text, path).String()
			if value != gjson.Get(r.Text, path).String() {
				value += " *"
			}
			fmt.Fprintf(table, "%s\t", value)
		}
		if b.Returned {
			fmt.Fprint(table, out.paint(green, "← returned"))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	fmt.Fprintln(out, out.paint(dim, "  * outvoted"))
}

func demoReport(ctx context.Context, env *environment, c client, folder string) error {
	job := eval.Job{
		Source: "generated word problems", Samples: 9, Out: folder, Simulated: true,
		Parallel: 1, // so that the seeded model gives the same report every time
		Setup:    eval.Setup{Upstream: "demo", Model: sim.ModelName},
		Draw:     (&sampler{client: c, log: env.stderr}).draw,
	}
	example, err := price.New(price.PerMillion{Input: new(0.5), Output: new(2.0)})
	if err != nil {
		return err
	}
	job.Price, job.Notes = &example, []string{"The prices are made up: $0.50 for a million input tokens, and $2 for output."}
	for i, p := range sim.Problems(1, 300) {
		job.Questions = append(job.Questions, dataset.Question{
			Line: i + 1, Request: api.Chat.Request(sim.ModelName, p.Question), Text: p.Question, Bare: true, Gold: []string{p.Answer},
		})
	}
	return runJob(ctx, env, job)
}
