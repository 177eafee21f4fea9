package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/test/bench/profile"
)

// clientJobVariable holds a clientJob as JSON, and makes this program run it.
const clientJobVariable = "BENCH_CLIENT_JOB"

// A clientJob is load from a Go program. It runs in a process of its own, so that the upstream's CPU time is not counted.
type clientJob struct {
	Call       call
	Upstream   string
	Middleware bool
	Length     time.Duration
}

func measureMiddleware(ctx context.Context, b *bench) error {
	if err := measureHop(ctx, b); err != nil {
		return err
	}
	heading("Middleware", fmt.Sprintf("The CPU time per request of a Go program that calls an HTTP/2 upstream over TLS, alone and through `Transport`. "+
		"It makes %d calls at once, or one if they are large. Hops are for what the middleware adds, and so include a vote's four further calls.", busyClients),
		"Call", "Without it", "Unvoted", "Hops added", "Vote of 5", "Hops added")
	for _, c := range append(ordinaryCalls(true), largeChatCalls()...) {
		if !b.wants(c.unvoted()) && !b.wants(c.voted()) {
			continue
		}
		if err := compareClients(ctx, b, c); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return nil
}

func compareClients(ctx context.Context, b *bench, c call) error {
	u := startUpstream(c.canned(), c.Secure)
	defer u.Close()
	job := clientJob{Call: c.named(c.Name + ", without it"), Upstream: u.URL, Length: b.perRow * 2 / 3}
	alone, err := clientCPU(ctx, b, job)
	if err != nil {
		return err
	}
	cells := []string{c.Name, brief(alone)}
	job.Middleware = true
	for _, job.Call = range []call{c.unvoted(), c.voted()} {
		cpu, err := clientCPU(ctx, b, job)
		if err != nil {
			return err
		}
		cells = append(cells, brief(cpu), inHops(b, cpu-alone))
	}
	row(cells...)
	return nil
}

// clientCPU runs a job in another process, and returns its CPU time per request.
func clientCPU(ctx context.Context, b *bench, job clientJob) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	encoded, _ := json.Marshal(job) // it has only numbers and strings
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(b.environment(job.Call.Name), clientJobVariable+"="+string(encoded)), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(string(out))
}

// runClient runs a job in this process, and prints its CPU time per request.
func runClient(ctx context.Context, encoded string) error {
	var job clientJob
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	var through http.RoundTripper = newTransport()
	if job.Middleware {
		cfg := proxy.DefaultConfig()
		cfg.SetUpstream(job.Upstream + "/v1")
		p, err := proxy.New(cfg)
		if err != nil {
			return err
		}
		defer p.Close()
		through = p.Transport(through)
	}
	body := job.Call.body()
	send := func() error { return job.Call.send(through, job.Call.request(ctx, job.Upstream, body)) }
	if _, err := job.Call.sendFor(job.Length/5, send); err != nil {
		return err
	}
	defer profile.FromEnv()()
	before := ownCPU()
	sent, err := job.Call.sendFor(job.Length, send)
	if err != nil {
		return err
	}
	fmt.Print((ownCPU() - before) / time.Duration(sent))
	return nil
}

// ownCPU returns the user and system time that this process has had, read as the server's is.
func ownCPU() time.Duration {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, _ := registry.Gather() // the collector reports no errors
	for _, family := range families {
		if family.GetName() == cpuMetric {
			return time.Duration(family.GetMetric()[0].GetCounter().GetValue() * float64(time.Second))
		}
	}
	return 0
}
