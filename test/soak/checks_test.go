package soak

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
)

// An account is what the upstreams and the clients know of a tenant's spending.
type account struct {
	samplesBilled  atomic.Int64 // arrived whole for a vote, and were not answered with an error
	samplesInDoubt atomic.Int64 // may have been cut on their way there, or their error on its way back
	tokensBilled   atomic.Int64 // the usage in the replies that the upstream made
	tokensReceived atomic.Int64 // the usage in the whole responses that clients read
	tokensAtMost   atomic.Int64 // a ceiling for each call that arrived or is in doubt
}

// checkBudgets holds each tenant's ledger to these bounds:
//
//	samplesBilled  ≤ samples spent ≤ samplesBilled + samplesInDoubt
//	tokensReceived ≤ tokens spent  ≤ tokensAtMost
//
// Samples are in doubt only in a timingFailures: those of a vote that was left, stopped
// early, had its upload rejected or lasted long enough for a timeout, and one
// call's for each idle close. Outside a timingFailures, the tenant whose calls never
// need an estimate has spent exactly tokensBilled.
func (h *harness) checkBudgets() {
	budgets := gjson.Get(h.admin("/budgets"), "budgets")
	if time.Now().UTC().Month() != h.began.UTC().Month() {
		h.t.Log("the budgets began a new month, and cannot be audited")
		return
	}
	within := func(name, unit string, least, most int64) {
		spent := budgets.Get(fmt.Sprintf(`#(name==%q)#|#(unit==%q).spent`, name, unit)).Int()
		h.t.Logf("%-11s spent %9d %-7s of %d to %d", name, spent, unit, least, most)
		if spent < least || spent > most {
			h.t.Errorf("the %s of %s have drifted", unit, name)
		}
	}
	for _, name := range tenants {
		a, lost := h.accounts[name], h.idleCloses.Load()
		within(name, "samples", a.samplesBilled.Load(), a.samplesBilled.Load()+a.samplesInDoubt.Load()+lost*maxSamples)
		switch {
		case name == metered && h.scenario != timingFailures:
			within(name, "tokens", a.tokensBilled.Load(), a.tokensBilled.Load())
		case name != unmetered:
			within(name, "tokens", a.tokensReceived.Load(), a.tokensAtMost.Load())
		}
	}
}

// checkConcurrencySlots fills every place at each upstream, which cannot be done if one was never given back.
func (h *harness) checkConcurrencySlots() {
	for h.grants.Load()%3 == 0 { // until both upstreams are in use
		h.reload()
	}
	c := &client{h, rand.New(rand.NewPCG(*seed, clients))}
	for _, u := range h.upstreams {
		h.eventually(func() error { // a timingFailures's timeouts can end the vote first
			r := request{ID: c.newID(), Tenant: faulty, Model: u.model, Vote: strconv.Itoa(maxConcurrent), Behaviour: abandons}
			if !c.abandon(r) {
				return fmt.Errorf("the upstream for %s no longer gets %d calls at once", u.model, maxConcurrent)
			}
			return nil
		})
	}
}

// checkGauges waits until nothing is claimed, waiting or in flight.
func (h *harness) checkGauges() {
	h.eventually(func() (err error) {
		metrics := h.admin("/metrics")
		for _, name := range []string{"held_bytes", "votes_in_flight", "votes_waiting"} {
			_, rest, _ := strings.Cut(metrics, "\nscproxy_"+name+" ")
			if value, _, _ := strings.Cut(rest, "\n"); value != "0" {
				err = errors.Join(err, fmt.Errorf("%s is %q", name, value))
			}
		}
		for _, u := range h.upstreams {
			if n := u.open.Load(); n != 0 {
				err = errors.Join(err, fmt.Errorf("%d calls are open at the upstream for %s", n, u.model))
			}
		}
		return err
	})
}

// A process is what this one holds: the proxy, the clients and the upstreams together.
type process struct {
	running                 goleak.Option
	goroutines, descriptors int
	heap                    uint64
}

// heapAllowance covers what fills once and is bounded: metrics, caches and the runtime's own pools.
const heapAllowance = 6 << 20

func measureProcess() process {
	runtime.GC()
	runtime.GC() // a sync.Pool lasts for two
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/dev/fd") // none are listed on Windows
	return process{goleak.IgnoreCurrent(), runtime.NumGoroutine(), len(descriptors), memory.HeapAlloc}
}

// checkLeaks looks for leaks while the proxy still runs, since closing it would hide some.
func (h *harness) checkLeaks(before process) {
	var after process
	h.eventually(func() error {
		h.transport.CloseIdleConnections()
		for _, u := range h.upstreams {
			u.CloseClientConnections()
		}
		err := goleak.Find(before.running, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
		if after = measureProcess(); after.descriptors > before.descriptors || after.heap > before.heap+heapAllowance {
			err = errors.Join(err, errors.New("descriptors or memory have leaked"))
		}
		return err
	})
	h.t.Logf("goroutines %d to %d, descriptors %d to %d, heap %d to %d KiB",
		before.goroutines, after.goroutines, before.descriptors, after.descriptors, before.heap>>10, after.heap>>10)
}

// checkCoverage fails a run that was too tame to prove anything.
func (h *harness) checkCoverage() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, event := range slices.Sorted(maps.Keys(h.events)) {
		h.t.Logf("%9d %s", h.events[event], event)
	}
	for _, event := range []string{
		"call over HTTP/1.1", "call over HTTP/2.0", "native n", "loser deleted", "reload", "response cut",
		"outcome majority", "outcome judged", "budget spent by " + fewSamples, "budget spent by " + fewTokens,
	} {
		if h.events[event] == 0 {
			h.t.Errorf("the run had no %q", event)
		}
	}
}
