package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/proxy"
)

// A service is a proxy that is serving on both its ports.
type service struct {
	proxy                 *proxy.Proxy
	admin                 *http.Server
	address, adminAddress string
	grace                 time.Duration
	failed                chan error
}

func startService(cfg proxy.Config, options ...proxy.Option) (*service, error) {
	p, err := proxy.New(cfg, options...)
	if err != nil {
		return nil, err
	}
	api, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: choose another address with --listen", err), p.Close())
	}
	admin, err := net.Listen("tcp", cfg.AdminListen)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: choose another address with --admin-listen", err), api.Close(), p.Close())
	}
	s := &service{
		proxy:   p,
		admin:   &http.Server{Handler: p.Admin(), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute},
		address: api.Addr().String(), adminAddress: admin.Addr().String(),
		grace:  cfg.Timeouts.Shutdown.Duration,
		failed: make(chan error, 2),
	}
	go func() { s.failed <- p.Serve(api) }()
	go func() { s.failed <- s.admin.Serve(admin) }()
	return s, nil
}

// stop drains the main port, and closes the proxy. The admin port answers until the end, with /readyz failing.
func (s *service) stop(logger *slog.Logger) error {
	logger.Info("shutting down")
	ctx, cancel := context.WithTimeout(context.Background(), s.grace)
	defer cancel()
	if err := s.proxy.Shutdown(ctx); err != nil {
		logger.Warn("requests were cut short", "error", err)
	}
	return errors.Join(s.admin.Close(), s.proxy.Close())
}
