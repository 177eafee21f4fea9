package ratelimit

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// A arrival is one ticket in a random schedule.
type arrival struct {
	After, Lasts time.Duration
	Timeout      time.Duration // 0 waits for ever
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
		Request: Request{
			Caller:       rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "caller"),
			Target:       Target{Key: rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "key")},
			Calls:        rapid.IntRange(1, 7).Draw(t, "calls"),
			PromptTokens: rapid.IntRange(0, 600).Draw(t, "tokens"),
			Resumed:      rapid.Bool().Draw(t, "resumed"),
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

		var r *rig
		synctest.Test(t, func(t *testing.T) {
			r = newRig(t, rates)
			for i, a := range arrivals {
				r.arrive(string(rune(i)), a)
			}
			r.calls.Wait()
		})

		if left := leftovers(r.Limiter); left != "" {
			rt.Fatal(left)
		}
		if rates.MaxConcurrent > 0 && r.peak > rates.MaxConcurrent {
			rt.Fatalf("%d calls at once", r.peak)
		}
		checkRate(rt, r.starts, arrivals, rates.RequestsPerMinute, func(Request) int { return 1 })
		checkRate(rt, r.starts, arrivals, rates.TokensPerMinute, func(req Request) int { return req.PromptTokens })
	})
}

func (r *rig) arrive(label string, a arrival) {
	time.Sleep(a.After)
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

// checkRate fails if any span of time holds more than the rate allows, plus one burst.
func checkRate(t *rapid.T, starts []start, arrivals []arrival, perMinute int, cost func(Request) int) {
	if perMinute == 0 {
		return
	}
	for i, first := range starts {
		spent, burst := 0, max(1, perMinute/60)
		for _, last := range starts[i:] {
			req := arrivals[last.label[0]].Request
			spent += cost(req)
			burst = max(burst, req.Calls*cost(req))
			if allowed := float64(burst) + float64(perMinute)*(last.at-first.at).Minutes(); float64(spent) > allowed+1e-3 {
				t.Fatalf("%d spent between %v and %v, where %.1f is allowed", spent, first.at, last.at, allowed)
			}
		}
	}
}
