package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/scproxy/scproxy/proxy"
)

// A reloader keeps a proxy in step with its config file and the files that it names.
type reloader struct {
	flags   serverFlags
	watcher fileWatcher
	current proxy.Config
	file    os.FileInfo // the config, when it was last read
}

// load reads the config, and watches its files from then on.
func (r *reloader) load() (proxy.Config, error) {
	r.watcher.add(r.flags.Config)
	r.file = statFile(r.flags.Config)
	cfg, err := r.flags.load()
	r.watcher.add(cfg.TLS.CertFile, cfg.TLS.KeyFile, cfg.Prices.Path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		r.watcher.add(unreadable.Path) // it may be mounted after the config that names it
	}
	return cfg, err
}

// loadIfWhole is load for a change found by polling, when the file may be half
// written. The start of a TOML file is often valid, and would lift the budgets,
// open the proxy to anyone, or send its calls to the wrong provider.
func (r *reloader) loadIfWhole() (proxy.Config, error) {
	previous := r.file
	cfg, err := r.load()
	switch {
	case err != nil:
		return cfg, err
	case r.file == nil || !sameVersion(r.file, statFile(r.flags.Config)):
		return cfg, errors.New("the config changed as it was read, or is not a regular file")
	case r.file.Size() == 0:
		return cfg, fmt.Errorf("%s is empty: to apply it, send SIGHUP or restart", r.flags.Config)
	case os.SameFile(previous, r.file) && losesSafeguards(r.current, cfg):
		return cfg, fmt.Errorf("%s may be half written, since it was edited in place and has lost a budget, an upstream or all its tenants: "+
			"to apply it, send SIGHUP or rename a copy over it", r.flags.Config)
	}
	return cfg, nil
}

// apply reloads the proxy through one of the two loads, and logs the result.
func (r *reloader) apply(p *proxy.Proxy, load func() (proxy.Config, error), logger *slog.Logger) {
	var cfg proxy.Config
	err := p.Reload(func() (_ proxy.Config, err error) {
		cfg, err = load()
		return cfg, err
	})
	if err != nil {
		logger.Error("the config was not reloaded", "error", err)
		return
	}
	r.current = cfg
	logger.Info("reloaded the config")
}

func losesSafeguards(before, after proxy.Config) bool {
	if len(after.Budgets) < len(before.Budgets) || countURLs(after) < countURLs(before) {
		return true
	}
	if len(after.Tenants) == 0 {
		return len(before.Tenants) > 0
	}
	// The file may be cut between its last tenant and that tenant's budgets.
	// Removing a whole tenant loses its budgets too, but revokes its keys, and is safe.
	last := after.Tenants[len(after.Tenants)-1]
	return slices.ContainsFunc(before.Tenants, func(t proxy.TenantConfig) bool {
		return t.Name == last.Name && len(t.Budgets) > len(last.Budgets)
	})
}

// countURLs leaves out an upstream without one, which stands for OpenAI.
func countURLs(cfg proxy.Config) (n int) {
	for _, u := range cfg.Upstreams {
		if u.URL != "" {
			n++
		}
	}
	return n
}
