// Package ratelimit decides when calls to an upstream may start.
//
// A [Limiter] keeps to the configured [Rates], alone or together with other replicas, and to
// what the provider reports about each [Target]. [Limiter.Join] turns a [Request] for some calls
// into a [Ticket]. Each call then waits on the ticket, is sent, and ends with [Feedback].
//
// Tickets that must wait are served in this order: votes that have started, then each caller
// in rotation, then background work.
package ratelimit

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrOverloaded means that the queue had no place for a request, or that the request
// could not start in time. None of its calls has started, and it has used none of any limit.
var ErrOverloaded = errors.New("too many calls are waiting for the upstream's rate limit")

const (
	defaultMaxWaiting    = 1000
	maxBackgroundWaiting = 10_000
)

// Rates are the limits configured for one upstream. Zero means no limit.
//
// A burst is at most one second's worth, or one whole ticket: a larger ticket starts once a
// second's worth has built up, and the next one waits until the excess is paid off.
// Background calls can add half a second's worth, or one call.
type Rates struct {
	RequestsPerMinute int
	TokensPerMinute   int
	MaxConcurrent     int
	// MaxWaiting bounds the live tickets that wait. The default is 1000.
	MaxWaiting int
}

func (r Rates) limited() bool {
	return r.RequestsPerMinute > 0 || r.TokensPerMinute > 0 || r.MaxConcurrent > 0
}

// A Limiter paces the calls to one upstream. It is safe for concurrent use.
//
// It needs no closing. When idle it holds no goroutine or timer, except that it keeps
// trying a Redis that has failed, until that answers or its client is closed.
type Limiter struct {
	seed maphash.Seed

	mu      sync.Mutex
	local   localLimits
	shared  sharedLimits
	targets targetTable
	queues  [priorities]waitQueue
	wake    alarm // fires when the next ticket may have room
}

// New returns a Limiter that keeps to r. Limiters with the same name and the same Redis keep
// to r together. The client may be nil. It should honour context deadlines and not retry commands.
func New(name string, r Rates, client redis.Scripter) *Limiter {
	l := &Limiter{seed: maphash.MakeSeed(), targets: newTargetTable()}
	l.wake.fire = func() { l.update(func(time.Time) {}) }
	l.shared = sharedLimits{store: newRedisStore(name, client), local: &l.local, update: l.update}
	l.shared.reportAt.fire = func() { l.update(l.shared.report) }
	for p := range l.queues {
		l.queues[p] = waitQueue{update: l.update, blocked: map[targetID]*blockedQueue{}, byCaller: map[string]int{}}
	}
	l.SetRates(r)
	return l
}

// SetRates changes the limits. Calls in flight, waiting tickets, and what was spent and learned all stay.
func (l *Limiter) SetRates(r Rates) {
	l.update(func(now time.Time) { l.local.setRates(r, now) })
}

// Join takes a place for r's calls, which must each go on to [Ticket.Wait]. It never blocks.
//
// It returns [ErrOverloaded] if the ticket cannot start at once, and either the queue is full
// or the caller already has more than its share of it.
func (l *Limiter) Join(r Request) (*Ticket, error) {
	if r.Calls < 1 {
		return nil, fmt.Errorf("a request needs at least one call, not %d", r.Calls)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	t := newTicket(l, r, now)
	queue := &l.queues[t.priority]
	if l.queues[live].len+queue.len == 0 && l.startNow(t, now) {
		return t, nil
	}

	full := queue.fullFor(t.caller, l.maxWaiting(t.priority))
	t.ready = make(chan struct{}, r.Calls)
	queue.add(t)
	l.dispatch(now)
	switch {
	case t.queued == 0 || t.refused:
	case full && !t.started && !l.shared.askedFor(t):
		l.refuse(t, now)
		l.dispatch(now)
		return nil, ErrOverloaded
	case !t.startBy.IsZero():
		t.expiry = time.AfterFunc(t.startBy.Sub(now), t.expire)
	}
	return t, nil
}

func (l *Limiter) maxWaiting(p priority) int {
	if p == background {
		return maxBackgroundWaiting
	}
	return cmp.Or(max(l.local.rates.MaxWaiting, 0), defaultMaxWaiting)
}

// Waiting returns the number of live tickets that have calls yet to start.
func (l *Limiter) Waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queues[live].len
}

// SharingErr returns why the Limiter is applying its limits to this replica alone,
// or nil if it shares them or has nothing to share.
func (l *Limiter) SharingErr() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.shared.enabled() {
		return nil
	}
	return l.shared.err
}

// An updater makes a change under the Limiter's mutex. It is how timers and replies from Redis get in.
type updater func(change func(now time.Time))

// update makes a change and starts whatever can then start.
// The other unexported methods expect l.mu to be held.
func (l *Limiter) update(change func(now time.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	change(now)
	l.dispatch(now)
}
