package service

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/engine"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/passthrough"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
)

// Handle serves one request, which it owns. It returns an error only if the
// caller has gone, or if a middleware's transport failed an unvoted call.
func (s *Service) Handle(req *http.Request, origin exchange.Origin) (*http.Response, error) {
	settings, r := s.Settings(), route.Of(req)
	x := exchange.New(req, exchange.Access{
		Origin: origin, Settings: settings, Caller: settings.Identify(r.Provider.CallerKey(req.Header)), Route: r,
		Transport: s.transport, UnverifiedKeys: s.unverified, Quirks: s.quirks,
	}, &s.memory, s.observer)
	resp, err := s.dispatch(x)
	if err == nil {
		return resp, nil
	}
	if req.Body != nil {
		req.Body.Close()
	}
	failed, byTransport := errors.AsType[passthrough.TransportError](err)
	switch {
	case req.Context().Err() != nil:
		err = req.Context().Err()
		x.Finish(observe.StatusClientLeft)
	case byTransport:
		err = failed.Err
		x.Finish(x.Explain(err).Status)
	default:
		return x.Fail(err), nil
	}
	x.Memory.Release()
	return nil, err
}

// Forward sends a call that another layer of this service has already paid for and paced.
func (s *Service) Forward(req *http.Request, to upstream.Destination) (*http.Response, error) {
	link := to.Link(req, s.transport)
	return link.Forward()
}

func (s *Service) dispatch(x *exchange.Exchange) (*http.Response, error) {
	values := x.Request.Header[verdict.Header]
	delete(x.Request.Header, verdict.Header)
	if err := x.Authenticate(); err != nil {
		return nil, err
	}
	if !x.Route.Answers {
		return passthrough.Forward(x)
	}
	p, err := planFor(x, values)
	if err != nil {
		return nil, apierror.BadHeader(err)
	}
	switch {
	case p.Off(), p.Share != nil && rand.Float64() >= *p.Share:
		return passthrough.Forward(x)
	case x.Route.Dialect == nil && p.Guarded() && !p.Shadow && len(values) > 0:
		return nil, apierror.New(http.StatusBadRequest, apierror.CodeCannotFanOut,
			"This route cannot be voted on, so tie=error, min-agreement and expect would check nothing. "+
				"Use /responses, /chat/completions or /messages, or remove that option.")
	case x.Route.Dialect == nil:
		return passthrough.Skip(x, nil)
	case p.Shadow:
		return s.engine.Shadow(x, p)
	}
	spec, err := engine.Prepare(x, p)
	e, refused := errors.AsType[*apierror.Error](err)
	var resp *http.Response
	if err == nil {
		resp, err = s.engine.Vote(x, spec)
	}
	// An app that sent no header knows nothing of votes, so it gets a plain call instead.
	if len(values) == 0 && (refused || errors.Is(err, payload.ErrNoMemory)) || refused && p.SkipUnsafe && e.Code == apierror.CodeCannotFanOut {
		return passthrough.Skip(x, nil)
	}
	return resp, err
}

// planFor reads the header's values, or without any, finds the default vote.
func planFor(x *exchange.Exchange, values []string) (plan.Plan, error) {
	switch {
	case slices.ContainsFunc(values, func(v string) bool { return v != values[0] }):
		return plan.Plan{}, errors.New("it was sent more than once, with different values")
	case len(values) > 0:
		return x.Settings.Plans.Parse(values[0])
	}
	p := x.Caller.DefaultPlan
	if x.Route.MayNameModel && x.Settings.HasModelPlans() {
		if summary, err := x.Body.Summarize(); err == nil {
			p = cmp.Or(x.Settings.ModelPlan(summary.Model), p)
		}
	}
	return *p, nil
}
