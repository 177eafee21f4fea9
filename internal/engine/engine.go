// Package engine holds one vote: it draws the samples, has a judge decide if
// need be, settles the budget, and delivers the result.
//
// [Prepare] checks all that can be checked before anything is spent. A voteRun
// then runs the loop of package vote, over a sampler that calls the upstreams.
// The run knows nothing of the HTTP exchange, so it can be delivered in three
// ways: held until it ends ([Engine.Vote]), as a stream that begins early
// (stream.go), or not at all ([Engine.Shadow]).
package engine

import (
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/passthrough"
	"github.com/scproxy/scproxy/internal/upstream"
)

// An Engine is what all votes share. It is safe for concurrent use.
type Engine struct {
	logger   *slog.Logger
	observer *observe.Observer
	tracer   *observe.Tracer
	review   *observe.ReviewLog // nil unless configured
	deleter  *upstream.Deleter

	inFlight atomic.Int64
	shadows  backgroundTasks
	workers  workerPool
}

// New returns an Engine, which must be closed. The tracer and the review log may be nil.
func New(logger *slog.Logger, observer *observe.Observer, tracer *observe.Tracer, review *observe.ReviewLog) *Engine {
	return &Engine{
		logger: logger, observer: observer, tracer: tracer, review: review,
		deleter: upstream.NewDeleter(observer.Deletion),
	}
}

// InFlight returns the number of votes under way.
func (e *Engine) InFlight() int64 { return e.inFlight.Load() }

// Vote pays for the first round, holds the vote and answers the client.
func (e *Engine) Vote(x *exchange.Exchange, spec *Spec) (*http.Response, error) {
	ctx := x.Request.Context()
	x.Record.Model, x.Record.Upstream = spec.request.Model, spec.targets[0].Link.Request.URL.Host
	v := newVoteRun(e, spec, x.Memory, &x.Record)
	switch err := v.reserve(ctx); {
	case errors.Is(err, errDegraded):
		return passthrough.Skip(x, v.settle(ctx))
	case err != nil:
		v.settle(ctx)
		return nil, err
	}
	ctx, x.Span = e.tracer.StartVote(ctx, x.Request.Header)
	if spec.request.Stream {
		return deliverStream(ctx, x, v)
	}
	r, err := v.run(ctx)
	if err != nil {
		return nil, err
	}
	return r.send(x), nil
}

// DropShadows cancels the shadow votes under way, and any that would follow.
func (e *Engine) DropShadows() { e.shadows.cancel() }

// Close drops the shadow votes, and finishes deleting the losing responses.
func (e *Engine) Close() {
	e.shadows.cancel()
	e.shadows.wait()
	e.workers.endIdle(true)
	e.deleter.Close()
}
