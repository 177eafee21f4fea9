// Package proxy adds self-consistency to OpenAI-compatible calls: asked with
// the [Header], it samples the model several times and returns the majority
// response with a [Verdict].
//
// One [Proxy] can be a server ([Proxy.Serve]), or middleware with no server to
// run: for openai-go ([Proxy.Option]), for any HTTP client ([Proxy.Transport]),
// or around a handler ([Proxy.Handler]). [VerdictOf] reads the result.
//
// A call that asks for no vote is passed on untouched. For one that does, the
// Proxy reserves the caller's budget, draws samples until the rules of package
// vote are met, settles, and returns the winner's own response.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"github.com/scproxy/scproxy/internal/edge"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/service"
	"github.com/scproxy/scproxy/limits"
)

// A Proxy holds votes. It is safe for concurrent use.
type Proxy struct {
	options service.Options
	service *service.Service
	server  *edge.Server
}

// An Option connects a Proxy to the program around it.
type Option func(*Proxy)

// WithLogger logs one line for each request. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(p *Proxy) { p.options.Logger = cmp.Or(logger, p.options.Logger) }
}

// WithTracerProvider makes a span for each vote and each sample.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(p *Proxy) { p.options.Tracer = observe.NewTracer(provider) }
}

// WithStore counts budgets in store, such as [limits.NewMemory], in place of the
// one that the config names. The Proxy closes it.
func WithStore(store limits.Store) Option {
	return func(p *Proxy) { p.options.Store = store }
}

// New returns a Proxy, which must be closed.
func New(cfg Config, options ...Option) (*Proxy, error) {
	p := &Proxy{options: service.Options{Logger: slog.New(slog.DiscardHandler)}}
	for _, option := range options {
		option(p)
	}
	var err error
	if p.service, err = service.New(cfg, p.options); err != nil {
		return nil, err
	}
	server := edge.Options{Logger: p.options.Logger, StallTimeout: cfg.Timeouts.Client.Duration}
	if p.service.Settings().Certificate != nil {
		server.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.service.Settings().Certificate, nil
		}}
	}
	p.server = edge.New(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		return p.service.Handle(req, exchange.Origin{Remote: true})
	}), server)
	return p, nil
}

// Serve serves the upstreams' API on l, over TLS if that is configured. It
// returns nil once [Proxy.Shutdown] has begun.
func (p *Proxy) Serve(l net.Listener) error {
	if err := p.service.Settings().CheckGuarded(); err != nil {
		return errors.Join(err, l.Close())
	}
	return p.server.Serve(l)
}

// Admin returns the handler for /healthz, /readyz, /metrics, /budgets and the status page.
func (p *Proxy) Admin() http.Handler { return p.service.Admin() }

// Reload applies the config that load returns to the requests that start from
// now on, and reopens the review log. What was spent and learned is kept. After
// an error, nothing has changed.
func (p *Proxy) Reload(load func() (Config, error)) error { return p.service.Reload(load) }

// Shutdown stops the server, and lets the requests in progress finish until ctx ends.
func (p *Proxy) Shutdown(ctx context.Context) error {
	p.service.Drain()
	return p.server.Shutdown(ctx)
}

// Close finishes background work and releases the store. Call it when no
// request is in progress: for a server, after [Proxy.Shutdown].
func (p *Proxy) Close() error { return p.service.Close() }
