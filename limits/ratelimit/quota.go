package ratelimit

import (
	"cmp"
	"time"
)

const (
	// quotaLifeWithoutReset is how long to trust a remainder that came with neither a limit nor a reset.
	quotaLifeWithoutReset = time.Second

	// Calls sent within reorderWindow of each other may reach the provider in any order.
	reorderWindow = 250 * time.Millisecond
)

// A Quota is what a response's rate-limit headers said about requests or tokens.
type Quota struct {
	// Known is false if the response did not say what remains.
	Known bool
	// Limit is 0 if it was missing. A negative Remaining counts as not known.
	Limit, Remaining int64
	// Reset is the time until the quota is full again, or 0 if it was missing.
	Reset time.Duration
}

func (q Quota) usable() bool { return q.Known && q.Remaining >= 0 }

// refillRate returns how much comes back each second, or 0 if the headers do not show it.
func (q Quota) refillRate() float64 {
	if used := q.Limit - q.Remaining; used > 0 && q.Reset > 0 {
		return float64(used) / q.Reset.Seconds()
	}
	return float64(max(q.Limit, 0)) / 60
}

// A report is a Quota as of the time that its call was sent, which is when providers work it out.
type report struct {
	Quota
	sentAt time.Time
	total  float64 // quotaEstimate.total at that time
}

// A quotaEstimate is what remains of one quota: the newest report, plus what has refilled,
// less what has been sent since. The zero value, like an expired one, allows everything.
type quotaEstimate struct {
	newest    report
	total     float64 // everything sent so far
	remaining float64 // as of at
	at        time.Time
	expires   time.Time
}

// size returns the most that the quota is known to hold.
func (e *quotaEstimate) size() float64 { return float64(max(e.newest.Limit, e.newest.Remaining)) }

func (e *quotaEstimate) remainingAt(now time.Time) float64 {
	return min(e.size(), e.remaining+e.newest.refillRate()*now.Sub(e.at).Seconds())
}

// correct takes in a report. Siblings is the cost of the ticket's other calls in flight,
// which the provider may not have counted yet.
func (e *quotaEstimate) correct(r report, siblings float64, now time.Time) {
	later := r.sentAt.Sub(e.newest.sentAt)
	if !r.usable() || later < -reorderWindow {
		return
	}
	// Among calls sent together, the lowest remainder is the newest.
	if later > reorderWindow || r.Remaining < e.newest.Remaining {
		e.newest = r
	}
	r = e.newest
	refilled, sentSince := r.refillRate()*now.Sub(r.sentAt).Seconds(), max(0, e.total-r.total)
	e.remaining, e.at = max(0, max(0, float64(r.Remaining)-siblings)+refilled-sentSince), now
	e.expires = now.Add(maxHold)
	if r.Limit <= 0 { // with no refill rate, what remains has to last until the reset
		e.expires = r.sentAt.Add(min(cmp.Or(max(r.Reset, 0), now.Sub(r.sentAt)+quotaLifeWithoutReset), maxHold))
	}
}

// room returns how many of t's queued calls fit now, or else how long to wait.
//
// A new live ticket waits until all its calls fit, so that a vote does not start and then stall.
// What needs more than the whole quota goes when that is full.
func (e *quotaEstimate) room(t *Ticket, each float64, now time.Time) (int, time.Duration) {
	if !now.Before(e.expires) {
		return t.queued, 0
	}
	need, headroom := each, 0.0
	if t.priority == background {
		headroom = e.size() / 2
	} else if !t.started {
		need *= float64(t.queued)
	}
	if need += headroom; e.newest.Limit > 0 {
		need = min(need, e.size())
	}
	remaining := e.remainingAt(now)
	if wait := refillTime(need-remaining, e.newest.refillRate()); wait > 0 {
		return 0, min(wait, e.expires.Sub(now))
	}
	return max(1, int(min((remaining-headroom+roundingSlack)/each, float64(t.queued)))), 0
}

// spend counts calls that are being sent, and returns the new total.
func (e *quotaEstimate) spend(cost float64, now time.Time) float64 {
	e.total += cost
	if now.Before(e.expires) {
		e.remaining, e.at = e.remainingAt(now)-cost, now
		// Keep pacing at the refill rate, even if the replies take a long time.
		if e.newest.Limit > 0 {
			e.expires = now.Add(maxHold)
		}
	}
	return e.total
}

// refund takes back a call that was never sent.
func (e *quotaEstimate) refund(cost float64) {
	e.total -= cost
	e.remaining += cost
}
