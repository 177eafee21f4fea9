// Package soak runs many clients through the real server to a simulated model
// that misbehaves, and then audits what is left. It takes a few seconds, or:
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
	soakFor = flag.Duration("soak", 0, "how long the timingFailures lasts; upstreamFaults scenario lasts a fifth of that")
	seed    = flag.Uint64("seed", 1, "decides the requests and the faults")
)

const (
	clients     = 64
	minRequests = 16 // from each client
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

// In upstreamFaults scenario calls fail, but none is lost on its way, so the ledger must
// agree with the upstream to the sample.
func TestUpstreamFaults(t *testing.T) { soak(t, upstreamFaults, *soakFor/5) }

// A timingFailures adds all that depends on timing: cancelled samples, hangs, timeouts,
// closed connections, rejected uploads, and clients that leave or stall.
func TestTimingFailures(t *testing.T) { soak(t, timingFailures, *soakFor) }

func soak(t *testing.T, w scenario, length time.Duration) {
	h := newHarness(t, w)
	before := measureProcess()
	end := time.Now().Add(length)
	h.eachClient(func(c *client) {
		for i := 0; !t.Failed() && (i < minRequests || time.Now().Before(end)); i++ {
			c.send(c.randomRequest())
			h.reloadNowAndThen()
		}
	})
	h.checkConcurrencySlots()
	h.checkGauges()
	h.checkBudgets()
	h.checkLeaks(before)
	h.checkCoverage()
}

// A request counts as accepted once any call for it has reached the upstream.
func TestShutdownLosesNoAcceptedRequest(t *testing.T) {
	h := newHarness(t, noFaults)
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
