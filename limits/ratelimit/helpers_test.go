package ratelimit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A testLimiter runs calls through a Limiter and records when each one starts.
type testLimiter struct {
	*Limiter
	t     *testing.T
	began time.Time
	calls sync.WaitGroup

	mu            sync.Mutex
	starts        []start
	running, peak int
}

type start struct {
	label string
	at    time.Duration
}

func newTestLimiter(t *testing.T, r Rates) *testLimiter {
	return &testLimiter{Limiter: New("upstream", r, nil), t: t, began: time.Now()}
}

// send joins and starts req's calls, each of which lasts so long and ends with s.
func (r *testLimiter) send(label string, req Request, lasts time.Duration, s Feedback) {
	r.t.Helper()
	r.run(r.t.Context(), label, join(r.t, r.Limiter, req), req.Calls, lasts, s)
}

func (r *testLimiter) run(ctx context.Context, label string, ticket *Ticket, calls int, lasts time.Duration, s Feedback) {
	for range calls {
		r.calls.Go(func() {
			if ticket.Wait(ctx) != nil {
				return
			}
			r.mu.Lock()
			r.starts = append(r.starts, start{label, time.Since(r.began)})
			r.running++
			r.peak = max(r.peak, r.running)
			r.mu.Unlock()

			time.Sleep(lasts)

			r.mu.Lock()
			r.running--
			r.mu.Unlock()
			ticket.Done(s)
		})
	}
}

// teach makes one instant call that ends with s.
func (r *testLimiter) teach(target Target, s Feedback) {
	r.t.Helper()
	pass(r.t, r.Limiter, Request{Target: target, Calls: 1}).Done(s)
}

// expect waits for every call, and compares their starts with a timeline such as "a*5@0s b@1.5s".
func (r *testLimiter) expect(want string) {
	r.t.Helper()
	r.calls.Wait()
	counts := map[start]int{}
	var order []start
	for _, s := range r.starts {
		s.at = s.at.Round(time.Millisecond)
		if counts[s]++; counts[s] == 1 {
			order = append(order, s)
		}
	}
	slices.SortFunc(order, func(a, b start) int {
		if a.at != b.at {
			return int((a.at - b.at).Milliseconds())
		}
		return strings.Compare(a.label, b.label)
	})
	var got []string
	for _, s := range order {
		if counts[s] > 1 {
			s.label = fmt.Sprintf("%s*%d", s.label, counts[s])
		}
		got = append(got, fmt.Sprintf("%s@%v", s.label, s.at))
	}
	if got := strings.Join(got, " "); got != want {
		r.t.Errorf("calls started at\n got %s\nwant %s", got, want)
	}
	if left := leftovers(r.Limiter); left != "" {
		r.t.Error(left)
	}
}

// leftovers describes whatever an idle Limiter holds but should not.
func leftovers(l *Limiter) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := 0
	for p := range l.queues {
		q := &l.queues[p]
		held += l.local.inFlight[p] + q.len + q.ready.len + len(q.byCaller) + len(q.blocked) + len(q.ready.byCaller)
	}
	if held == 0 && l.wake.due.IsZero() {
		return ""
	}
	return fmt.Sprintf("left over: slots %v, queues %+v, alarm at %v", l.local.inFlight, &l.queues, l.wake.due)
}

func join(t testing.TB, l *Limiter, req Request) *Ticket {
	t.Helper()
	ticket, err := l.Join(req)
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

// pass returns once all of req's calls may go.
func pass(t testing.TB, l *Limiter, req Request) *Ticket {
	t.Helper()
	ticket := join(t, l, req)
	await(t, ticket, req.Calls)
	return ticket
}

func await(t testing.TB, ticket *Ticket, calls int) {
	t.Helper()
	for range calls {
		if err := ticket.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func abandon(t testing.TB, ticket *Ticket, calls int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range calls {
		if ticket.Wait(ctx) == nil {
			t.Fatal("a cancelled Wait let its call go")
		}
	}
}
