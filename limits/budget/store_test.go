package budget

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Every test in this file runs against every store.

func TestSampleBudgetsAreExactUnderConcurrency(t *testing.T) {
	forEachStoreAndCluster(t, func(t *testing.T, b *testLedger) {
		total := degrading(samplesPer(Day, "total", 502))
		var billed atomic.Int64
		var callers sync.WaitGroup
		for i := range 40 {
			callers.Go(func() {
				for {
					r := b.Reservation([]Budget{samplesPer(Hour, keyOwner(i), 1000), total})
					granted, err := r.Open(t.Context(), 5)
					if err = errors.Join(err, r.Take(t.Context(), granted), trySettle(r, granted/2, 0)); err != nil {
						t.Error(err)
					}
					if granted == 0 {
						return
					}
					billed.Add(int64(granted - granted/2))
				}
			})
		}
		callers.Wait()
		if billed.Load() != total.Limit {
			t.Errorf("%d samples were billed on a budget of %d", billed.Load(), total.Limit)
		}
		b.wantSpent(t, total, total.Limit)
	})
}

func TestARoundMustFitEveryBudget(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		own, total := samplesPer(Day, "a", 8), samplesPer(Day, "total", 100)
		r := b.take(t, 5, total, own)
		wantRefusal(t, r, 4, 0)
		b.wantSpent(t, total, 5)

		wantRefusal(t, r, math.MaxInt, 0)
		noError(t, attempt(r, 3, 0))
		r.Refund(6)
		wantRemaining(t, r, 6)
		b.wantSpent(t, total, 2)
	})
}

func TestARefusalNamesTheLastBudgetToReset(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		b.advance(time.Minute)
		minute, day, hour := samplesPer(Minute, "secret", 4), samplesPer(Day, "secret", 6), tokensPer(Hour, "secret", 10)
		got := wantRefusal(t, b.take(t, 4, minute, day, samplesPer(Month, "secret", 7), hour), 3, 10)

		if got.Budget != day {
			t.Errorf("refused by %+v", got)
		}
		if want := "the budget of 6 samples per day has 2 left until 2032-01-02T00:00:00Z"; got.Error() != want {
			t.Errorf("got %q, want %q", got.Error(), want)
		}
	})
}

func TestBudgetsThatShareACounterCountOnce(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		loose, tight := samplesPer(Day, "a", 20), samplesPer(Day, "a", 6)
		r := b.take(t, 5, loose, tight, loose, tokensPer(Day, "a", 50), tokensPer(Day, "a", 60))
		if got := wantRefusal(t, r, 2, 7); got.Budget != tight {
			t.Errorf("refused by %v", got.Budget)
		}
		settle(t, r, 2, 3)
		b.wantSpent(t, loose, 3)
		b.wantSpent(t, tokensPer(Day, "a", 0), 10)
	})
}

func TestAChangedLimitKeepsWhatWasSpent(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		b.take(t, 5, samplesPer(Day, "a", 10))
		wantRemaining(t, b.take(t, 1, samplesPer(Day, "a", math.MaxInt64)), math.MaxInt64-6)
		for _, limit := range []int64{3, 0, math.MinInt64} {
			r := b.Reservation([]Budget{samplesPer(Day, "a", limit)})
			wantRefusal(t, r, 1, 0)
			wantRemaining(t, r, 0)
		}
	})
}

func TestTokensAreChargedAfterUse(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		budget := tokensPer(Day, "a", 100)
		settle(t, b.take(t, 0, budget), 0, 99)

		vote := b.take(t, 40, budget) // One token left is enough to start.
		wantRefusal(t, vote, 1, 1)
		wantRefusal(t, b.Reservation([]Budget{budget}), 0, 0)
		vote.Charge(Cost{Tokens: 500})
		if remaining, err := vote.Settle(t.Context()); remaining != nil || err != nil {
			t.Errorf("a token budget settled with %v, %v", remaining, err)
		}
		b.wantSpent(t, budget, 600)

		b.advance(time.Minute)
		b.take(t, 0, budget)
	})
}

func TestDollarsAreCountedToTheNanodollar(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		budget, tokens := usdPer(Month, "a", MaxCount), tokensPer(Month, "a", 100)
		for _, nanodollars := range []int64{MaxCount - 3, 1, 1} {
			r := b.take(t, 0, budget, tokens)
			r.Charge(Cost{Tokens: 2, NanoUSD: nanodollars})
			settle(t, r, 0, 0)
		}
		b.wantSpent(t, budget, MaxCount-1)
		b.wantSpent(t, tokens, 6)

		r := b.take(t, 1, budget)
		r.Charge(Cost{NanoUSD: math.MaxInt64})
		r.Charge(Cost{NanoUSD: math.MaxInt64})
		wantRefusal(t, r, 1, 0)
		got := wantRefusal(t, b.Reservation([]Budget{usdPer(Month, "a", 2_500_000)}), 0, 0)
		if want := "the budget of 0.0025 usd per month has 0 left until 2032-01-01T00:00:00Z"; got.Error() != want {
			t.Errorf("got %q, want %q", got.Error(), want)
		}
	})
}

func TestTheFirstRoundDegradesUnlessABudgetRejects(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		const refused = -1
		for name, c := range map[string]struct {
			budgets       []Budget
			vote, unvoted int
		}{
			"fewer samples":       {[]Budget{degrading(samplesPer(Day, "", 3)), samplesPer(Hour, "", 5)}, 3, 0},
			"one shared counter":  {[]Budget{degrading(samplesPer(Day, "", 3)), samplesPer(Day, "", 5)}, 3, 0},
			"no samples":          {[]Budget{degrading(samplesPer(Day, "", 0))}, 0, 0},
			"no tokens":           {[]Budget{degrading(tokensPer(Day, "", 0)), samplesPer(Day, "", 5)}, 0, 0},
			"no dollars":          {[]Budget{degrading(usdPer(Day, "", 0)), tokensPer(Day, "", 1)}, 0, 0},
			"samples that reject": {[]Budget{degrading(samplesPer(Day, "", 3)), samplesPer(Hour, "", 4)}, refused, 0},
			"samples, no dollars": {[]Budget{degrading(usdPer(Day, "", 0)), samplesPer(Hour, "", 4)}, refused, 0},
			"dollars that reject": {[]Budget{degrading(tokensPer(Day, "", 0)), usdPer(Hour, "", 0)}, refused, refused},
		} {
			for i := range c.budgets {
				c.budgets[i].Owner = name
			}
			for samples, want := range map[int]int{5: c.vote, 0: c.unvoted} {
				got, err := b.Reservation(c.budgets).Open(t.Context(), samples)
				if got != max(want, 0) || (err != nil) != (want == refused) || err != nil && wantSpentError(t, err).Budget.Degrade {
					t.Errorf("%s: Open(%d) = %d, %v; want %d", name, samples, got, err, want)
				}
			}
			for _, budget := range c.budgets {
				if budget.Unit == Samples {
					b.wantSpent(t, budget, int64(max(c.vote, 0)))
				}
			}
		}
	})
}

func TestAbsurdAmountsGiveNothingAway(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		samples, tokens := samplesPer(Day, "a", 10), tokensPer(Day, "a", 100)
		b.take(t, 4, samples)
		r := b.take(t, 2, samples, tokens)
		settle(t, r, math.MaxInt, 7)
		settle(t, r, 2, -7)
		settle(t, b.take(t, 1, samples), -3, 0)
		b.wantSpent(t, samples, 5)
		b.wantSpent(t, tokens, 7)

		settle(t, r, 0, MaxCount-8)
		b.wantSpent(t, tokens, MaxCount-1)
		settle(t, r, 0, math.MaxInt64)
		b.wantSpent(t, tokens, MaxCount)
	})
}

func TestRefundsNeverReachALaterWindow(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		b.advance(time.Minute)
		minute, day := samplesPer(Minute, "a", 10), samplesPer(Day, "a", 100)
		early, spanning, failed := b.take(t, 3, minute, day), b.take(t, 3, minute, day), b.take(t, 3, minute, day)
		b.advance(time.Minute)
		b.take(t, 2, minute, day)

		settle(t, early, 3, 0)
		b.wantSpent(t, minute, 2)

		noError(t, attempt(spanning, 4, 0))
		settle(t, spanning, 4, 0) // Three of the four may be from the last minute.
		b.wantSpent(t, minute, 5)

		noError(t, attempt(failed, 4, 0))
		settle(t, failed, 7, 0)
		b.wantSpent(t, minute, 5)
		b.wantSpent(t, day, 5)
	})
}

func TestASlowClockFindsItsWindowStillSpent(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		budget := samplesPer(Minute, "a", 5)
		b.take(t, 5, budget)
		b.advance(windowGrace)
		b.take(t, 5, budget)
		if e, ok := b.store.(*Embedded); ok {
			noError(t, e.checkpoint())
		}
		b.advance(-windowGrace)
		wantRefusal(t, b.Reservation([]Budget{budget}), 1, 0)
	})
}

func TestACancelledRequestStillPays(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		samples, tokens := samplesPer(Day, "a", 10), tokensPer(Day, "a", 100)
		r := b.take(t, 5, samples, tokens)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		r.Charge(Cost{Tokens: 20})
		noError(t, r.Take(ctx, 1))
		r.Refund(2)
		r.Charge(Cost{Tokens: 30})
		_, err := r.Settle(ctx)
		noError(t, err)
		b.wantSpent(t, samples, 4)
		b.wantSpent(t, tokens, 50)
	})
}

func TestOwnersListsCurrentSpendersByPrefix(t *testing.T) {
	forEachStoreAndCluster(t, func(t *testing.T, b *testLedger) {
		b.take(t, 9, samplesPer(Minute, "tenant:old", 9))
		b.advance(time.Minute)
		const odd = "tenant:[a]*?\\ é\n:"
		b.take(t, 3, samplesPer(Hour, "tenant:b", 9), samplesPer(Minute, odd, 9), samplesPer(Day, "key:tenant:", 9))
		returned := b.take(t, 2, samplesPer(Day, "tenant:returned", 9))
		if e, ok := b.store.(*Embedded); ok {
			noError(t, e.checkpoint())
		}
		settle(t, returned, 2, 0)
		settle(t, b.take(t, 1, samplesPer(Hour, "tenant:b", 9), tokensPer(Minute, "tenant:b", 9)), 0, 70)

		for prefix, want := range map[string][]string{"tenant:": {odd, "tenant:b"}, odd: {odd}, "tenant:*": nil, "total": nil} {
			if got, err := b.Owners(t.Context(), prefix, 10); !slices.Equal(got, want) || err != nil {
				t.Errorf("Owners(%q) = %q, %v; want %q", prefix, got, err, want)
			}
		}
	})
}

func TestReadingManyOwners(t *testing.T) {
	forEachStoreAndCluster(t, func(t *testing.T, b *testLedger) {
		const owners = 2*redisScanCount + 100
		budgets, want := []Budget{samplesPer(Day, "idle", 9), samplesPer(Day, keyOwner(0), 1)}, []int64{0, 1}
		for i := range owners {
			budget := samplesPer(Day, keyOwner(i), 9)
			b.take(t, 1+i%9, budget)
			budgets, want = append(budgets, budget), append(want, int64(1+i%9))
		}
		if got, err := b.Spent(t.Context(), budgets...); !slices.Equal(got, want) || err != nil {
			t.Errorf("Spent gave %v, %v", got, err)
		}
		for _, limit := range []int{0, 7, owners, math.MaxInt} {
			if got, err := b.Owners(t.Context(), "", limit); len(got) != min(limit, owners) || err != nil {
				t.Errorf("Owners with a limit of %d gave %d, %v", limit, len(got), err)
			}
		}
	})
}

func TestOnlyBudgetedCallsNeedTheStore(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		samples := samplesPer(Day, "a", 10)
		billed := b.take(t, 5, samples)
		noError(t, errors.Join(b.Ping(t.Context()), b.store.Close()))

		settle(t, billed, 0, 100)
		settle(t, b.take(t, 0, samples), 0, 100)
		settle(t, b.take(t, 5), 5, 100)

		wantUnavailable(t, b.Reservation([]Budget{samples}), 1, 0)
		wantUnavailable(t, b.Reservation([]Budget{tokensPer(Day, "a", 10)}), 0, 0)
		wantDown(t, b, "closed")
		if _, err := b.Owners(t.Context(), "", 1); !errors.Is(err, ErrStoreUnavailable) || !strings.Contains(err.Error(), "closed") {
			t.Errorf("Owners failed with %v", err)
		}
	})
}
