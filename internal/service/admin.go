package service

import (
	"context"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/version"
	"github.com/scproxy/scproxy/limits/budget"
)

// Admin returns the handler for /healthz, /readyz, /metrics, /budgets and the status page.
func (s *Service) Admin() http.Handler {
	return admin.New(admin.Options{
		Observer: s.observer,
		Version:  version.String(),
		Token:    func() string { return s.Settings().AdminToken },
		Load:     s.load,
		Budgets:  s.budgetUses,
		PingStore: func(ctx context.Context) error {
			if ledger := s.Settings().Ledger; ledger != nil {
				return ledger.Ping(ctx)
			}
			return nil
		},
	})
}

func (s *Service) load() admin.Load {
	load := admin.Load{HeldBytes: s.memory.Held(), VotesInFlight: s.engine.InFlight()}
	for _, e := range s.Settings().Endpoints {
		load.Waiting += e.Limiter.Waiting()
		if e.Limiter.SharingErr() != nil {
			load.Unshared++
		}
	}
	if s.draining.Load() {
		load.NotReady = "shutting down"
	}
	return load
}

// maxListedKeys bounds how many keys /budgets shows.
const maxListedKeys = 1000

// budgetUses lists the total's and every tenant's budgets, used or not, and if
// asked, those of the keys that have spent something.
func (s *Service) budgetUses(ctx context.Context, withKeys bool) ([]admin.BudgetUse, error) {
	settings := s.Settings()
	if settings.Ledger == nil {
		return nil, nil
	}
	var uses []admin.BudgetUse
	var listed []budget.Budget
	list := func(scope, name, owner string, budgets []budget.Budget) {
		for _, b := range budgets {
			if (b.Owner == config.TotalOwner) == (owner == config.TotalOwner) {
				b.Owner = owner
				listed = append(listed, b)
				uses = append(uses, admin.BudgetUse{Scope: scope, Name: name, Budget: b, Resets: b.Per.End(time.Now())})
			}
		}
	}
	list("total", "", config.TotalOwner, settings.Anyone.Budgets)
	for _, t := range settings.Named {
		list("tenant", t.Name, config.TenantOwnerPrefix+t.Name, t.Budgets)
	}
	if withKeys && len(settings.Named) == 0 {
		keys, err := settings.Ledger.Owners(ctx, config.KeyOwnerPrefix, maxListedKeys)
		if err != nil {
			return nil, err
		}
		for _, owner := range keys {
			list("key", config.Fingerprint(owner), owner, settings.Anyone.Budgets)
		}
	}
	spent, err := settings.Ledger.Spent(ctx, listed...)
	if err != nil {
		return nil, err
	}
	for i := range uses {
		uses[i].Spent = spent[i]
	}
	return uses, nil
}
