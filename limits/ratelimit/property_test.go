package ratelimit

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

// An arrival is one ticket in a random schedule.
type arrival struct {
	After, Lasts time.Duration
	Timeout      time.Duration // 0 waits for ever
	StartWithin  time.Duration // 0 for no StartBy
	Request      Request
	Feedback     Feedback
}

func drawArrival(t *rapid.T) arrival {
	duration := func(label string, most int) time.Duration {
		return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * 100 * time.Millisecond
	}
	quota := func(label string, most int64) Quota {
		amount := rapid.Int64Range(-1, most)
		return Quota{rapid.Bool().Draw(t, label), amount.Draw(t, "limit"), amount.Draw(t, "left"), duration("reset", 9000)}
	}
	return arrival{
		After: duration("after", 10), Lasts: duration("lasts", 50), Timeout: duration("timeout", 100),
		StartWithin: duration("start within", 50),
		Request: Request{
			Background:      rapid.Bool().Draw(t, "background"),
			MaxOutputTokens: rapid.IntRange(0, 300).Draw(t, "output"),
			Caller:          rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "caller"),
			Target:          Target{Key: rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "key")},
			Calls:           rapid.IntRange(1, 7).Draw(t, "calls"),
			PromptTokens:    rapid.IntRange(0, 300).Draw(t, "prompt"),
			Resumed:         rapid.Bool().Draw(t, "resumed"),
		},
		Feedback: Feedback{Pause: duration("pause", 30), Requests: quota("requests", 60), Tokens: quota("tokens", 2000)},
	}
}

// A ticket that waited for ever would end the test as a deadlock.
func TestLimiterKeepsItsLimitsOnAnySchedule(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rates := Rates{
			RequestsPerMinute: rapid.SampledFrom([]int{0, 7, 60, 200, 600}).Draw(rt, "requests"),
			TokensPerMinute:   rapid.SampledFrom([]int{0, 600, 60_000}).Draw(rt, "tokens"),
			MaxConcurrent:     rapid.IntRange(0, 8).Draw(rt, "concurrent"),
			MaxWaiting:        rapid.IntRange(0, 8).Draw(rt, "waiting"),
		}
		arrivals := rapid.SliceOfN(rapid.Custom(drawArrival), 5, 40).Draw(rt, "arrivals")

		r := play(t, rates, arrivals)
		if left := leftovers(r.Limiter); left != "" {
			rt.Fatal(left)
		}
		if rates.MaxConcurrent > 0 && r.peak > rates.MaxConcurrent {
			rt.Fatalf("%d calls at once", r.peak)
		}
		checkRate(rt, r.starts, arrivals, rates.RequestsPerMinute, func(Request) int { return 1 })
		checkRate(rt, r.starts, arrivals, rates.TokensPerMinute, func(req Request) int { return req.PromptTokens + req.MaxOutputTokens })
		checkStartBy(rt, r.starts, arrivals)
	})
}

func TestBackgroundCallsNeverDelayLiveOnesUnderARate(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rates := Rates{
			RequestsPerMinute: rapid.SampledFrom([]int{0, 60, 600}).Draw(rt, "requests"),
			TokensPerMinute:   rapid.SampledFrom([]int{6000, 60_000}).Draw(rt, "tokens"),
		}
		mixed := rapid.SliceOfN(rapid.Custom(drawArrival), 5, 40).Draw(rt, "arrivals")
		for i := range mixed {
			// The odd delay keeps an arrival from racing with a timer that is due at the same instant.
			mixed[i] = arrival{After: mixed[i].After + 1009*time.Microsecond, Request: mixed[i].Request}
		}
		liveOnly := slices.Clone(mixed)
		for i := range liveOnly {
			if liveOnly[i].Request.Background {
				liveOnly[i].Request.Calls = 0
			}
		}
		liveStarts := func(arrivals []arrival) map[string]time.Duration {
			starts := map[string]time.Duration{}
			for _, s := range play(t, rates, arrivals).starts {
				if !arrivals[s.label[0]].Request.Background {
					starts[s.label] = s.at
				}
			}
			return starts
		}
		with := liveStarts(mixed)
		for label, alone := range liveStarts(liveOnly) {
			if (with[label] - alone).Abs() > time.Microsecond {
				rt.Fatalf("arrival %d started at %v, and at %v without background calls", label[0], with[label], alone)
			}
		}
	})
}

// play runs a schedule on a fake clock. Each start is labelled with its arrival's index.
func play(t *testing.T, rates Rates, arrivals []arrival) (r *testLimiter) {
	synctest.Test(t, func(t *testing.T) {
		r = newTestLimiter(t, rates)
		for i, a := range arrivals {
			if time.Sleep(a.After); a.Request.Calls > 0 {
				r.arrive(string(rune(i)), a)
			}
		}
		r.calls.Wait()
	})
	return r
}

func (r *testLimiter) arrive(label string, a arrival) {
	if a.StartWithin > 0 {
		a.Request.StartBy = time.Now().Add(a.StartWithin)
	}
	ticket, err := r.Join(a.Request)
	if errors.Is(err, ErrOverloaded) && !a.Request.Resumed {
		return
	} else if err != nil {
		r.t.Fatal(err)
	}
	ctx := r.t.Context()
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.Timeout)
		r.t.Cleanup(cancel)
	}
	r.run(ctx, label, ticket, a.Request.Calls, a.Lasts, a.Feedback)
}

// checkRate fails if any span of time holds more than the rate allows, plus one burst of each priority.
func checkRate(t *rapid.T, starts []start, arrivals []arrival, perMinute int, cost func(Request) int) {
	if perMinute == 0 {
		return
	}
	for i, first := range starts {
		spent, burst, backgroundBurst := 0, burstFor(perMinute), 0
		for _, last := range starts[i:] {
			req := arrivals[last.label[0]].Request
			spent += cost(req)
			if req.Background {
				backgroundBurst = max(backgroundBurst, (burstFor(perMinute)+1)/2, cost(req))
			} else {
				burst = max(burst, req.Calls*cost(req))
			}
			if allowed := float64(burst+backgroundBurst) + float64(perMinute)*(last.at-first.at).Minutes(); float64(spent) > allowed+1e-3 {
				t.Fatalf("%d spent between %v and %v, where %.1f is allowed", spent, first.at, last.at, allowed)
			}
		}
	}
}

// checkStartBy fails if a ticket started late, or if only some of its calls went though none gave up.
func checkStartBy(t *rapid.T, starts []start, arrivals []arrival) {
	var joined time.Duration
	for i, a := range arrivals {
		joined += a.After
		own := slices.DeleteFunc(slices.Clone(starts), func(s start) bool { return int(s.label[0]) != i })
		if len(own) == 0 {
			continue
		}
		if a.Timeout == 0 && len(own) != a.Request.Calls {
			t.Fatalf("arrival %d started %d of its %d calls", i, len(own), a.Request.Calls)
		}
		if a.Timeout == 0 && a.StartWithin > 0 && !a.Request.Resumed && own[0].at > joined+a.StartWithin {
			t.Fatalf("arrival %d started %v after it joined", i, own[0].at-joined)
		}
	}
}
