package main

import (
	"encoding/json"
	"fmt"
	"os"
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

func measureMiddleware(b *bench) {
	measureHop(b)
	heading("Middleware", fmt.Sprintf("The CPU time per request of a Go program that calls an HTTP/2 upstream over TLS, alone and through `Transport`. "+
		"It makes %d calls at once, or one if they are large. Hops are for what the middleware adds, and so include a vote's four further calls.", busyClients),
		"Call", "Without it", "Unvoted", "Hops added", "Vote of 5", "Hops added")
	for _, c := range append(ordinaryCalls(true), largeChatCalls()...) {
		if b.wants(c.unvoted()) || b.wants(c.voted()) {
			during(c.Name, func() { compareClients(b, c) })
		}
	}
}

func compareClients(b *bench, c call) {
	u := startUpstream(c.canned(), c.Secure)
	defer u.Close()
	cpu := func(c call, middleware bool) time.Duration {
		job := must(json.Marshal(clientJob{Call: c, Upstream: u.URL, Middleware: middleware, Length: b.perRow * 2 / 3}))
		cmd := b.command(c.Name, must(os.Executable()))
		cmd.Env = append(cmd.Env, clientJobVariable+"="+string(job))
		return must(time.ParseDuration(output(cmd)))
	}
	alone, unvoted, voted := cpu(c.named(c.Name+", without it"), false), cpu(c.unvoted(), true), cpu(c.voted(), true)
	row(c.Name, brief(alone), brief(unvoted), inHops(b, unvoted-alone), brief(voted), inHops(b, voted-alone))
}

// runClientJob runs a job in this process, and prints its CPU time per request.
func runClientJob(encoded string) {
	var job clientJob
	check(json.Unmarshal([]byte(encoded), &job))
	c := newClient(job.Call, job.Upstream)
	if job.Middleware {
		cfg := proxy.DefaultConfig()
		cfg.SetUpstream(job.Upstream + "/v1")
		p := must(proxy.New(cfg))
		defer p.Close()
		c.through = p.Transport(c.through)
	}
	c.load(job.Length / 5)
	defer profile.FromEnv()()
	before := ownCPU()
	sent := c.load(job.Length)
	fmt.Print((ownCPU() - before) / time.Duration(sent))
}

// ownCPU returns the user and system time that this process has had, read as the server's is.
func ownCPU() time.Duration {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, family := range must(registry.Gather()) {
		if family.GetName() == cpuMetric {
			return time.Duration(family.GetMetric()[0].GetCounter().GetValue() * float64(time.Second))
		}
	}
	return 0
}
