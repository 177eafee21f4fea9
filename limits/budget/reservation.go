package budget

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Reservation is one request's use of its budgets. It is safe for concurrent
// use. A nil Reservation stands for no budgets, and pays for anything.
//
// A request calls Open once, Take before each billable call of a vote, Charge
// or Refund after it, and Settle at the end. Round trips to the store finish
// even if their context ends, since an abandoned request must still pay.
//
// A refusal is a [*SpentError]. If the store fails, the error wraps [ErrStoreUnavailable].
type Reservation struct {
	ledger *Ledger

	mu       sync.Mutex
	balances []balance
	reserved int64             // samples that the store has granted
	taken    int64             // those of them given to calls that may be billed
	held     map[counter]int64 // how many of the reserved samples each counter holds
	unsent   [unitCount]int64  // charges that have not been sent to the store
	checked  bool              // whether Check has let a call go
}

// balance is a budget and its state as last seen.
type balance struct {
	Budget
	seen window // zero until then
	left int64
}

// Counts reports whether any of the budgets is in one of the units.
func (r *Reservation) Counts(units ...Unit) bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.balances, func(b balance) bool { return slices.Contains(units, b.Unit) })
}

// Open reserves a vote's first round, or admits an unvoted call if samples is 0.
//
// Only a budget that does not degrade can refuse. Those that do grant what is
// left: fewer samples, or with no error none, in which case make one plain call.
func (r *Reservation) Open(ctx context.Context, samples int) (granted int, err error) {
	if r == nil {
		return samples, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserveLocked(ctx, int64(samples), true)
}

// Affords reports whether every budget would have something left after a cost,
// going by what the last round trip saw. It reserves nothing.
func (r *Reservation) Affords(cost Cost) bool {
	if r == nil {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	amounts := cost.byUnit()
	return !slices.ContainsFunc(r.balances, func(b balance) bool {
		return amounts[b.Unit] > 0 && amounts[b.Unit] >= b.left-r.unsent[b.Unit]
	})
}

// Take pays for samples that are about to start, all or none. It reserves what
// the first round does not cover, and fails once tokens or dollars have run out.
func (r *Reservation) Take(ctx context.Context, samples int) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n := clamp(int64(samples))
	if short := max(r.taken+n-r.reserved, 0); short > 0 || r.unsent != [unitCount]int64{} {
		if _, err := r.reserveLocked(ctx, short, false); err != nil {
			return err
		}
	}
	r.taken += n
	return nil
}

// Check fails if tokens or dollars have run out while a call waited. A budget that
// degrades does not stop an unvoted call, nor the first call of a vote to be checked.
func (r *Reservation) Check(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err := r.reserveLocked(ctx, 0, r.reserved == 0 || !r.checked)
	r.checked = r.checked || err == nil
	return err
}

// Refund gives back samples that were taken but not billed. A later Take can use them.
func (r *Reservation) Refund(samples int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken = max(r.taken-clamp(int64(samples)), 0)
}

// Charge adds what a call used. It goes to the store with the next round trip.
func (r *Reservation) Charge(cost Cost) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for unit, amount := range cost.byUnit() {
		r.unsent[unit] = clamp(r.unsent[unit] + clamp(amount))
	}
}

// Void refunds every sample, and drops the charges that have not gone to the store.
func (r *Reservation) Void() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken, r.unsent = 0, [unitCount]int64{}
}

// Settle returns the unbilled samples and sends the last charges, in one round
// trip if that changes a count. If the store fails, the samples stay spent and
// the ledger sends the charges later. Either way, remainingSamples is what the
// tightest sample budget was last seen to have left, or nil if none was seen.
//
// If the rounds span windows, each window gets back only what it holds beyond all the billed samples.
func (r *Reservation) Settle(ctx context.Context) (remainingSamples *int64, err error) {
	if r == nil {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.newChangeLocked()
	for k, samples := range r.held {
		if samples > r.taken {
			c.include(k).add = r.taken - samples
		}
	}
	r.reserved, r.taken = 0, 0
	clear(r.held)
	err = r.ledger.apply(ctx, c)
	for i := range r.balances {
		b := &r.balances[i]
		if err == nil {
			b.update(c.find(counter{b.Owner, b.seen}))
		}
		if b.Unit == Samples && b.seen != (window{}) && (remainingSamples == nil || b.left < *remainingSamples) {
			remainingSamples = new(b.left)
		}
	}
	return remainingSamples, err
}

// reserveLocked sends the charges so far and reserves samples, in one round trip.
// With mayDegrade, budgets that degrade reduce the grant instead of refusing it.
func (r *Reservation) reserveLocked(ctx context.Context, samples int64, mayDegrade bool) (granted int, err error) {
	if samples < 0 {
		return 0, fmt.Errorf("cannot reserve %d samples", samples)
	}
	c := r.newChangeLocked()
	c.admits, c.wanted = true, clamp(samples)
	var strict []*balance
	for i := range r.balances {
		b := &r.balances[i]
		if b.Unit == Samples && samples == 0 {
			continue
		}
		if err := b.Validate(); err != nil {
			return 0, err
		}
		e := c.include(b.counterAt(c.now))
		e.limit = min(e.limit, clamp(b.Limit))
		if !mayDegrade || !b.Degrade {
			e.hardLimit = min(e.hardLimit, clamp(b.Limit))
			strict = append(strict, b)
		}
	}
	if err := r.ledger.apply(ctx, c); err != nil {
		return 0, err
	}
	for i := range r.balances {
		b := &r.balances[i]
		b.update(c.find(b.counterAt(c.now)))
	}
	if c.granted == 0 {
		return 0, spentError(strict, c.wanted)
	}
	r.reserved += c.granted
	for _, e := range c.entries {
		if e.unit == Samples {
			r.held[e.counter] += c.granted
		}
	}
	return int(c.granted), nil
}

// newChangeLocked moves the unsent charges into a change to the current windows.
func (r *Reservation) newChangeLocked() *change {
	c := &change{now: r.ledger.now(), entries: make([]entry, 0, len(r.balances))}
	for _, b := range r.balances {
		if b.Validate() == nil && r.unsent[b.Unit] > 0 {
			c.include(b.counterAt(c.now)).add = r.unsent[b.Unit]
		}
	}
	r.unsent = [unitCount]int64{}
	return c
}

// update notes the count in e, unless e is nil.
func (b *balance) update(e *entry) {
	if e == nil {
		return
	}
	b.seen, b.left = e.window, 0
	if e.spent < clamp(b.Limit) {
		b.left = b.Limit - e.spent
	}
}

// spentError names the budget that resets last, of those without room for the samples. It is nil if all have room.
func spentError(balances []*balance, samples int64) error {
	var last *balance
	for _, b := range balances {
		if b.left > 0 && (b.Unit != Samples || b.left >= samples) {
			continue
		}
		if last == nil || b.seen.end > last.seen.end || b.seen.end == last.seen.end && b.left < last.left {
			last = b
		}
	}
	if last == nil {
		return nil
	}
	return &SpentError{Budget: last.Budget, Left: last.left, Resets: last.seen.resets()}
}
