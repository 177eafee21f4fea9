package exchange

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/limits"
)

// A Reservation is one request's dealings with its caller's budgets. It is safe for
// concurrent use. A nil Reservation, for a caller without budgets, pays for anything.
type Reservation struct {
	caller config.Caller

	mu       sync.Mutex
	tab      *limits.Tab
	reserved int   // samples taken from the budgets
	spent    int   // those of them given to calls that may be billed
	tokens   int64 // used, and not yet reported to the store
}

// Reservation covers the caller's budgets in the given units.
func (a *Access) Reservation(units ...limits.Unit) *Reservation {
	c := a.Caller
	var budgets []limits.Budget
	for _, b := range c.Budgets {
		if slices.Contains(units, b.Unit) {
			budgets = append(budgets, b.Of(c.Owner))
		}
	}
	if budgets == nil {
		return nil
	}
	return &Reservation{caller: c, tab: a.Settings.Ledger.Open(budgets)}
}

// Open reserves a first round of samples, or none for an unvoted call. Where
// the budgets that lack room are set to degrade, it grants what is left.
func (p *Reservation) Open(ctx context.Context, want int) (granted int, err error) {
	if p == nil {
		return want, nil
	}
	p.reserved, err = p.tab.Reserve(ctx, want, want, 0)
	if p.degrades(err) {
		if p.reserved, err = p.tab.Reserve(ctx, 1, want, 0); p.degrades(err) {
			return 0, nil
		}
	}
	return p.reserved, err
}

func (p *Reservation) degrades(err error) bool {
	spent, ok := errors.AsType[*limits.SpentError](err)
	return ok && !slices.ContainsFunc(p.caller.Budgets, func(b config.Budget) bool {
		return !b.Degrade && slices.Contains(spent.All, b.Of(p.caller.Owner))
	})
}

// Take takes samples for calls that are about to start, reserving more if need be.
func (p *Reservation) Take(ctx context.Context, samples int) bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// With nothing short, this still stops a vote whose tokens have run out.
	if short := max(p.spent+samples-p.reserved, 0); short > 0 || p.tokens > 0 {
		if p.reserveLocked(ctx, short) != nil {
			return false
		}
	}
	p.spent += samples
	return true
}

// Check returns an error if a token budget has run out since the Reservation was opened.
func (p *Reservation) Check(ctx context.Context) error {
	if p == nil || !p.caller.CountsTokens() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reserveLocked(ctx, 0)
}

// reserveLocked reports the tokens used so far, in the same visit to the store.
func (p *Reservation) reserveLocked(ctx context.Context, samples int) error {
	granted, err := p.tab.Reserve(ctx, samples, samples, p.tokens)
	p.reserved, p.tokens = p.reserved+granted, 0
	return err
}

// Account takes back samples that were paid for but not billed, and notes tokens used.
func (p *Reservation) Account(unbilled int, tokens int64) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent -= unbilled
	p.tokens += tokens
}

// Void forgets what was spent, once every call has ended.
func (p *Reservation) Void() {
	if p != nil {
		p.spent, p.tokens = 0, 0
	}
}

// Settle squares the Reservation with the store, once every call has ended. It
// returns what is left in the tightest sample budget, if there is one.
func (p *Reservation) Settle(ctx context.Context) (remaining *int64, err error) {
	if p == nil {
		return nil, nil
	}
	err = p.tab.Settle(ctx, p.reserved-p.spent, p.tokens)
	p.reserved, p.tokens = p.spent, 0
	if samples, ok := p.tab.Remaining(); ok {
		remaining = &samples
	}
	return remaining, err
}
