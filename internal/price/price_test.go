package price

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

func mustNew(t *testing.T, p PerMillion) Price {
	t.Helper()
	price, err := New(p)
	if err != nil {
		t.Fatal(err)
	}
	return price
}

// dollarsPerMillion reads a price back through Cost, for a call with that much input.
func dollarsPerMillion(p Price, prompt int64) (dollars [kindCount]float64) {
	plain := p.Cost(Tokens{Input: prompt})
	perMillion := func(cost USD) float64 { return (cost * million / USD(prompt)).Dollars() }
	return [kindCount]float64{
		perMillion(plain),
		perMillion(p.Cost(Tokens{Input: prompt, Output: prompt}) - plain),
		perMillion(p.Cost(Tokens{Input: prompt, CachedInput: prompt})),
		perMillion(p.Cost(Tokens{Input: prompt, CacheWrite: prompt})),
		perMillion(p.Cost(Tokens{Input: prompt, CacheWriteLong: prompt})),
	}
}

func TestUnsetCacheRatesFollowInput(t *testing.T) {
	for want, p := range map[[kindCount]float64]PerMillion{
		{4, 9, 4, 4, 4}:   {},
		{4, 9, 0, 0, 0}:   {CachedInput: new(0.0), CacheWrite: new(0.0)},
		{4, 9, 0.4, 5, 8}: {CachedInput: new(0.4), CacheWrite: new(5.0)},
		{4, 9, 4, 5, 6}:   {CacheWrite: new(5.0), CacheWriteLong: new(6.0)},
	} {
		p.Input, p.Output = new(4.0), new(9.0)
		if got := dollarsPerMillion(mustNew(t, p), 1000); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCost(t *testing.T) {
	p := mustNew(t, PerMillion{Input: new(0.15), CachedInput: new(0.0375), CacheWrite: new(0.2), Output: new(0.6)})
	for tokens, want := range map[Tokens]USD{
		{}: 0,
		{Input: 100, CachedInput: 40, CacheWrite: 20, CacheWriteLong: 10, Output: 5}: 4500 + 1500 + 4000 + 3000 + 3000,
		{Input: 1, CachedInput: 1}:                    38,
		{Input: 2, CachedInput: 8}:                    300,
		{Input: 2, CachedInput: -8, Output: -1}:       300,
		{Input: math.MaxInt64, Output: math.MaxInt64}: math.MaxInt64,
	} {
		if got := p.Cost(tokens); got != want {
			t.Errorf("%+v costs %d, want %d", tokens, got, want)
		}
	}
}

func TestCostMatchesExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r rates
		var counts [kindCount]int64
		exact := big.NewInt(million - 1)
		for kind := range r {
			r[kind] = USD(rapid.Int64Range(0, 2*maxDollars*1e9).Draw(t, "rate"))
			counts[kind] = rapid.Int64Range(0, math.MaxInt64/4).Draw(t, "count")
			exact.Add(exact, new(big.Int).Mul(big.NewInt(int64(r[kind])), big.NewInt(counts[kind])))
		}
		want := USD(math.MaxInt64)
		if exact.Div(exact, big.NewInt(million)).IsInt64() {
			want = USD(exact.Int64())
		}
		tokens := Tokens{counts[input], counts[output], counts[cachedInput], counts[cacheWrite], counts[cacheWriteLong]}
		tokens.Input += tokens.CachedInput + tokens.CacheWrite + tokens.CacheWriteLong
		if got := (Price{[]band{{rates: r}}}).Cost(tokens); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

func TestBadPricesNameTheirKey(t *testing.T) {
	one := new(1.0)
	for want, p := range map[string]PerMillion{
		"needs input":       {Output: one},
		"needs output":      {Input: one},
		"input must":        {Input: new(-0.1), Output: one},
		"cached_input must": {Input: one, Output: one, CachedInput: new(math.NaN())},
		"cache_write must":  {Input: one, Output: one, CacheWrite: new(math.Inf(1))},
	} {
		if _, err := New(p); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDollarsSurviveConversion(t *testing.T) {
	for want, dollars := range map[USD]float64{0: 0, 1: 1e-9, 290_000_000: 0.29, 8_999_999_990_000_000: 8999999.99} {
		if got, err := FromDollars(dollars); got != want || got.Dollars() != dollars || err != nil {
			t.Errorf("FromDollars(%v) = %v, %v", dollars, got, err)
		}
	}
}
