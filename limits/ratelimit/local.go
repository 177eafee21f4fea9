package ratelimit

import "time"

// excessCalls is roughly how many recent calls localLimits.excess is the average of.
const excessCalls = 16

// usage is an amount of both rates. As a correction it may be negative.
type usage struct{ calls, tokens int }

func (u usage) plus(v usage) usage  { return usage{u.calls + v.calls, u.tokens + v.tokens} }
func (u usage) minus(v usage) usage { return usage{u.calls - v.calls, u.tokens - v.tokens} }

// localLimits applies the configured rates to this replica's calls.
type localLimits struct {
	rates            Rates
	requests, tokens bucket
	inFlight         [priorities]int
	excess           float64 // a moving average of the tokens that calls used beyond their estimates
}

func (c *localLimits) setRates(r Rates, now time.Time) {
	c.rates = r
	c.requests.setRate(r.RequestsPerMinute, now)
	c.tokens.setRate(r.TokensPerMinute, now)
}

// tokensToCharge returns the tokens to charge a call until its real usage is known.
//
// Calls with no output limit are estimated far too low, so it adds the usual excess. It charges at
// most a minute's worth, since a wild estimate must not close the upstream to everyone for hours.
func (c *localLimits) tokensToCharge(estimate int) int {
	return min(estimate+int(c.excess), max(c.rates.TokensPerMinute, 0))
}

// neverFits reports whether t is background work that may be dropped and would take the only slot.
func (c *localLimits) neverFits(t *Ticket) bool {
	return t.priority == background && c.rates.MaxConcurrent == 1 && !t.startBy.IsZero()
}

// room returns how many of n of t's calls may start now. If none, it also returns how long
// to wait, or 0 if a call has to end first.
func (c *localLimits) room(t *Ticket, n int, now time.Time) (int, time.Duration) {
	if c.rates.MaxConcurrent > 0 {
		if n = min(n, c.freeSlots(t.priority)); n <= 0 {
			return 0, 0
		}
	}
	if t.priority == background {
		n = min(c.requests.backgroundBatch(n, 1), c.tokens.backgroundBatch(n, t.tokensEach))
	}
	if wait := max(c.requests.delay(t.priority, n, now), c.tokens.delay(t.priority, n*t.tokensEach, now)); wait > 0 {
		return 0, wait
	}
	return n, 0
}

// freeSlots returns how many more calls may be in flight. Background calls leave as many slots
// free as they hold, but one may always run alone.
func (c *localLimits) freeSlots(p priority) int {
	free := c.rates.MaxConcurrent - c.inFlight[live] - c.inFlight[background]
	switch {
	case p == live:
		return free
	case free == c.rates.MaxConcurrent:
		return max(1, free/2)
	}
	return (free - c.inFlight[background]) / 2
}

func (c *localLimits) start(p priority, cost usage, now time.Time) {
	c.inFlight[p] += cost.calls
	c.charge(p, cost, now)
}

// end frees the slot of one of t's calls, and returns how much more it cost than it was charged.
func (c *localLimits) end(t *Ticket, f Feedback, now time.Time) (correction usage) {
	c.inFlight[t.priority]--
	switch {
	case f.Unsent:
		correction = usage{-1, -t.tokensEach}
	case f.UsedTokens > 0:
		used := min(f.UsedTokens, maxCallTokens)
		correction.tokens = used - t.tokensEach
		c.excess += (float64(max(used-t.estimate, 0)) - c.excess) / excessCalls
	}
	c.charge(t.priority, correction, now)
	return correction
}

func (c *localLimits) charge(p priority, cost usage, now time.Time) {
	c.requests.spend(p, cost.calls, now)
	c.tokens.spend(p, cost.tokens, now)
}
