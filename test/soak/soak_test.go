// Package soak runs many clients through the real server to a simulated model
// that misbehaves, and checks each response and what is left afterwards. It is
// short by default. For a long run:
//
//	go test ./test/soak -v -timeout 0 -soak 10m -seed 7
//
// The seed decides each client's requests. It cannot decide how they interleave.
//
//go:debug x509usefallbackroots=1
package soak

import (
	"crypto/x509"
	"flag"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	soakFor = flag.Duration("soak", 0, "how long all the scenarios last together; by default, as long as it takes to cover them")
	seed    = flag.Uint64("seed", 1, "decides the requests and the faults")
)

const (
	clients     = 64
	minRequests = 6 // from each client
)

func TestMain(m *testing.M) {
	// Every httptest server has this certificate, which the proxy must trust.
	s := httptest.NewTLSServer(nil)
	s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	x509.SetFallbackRoots(roots)
	m.Run()
}

// A scenario is what goes wrong during a run. In the zero scenario, nothing does.
type scenario struct {
	name string
	// upstreamFaults makes calls fail, and small budgets run out. No call is lost on
	// its way, so the budgets must still agree with the upstream to the sample.
	upstreamFaults bool
	// timingFaults adds all that depends on timing: cancelled samples, hangs, timeouts,
	// closed connections, rejected uploads, and clients that leave or stall.
	timingFaults bool
	// lowRateLimits gives the upstreams less capacity than the clients want, and a short queue.
	lowRateLimits bool
	// lowMemory leaves no room for some votes. The usual answer comes in long
	// replies, so a proxy that dropped those would return the other one.
	lowMemory bool
	// redis keeps the budgets and rate limits there, and not in the embedded store.
	redis bool
	// covers lists events that the run must see, besides those that every run must.
	covers []string
}

func TestSoak(t *testing.T) {
	faultEvents := []string{"response cut", "outcome judged", "outcome skipped", "shadow sample", "native n", "loser deleted"}
	for _, tenant := range smallBudgets {
		faultEvents = append(faultEvents, "budget spent by "+tenant)
	}
	scenarios := []scenario{
		{name: "upstream faults", upstreamFaults: true, covers: faultEvents},
		{name: "timing faults", upstreamFaults: true, timingFaults: true, covers: faultEvents},
		{name: "timing faults with Redis", upstreamFaults: true, timingFaults: true, redis: true, covers: faultEvents},
		{name: "rate limit overload", lowRateLimits: true, covers: []string{"error overloaded"}},
		{name: "rate limit overload with Redis", lowRateLimits: true, redis: true, covers: []string{"error overloaded"}},
		{name: "memory overload", lowMemory: true, covers: []string{"error overloaded", "error out_of_memory"}},
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) { soak(t, s, *soakFor/time.Duration(len(scenarios))) })
	}
}

func soak(t *testing.T, s scenario, length time.Duration) {
	h := newHarness(t, s)
	before := measureProcess()
	end := time.Now().Add(length)
	// How much a number of requests covers depends on the machine's load, so a run goes on until it has covered enough.
	finished := func() bool {
		return time.Now().After(end) && (h.missingEvents() == nil || time.Since(end) > 2*stuckAfter)
	}
	h.eachClient(func(c *client) {
		for i := 0; !t.Failed() && (i < minRequests || !finished()); i++ {
			c.send(c.randomRequest())
			h.reloadNowAndThen()
		}
	})
	h.checkCoverage()
	h.checkConcurrencySlots()
	h.checkGauges()
	h.checkBudgets()
	h.checkLeaks(before)
}

// A request counts as accepted once any call for it has reached the upstream.
func TestShutdownLosesNoAcceptedRequest(t *testing.T) {
	h := newHarness(t, scenario{})
	var accepted, answered sync.Map
	var calls atomic.Int64
	busy := make(chan struct{})
	h.onCall = func(r request) {
		accepted.Store(r.ID, true)
		const warmUp, held = 500, 10
		n := calls.Add(1)
		if n == warmUp+held {
			close(busy)
		}
		if n > warmUp {
			<-h.stopped // so that these are certain to be in flight
		}
	}
	var load sync.WaitGroup
	load.Go(func() {
		h.eachClient(func(c *client) {
			for r := c.randomRequest(); c.send(r); r = c.randomRequest() {
				answered.Store(r.ID, true)
			}
		})
	})
	h.await("load", busy)
	h.closing.Store(true)
	if err := h.proxy.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
	load.Wait()
	for id := range accepted.Range {
		if _, ok := answered.Load(id); !ok {
			t.Errorf("%s reached the upstream, and its client got no answer", id)
		}
	}
	h.checkGauges()
	h.checkBudgets()
}
