package ratelimit

import (
	"errors"
	"testing"
	"time"
)

func TestBackgroundCallsLeaveRoomForLiveOnes(t *testing.T) {
	for name, c := range map[string]struct {
		rates Rates
		known Feedback
		want  string
	}{
		"no limits": {want: "live*2@0s shadow*4@0s"},
		"slots":     {rates: Rates{MaxConcurrent: 4}, want: "live*2@0s shadow*2@0s shadow*2@1s"},
		"requests":  {rates: Rates{RequestsPerMinute: 240}, want: "live*2@0s shadow*2@0s shadow*2@1s"},
		"tokens":    {rates: Rates{TokensPerMinute: 600}, want: "live*2@0s shadow@0s shadow@30s shadow@40s shadow@50s"},
		"a quota":   {known: requestsLeft(6, 5, time.Second), want: "live*2@0s shadow*2@0s shadow@3s shadow@4s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(_ *testing.T, r *testLimiter) {
				if c.known.Requests.Known {
					r.teach(busyTarget(), c.known)
				}
				r.send("shadow", Request{Target: busyTarget(), Calls: 4, PromptTokens: 100, Background: true}, time.Second, Feedback{})
				r.send("live", Request{Target: busyTarget(), Calls: 2, PromptTokens: 100}, 500*time.Millisecond, Feedback{})
				r.expect(c.want)
			})
		})
	}
}

func TestBackgroundCallsYieldEvenOnceStarted(t *testing.T) {
	withLimiter(t, Rates{RequestsPerMinute: 60}, func(_ *testing.T, r *testLimiter) {
		r.send("shadow", Request{Calls: 2, Background: true, Resumed: true}, 0, Feedback{})
		for range 3 {
			r.send("live", Request{Calls: 1}, 0, Feedback{})
		}
		r.expect("live@0s shadow@0s live@1s live@2s shadow@4s")
	})
}

func TestBackgroundCallsYieldToLiveOnesOfTheirTarget(t *testing.T) {
	withLimiter(t, Rates{}, func(_ *testing.T, r *testLimiter) {
		r.teach(busyTarget(), requestsLeft(10, 8, 2*time.Second))
		r.send("live", Request{Target: busyTarget(), Calls: 10}, 0, Feedback{})
		r.send("shadow", Request{Target: busyTarget(), Calls: 1, Background: true}, 0, Feedback{})
		r.send("elsewhere", Request{Calls: 1, Background: true}, 0, Feedback{})
		r.expect("elsewhere@0s live*10@2s shadow@8s")
	})
}

func TestBackgroundCallsTakeNoLivePlaces(t *testing.T) {
	l := New("", Rates{MaxConcurrent: 1, MaxWaiting: 1}, nil)
	pass(t, l, Request{Calls: 1})
	places := 0
	for ; ; places++ {
		if _, err := l.Join(Request{Calls: 1, Background: true}); err != nil {
			break
		}
	}
	if places != maxBackgroundWaiting*4/5 || l.Waiting() != 0 {
		t.Errorf("%d background places, and %d live tickets wait", places, l.Waiting())
	}
	join(t, l, Request{Calls: 1})
}

func TestBackgroundCallsAreDroppedWithoutRoom(t *testing.T) {
	for name, c := range map[string]struct {
		rates Rates
		live  int
		after time.Duration
	}{
		"the last slot": {Rates{MaxConcurrent: 3}, 2, time.Second},
		"the only slot": {Rates{MaxConcurrent: 1}, 0, 0},
		"a spent rate":  {Rates{RequestsPerMinute: 30}, 1, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(t *testing.T, r *testLimiter) {
				for range c.live {
					pass(t, r.Limiter, Request{Calls: 1})
				}
				ticket := join(t, r.Limiter, Request{Calls: 1, Background: true, Resumed: true, StartBy: time.Now().Add(time.Second)})
				if err := ticket.Wait(t.Context()); !errors.Is(err, ErrOverloaded) || time.Since(r.began) != c.after {
					t.Errorf("Wait returned %v after %v", err, time.Since(r.began))
				}
			})
		})
	}
}

func TestBackgroundCallsAllPassAnIdleLimiterAtItsRate(t *testing.T) {
	withLimiter(t, Rates{RequestsPerMinute: 600, TokensPerMinute: 1, MaxConcurrent: 1, MaxWaiting: 1}, func(t *testing.T, r *testLimiter) {
		for range 105 {
			r.send("", Request{Calls: 1, Background: true}, time.Millisecond, Feedback{})
		}
		r.calls.Wait()
		if last := r.starts[len(r.starts)-1].at.Round(time.Millisecond); len(r.starts) != 105 || last != 10*time.Second {
			t.Errorf("%d calls, the last at %v", len(r.starts), last)
		}
	})
}
