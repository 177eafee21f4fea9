// Package price works out what one call to a model costs, in whole nanodollars.
//
// A [Book] finds a model's [Price] among the configured rules, or else in a
// table in LiteLLM's format. There are no built-in prices, which would go stale.
package price

import (
	"fmt"
	"math"
	"math/bits"
)

const million = 1_000_000

// maxDollars keeps every amount and rate well inside an int64.
const maxDollars = 1e9

// USD is an amount in nanodollars.
type USD int64

// FromDollars rounds to the nearest nanodollar. It refuses what is negative, not a number or over a billion.
func FromDollars(dollars float64) (USD, error) {
	if dollars >= 0 && dollars <= maxDollars {
		return USD(math.Round(dollars * 1e9)), nil
	}
	return 0, fmt.Errorf("must be from 0 to %d dollars, not %v", int64(maxDollars), dollars)
}

// Dollars returns the amount for display. Add amounts as USD, which is exact.
func (u USD) Dollars() float64 { return float64(u) / 1e9 }

// Tokens is the usage of one call.
type Tokens struct {
	Input, Output int64
	// These are separate parts of Input: read from the prompt cache, written to
	// it for the default time, and written to it for an hour or more.
	CachedInput, CacheWrite, CacheWriteLong int64
}

// Total returns input and output together.
func (t Tokens) Total() int64 { return t.Input + t.Output }

// Plus returns the sum of two counts.
func (t Tokens) Plus(other Tokens) Tokens {
	return Tokens{
		t.Input + other.Input, t.Output + other.Output,
		t.CachedInput + other.CachedInput, t.CacheWrite + other.CacheWrite, t.CacheWriteLong + other.CacheWriteLong,
	}
}

// tokenKind is a class of tokens with its own rate.
type tokenKind int

const (
	input tokenKind = iota
	output
	cachedInput
	cacheWrite
	cacheWriteLong
	kindCount
)

// rates holds what a million tokens of each kind cost.
type rates [kindCount]USD

// statedRates holds the rates that a config or a table gives. The rest are worked out from them.
type statedRates map[tokenKind]USD

// complete prices a cache with no stated rate as plain input. Where writing
// costs extra, a long write costs at least twice the input, as at Anthropic.
func (s statedRates) complete() rates {
	r := rates{input: s[input], cachedInput: s[input], cacheWrite: s[input]}
	s.override(&r)
	r[cacheWriteLong] = r[cacheWrite]
	if r[cacheWrite] > r[input] {
		r[cacheWriteLong] = max(r[cacheWrite], 2*r[input])
	}
	s.override(&r)
	return r
}

func (s statedRates) override(r *rates) {
	for kind, rate := range s {
		r[kind] = rate
	}
}

// Price is what one model charges at one service tier. The zero Price is free.
type Price struct {
	bands []band // by rising threshold, from 0
}

// band prices the whole of a call whose input has more tokens than the threshold.
type band struct {
	threshold int64
	rates     rates
}

// PerMillion gives dollars per million tokens. Input and Output are required.
type PerMillion struct {
	Input  *float64 `toml:"input"`
	Output *float64 `toml:"output"`
	// CachedInput and CacheWrite default to Input.
	CachedInput *float64 `toml:"cached_input"`
	CacheWrite  *float64 `toml:"cache_write"`
	// CacheWriteLong defaults to CacheWrite, or if that is above Input, to at least twice Input.
	CacheWriteLong *float64 `toml:"cache_write_long"`
}

// New returns a price, or an error that names the key at fault.
func New(p PerMillion) (Price, error) {
	keys := [kindCount]string{"input", "output", "cached_input", "cache_write", "cache_write_long"}
	stated := statedRates{}
	for kind, dollars := range [kindCount]*float64{p.Input, p.Output, p.CachedInput, p.CacheWrite, p.CacheWriteLong} {
		if dollars == nil {
			if tokenKind(kind) <= output {
				return Price{}, fmt.Errorf("needs %s, in dollars per million tokens", keys[kind])
			}
			continue
		}
		rate, err := FromDollars(*dollars)
		if err != nil {
			return Price{}, fmt.Errorf("%s %w", keys[kind], err)
		}
		stated[tokenKind(kind)] = rate
	}
	return Price{bands: []band{{rates: stated.complete()}}}, nil
}

// Cost prices one call, rounding up and stopping at the largest USD. Never pass
// the sum of several calls: a long prompt can have higher rates.
//
// Negative counts are taken as zero. Cached tokens beyond Input are still charged.
func (p Price) Cost(t Tokens) USD {
	counts := [kindCount]int64{t.Input, t.Output, t.CachedInput, t.CacheWrite, t.CacheWriteLong}
	for kind := range counts {
		counts[kind] = max(counts[kind], 0)
	}
	for _, cached := range counts[cachedInput:] {
		counts[input] = max(counts[input]-cached, 0)
	}
	var r rates
	for i, b := range p.bands {
		if i == 0 || t.Input > b.threshold {
			r = b.rates
		}
	}

	// The sum needs 128 bits. It starts at million-1, so that the division rounds up.
	high, low := uint64(0), uint64(million-1)
	for kind, count := range counts {
		h, l := bits.Mul64(uint64(count), uint64(r[kind]))
		l, carry := bits.Add64(low, l, 0)
		high, low = high+h+carry, l
	}
	if high >= million/2 { // the quotient would need 64 bits
		return math.MaxInt64
	}
	cost, _ := bits.Div64(high, low, million)
	return USD(cost)
}
