package ratelimit

import (
	"container/list"
	"context"
	"time"
)

// maxCallTokens is beyond any model's context, and keeps sums of tokens from overflowing.
const maxCallTokens = 1 << 24

// A Request describes calls that should start together.
type Request struct {
	// Caller is who asks. Waiting callers are served in rotation.
	Caller string
	// Target is whose limit at the provider the calls count against.
	// With the zero Target they obey the configured rates only.
	Target Target
	// Calls is how many calls the ticket covers: one round of one vote, or 1.
	Calls int
	// PromptTokens and MaxOutputTokens describe each call. Both count against
	// [Rates.TokensPerMinute] until the real usage is known. Little of the output limit
	// counts against what the provider says remains.
	PromptTokens, MaxOutputTokens int
	// StartBy is when to give up, if no call has started: every [Ticket.Wait] then returns
	// [ErrOverloaded]. With the zero time the calls wait for as long as their contexts allow.
	//
	// A ticket that has used half of its time may be passed by newer ones, so that under
	// lasting overload the votes that are served still have time to finish.
	StartBy time.Time
	// Resumed marks a retry, or a later round of a vote that has started. It goes ahead of tickets
	// that have not started, and Join never refuses it. StartBy applies to it only in the background.
	Resumed bool
	// Background marks calls that no client is waiting for. They have a queue of their own, and
	// start only while no live call waits. They use only the rate that live calls leave unused,
	// half of the slots that live calls leave free, and the upper half of a provider's quota.
	//
	// If MaxConcurrent is 1, no slot can be kept free. A background request with a StartBy is then
	// dropped, and one without runs when the slot is idle.
	Background bool
}

// Feedback is what the end of a call revealed. The zero Feedback says nothing.
type Feedback struct {
	// Pause holds back the call's target, after a 429. It is cut to a minute.
	Pause time.Duration
	// Requests and Tokens are what the provider said is left for the target.
	Requests, Tokens Quota
	// UsedTokens is the real usage, which replaces the estimate. Zero means unknown.
	UsedTokens int
	// Unsent means that the call never reached the upstream, so it counts against no rate.
	Unsent bool
}

// A priority says whether a client is waiting for a call.
type priority int

const (
	live priority = iota
	background
	priorities // how many there are
)

// A Ticket is a [Request]'s place at a [Limiter].
type Ticket struct {
	limiter     *Limiter
	caller      string
	target      targetID
	priority    priority
	estimate    int // each call's tokens, for the configured rate
	quotaTokens int // each call's tokens, for the provider's quota
	// ready has a value for each call that may go, and is closed if the ticket is refused.
	// It is nil if every call could go at Join.
	ready chan struct{}

	// The rest is guarded by limiter.mu.
	tokensEach       int // the tokens that each call in flight was charged
	queued, inFlight int
	sent             sendMark

	started, late, refused bool
	lateAt, startBy        time.Time // zero if the ticket cannot expire
	expiry                 *time.Timer

	queue *fairQueue // where it waits, if it does
	place *list.Element
}

func newTicket(l *Limiter, r Request, now time.Time) *Ticket {
	prompt, output := min(max(r.PromptTokens, 0), maxCallTokens), min(max(r.MaxOutputTokens, 0), maxCallTokens)
	t := &Ticket{
		limiter: l, caller: r.Caller, target: r.Target.id(l.seed), queued: r.Calls, started: r.Resumed,
		estimate: prompt + output, quotaTokens: max(1, prompt+min(output, quotaOutputTokens)),
	}
	if r.Background {
		t.priority = background
	}
	if !r.StartBy.IsZero() && (r.Background || !r.Resumed) {
		t.lateAt, t.startBy = now.Add(r.StartBy.Sub(now)/2), r.StartBy
	}
	return t
}

// Wait blocks until one of the ticket's calls may go. It must be called exactly once for each
// call, and may be called concurrently. After nil, [Ticket.Done] must follow.
//
// It returns [ErrOverloaded] if the ticket did not start in time, or ctx's error if that ends
// first. The call has then given up its place and taken nothing.
func (t *Ticket) Wait(ctx context.Context) error {
	if ctx.Err() == nil {
		if t.ready == nil {
			return nil
		}
		select {
		case _, granted := <-t.ready:
			if !granted {
				return ErrOverloaded
			}
			return nil
		case <-ctx.Done():
		}
	}
	t.limiter.update(t.withdraw)
	return ctx.Err()
}

// Queued reports whether the calls had to join the queue, rather than start at once.
func (t *Ticket) Queued() bool { return t.ready != nil }

// Done ends one of the ticket's calls: it frees the call's slot and learns from f.
func (t *Ticket) Done(f Feedback) {
	t.limiter.update(func(now time.Time) { t.limiter.release(t, f, now) })
}

// withdraw gives up one call. A ticket's calls are interchangeable, so it gives up a queued one
// if it can, and leaves the granted ones to the calls that still want them.
func (t *Ticket) withdraw(now time.Time) {
	switch {
	case t.refused:
	case t.queued > 0:
		if t.queued--; t.queued == 0 {
			t.cancelExpiry()
			t.limiter.queues[t.priority].remove(t, now)
		}
	default:
		select {
		case <-t.ready:
		default: // the call was granted at Join
		}
		t.limiter.release(t, Feedback{Unsent: true}, now)
	}
}

// expire runs at StartBy.
func (t *Ticket) expire() {
	t.limiter.update(func(now time.Time) {
		if !t.startBy.IsZero() {
			t.limiter.refuse(t, now)
		}
	})
}

func (t *Ticket) cancelExpiry() {
	t.lateAt, t.startBy = time.Time{}, time.Time{}
	if t.expiry != nil {
		t.expiry.Stop()
	}
}
