package ratelimit

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxTargets = 10_000

	// maxHold is the longest that one reply from the provider holds calls back. Past that,
	// the provider's own error serves the client better than a silent wait.
	maxHold = time.Minute

	// After a pause, new tickets start rampGap apart, and the gap halves every rampHalfLife.
	// Retries then go first, and another 429 is seen before the whole queue has been sent.
	rampGap      = 100 * time.Millisecond
	rampHalfLife = 500 * time.Millisecond

	// quotaOutputTokens is the most of a call's output limit that counts against a provider's
	// quota. Remainders fall by far less than the limit, and each reply corrects the estimate.
	quotaOutputTokens = 256
)

// A Target names one of a provider's own limits, which it keeps for each key and model.
// Key should be a fingerprint of the credential. Only a hash of the two is kept.
type Target struct{ Key, Model string }

// targetID is a Target's hash, or 0 for the zero Target. The seed is secret, so callers cannot cause a collision.
type targetID uint64

func (t Target) id(seed maphash.Seed) targetID {
	if t == (Target{}) {
		return 0
	}
	return targetID(maphash.Comparable(seed, t) | 1)
}

// targetState is what the provider has said about one target.
type targetState struct {
	pausedUntil      time.Time
	nextStart        time.Time // the earliest that a new ticket may start
	requests, tokens quotaEstimate
}

// A sendMark records when a ticket's calls were sent, and each quota's running total just after.
type sendMark struct {
	at               time.Time
	requests, tokens float64
}

// A targetTable holds the most recently used targets about which something is known.
type targetTable struct {
	known *simplelru.LRU[targetID, *targetState]
}

func newTargetTable() targetTable {
	known, _ := simplelru.NewLRU[targetID, *targetState](maxTargets, nil) // fails only for a size below 1
	return targetTable{known}
}

// room returns how many of t's queued calls its target allows now, or else how long to wait.
func (tt targetTable) room(t *Ticket, now time.Time) (int, time.Duration) {
	s, ok := tt.known.Peek(t.target)
	if !ok {
		return t.queued, 0
	}
	heldUntil := s.nextStart
	if t.started {
		heldUntil = s.pausedUntil
	}
	byRequests, requestWait := s.requests.room(t, 1, now)
	byTokens, tokenWait := s.tokens.room(t, float64(t.quotaTokens), now)
	if wait := max(heldUntil.Sub(now), requestWait, tokenWait); wait > 0 {
		return 0, wait
	}
	return min(byRequests, byTokens), 0
}

// start counts n of t's calls against its target.
func (tt targetTable) start(t *Ticket, n int, now time.Time) {
	mark := sendMark{at: now}
	if s, ok := tt.known.Get(t.target); ok {
		mark.requests, mark.tokens = s.requests.spend(float64(n), now), s.tokens.spend(float64(n*t.quotaTokens), now)
		if !t.started && t.priority == live {
			halvings := float64(now.Sub(s.pausedUntil)) / float64(rampHalfLife)
			s.nextStart = now.Add(time.Duration(float64(rampGap) * math.Exp2(-halvings)))
		}
	}
	// Done does not say which call has ended, so a reply is dated by the oldest that it could be.
	if t.inFlight == 0 {
		t.sent = mark
	}
}

// end takes in the feedback from one of t's calls. Feedback that says nothing adds no target.
func (tt targetTable) end(t *Ticket, f Feedback, now time.Time) {
	s, ok := tt.known.Peek(t.target)
	if !ok {
		if t.target == 0 || f.Pause <= 0 && !f.Requests.usable() && !f.Tokens.usable() {
			return
		}
		s = &targetState{}
		tt.known.Add(t.target, s)
	}
	if until := now.Add(min(f.Pause, maxHold)); f.Pause > 0 && until.After(s.pausedUntil) {
		s.pausedUntil, s.nextStart = until, until.Add(rampGap)
	}
	siblings, tokens := float64(t.inFlight), float64(t.quotaTokens)
	if f.Unsent {
		s.requests.refund(1)
		s.tokens.refund(tokens)
	}
	s.requests.correct(report{f.Requests, t.sent.at, t.sent.requests}, siblings, now)
	s.tokens.correct(report{f.Tokens, t.sent.at, t.sent.tokens}, siblings*tokens, now)
}
