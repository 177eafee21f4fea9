package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestStartByRefusesEveryCallAndTakesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		rates Rates
		first Feedback
		want  string
	}{
		"slots":    {Rates{MaxConcurrent: 5}, Feedback{}, "next*5@5s"},
		"requests": {Rates{RequestsPerMinute: 60}, Feedback{}, "next*5@5s"},
		"tokens":   {Rates{TokensPerMinute: 600}, Feedback{}, "next*5@5s"},
		"a quota":  {Rates{}, requestsLeft(60, 0, time.Minute), "next*5@5s"},
		"a pause":  {Rates{}, Feedback{Pause: 5 * time.Second}, "next*5@5.1s"},
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(t *testing.T, r *testLimiter) {
				vote := Request{Target: busyTarget(), Calls: 5, PromptTokens: 4, MaxOutputTokens: 6}
				first := pass(t, r.Limiter, vote)
				for range 5 {
					if c.rates.limited() {
						time.AfterFunc(5*time.Second, func() { first.Done(c.first) })
					} else {
						first.Done(c.first)
					}
				}
				hurried := vote
				hurried.StartBy = time.Now().Add(2 * time.Second)
				ticket := join(t, r.Limiter, hurried)
				r.send("next", vote, time.Second, Feedback{})
				for range 4 {
					if err := ticket.Wait(t.Context()); !errors.Is(err, ErrOverloaded) || time.Since(r.began) != 2*time.Second {
						t.Errorf("Wait returned %v after %v", err, time.Since(r.began))
					}
				}
				abandon(t, ticket, 1)
				r.expect(c.want)
			})
		})
	}
}

func TestStartByDoesNotApplyOnceStarted(t *testing.T) {
	withLimiter(t, Rates{MaxConcurrent: 1}, func(_ *testing.T, r *testLimiter) {
		soon := time.Now().Add(1500 * time.Millisecond)
		r.send("past", Request{Calls: 1, StartBy: time.Now().Add(-time.Second)}, time.Second, Feedback{})
		r.send("vote", Request{Calls: 3, StartBy: soon}, time.Second, Feedback{})
		time.Sleep(1200 * time.Millisecond)
		r.send("retry", Request{Calls: 1, StartBy: soon, Resumed: true}, time.Second, Feedback{})
		r.expect("past@0s vote@1s vote@2s vote@3s retry@4s")
	})
}

func TestLateTicketYieldsExceptToACallerThatWasServed(t *testing.T) {
	withLimiter(t, Rates{MaxConcurrent: 1}, func(_ *testing.T, r *testLimiter) {
		send := func(label string) {
			r.send(label, Request{Caller: label[:1], Calls: 1, StartBy: time.Now().Add(11 * time.Second)}, time.Second, Feedback{})
		}
		r.send("first", Request{Calls: 1}, 6*time.Second, Feedback{})
		send("a-old")
		send("b-old")
		time.Sleep(4 * time.Second)
		send("a-new")
		send("a-newer")
		send("c-new")
		r.expect("first@0s a-new@6s c-new@7s b-old@8s a-newer@9s a-old@10s")
	})
}

// A provider is a simulated upstream that allows so many requests a second, with a burst of twice that.
type provider struct {
	perSecond float64 // 0 for no limit
	headers   bool

	mu    sync.Mutex
	spent float64
	at    time.Time
}

// call returns after a reply, which is a 429 if it has a Pause.
func (p *provider) call() (f Feedback) {
	lasts := 400 * time.Millisecond
	if p.perSecond > 0 {
		p.mu.Lock()
		size := 2 * p.perSecond
		p.spent, p.at = max(0, p.spent-p.perSecond*time.Since(p.at).Seconds()), time.Now()
		if p.spent+1 > size+1e-3 {
			f.Pause, lasts = 500*time.Millisecond, 30*time.Millisecond
		} else {
			p.spent++
		}
		if p.headers {
			f.Requests = Quota{true, int64(size), int64(size - p.spent), time.Duration(p.spent / p.perSecond * float64(time.Second))}
		}
		p.mu.Unlock()
	}
	time.Sleep(lasts)
	return f
}

// vote runs rounds of 3 and 2 calls, retrying each 429 twice. It reports whether any call was
// sent, and whether all succeeded within the timeout.
func (p *provider) vote(l *Limiter, caller string, timeout time.Duration) (started, finished bool) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	req := Request{Caller: caller, Target: busyTarget(), PromptTokens: 100, StartBy: time.Now().Add(timeout / 2)}
	var sent, succeeded atomic.Int32
	sample := func(ticket *Ticket, retry Request) {
		retry.Calls, retry.Resumed = 1, true
		for try := 0; ticket.Wait(ctx) == nil; try++ {
			sent.Add(1)
			f := p.call()
			if ticket.Done(f); f.Pause == 0 {
				succeeded.Add(1)
			}
			if f.Pause == 0 || try == 2 {
				return
			}
			time.Sleep(f.Pause)
			ticket, _ = l.Join(retry)
		}
	}
	for _, req.Calls = range []int{3, 2} {
		ticket, err := l.Join(req)
		if err != nil {
			break
		}
		var round sync.WaitGroup
		for range req.Calls {
			round.Go(func() { sample(ticket, req) })
		}
		if round.Wait(); sent.Load() == 0 {
			break
		}
		req.Resumed = true
	}
	return sent.Load() > 0, succeeded.Load() == 5 && ctx.Err() == nil
}

func TestOverloadByOneCaller(t *testing.T) {
	checkOverload(t, overloadSeconds, func(vote int) string {
		if vote%13 == 0 {
			return "light"
		}
		return "heavy"
	})
}

func TestOverloadByManyCallers(t *testing.T) { checkOverload(t, 0, strconv.Itoa) }

const overloadSeconds = 60

// checkOverload sends 13 votes a second at each kind of limit, which allows 20 calls a second,
// or 4 votes. That many must be served, wantLight of them for the caller "light", and every
// vote that starts must finish.
func checkOverload(t *testing.T, wantLight int, callerOf func(vote int) string) {
	const capacity = 4 * overloadSeconds
	for name, c := range map[string]struct {
		rates    Rates
		provider *provider
		timeout  time.Duration
	}{
		"slots":     {Rates{MaxConcurrent: 8}, &provider{}, 2 * time.Second},
		"requests":  {Rates{RequestsPerMinute: 1200}, &provider{}, 2 * time.Second},
		"tokens":    {Rates{TokensPerMinute: 120_000}, &provider{}, 2 * time.Second},
		"headers":   {Rates{}, &provider{perSecond: 20, headers: true}, 2 * time.Second},
		"429s only": {Rates{}, &provider{perSecond: 20}, 4 * time.Second}, // a vote may have to sit out several pauses
	} {
		t.Run(name, func(t *testing.T) {
			withLimiter(t, c.rates, func(t *testing.T, r *testLimiter) {
				var killed, total int
				served := map[string]int{}
				for i := range 13 * overloadSeconds {
					caller := callerOf(i)
					r.calls.Go(func() {
						started, finished := c.provider.vote(r.Limiter, caller, c.timeout)
						r.mu.Lock()
						defer r.mu.Unlock()
						if finished {
							served[caller]++
							total++
						} else if started {
							killed++
						}
					})
					time.Sleep(time.Second / 13)
				}
				r.expect("")
				outcome := fmt.Sprintf("%d served, %d of them light; %d killed", total, served["light"], killed)
				if t.Log(outcome); killed > 0 || served["light"] < wantLight || total < capacity*95/100 {
					t.Error(outcome)
				}
			})
		})
	}
}

func TestRetriesGoFirstAfterAPause(t *testing.T) {
	withLimiter(t, Rates{}, func(_ *testing.T, r *testLimiter) {
		r.teach(busyTarget(), Feedback{Pause: time.Second})
		r.send("a", Request{Target: busyTarget(), Calls: 5}, 0, Feedback{})
		r.send("b", Request{Target: busyTarget(), Calls: 5}, 0, Feedback{})
		time.Sleep(1010 * time.Millisecond)
		r.send("retry", Request{Target: busyTarget(), Calls: 1, Resumed: true}, 0, Feedback{})
		time.Sleep(time.Minute - 1010*time.Millisecond)
		for range 3 {
			r.send("later", Request{Target: busyTarget(), Calls: 1}, 0, Feedback{})
		}
		r.expect("retry@1.01s a*5@1.1s b*5@1.187s later*3@1m0s")
	})
}
