package budget

import (
	"context"
	"slices"
	"time"
)

// Ledger enforces budgets over a store. It is safe for concurrent use.
//
// It knows no limits of its own, so one ledger can serve through any change of
// configuration. Charges that the store fails to take are kept in memory and
// applied, once each, when it recovers.
type Ledger struct {
	store   Store
	now     func() time.Time
	pending *pendingCharges
}

// NewLedger returns a ledger over s, which the caller must still close.
func NewLedger(s Store) *Ledger {
	return newLedger(s, time.Now)
}

func newLedger(s Store, now func() time.Time) *Ledger {
	p := &pendingCharges{store: s, now: now, capacity: maxPendingCharges}
	p.timer = time.AfterFunc(flushInterval, p.retry)
	return &Ledger{store: s, now: now, pending: p}
}

// Reservation starts one request's use of the budgets, without a round trip to
// the store. With no budgets it returns nil, and the ledger may be nil too.
func (l *Ledger) Reservation(budgets []Budget) *Reservation {
	if len(budgets) == 0 {
		return nil
	}
	r := &Reservation{ledger: l, balances: make([]balance, len(budgets)), held: map[counter]int64{}}
	for i, b := range budgets {
		r.balances[i].Budget = b
	}
	return r
}

// Ping returns an error while the store cannot take a charge, as when Redis is
// out of memory, read-only or unable to save. It tries a real write each time.
func (l *Ledger) Ping(ctx context.Context) error {
	if err := l.pending.flush(); err != nil {
		return unavailable(err)
	}
	return unavailable(l.store.ping(ctx))
}

// Spent returns what has been spent of each budget in its current window, reservations included.
func (l *Ledger) Spent(ctx context.Context, budgets ...Budget) ([]int64, error) {
	spent := make([]int64, 0, len(budgets))
	for batch := range slices.Chunk(budgets, batchCounters) {
		c := &change{now: l.now()}
		for _, b := range batch {
			if err := b.Validate(); err != nil {
				return nil, err
			}
			c.include(b.counterAt(c.now))
		}
		if err := l.apply(ctx, c); err != nil {
			return nil, err
		}
		for _, b := range batch {
			spent = append(spent, c.find(b.counterAt(c.now)).spent)
		}
	}
	return spent, nil
}

// Owners lists, in order, those whose names start with prefix and who have spent
// something in a current window. If there are more than limit, it is unspecified
// which are left out. It may search the whole store.
func (l *Ledger) Owners(ctx context.Context, prefix string, limit int) ([]string, error) {
	if limit <= 0 {
		return nil, nil
	}
	if err := l.pending.flush(); err != nil {
		return nil, unavailable(err)
	}
	owners, err := l.store.owners(ctx, windowsAt(l.now()), prefix, limit)
	slices.Sort(owners)
	owners = slices.Compact(owners)
	return owners[:min(len(owners), limit)], unavailable(err)
}

// apply makes a change after any pending charges, so that no limit is checked against a stale count.
func (l *Ledger) apply(ctx context.Context, c *change) error {
	if len(c.entries) == 0 {
		return nil
	}
	err := l.pending.flush()
	if err == nil {
		err = l.store.apply(ctx, c)
	}
	if err != nil {
		l.pending.add(c)
	}
	return unavailable(err)
}
