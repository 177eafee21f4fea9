package service

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/limits"
)

// sharedLimits is the budget store and the rate limiters, which outlive a reload.
type sharedLimits struct {
	store    limits.Store // nil until something needs one
	ledger   *limits.Ledger
	limiters map[string]*limits.Gate
}

// attach connects new settings to the store and the rate limiters.
func (l *sharedLimits) attach(s *config.Settings) error {
	if err := l.openStore(s); err != nil {
		return err
	}
	if l.ledger == nil && l.store != nil {
		l.ledger = limits.NewLedger(l.store)
	}
	shared, _ := l.store.(*limits.Redis)
	limiters := map[string]*limits.Gate{}
	for _, e := range s.Endpoints {
		name := e.URL.Host + strings.TrimSuffix(e.URL.Path, "/")
		for limiters[name] != nil { // one URL can be listed twice, with other models and limits
			name += "+"
		}
		if e.Gate = l.limiters[name]; e.Gate == nil {
			e.Gate = limits.NewGate(name, e.Rates, shared)
		} else {
			e.Gate.SetRates(e.Rates)
		}
		limiters[name] = e.Gate
	}
	l.limiters, s.Ledger = limiters, l.ledger
	return nil
}

// openStore opens the store when settings first need one.
func (l *sharedLimits) openStore(s *config.Settings) error {
	var store limits.Store
	var err error
	switch {
	case l.store != nil:
		return nil
	case s.Store.URL != "":
		store, err = limits.OpenRedis(s.Store.URL)
	case s.HasBudgets():
		store, err = openEmbedded(s.Store.Path)
	}
	if err == nil {
		l.store = store
	}
	return err
}

// openEmbedded opens the store at path, or else in the user's state folder.
func openEmbedded(path string) (*limits.Embedded, error) {
	if path == "" {
		folder, err := stateFolder()
		if err != nil {
			return nil, fmt.Errorf("finding a folder for the budget store: %w: set store.path", err)
		}
		path = filepath.Join(folder, "scproxy", "budgets.db")
	}
	return limits.OpenEmbedded(path)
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
