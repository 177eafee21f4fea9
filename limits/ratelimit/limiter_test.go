package ratelimit

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func withLimiter(t *testing.T, rates Rates, f func(t *testing.T, r *testLimiter)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { f(t, newTestLimiter(t, rates)) })
}

func TestLimiterPacesVotes(t *testing.T) {
	for name, c := range map[string]struct {
		rates  Rates
		tokens int
		end    Feedback
		want   string
	}{
		"no limits":                  {want: "a*5@0s b*5@0s c*5@0s"},
		"a burst of one second":      {rates: Rates{RequestsPerMinute: 600}, want: "a*5@0s b*5@0s c*5@500ms"},
		"a burst of one vote":        {rates: Rates{RequestsPerMinute: 60}, want: "a*5@0s b*5@5s c*5@10s"},
		"under one a second":         {rates: Rates{RequestsPerMinute: 1}, want: "a*5@0s b*5@5m0s c*5@10m0s"},
		"unsent calls are free":      {Rates{RequestsPerMinute: 60}, 0, Feedback{Unsent: true}, "a*5@0s b*5@1s c*5@2s"},
		"tokens":                     {Rates{TokensPerMinute: 6000}, 200, Feedback{}, "a*5@0s b*5@10s c*5@20s"},
		"usage under the estimate":   {Rates{TokensPerMinute: 6000}, 200, Feedback{UsedTokens: 40}, "a*5@0s b*5@2s c*5@4s"},
		"usage over the estimate":    {Rates{TokensPerMinute: 6000}, 200, Feedback{UsedTokens: 400}, "a*5@0s b*5@20s c*5@40s"},
		"a wild estimate":            {Rates{TokensPerMinute: 6000}, math.MaxInt, Feedback{}, "a*5@0s b*5@5m0s c*5@10m0s"},
		"a cap of one vote":          {rates: Rates{MaxConcurrent: 5}, want: "a*5@0s b*5@1s c*5@2s"},
		"a cap smaller than a vote":  {rates: Rates{MaxConcurrent: 4}, want: "a*4@0s a@1s b*3@1s b*2@2s c*2@2s c*3@3s"},
		"negative limits are absent": {rates: Rates{-1, -1, -1, -1}, want: "a*5@0s b*5@0s c*5@0s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(_ *testing.T, r *testLimiter) {
				for _, label := range []string{"a", "b", "c"} {
					r.send(label, Request{Calls: 5, PromptTokens: c.tokens}, time.Second, c.end)
				}
				r.expect(c.want)
			})
		})
	}
}

func TestLimiterLearnsThatEstimatesAreTooLow(t *testing.T) {
	const perMinute, used = 60_000, 2000
	withLimiter(t, Rates{TokensPerMinute: perMinute}, func(t *testing.T, r *testLimiter) {
		for range 800 {
			r.send("", Request{Calls: 1, PromptTokens: 100}, 10*time.Second, Feedback{UsedTokens: used})
		}
		r.calls.Wait()
		byMinute := map[time.Duration]int{}
		for _, s := range r.starts {
			byMinute[s.at.Truncate(time.Minute)] += used
		}
		for minute, tokens := range byMinute {
			if minute > 0 && tokens > perMinute*11/10 { // nothing is known in the first
				t.Errorf("%d tokens went in the minute from %v", tokens, minute)
			}
		}
	})
}

func TestLimiterServesCallersInRotation(t *testing.T) {
	withLimiter(t, Rates{MaxConcurrent: 1}, func(_ *testing.T, r *testLimiter) {
		for _, label := range []string{"a1", "a2", "a3", "a4", "b1", "b2", "c1"} {
			r.send(label, Request{Caller: label[:1], Calls: 1}, time.Second, Feedback{})
		}
		r.expect("a1@0s a2@1s b1@2s c1@3s a3@4s b2@5s a4@6s")
	})
}

func TestLimiterFinishesWhatIsUnderWayFirst(t *testing.T) {
	withLimiter(t, Rates{MaxConcurrent: 1}, func(_ *testing.T, r *testLimiter) {
		r.send("started", Request{Calls: 2}, time.Second, Feedback{})
		r.send("new", Request{Calls: 1}, time.Second, Feedback{})
		r.send("retry", Request{Calls: 1, Resumed: true}, time.Second, Feedback{})
		r.expect("started@0s started@1s retry@2s new@3s")
	})
}

func TestLimiterDoesNotStarveALargeTicket(t *testing.T) {
	withLimiter(t, Rates{RequestsPerMinute: 600}, func(_ *testing.T, r *testLimiter) {
		r.send("first", Request{Calls: 10}, 0, Feedback{})
		r.send("large", Request{Caller: "a", Calls: 40}, 0, Feedback{})
		r.send("small", Request{Caller: "b", Calls: 1}, 0, Feedback{})
		r.expect("first*10@0s large*40@1s small@4.1s")
	})
}

func TestLimiterKeepsPlacesForOtherCallers(t *testing.T) {
	l := New("", Rates{MaxConcurrent: 1, MaxWaiting: 100}, nil)
	pass(t, l, Request{Calls: 1})
	var places []int
	for _, caller := range []string{"a", "b", "c", "d"} {
		before := l.Waiting()
		var err error
		for err == nil {
			_, err = l.Join(Request{Caller: caller, Calls: 5})
		}
		if !errors.Is(err, ErrOverloaded) {
			t.Fatal(err)
		}
		places = append(places, l.Waiting()-before)
	}
	if want := []int{80, 16, 4, 0}; !slices.Equal(places, want) {
		t.Errorf("flooding callers got %v places, want %v", places, want)
	}
	join(t, l, Request{Caller: "a", Calls: 1, Resumed: true})
}

func TestLimiterRefusesATicketOfNoCalls(t *testing.T) {
	if _, err := New("", Rates{}, nil).Join(Request{}); err == nil {
		t.Error("no error")
	}
}

func TestLimiterCancelledWaitTakesNothing(t *testing.T) {
	rates := Rates{RequestsPerMinute: 60, TokensPerMinute: 600, MaxConcurrent: 5}
	vote := Request{Calls: 5, PromptTokens: 10}
	t.Run("when it could have gone", func(t *testing.T) {
		withLimiter(t, rates, func(t *testing.T, r *testLimiter) {
			abandon(t, join(t, r.Limiter, vote), 5)
			r.send("next", vote, 0, Feedback{})
			r.expect("next*5@0s")
		})
	})
	t.Run("in the queue", func(t *testing.T) {
		withLimiter(t, rates, func(t *testing.T, r *testLimiter) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			r.send("first", vote, 0, Feedback{})
			r.run(ctx, "left", join(t, r.Limiter, vote), 5, 0, Feedback{})
			r.send("next", vote, 0, Feedback{})
			r.expect("first*5@0s next*5@5s")
		})
	})
	t.Run("from its siblings", func(t *testing.T) {
		withLimiter(t, Rates{MaxConcurrent: 2}, func(t *testing.T, r *testLimiter) {
			ticket := join(t, r.Limiter, vote)
			abandon(t, ticket, 3)
			r.run(t.Context(), "rest", ticket, 2, time.Second, Feedback{})
			r.expect("rest*2@0s")
		})
	})
}

func TestLimiterSetRates(t *testing.T) {
	for name, c := range map[string]struct {
		before, after Rates
		want          string
	}{
		"keeps what was spent":  {Rates{RequestsPerMinute: 60}, Rates{RequestsPerMinute: 60}, "a*5@0s b@5s"},
		"speeds up the waiting": {Rates{RequestsPerMinute: 60}, Rates{RequestsPerMinute: 120}, "a*5@0s b@2.5s"},
		"lifts a limit":         {Rates{MaxConcurrent: 5}, Rates{}, "a*5@0s b@1s"},
		"counts calls in flight": {
			Rates{RequestsPerMinute: 60}, Rates{MaxConcurrent: 2}, "a*5@0s b@10s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.before, func(_ *testing.T, r *testLimiter) {
				r.send("a", Request{Calls: 5}, 10*time.Second, Feedback{})
				r.send("b", Request{Calls: 1}, 0, Feedback{})
				time.Sleep(time.Second)
				r.SetRates(c.after)
				r.expect(c.want)
			})
		})
	}
}

func TestLimiterFastPathAllocatesOnce(t *testing.T) {
	l := New("", Rates{}, nil)
	ctx := t.Context()
	allocations := testing.AllocsPerRun(10_000, func() {
		ticket := join(t, l, Request{Caller: "a", Target: Target{"key", "model"}, Calls: 1, PromptTokens: 100})
		if ticket.Wait(ctx) == nil {
			ticket.Done(plentyLeft())
		}
	})
	if allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func plentyLeft() Feedback {
	return Feedback{
		Requests:   Quota{true, 30_000, 29_999, 2 * time.Millisecond},
		Tokens:     Quota{true, 150_000_000, 149_999_900, 0},
		UsedTokens: 80,
	}
}
