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
	if err := l.openStore(s); err != nil {
		return err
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

// openStore opens the store when settings first need one.
func (l *sharedLimits) openStore(s *config.Settings) error {
	var store budget.Store
	var err error
	switch {
	case l.store != nil:
		return nil
	case s.Store.URL != "":
		store, err = budget.OpenRedis(s.Store.URL)
	case s.HasBudgets():
		store, err = openEmbedded(s.Store.Path)
	}
	if err == nil {
		l.store = store
	}
	return err
}

// openEmbedded opens the store at path, or else in the user's state folder.
func openEmbedded(path string) (*budget.Embedded, error) {
	if path == "" {
		folder, err := stateFolder()
		if err != nil {
			return nil, fmt.Errorf("finding a folder for the budget store: %w: set store.path", err)
		}
		path = filepath.Join(folder, "scproxy", "budgets.db")
	}
	return budget.OpenEmbedded(path)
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
