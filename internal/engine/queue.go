package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

// shadowWait is how long a shadow vote's calls wait for rate limits before the vote is dropped.
const shadowWait = 10 * time.Second

// A ticket is some calls' place in the queue for a target's rate limits.
type ticket struct {
	*ratelimit.Ticket
	// err, if set, is why the calls cannot be made.
	err    error
	target *target
	// These are for each call.
	promptTokens, maxOutputTokens int
}

// A queue puts a vote's calls in line for the rate limits. Only the vote's first
// ticket can be refused: once a call has started, the rest are not turned away.
type queue struct {
	caller     string
	background bool
	startBy    time.Time

	// entry, if set, is the target that the first ticket must be for.
	entry   *target
	joined  atomic.Bool
	started chan struct{} // closed once the first call has started, or has ended without starting
	once    sync.Once
}

func (q *queue) markStarted() { q.once.Do(func() { close(q.started) }) }

// enterAtBusiest has a vote on several models wait its turn where the queue is
// longest. Entering where there is room would let it jump that queue.
func (q *queue) enterAtBusiest(targets []*target) {
	load := func(t *target) int {
		if t.Link.Endpoint.Rates == (ratelimit.Rates{}) {
			return t.Link.Endpoint.Limiter.Waiting()
		}
		return t.Link.Endpoint.Limiter.Waiting() + 1
	}
	q.entry = slices.MaxFunc(targets, func(a, b *target) int { return load(a) - load(b) })
}

// join takes a place for calls of so many tokens each. Any but the first waits
// until the first has started, so that a vote which is refused spends nothing.
func (q *queue) join(t *target, calls, promptTokens, maxOutputTokens int) ticket {
	request := ratelimit.Request{
		Caller: q.caller, Target: t.quota, Calls: calls, PromptTokens: promptTokens, MaxOutputTokens: maxOutputTokens,
		StartBy: q.startBy, Resumed: q.entry != nil && q.entry != t || q.joined.Swap(true), Background: q.background,
	}
	if request.Resumed {
		<-q.started
	}
	if q.background {
		request.StartBy = time.Now().Add(shadowWait)
	}
	place, err := t.Link.Endpoint.Limiter.Join(request)
	return ticket{place, err, t, promptTokens, maxOutputTokens}
}
