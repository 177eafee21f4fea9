package ratelimit

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func busyTarget() Target { return Target{Key: "key", Model: "model"} }

func requestsLeft(limit, remaining int64, reset time.Duration) Feedback {
	return Feedback{Requests: Quota{true, limit, remaining, reset}}
}

func TestTargetFollowsWhatTheUpstreamSays(t *testing.T) {
	for name, c := range map[string]struct {
		feedback Feedback
		want     string
	}{
		"a pause":                   {Feedback{Pause: 2 * time.Second}, "a*3@2.1s"},
		"a pause of an hour":        {Feedback{Pause: time.Hour}, "a*3@1m0.1s"},
		"plenty left":               {plentyLeft(), "a*3@0s"},
		"nothing left":              {requestsLeft(60, 0, time.Minute), "a*3@3s"},
		"a little left":             {requestsLeft(60, 2, 58*time.Second), "a*3@1s"},
		"no reset":                  {requestsLeft(120, 0, 0), "a*3@1.5s"},
		"no limit":                  {requestsLeft(0, 1, 7*time.Second), "a*3@7s"},
		"no limit, a distant reset": {requestsLeft(0, 0, time.Hour), "a*3@1m0s"},
		"neither":                   {requestsLeft(0, 0, 0), "a*3@1s"},
		"minus one for unknown":     {requestsLeft(-1, -1, 0), "a*3@0s"},
		"more left than the limit":  {requestsLeft(1, 50, time.Second), "a*3@0s"},
		"a large daily limit":       {requestsLeft(14400, 0, 24*time.Hour), "a*3@18s"},
		"a small daily limit":       {requestsLeft(50, 0, 24*time.Hour), "a*3@1m0s"},
		"tokens":                    {Feedback{Tokens: Quota{true, 6000, 0, time.Minute}}, "a*3@6s"},
		"a call over the limit":     {Feedback{Tokens: Quota{true, 150, 0, 15 * time.Second}}, "a@15s a@35s a@55s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, Rates{}, func(_ *testing.T, r *testLimiter) {
				r.teach(busyTarget(), c.feedback)
				r.send("a", Request{Target: busyTarget(), Calls: 3, PromptTokens: 200}, 0, Feedback{})
				r.expect(c.want)
			})
		})
	}
}

func TestBlockedTargetHoldsBackNothingElse(t *testing.T) {
	withLimiter(t, Rates{MaxWaiting: 1}, func(_ *testing.T, r *testLimiter) {
		r.teach(busyTarget(), Feedback{Pause: 5 * time.Second})
		r.teach(Target{}, Feedback{Pause: time.Minute})
		r.send("held", Request{Target: busyTarget(), Calls: 1}, 0, Feedback{})
		for _, other := range []Target{{"other", "model"}, {"key", "other"}, {"keym", "odel"}, {}} {
			r.send("other", Request{Target: other, Calls: 1}, 0, Feedback{})
		}
		r.expect("other*4@0s held@5.1s")
	})
}

func TestBlockedTargetKeepsItsOrder(t *testing.T) {
	withLimiter(t, Rates{}, func(_ *testing.T, r *testLimiter) {
		r.teach(busyTarget(), requestsLeft(60, 0, time.Minute))
		for _, label := range []string{"a1", "a2", "a3", "b1"} {
			r.send(label, Request{Caller: label[:1], Target: busyTarget(), Calls: 2}, 0, Feedback{})
		}
		r.send("retry", Request{Target: busyTarget(), Calls: 1, Resumed: true}, 0, Feedback{})
		r.expect("retry@1s a1*2@3s b1*2@5s a2*2@7s a3*2@9s")
	})
}

func TestTargetReports(t *testing.T) {
	call := Request{Target: busyTarget(), Calls: 1}
	for name, c := range map[string]struct {
		history func(t *testing.T, l *Limiter)
		want    string
	}{
		"an older report is ignored": {func(t *testing.T, l *Limiter) {
			older := pass(t, l, call)
			time.Sleep(time.Second)
			pass(t, l, call).Done(requestsLeft(60, 0, time.Minute))
			older.Done(requestsLeft(60, 30, 30*time.Second))
		}, "a*2@3s"},
		"calls sent together may arrive in any order": {func(t *testing.T, l *Limiter) {
			pass(t, l, call).Done(requestsLeft(60, 3, 57*time.Second))
			first := pass(t, l, call)
			time.Sleep(100 * time.Millisecond)
			pass(t, l, call).Done(requestsLeft(60, 2, 58*time.Second))
			first.Done(requestsLeft(60, 1, 59*time.Second))
		}, "a*2@2s"},
		"the least of one ticket's reports counts": {func(t *testing.T, l *Limiter) {
			ticket := pass(t, l, Request{Target: busyTarget(), Calls: 2})
			ticket.Done(requestsLeft(60, 0, time.Minute))
			ticket.Done(requestsLeft(60, 1, 59*time.Second))
		}, "a*2@2s"},
		"a call's siblings count": {func(t *testing.T, l *Limiter) {
			ticket := pass(t, l, Request{Target: busyTarget(), Calls: 3})
			ticket.Done(requestsLeft(60, 2, 58*time.Second))
			ticket.Done(Feedback{})
			ticket.Done(Feedback{})
		}, "a*2@2s"},
		"a report may be from a ticket's first calls": {func(t *testing.T, l *Limiter) {
			pass(t, l, call).Done(requestsLeft(60, 2, 58*time.Second))
			ticket := pass(t, l, Request{Target: busyTarget(), Calls: 3, Resumed: true})
			ticket.Done(Feedback{})
			ticket.Done(requestsLeft(60, 0, time.Minute))
			ticket.Done(requestsLeft(60, 1, 59*time.Second))
		}, "a*2@3s"},
		"calls sent since count": {func(t *testing.T, l *Limiter) {
			pass(t, l, call).Done(requestsLeft(60, 3, 57*time.Second))
			slow := pass(t, l, call)
			pass(t, l, call).Done(Feedback{})
			slow.Done(requestsLeft(60, 2, 58*time.Second))
		}, "a*2@1s"},
		"an unsent call does not": {func(t *testing.T, l *Limiter) {
			pass(t, l, call).Done(requestsLeft(60, 2, 58*time.Second))
			pass(t, l, call).Done(Feedback{Unsent: true})
		}, "a*2@0s"},
		"a long call's report has refilled": {func(t *testing.T, l *Limiter) {
			ticket := pass(t, l, call)
			time.Sleep(30 * time.Second)
			ticket.Done(requestsLeft(60, 0, time.Minute))
		}, "a*2@30s"},
		"a shorter pause does not end a longer one": {func(t *testing.T, l *Limiter) {
			ticket := pass(t, l, Request{Target: busyTarget(), Calls: 2})
			ticket.Done(Feedback{Pause: 9 * time.Second})
			ticket.Done(Feedback{Pause: time.Second})
		}, "a*2@9.1s"},
		"a reload keeps them": {func(t *testing.T, l *Limiter) {
			pass(t, l, call).Done(requestsLeft(60, 0, time.Minute))
			l.SetRates(Rates{MaxConcurrent: 9})
		}, "a*2@2s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, Rates{}, func(t *testing.T, r *testLimiter) {
				c.history(t, r.Limiter)
				r.send("a", Request{Target: busyTarget(), Calls: 2}, 0, Feedback{})
				r.expect(c.want)
			})
		})
	}
}

func TestFeedbackWithRoomUnblocksATarget(t *testing.T) {
	withLimiter(t, Rates{}, func(t *testing.T, r *testLimiter) {
		call := Request{Target: busyTarget(), Calls: 1}
		older := pass(t, r.Limiter, call)
		time.Sleep(time.Second)
		r.send("newer", call, time.Second, plentyLeft())
		older.Done(requestsLeft(1, 0, time.Minute))
		r.send("held", call, 0, Feedback{})
		r.expect("newer@1s held@2s")
	})
}

func TestTargetTrustsTheProviderOverHighEstimates(t *testing.T) {
	withLimiter(t, Rates{}, func(_ *testing.T, r *testLimiter) {
		barelyUsed := Feedback{Tokens: Quota{true, 30_000, 29_900, 200 * time.Millisecond}}
		for _, label := range []string{"a", "b", "c", "d"} {
			r.send(label, Request{Target: busyTarget(), Calls: 5, PromptTokens: 4000}, time.Second, barelyUsed)
			r.calls.Wait()
		}
		r.expect("a*5@0s b*5@1s c*5@2s d*5@3s")
	})
}

// The simulated provider is a token bucket that reports as a call arrives and replies much later.
func TestTargetStaysJustWithinAProvidersLimit(t *testing.T) {
	withLimiter(t, Rates{}, func(t *testing.T, r *testLimiter) {
		const limit, calls = 60, 500
		level, at, refused := float64(limit), time.Now(), 0
		arrive := func() Feedback {
			r.mu.Lock()
			defer r.mu.Unlock()
			level, at = min(limit, level+time.Since(at).Seconds()), time.Now()
			if level < 1-1e-3 {
				refused++
			} else {
				level--
			}
			return requestsLeft(limit, int64(level), time.Duration((limit-level)*float64(time.Second)))
		}
		r.teach(busyTarget(), arrive())
		for i := range calls / 5 {
			ticket := join(t, r.Limiter, Request{Target: busyTarget(), Calls: 5})
			for j := range 5 {
				r.calls.Go(func() {
					await(t, ticket, 1)
					time.Sleep(time.Duration(1+5*i+j) * time.Nanosecond) // so that calls arrive in the order they were let go
					s := arrive()
					time.Sleep(time.Duration(1+(7*i+3*j)%20) * 730 * time.Millisecond)
					ticket.Done(s)
				})
			}
		}
		r.calls.Wait()
		fastest := (calls + 1 - limit) * time.Second
		if took := at.Sub(r.began); refused > 0 || took > fastest*105/100 {
			t.Errorf("%d calls refused; the last went after %v, and could have after %v", refused, took, fastest)
		}
	})
}

func TestTargetsAreBounded(t *testing.T) {
	l := New("", Rates{}, nil)
	flood := func(s Feedback) int {
		for i := range maxTargets + 100 {
			target := Target{Key: strconv.Itoa(i), Model: strings.Repeat("m", 1000)}
			pass(t, l, Request{Target: target, Calls: 1}).Done(s)
		}
		return l.targets.known.Len()
	}
	if n := flood(Feedback{UsedTokens: 5}); n != 0 {
		t.Errorf("feedback that said nothing left %d targets", n)
	}
	if n := flood(plentyLeft()); n != maxTargets {
		t.Errorf("%d targets, want %d", n, maxTargets)
	}
}

func TestLargeOutputLimitCountsOnlyAgainstTheConfiguredRate(t *testing.T) {
	for name, c := range map[string]struct {
		rates  Rates
		prompt int
		want   string
	}{
		"a quota":           {Rates{}, 50, "a*7@0s b*7@0s"},
		"a long prompt":     {Rates{}, 10_000 - quotaOutputTokens, "a*7@0s b*7@30s"},
		"a configured rate": {Rates{TokensPerMinute: 700_000}, 0, "a*7@0s b*7@1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(_ *testing.T, r *testLimiter) {
				r.teach(busyTarget(), Feedback{Tokens: Quota{true, 90_000, 80_000, 5 * time.Second}})
				for _, label := range []string{"a", "b"} {
					r.send(label, Request{Target: busyTarget(), Calls: 7, PromptTokens: c.prompt, MaxOutputTokens: 100_000}, time.Second, Feedback{})
				}
				r.expect(c.want)
			})
		})
	}
}
