package service

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// sharedLimits is the budget store and the rate limiters, which outlive a reload.
type sharedLimits struct {
	store    budget.Store // nil until something needs one
	ledger   *budget.Ledger
	limiters map[string]*ratelimit.Limiter
}

// attach connects new settings to the store and the rate limiters.
func (l *sharedLimits) attach(s *config.Settings) error {
	if l.store == nil && (s.Store.URL != "" || s.HasBudgets()) {
		store, err := openStore(s.Store)
		if err != nil {
			return err
		}
		l.store = store
	}
	if l.ledger == nil && l.store != nil {
		l.ledger = budget.NewLedger(l.store)
	}
	var shared redis.Scripter
	if store, ok := l.store.(*budget.Redis); ok {
		shared = store.Client()
	}
	limiters := map[string]*ratelimit.Limiter{}
	for _, e := range s.Endpoints {
		name := e.URL.Host + strings.TrimSuffix(e.URL.Path, "/")
		for limiters[name] != nil { // one URL can be listed twice, with other models and limits
			name += "+"
		}
		if e.Limiter = l.limiters[name]; e.Limiter == nil {
			e.Limiter = ratelimit.New(name, e.Rates, shared)
		} else {
			e.Limiter.SetRates(e.Rates)
		}
		limiters[name] = e.Limiter
	}
	l.limiters, s.Ledger = limiters, l.ledger
	return nil
}

// openStore opens the configured store, or else one in the user's state folder.
func openStore(c config.StoreConfig) (budget.Store, error) {
	switch {
	case c.URL != "":
		return budget.OpenRedis(c.URL)
	case c.Path != "":
		return budget.OpenEmbedded(c.Path)
	}
	folder, err := stateFolder()
	if err != nil {
		return nil, fmt.Errorf("finding a folder for the budget store: %w: set store.path", err)
	}
	return budget.OpenEmbedded(filepath.Join(folder, "scproxy", "budgets.db"))
}

func stateFolder() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); folder != "" {
		return folder, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
