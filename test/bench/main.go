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
	ctx      context.Context // ends the processes, and so the requests to them
	folder   string          // removed afterwards
	section  string          // the one that is running
	quick    bool
	perRow   time.Duration
	rows     *regexp.Regexp
	profiles string        // a folder, or empty
	hop      time.Duration // nginx's CPU time for a request, or 0 until it has been measured
}

type section struct {
	name, about string
	measure     func(*bench)
}

var sections = []section{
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

func main() {
	if err := try(run); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() {
	if job := os.Getenv(clientJobVariable); job != "" {
		runClientJob(job)
		return
	}
	b, names := parseFlags(), flag.Args()
	for _, name := range names {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			fail("there is no section %q: -h lists them, and flags go before them", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b.ctx, b.folder = ctx, must(os.MkdirTemp("", "scproxy-bench"))
	defer os.RemoveAll(b.folder)
	b.write(certificateFile, upstreamCertificate())
	b.build()

	fmt.Printf("%s on %s/%s with %d cores, shared by the proxy, the clients and the upstream.\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections {
		if len(names) == 0 || slices.Contains(names, s.name) {
			b.section = s.name
			began := time.Now()
			during(s.name, func() { s.measure(b) })
			fmt.Fprintf(os.Stderr, "\n(%s took %v)\n", s.name, time.Since(began).Round(time.Second))
		}
	}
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
		for _, s := range sections {
			fmt.Fprintf(os.Stderr, "  %-12s %s\n", s.name, s.about)
		}
	}
	flag.Parse()
	b.perRow = sized(b, b.perRow, turn)
	return b
}

// sized returns the size for a full run or for a quick one.
func sized[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}

// wants reports whether -row asks for a call, and this machine can measure it.
func (b *bench) wants(c call) bool {
	switch {
	case c.Nginx && (runtime.GOOS != "linux" || !installed("nginx")): // its CPU time is read from /proc
		return false
	case c.Secure && (runtime.GOOS == "darwin" || runtime.GOOS == "windows"): // they ignore SSL_CERT_FILE
		return false
	}
	return c.Baseline || b.rows.MatchString(c.Name)
}

// eachRow measures the calls that are wanted, one after another.
func (b *bench) eachRow(calls []call, measure func(call)) {
	for _, c := range calls {
		if b.wants(c) {
			during(c.Name, func() { measure(c) })
		}
	}
}
