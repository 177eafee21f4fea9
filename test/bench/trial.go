package main

import (
	"net/http"
	"net/http/httptest"
	"time"
)

// A trial is a call with a client, a server process and an upstream of its own.
type trial struct {
	*client
	*process
	upstream *httptest.Server
}

func startTrial(b *bench, c call, model http.Handler) trial {
	upstream, start := startUpstream(model, c.Secure), b.startProxy
	if c.Nginx {
		start = b.startNginx
	}
	p := start(c, upstream.URL)
	return trial{newClient(c, "http://"+p.address), p, upstream}
}

func (t trial) stop() {
	t.through.(*http.Transport).CloseIdleConnections()
	t.process.stop()
	t.upstream.Close()
}

// turn is how long a trial runs before the next does. Taking turns spreads
// whatever else the machine is doing over all of them.
const turn = 100 * time.Millisecond

// A usage is what a server needed for a call. It is zero for one that was left out.
type usage struct {
	cpu      time.Duration // per request
	memory   string
	requests int64 // including those of the warm-up
}

// measureUsage keeps a server under load for so long with each call, in turns.
func measureUsage(b *bench, length time.Duration, calls ...call) map[call]usage {
	type run struct {
		trial
		warmUp           int64 // requests
		warmUpCPU, spent time.Duration
	}
	var runs []*run
	defer func() {
		for _, r := range runs {
			r.stop()
		}
	}()
	b.eachRow(calls, func(c call) {
		r := &run{trial: startTrial(b, c, c.canned())}
		runs = append(runs, r)
		r.warmUp = r.load(length / 5)
		r.warmUpCPU = r.cpu()
	})
	for due := turn; due < length+turn; due += turn {
		for _, r := range runs {
			if r.spent < due { // one slow request can outlast several turns
				began := time.Now()
				during(r.Name, func() { r.load(turn) })
				r.spent += time.Since(began)
			}
		}
	}
	used := map[call]usage{}
	for _, r := range runs {
		sent := r.sent.Load()
		used[r.call] = usage{(r.cpu() - r.warmUpCPU) / time.Duration(sent-r.warmUp), r.peakMemory(), sent}
	}
	return used
}
