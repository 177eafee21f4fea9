package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/redistest"
)

// flakyStore is a memory store that can be switched off.
type flakyStore struct {
	*Memory
	down       atomic.Bool
	roundTrips atomic.Int64
}

func (s *flakyStore) apply(ctx context.Context, c *change) error {
	s.roundTrips.Add(1)
	if s.down.Load() {
		return errors.New("switched off")
	}
	return s.Memory.apply(ctx, c)
}

func overOutage() (*testLedger, *flakyStore) {
	s := &flakyStore{Memory: NewMemory()}
	s.down.Store(true)
	return newTestLedger(s), s
}

func TestPendingChargesAreAppliedWithoutWaitingForARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := overOutage()
		budget := tokensPer(Day, "a", 100)
		for range 3 {
			wantUnavailable(t, b.Reservation([]Budget{budget}), 1, 10)
		}
		time.Sleep(time.Hour)
		s.down.Store(false)
		time.Sleep(flushInterval)
		synctest.Wait()

		newTestLedger(s.Memory).wantSpent(t, budget, 30)
		roundTrips := s.roundTrips.Load()
		time.Sleep(time.Hour)
		if s.roundTrips.Load() != roundTrips {
			t.Error("the retries went on after recovery")
		}
	})
}

func TestPendingChargesCountBeforeTheNextCallIsAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := overOutage()
		r := b.Reservation([]Budget{tokensPer(Day, "a", 100)})
		wantUnavailable(t, r, 0, 100)
		s.down.Store(false)
		wantRefusal(t, r, 0, 0)
	})
}

func TestPendingChargesAreBoundedAndBatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := overOutage()
		const capacity = 1000
		b.pending.capacity = capacity
		for i := range capacity + 10 {
			wantUnavailable(t, b.Reservation([]Budget{tokensPer(Day, keyOwner(i), 9)}), 0, 1)
		}
		s.roundTrips.Store(0)
		s.down.Store(false)
		owners, err := b.Owners(t.Context(), "", 2*capacity)
		if len(owners) != capacity || err != nil || s.roundTrips.Load() > capacity/batchCounters+2 {
			t.Errorf("%d charges were applied in %d roundTrips: %v", len(owners), s.roundTrips.Load(), err)
		}
	})
}

func TestRetriesEndWithTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := overOutage()
		wantUnavailable(t, b.Reservation([]Budget{tokensPer(Day, "a", 100)}), 0, 1)
		s.down.Store(false)
		noError(t, s.Close())
		time.Sleep(time.Hour)
		if got := s.roundTrips.Load(); got != 2 {
			t.Errorf("the store was called %d times, want 2", got)
		}
	})
}

func TestEachChargeCountsOnceWhileRepliesAreLostOnAndOff(t *testing.T) {
	const callers, charges = 8, 100
	proxy := startRedisProxy(t, redistest.Start(t))
	b, total := overRedisAt(t, proxy.url), tokensPer(Day, "total", MaxCount)
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() {
			for i := range charges {
				proxy.losingScripts.Store(i%3 == 0)
				_ = trySettle(b.Reservation([]Budget{total}), 0, 1)
			}
		})
	}
	calls.Wait()
	proxy.losingScripts.Store(false)
	awaitUp(t, b)
	b.wantSpent(t, total, callers*charges)
}
