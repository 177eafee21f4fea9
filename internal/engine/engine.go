// Package engine holds one vote: it draws the samples, has a judge decide if
// need be, settles the budget, and delivers the winner.
//
// [Engine.Prepare] checks all that can be checked before anything is spent.
// [Engine.Vote] then runs the loop of package vote, over a sampler that calls
// the upstreams. The run itself knows nothing of the HTTP exchange.
package engine

import (
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/passthrough"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
)

// An Engine is what all votes share. It is safe for concurrent use.
type Engine struct {
	Logger  *slog.Logger
	Tracer  *observe.Tracer
	Review  *observe.ReviewLog // nil unless configured
	Quirks  *upstream.Quirks
	Deleter *upstream.Deleter

	inFlight atomic.Int64
}

// InFlight returns the number of votes under way.
func (e *Engine) InFlight() int64 { return e.inFlight.Load() }

// A Spec is a vote that is ready to run.
type Spec struct {
	id      string
	plan    plan.Plan
	request *dialect.Request
	// original has the caller's URL and headers.
	original *http.Request
	access   exchange.Access
	// targets has one for each model. Sample i goes to target i % len(targets).
	targets []*target
}

// Prepare reads the request, and refuses a vote that cannot be held.
func (e *Engine) Prepare(x *exchange.Exchange, p plan.Plan) (*Spec, error) {
	body, err := x.Body.Text()
	if err != nil {
		return nil, err
	}
	request, err := dialect.Parse(x.Route.Dialect, body)
	if err != nil {
		return nil, apierror.BadBody(err)
	}
	x.Record.Model = request.Model
	spec := &Spec{id: verdict.NewID(), plan: p, request: request, original: x.Request, access: x.Access}
	if err := spec.check(); err != nil {
		return nil, err
	}
	if err := spec.openTargets(); err != nil {
		return nil, err
	}
	x.Record.Upstream = spec.targets[0].Link.Request.URL.Host
	return spec, nil
}

func (s *Spec) check() error {
	if err := s.request.CheckRepeatable(s.access.Settings.Vote.AllowTools); err != nil {
		return apierror.CannotFanOut(err)
	}
	if s.plan.Judge == plan.Merge && s.request.HasTools() {
		return apierror.BadHeader(errors.New("judge=merge cannot be used with tools, since it could make a call that no sample made: use judge=pick"))
	}
	return nil
}

// Vote pays for the first round, holds the vote and answers the client.
func (e *Engine) Vote(x *exchange.Exchange, spec *Spec) (*http.Response, error) {
	ctx := x.Request.Context()
	v := newVoteRun(e, spec, x.Memory, &x.Record)
	granted, err := v.reserve(ctx)
	if err != nil {
		return nil, err
	}
	if granted == 0 {
		return passthrough.Skip(x, new(int64))
	}
	ctx, x.Span = e.Tracer.StartVote(ctx, x.Request.Header)
	if spec.request.Stream {
		return deliverStream(ctx, x, v)
	}
	r, err := v.run(ctx)
	if err != nil {
		return nil, err
	}
	return r.send(x), nil
}
