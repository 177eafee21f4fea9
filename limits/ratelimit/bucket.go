package ratelimit

import (
	"math"
	"time"
)

// roundingSlack keeps floating-point error from making a full bucket look short.
const roundingSlack = 1e-6

// A bucket is a token bucket that holds one second's worth. It can go into debt, so that
// something larger than the bucket still gets through. The zero value has no limit.
//
// Background spending is counted apart. Live calls do not see it, and it is paid off only
// by the refill that they do not need, so it never makes one wait.
type bucket struct {
	perSecond, burst float64
	spent            [priorities]float64 // not yet refilled, as of at
	at               time.Time
}

func burstFor(perMinute int) int { return max(1, perMinute/60) }

func (b *bucket) setRate(perMinute int, now time.Time) {
	if perMinute <= 0 {
		*b = bucket{}
		return
	}
	b.refill(now)
	b.perSecond, b.burst = float64(perMinute)/60, float64(burstFor(perMinute))
}

func (b *bucket) refill(now time.Time) {
	refill := b.perSecond * now.Sub(b.at).Seconds()
	for p, spent := range b.spent {
		b.spent[p], refill = max(0, spent-refill), max(0, refill-spent)
	}
	b.at = now
}

// delay returns how long until there is room for the amount, or the bucket is full.
// Background calls may use only its upper half.
func (b *bucket) delay(p priority, amount int, now time.Time) time.Duration {
	if b.perSecond == 0 {
		return 0
	}
	b.refill(now)
	spent, size := b.spent[live], b.burst
	if p == background {
		spent, size = spent+b.spent[background], size/2
	}
	return refillTime(spent+min(float64(amount), size)-size, b.perSecond)
}

// backgroundBatch returns how many of n background calls may start together.
// Unlike a live ticket, they go into debt by one call at most.
func (b *bucket) backgroundBatch(n, each int) int {
	if b.perSecond == 0 || each == 0 {
		return n
	}
	return min(n, max(1, int(b.burst/2)/each))
}

// spend takes an amount, or gives back a negative one.
func (b *bucket) spend(p priority, amount int, now time.Time) {
	if b.perSecond > 0 {
		b.refill(now)
		b.spent[p] = max(0, b.spent[p]+float64(amount))
	}
}

// refillTime returns how long a shortfall takes to refill, or an hour if that is sooner.
func refillTime(short, perSecond float64) time.Duration {
	if short <= roundingSlack {
		return 0
	}
	return time.Duration(math.Ceil(min(short/perSecond*float64(time.Second), float64(time.Hour))))
}
