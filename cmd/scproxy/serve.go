package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/tracing"
	"github.com/scproxy/scproxy/internal/version"
	"github.com/scproxy/scproxy/proxy"
)

type serveCommand struct {
	serverFlags
	LogLevel slog.Level `placeholder:"LEVEL" env:"SCPROXY_LOG_LEVEL" default:"info" help:"Least level to log: info, warn or error."`
}

func (c *serveCommand) Run(ctx context.Context, env *environment) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Ignore(syscall.SIGPIPE) // a log reader that goes away must not take the proxy with it

	reloads := &reloader{flags: c.serverFlags}
	cfg, err := reloads.load()
	if err != nil {
		return err
	}
	reloads.current = cfg
	logs := observe.NewLogWriter(env.stderr)
	defer logs.Close()
	logger := logs.Logger(c.LogLevel)
	// Left alone, OpenTelemetry would put lines of plain text among the JSON.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("tracing failed", "error", err) }))
	traces, stopTraces, err := tracing.FromEnv(ctx, version.String())
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		if err := stopTraces(ctx); err != nil {
			logger.Warn("the last spans were not exported", "error", err)
		}
	}()
	s, err := startService(cfg, proxy.WithLogger(logger), proxy.WithTracerProvider(traces))
	if err != nil {
		return err
	}
	logger.Info("listening", "version", version.String(), "listen", s.address, "admin_listen", s.adminAddress)
	polls := time.Tick(watchInterval)
	for {
		select {
		case <-hangups:
			reloads.watcher.forget()
			reloads.apply(s.proxy, reloads.load, logger)
		case <-polls:
			if reloads.watcher.poll() {
				reloads.apply(s.proxy, reloads.loadIfWhole, logger)
			}
		case err := <-s.failed:
			return errors.Join(err, s.stop(logger))
		case <-ctx.Done():
			return s.stop(logger)
		}
	}
}
