// Package service is the running proxy behind the server, the middleware and
// the command line. It keeps what outlives a request, and sends each request
// to a vote or to a plain call.
package service

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/engine"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// Options connect a Service to the program around it. Each may be nil.
type Options struct {
	Logger *slog.Logger
	Tracer *observe.Tracer
	// Store takes the place of the one that the config names.
	Store budget.Store
}

// A Service is safe for concurrent use.
type Service struct {
	settings atomic.Pointer[config.Settings]
	draining atomic.Bool

	engine     *engine.Engine
	review     *observe.ReviewLog // nil unless configured
	observer   *observe.Observer
	transport  *upstream.Transport
	unverified *upstream.UnverifiedKeys
	quirks     *upstream.Quirks
	memory     payload.Memory

	mu     sync.Mutex // held while settings are swapped
	limits sharedLimits
}

// New returns a Service, which must be closed.
func New(cfg config.Config, options Options) (*Service, error) {
	settings, err := config.New(cfg)
	if err != nil {
		return nil, err
	}
	s := &Service{transport: upstream.NewTransport(cfg.Timeouts.Upstream.Duration), unverified: upstream.NewUnverifiedKeys(), quirks: upstream.NewQuirks()}
	s.limits.store = options.Store
	s.observer = observe.New(options.Logger)
	if cfg.Review.Path != "" {
		s.review, err = observe.OpenReviewLog(cfg.Review.Path)
	}
	s.engine = engine.New(options.Logger, s.observer, options.Tracer, s.review)
	if err == nil {
		err = s.apply(settings)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Settings returns the settings in force.
func (s *Service) Settings() *config.Settings { return s.settings.Load() }

// Reload applies the config that load returns. After an error, nothing has changed.
func (s *Service) Reload(load func() (config.Config, error)) (err error) {
	defer func() { s.observer.Reloaded(err == nil) }()
	cfg, err := load()
	if err != nil {
		return err
	}
	settings, err := config.New(cfg)
	if err != nil {
		return err
	}
	if key := needsRestart(s.Settings(), settings); key != "" {
		return fmt.Errorf("%s: changing it needs a restart", key)
	}
	if s.review != nil {
		if err := s.review.Reopen(); err != nil {
			return err
		}
	}
	return s.apply(settings)
}

// needsRestart names a difference that a running proxy cannot take on.
func needsRestart(a, b *config.Settings) string {
	switch {
	case a.Listen != b.Listen:
		return "listen"
	case a.AdminListen != b.AdminListen:
		return "admin_listen"
	case (a.TLS == config.TLSConfig{}) != (b.TLS == config.TLSConfig{}):
		return "tls"
	case a.Timeouts != b.Timeouts:
		return "timeouts"
	case a.Store != b.Store && (a.Ledger != nil || b.Store.URL != ""): // a first budget may bring its path
		return "store"
	case a.Review.Path != b.Review.Path:
		return "review.path"
	}
	return ""
}

func (s *Service) apply(settings *config.Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.limits.attach(settings); err != nil {
		return err
	}
	s.memory.SetLimit(int64(settings.Vote.MaxMemoryMB) << 20)
	s.settings.Store(settings)
	return nil
}

// Drain marks the service as shutting down, and drops the shadow votes.
func (s *Service) Drain() {
	s.draining.Store(true)
	s.engine.DropShadows()
}

// Close finishes background work and releases the store.
func (s *Service) Close() error {
	s.engine.Close()
	s.transport.CloseIdleConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	var storeErr, reviewErr error
	if s.limits.store != nil {
		storeErr = s.limits.store.Close()
	}
	if s.review != nil {
		reviewErr = s.review.Close()
	}
	return errors.Join(storeErr, reviewErr)
}
