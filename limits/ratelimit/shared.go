package ratelimit

import (
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	leaseLife   = 100 * time.Millisecond // how long unused room is kept before it is given back
	reportDelay = 10 * time.Millisecond  // lets calls that end together be reported together
	retryDelay  = time.Second            // between tries while Redis is down
	slotTTL     = 15 * time.Second       // how long a silent replica keeps its slots
	slotRenewal = slotTTL / 3
)

// sharedLimits applies the configured rates to all replicas together, through Redis. A call needs
// room under localLimits first, so those still hold when Redis fails.
//
// There is one round trip at a time, off the mutex. Each reports everything that has happened
// since the last, and may take a lease that covers many calls.
type sharedLimits struct {
	store  *redisStore
	local  *localLimits
	update updater

	leases      [priorities]lease
	corrections [priorities]usage // not yet reported
	slotsStale  bool              // Redis has an old count of this replica's slots

	busy     bool
	lastTrip time.Time
	err      error // of the last round trip; sharing stops until one succeeds
	reportAt alarm
}

// A lease is room that Redis has charged to this replica, for calls to start on without asking.
type lease struct {
	left, used usage
	expires    time.Time
	ticket     *Ticket   // the one at the front of the queue when it was asked for
	askAfter   time.Time // when the last refusal said to ask again
}

func (s *sharedLimits) enabled() bool { return s.store.client != nil && s.local.rates.limited() }
func (s *sharedLimits) working() bool { return s.enabled() && s.err == nil }

func (s *sharedLimits) askedFor(t *Ticket) bool { return s.leases[t.priority].ticket == t }

// room returns how many calls of the ticket may start, up to n. If the lease covers fewer, the
// ticket waits for a new one. If it asked for this one, Redis had no more, so it takes what there is.
func (s *sharedLimits) room(t *Ticket, n int, now time.Time) int {
	if !s.working() {
		return n
	}
	s.expireLeases(now)
	left := s.leases[t.priority].left
	covered := min(n, left.calls)
	if t.tokensEach > 0 {
		covered = min(covered, left.tokens/t.tokensEach)
	}
	if covered < n && !s.askedFor(t) {
		return 0
	}
	return covered
}

// start takes calls out of the lease.
func (s *sharedLimits) start(p priority, cost usage) {
	if l := &s.leases[p]; s.working() {
		l.left, l.used = l.left.minus(cost), l.used.plus(cost)
	}
}

// end notes that slots are free again, and that their calls cost so much more than they were charged.
func (s *sharedLimits) end(p priority, correction usage) {
	if !s.working() {
		return
	}
	if s.local.rates.RequestsPerMinute > 0 {
		s.corrections[p].calls += correction.calls
	}
	if s.local.rates.TokensPerMinute > 0 {
		s.corrections[p].tokens += correction.tokens
	}
	if s.local.rates.MaxConcurrent > 0 {
		s.slotsStale = true
		s.leases[live].askAfter, s.leases[background].askAfter = time.Time{}, time.Time{}
	}
}

// ask requests a new lease for n calls of the ticket. If it is too soon, it returns how long to wait.
//
// It asks for extra room too: enough for the tickets behind this one, and twice what was used
// of the last lease. That keeps the round trips few, however many calls there are.
func (s *sharedLimits) ask(t *Ticket, n, behind int, now time.Time) time.Duration {
	l := &s.leases[t.priority]
	if wait := l.askAfter.Sub(now); s.busy || wait > 0 {
		return wait
	}
	extra := usage{behind * n, behind * n * t.tokensEach}.plus(l.used).plus(l.used)
	s.giveBack(t.priority)
	l.ticket = t
	s.roundTrip(leaseRequest{priority: t.priority, calls: n, tokensEach: t.tokensEach, extra: extra})
	return 0
}

func (s *sharedLimits) expireLeases(now time.Time) {
	for p := range priorities {
		if expires := s.leases[p].expires; !expires.IsZero() && !now.Before(expires) {
			s.giveBack(p)
		}
	}
}

func (s *sharedLimits) giveBack(p priority) {
	if left := s.leases[p].left; left != (usage{}) {
		s.end(p, usage{}.minus(left))
	}
	s.leases[p] = lease{}
}

// scheduleReport arranges the next round trip that no ticket asks for, if one is needed.
func (s *sharedLimits) scheduleReport(now time.Time) {
	switch {
	case !s.enabled() || s.busy || errors.Is(s.err, redis.ErrClosed):
		return
	case s.err != nil:
		s.reportAt.setBy(s.lastTrip.Add(retryDelay))
	case s.slotsStale || s.corrections != [priorities]usage{}:
		s.reportAt.setBy(now.Add(reportDelay))
	case s.local.rates.MaxConcurrent > 0 && s.local.inFlight != [priorities]int{}:
		s.reportAt.setBy(s.lastTrip.Add(slotRenewal))
	}
	for _, l := range s.leases {
		if l.left != (usage{}) {
			s.reportAt.setBy(l.expires)
		}
	}
}

// report frees or renews this replica's slots, sends corrections, and finds out whether Redis is back.
func (s *sharedLimits) report(now time.Time) {
	s.reportAt.stop()
	s.expireLeases(now)
	if s.enabled() && !s.busy {
		s.roundTrip(leaseRequest{})
	}
}

func (s *sharedLimits) roundTrip(want leaseRequest) {
	status := replicaStatus{rates: s.local.rates, corrections: s.corrections}
	for p, l := range s.leases {
		status.slots[p] = s.local.inFlight[p] + l.left.calls
	}
	s.corrections, s.slotsStale, s.busy = [priorities]usage{}, false, true
	s.reportAt.stop()

	go func() {
		granted, wait, err := s.store.exchange(status, want)
		s.update(func(now time.Time) {
			recovered := s.err != nil && err == nil
			s.busy, s.lastTrip, s.err = false, now, err
			switch l := &s.leases[want.priority]; {
			case err != nil: // what happens during an outage is never charged to Redis
				s.leases, s.corrections = [priorities]lease{}, [priorities]usage{}
			case recovered: // calls went on starting and ending during the round trip
				s.slotsStale = s.local.rates.MaxConcurrent > 0
			case granted.calls > 0:
				l.left, l.expires = granted, now.Add(leaseLife)
			case want.calls > 0:
				*l = lease{}
				if !s.slotsStale {
					l.askAfter = now.Add(wait)
				}
			}
		})
	}()
}
