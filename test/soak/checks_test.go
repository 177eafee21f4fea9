package soak

import (
	"errors"
	"fmt"
	"maps"
	"math"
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

// checkBudgets holds each tenant's budgets to these bounds:
//
//	samplesBilled  ≤ samples spent ≤ samplesBilled + samplesInDoubt
//	tokensReceived ≤ tokens spent  ≤ tokensAtMost
//
// Samples are in doubt only with timing faults or low memory: those of a vote that was
// left, stopped early, ran out of memory, had its upload rejected or lasted long enough
// for a timeout, and one call's for each idle close. Otherwise, the tenant whose calls
// never need an estimate has spent exactly tokensBilled. Dollars always match tokens.
func (h *harness) checkBudgets() {
	budgets := gjson.Get(h.admin("/budgets"), "budgets")
	if time.Now().UTC().Month() != h.began.UTC().Month() {
		h.t.Log("the budgets began a new month, and cannot be checked")
		return
	}
	if h.redis && h.logs.storeFailed.Load() {
		h.t.Log("Redis did not always answer in time, so the budgets cannot be checked")
		return
	}
	spentBy := func(name, unit string) gjson.Result {
		return budgets.Get(fmt.Sprintf(`#(name==%q)#|#(unit==%q).spent`, name, unit))
	}
	within := func(name, unit string, least, most int64) {
		spent := spentBy(name, unit).Int()
		h.t.Logf("%-11s spent %9d %-7s of %d to %d", name, spent, unit, least, most)
		if spent < least || spent > most {
			h.t.Errorf("the %s of %s have drifted", unit, name)
		}
	}
	for _, name := range tenants {
		a, lost := h.accounts[name], h.idleCloses.Load()
		within(name, "samples", a.samplesBilled.Load(), a.samplesBilled.Load()+a.samplesInDoubt.Load()+lost*maxSamples)
		switch {
		case name == metered && !h.timingFaults && !h.lowMemory:
			within(name, "tokens", a.tokensBilled.Load(), a.tokensBilled.Load())
		case name != unmetered:
			within(name, "tokens", a.tokensReceived.Load(), a.tokensAtMost.Load())
		}
		if usd, tokens := spentBy(name, "usd").Num, spentBy(name, "tokens").Num; math.Round(usd*tokensPerDollar) != tokens {
			h.t.Errorf("%s has spent $%v on %v tokens", name, usd, tokens)
		}
	}
}

// checkConcurrencySlots fills every slot at each upstream, which cannot be done if one was never given back.
func (h *harness) checkConcurrencySlots() {
	for h.grants.Load()%3 == 0 { // until both upstreams are in use
		h.reload()
	}
	c := &client{h, rand.New(rand.NewPCG(*seed, clients))}
	for _, u := range h.upstreams {
		h.eventually(func() error { // a timeout can end the vote first
			r := request{ID: c.newID(), Tenant: faulty, Path: responsesPath, Model: u.model, Vote: strconv.Itoa(maxConcurrent), Behaviour: abandons}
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

// heapAllowance covers what fills once and is bounded: metrics, caches, word lists and the runtime's own pools.
const heapAllowance = 8 << 20

// compressorSize is about what the proxy keeps for each core, once it has compressed long streams.
const compressorSize = 3 << 20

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
	heapLimit := before.heap + heapAllowance
	if h.lowMemory {
		heapLimit += uint64(runtime.GOMAXPROCS(0) * compressorSize)
	}
	var pooled int
	if h.redis {
		pooled = 2 * redisPoolSize // budgets and rate limits have a pool each
	}
	h.eventually(func() error {
		h.transport.CloseIdleConnections()
		for _, u := range h.upstreams {
			u.CloseClientConnections()
		}
		err := goleak.Find(before.running, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
		if after = measureProcess(); after.descriptors > before.descriptors+pooled || after.heap > heapLimit {
			err = errors.Join(err, errors.New("descriptors or memory have leaked"))
		}
		return err
	})
	h.t.Logf("goroutines %d to %d, descriptors %d to %d, heap %d to %d KiB",
		before.goroutines, after.goroutines, before.descriptors, after.descriptors, before.heap>>10, after.heap>>10)
}

// missingEvents returns what the run must cover, and has not yet.
func (h *harness) missingEvents() (missing []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	always := []string{
		"call over HTTP/1.1", "call over HTTP/2.0", "call to " + responsesPath, "call to " + chatPath, "call to " + messagesPath,
		"reload", "outcome majority", "outcome shadow", "split vote checked",
	}
	for _, event := range append(always, h.covers...) {
		if h.events[event] == 0 {
			missing = append(missing, event)
		}
	}
	return missing
}

// checkCoverage logs what happened, and fails a run in which too little did.
func (h *harness) checkCoverage() {
	if missing := h.missingEvents(); missing != nil && !h.t.Failed() {
		h.t.Errorf("the run had no %q", missing)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, event := range slices.Sorted(maps.Keys(h.events)) {
		h.t.Logf("%9d %s", h.events[event], event)
	}
}
