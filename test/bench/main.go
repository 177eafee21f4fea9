// Command bench measures scproxy and prints Markdown tables. It needs only Go,
// and also measures nginx and Redis if they are installed. All traffic stays on
// loopback, and the model is simulated.
//
//	go run ./test/bench                 # every section; -h lists them
//	go run ./test/bench budgets price   # only these sections
//	go run ./test/bench -quick          # a trial, whose figures mean little
//
// To find where one row's CPU time goes:
//
//	go run ./test/bench -row 'chat, streamed, vote' -cpuprofile /tmp/profiles calls
//	go tool pprof -top /tmp/profiles/calls-chat-streamed-vote-of-5.*
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A bench is what the sections share.
type bench struct {
	folder      string // removed afterwards
	binary      string
	certificate string // the upstreams', as a file
	section     string // the one that is running
	quick       bool
	perRow      time.Duration
	rows        *regexp.Regexp
	profiles    string        // a folder, or empty
	hop         time.Duration // nginx's CPU time for a request, or 0 until it has been measured
}

type section struct {
	name, about string
	print       func(context.Context, *bench) error
}

func sections() []section {
	return []section{
		{"calls", "the server's CPU per request on each API, with a TLS upstream", measureCallsOverTLS},
		{"calls-http", "the same with a plain HTTP upstream", measureCallsOverHTTP},
		{"inputs", "the same for large JSON, many tool calls, long streams and large prompts", measureInputs},
		{"middleware", "the CPU that the middleware adds to a Go client", measureMiddleware},
		{"ask", "the command line, from start to exit", measureAsk},
		{"budgets", "the CPU that each budget store adds", measureBudgets},
		{"shadow", "a shadowed call's time to first byte", measureShadow},
		{"ratelimit", "calls a second under rate limits that are shared through a distant Redis", measureRateLimit},
		{"memory", "the memory of 2,000 short votes in flight", measureMemory},
		{"overload", "500 streamed votes at once, at 16,000 tokens a sample", measureOverload},
		{"price", "accuracy, cost and wait on the fitted model, on a fake clock", measurePrice},
		{"modes", "the same for each mode", measureModes},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if job := os.Getenv(clientJobVariable); job != "" {
		err = runClient(ctx, job)
	} else {
		err = run(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	b := parseFlags()
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	if b.folder, err = os.MkdirTemp("", "scproxy-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	b.certificate = filepath.Join(b.folder, "upstream.pem")
	if err := errors.Join(saveCertificate(b.certificate), b.build(ctx)); err != nil {
		return err
	}
	fmt.Printf("%s on %s/%s with %d cores, shared by the proxy, the clients and the upstream.\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range chosen {
		b.section = s.name
		began := time.Now()
		if err := s.print(ctx, b); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Fprintf(os.Stderr, "\n(%s took %v)\n", s.name, time.Since(began).Round(time.Second))
	}
	return nil
}

func parseFlags() *bench {
	b := &bench{rows: regexp.MustCompile("")}
	flag.BoolVar(&b.quick, "quick", false, "run a short, small trial")
	flag.DurationVar(&b.perRow, "time", 1500*time.Millisecond, "how long each row is under load")
	flag.Func("row", "measure only the rows that match this `regexp`, such as 'Messages, whole, vote'", func(pattern string) (err error) {
		b.rows, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flag.Func("cpuprofile", "write each row's CPU profile to this `folder`", func(folder string) (err error) {
		if b.profiles, err = filepath.Abs(folder); err != nil {
			return err
		}
		return os.MkdirAll(folder, 0o750)
	})
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./test/bench [flags] [section ...]")
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr, "Sections:")
		for _, s := range sections() {
			fmt.Fprintf(os.Stderr, "  %-12s %s\n", s.name, s.about)
		}
	}
	flag.Parse()
	b.perRow = sized(b, b.perRow, turn)
	return b
}

// choose returns the named sections, or all of them.
func choose(names []string) ([]section, error) {
	all := sections()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s section) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no section %q: -h lists them, and flags go before them", name)
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(names) > 0 && !slices.Contains(names, s.name) }), nil
}

// sized returns the size for a full run or for a quick one.
func sized[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}
