package service

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/version"
	"github.com/scproxy/scproxy/limits/budget"
)

// Admin returns the handler for /healthz, /readyz, /metrics, /budgets and the status page.
func (s *Service) Admin() http.Handler {
	return admin.New(admin.Options{
		Observer: s.observer,
		Version:  version.String(),
		Token:    func() string { return s.Settings().AdminToken },
		Ready: func() error {
			if s.draining.Load() {
				return errors.New("shutting down")
			}
			return nil
		},
		Budgets: func(ctx context.Context) ([]observe.BudgetUse, error) {
			return budgetUses(ctx, s.Settings(), true)
		},
	})
}

func (s *Service) gauges() observe.Gauges {
	return observe.Gauges{
		HeldBytes:     s.memory.Held,
		VotesInFlight: func() int64 { return s.engine.InFlight() },
		StoreUp: func(ctx context.Context) error {
			if ledger := s.Settings().Ledger; ledger != nil {
				return ledger.Ping(ctx)
			}
			return nil
		},
		Unshared: func() (unshared int64) {
			for _, e := range s.Settings().Endpoints {
				if e.Limiter.SharingErr() != nil {
					unshared++
				}
			}
			return unshared
		},
		Waiting: func() (waiting int64) {
			for _, e := range s.Settings().Endpoints {
				waiting += int64(e.Limiter.Waiting())
			}
			return waiting
		},
		Budgets: func(ctx context.Context) ([]observe.BudgetUse, error) {
			return budgetUses(ctx, s.Settings(), false)
		},
	}
}

// maxListedKeys bounds how many keys /budgets shows.
const maxListedKeys = 1000

// budgetUses lists the total's and every tenant's budgets, used or not, and if
// asked, those of the keys that have spent something.
func budgetUses(ctx context.Context, s *config.Settings, withKeys bool) ([]observe.BudgetUse, error) {
	if s.Ledger == nil {
		return nil, nil
	}
	var uses []observe.BudgetUse
	var listed []budget.Budget
	list := func(scope, name, owner string, budgets []budget.Budget) {
		for _, b := range budgets {
			if (b.Owner == config.TotalOwner) == (owner == config.TotalOwner) {
				b.Owner = owner
				listed = append(listed, b)
				uses = append(uses, observe.BudgetUse{
					Scope: scope, Name: name, Unit: b.Unit.String(), Per: b.Per.String(), Limit: b.Limit, Resets: b.Per.End(time.Now()),
				})
			}
		}
	}
	list("total", "", config.TotalOwner, s.Anyone.Budgets)
	for _, t := range s.Named {
		list("tenant", t.Name, config.TenantOwnerPrefix+t.Name, t.Budgets)
	}
	if withKeys && len(s.Named) == 0 {
		keys, err := s.Ledger.Owners(ctx, config.KeyOwnerPrefix, maxListedKeys)
		if err != nil {
			return nil, err
		}
		for _, owner := range keys {
			list("key", config.Fingerprint(owner), owner, s.Anyone.Budgets)
		}
	}
	spent, err := s.Ledger.Spent(ctx, listed...)
	if err != nil {
		return nil, err
	}
	for i := range uses {
		uses[i].Spent = spent[i]
	}
	return uses, nil
}
