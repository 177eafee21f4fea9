package budget

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNoBudgetsPayForAnything(t *testing.T) {
	var ledger *Ledger
	r := ledger.Reservation(nil)
	wantGrant(t, r, 40, 40)
	r.Charge(Cost{Tokens: 1})
	r.Refund(1)
	r.Void()
	remaining, err := r.Settle(t.Context())
	if err = errors.Join(err, r.Check(t.Context())); remaining != nil || err != nil || r.Counts(Samples, Tokens, USD) {
		t.Errorf("got %v, %v", remaining, err)
	}
}

func TestCountsNamesTheUnitsInUse(t *testing.T) {
	r := overMemory(t).Reservation([]Budget{samplesPer(Day, "a", 1), usdPer(Day, "a", 1)})
	if r.Counts(Tokens) || !r.Counts(Tokens, USD) {
		t.Error("want samples and usd alone")
	}
}

func TestAffordsComparesACostWithWhatIsLeft(t *testing.T) {
	r := overMemory(t).take(t, 2, samplesPer(Day, "a", 2), tokensPer(Day, "a", 100), usdPer(Day, "a", 50))
	r.Charge(Cost{Tokens: 30})
	for cost, want := range map[Cost]bool{{}: true, {Tokens: 69, NanoUSD: 49}: true, {Tokens: 70}: false, {NanoUSD: 50}: false} {
		if got := r.Affords(cost); got != want {
			t.Errorf("%+v: got %v", cost, got)
		}
	}
}

func TestARefundedSamplePaysForTheNextCall(t *testing.T) {
	b, budget := overMemory(t), samplesPer(Day, "a", 3)
	r := b.take(t, 3, budget)
	r.Refund(1)
	noError(t, r.Take(t.Context(), 1))
	wantRefusal(t, r, 1, 0)
	wantRemaining(t, r, 0)
}

func TestSamplesThatWereNeverTakenGoBack(t *testing.T) {
	r := overMemory(t).Reservation([]Budget{samplesPer(Day, "a", 9)})
	_, err := r.Open(t.Context(), 5)
	noError(t, errors.Join(err, r.Take(t.Context(), 1)))
	wantRemaining(t, r, 8)
}

func TestAVoidedVoteLeavesNoRecord(t *testing.T) {
	b := overMemory(t)
	r := b.take(t, 5, samplesPer(Day, "a", 9), tokensPer(Day, "a", 9), usdPer(Day, "a", 9))
	r.Charge(Cost{Tokens: 4, NanoUSD: 4})
	r.Void()
	wantRemaining(t, r, 9)
	if owners, err := b.Owners(t.Context(), "", 1); len(owners) != 0 || err != nil {
		t.Errorf("Owners gave %q, %v", owners, err)
	}
}

func TestLaterRoundsDoNotDegrade(t *testing.T) {
	b := overMemory(t)
	wantRefusal(t, b.take(t, 2, degrading(samplesPer(Day, "a", 3))), 2, 0)
	wantRefusal(t, b.take(t, 2, degrading(tokensPer(Day, "a", 10))), 1, 10)
}

func TestCheckSeesWhatOthersSpentDuringAWait(t *testing.T) {
	b, budget := overMemory(t), tokensPer(Day, "a", 10)
	rejected, vote, unvoted := b.take(t, 5, budget), b.take(t, 5, degrading(budget)), b.take(t, 0, degrading(budget))
	noError(t, rejected.Check(t.Context()))
	settle(t, b.take(t, 0, budget), 0, 10)

	wantSpentError(t, rejected.Check(t.Context()))
	noError(t, errors.Join(unvoted.Check(t.Context()), unvoted.Check(t.Context())))
	noError(t, vote.Check(t.Context())) // One call still answers the client.
	wantSpentError(t, vote.Check(t.Context()))
}

func TestOneReservationServesConcurrentCalls(t *testing.T) {
	b := overMemory(t)
	samples, usd := samplesPer(Day, "a", 25), usdPer(Day, "a", 1e9)
	r := b.take(t, 0, samples, usd)
	var billed atomic.Int64
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			for i := 0; r.Take(t.Context(), 1) == nil && r.Check(t.Context()) == nil; i++ {
				if i%2 == 0 {
					r.Refund(1)
				} else {
					billed.Add(1)
					r.Charge(Cost{NanoUSD: 3})
				}
			}
		})
	}
	calls.Wait()
	wantRemaining(t, r, 0)
	b.wantSpent(t, samples, billed.Load())
	b.wantSpent(t, usd, 75)
}
