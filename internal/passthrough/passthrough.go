// Package passthrough makes an unvoted call. The request and the response pass
// byte for byte, within the caller's budgets and the upstream's rate limits.
package passthrough

import (
	"cmp"
	"io"
	"net/http"
	"sync"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// A TransportError is how a middleware's transport failed a call. The caller
// gets Err as it is, as it would have without the middleware.
type TransportError struct{ Err error }

func (e TransportError) Error() string { return e.Err.Error() }

// A call is one unvoted call. As the response's body, it finishes the exchange
// when the response ends.
type call struct {
	*exchange.Exchange
	summary dialect.Summary
	link    upstream.Link
	budget  *budget.Reservation
	ticket  *ratelimit.Ticket // nil if the upstream has no limits
	meter   *meter            // nil if no one is counting tokens

	status int
	source io.ReadCloser
	ended  sync.Once
}

// Skip makes one plain call where a vote was asked for, and says so.
func Skip(x *exchange.Exchange, budgetRemaining *int64) (*http.Response, error) {
	v := &verdict.Verdict{ID: verdict.NewID(), Outcome: verdict.Skipped, BudgetRemaining: budgetRemaining}
	x.Record.Vote = observe.Vote{ID: v.ID, Outcome: string(v.Outcome)}
	resp, err := Forward(x)
	if err == nil {
		v.WriteHeaders(resp.Header)
	}
	return resp, err
}

// Forward makes one plain call.
func Forward(x *exchange.Exchange) (*http.Response, error) {
	c := &call{Exchange: x}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	resp, err := c.link.Forward()
	if err != nil {
		c.account(upstream.MayHaveArrived(err))
		if x.Next != nil {
			err = TransportError{err}
		}
		return nil, err
	}
	if c.link.UpgradeOnly && resp.StatusCode/100 == 2 {
		resp.Body.Close()
		c.account(false)
		return nil, apierror.ClosedRoute(x.Record.Method, x.Record.Path)
	}
	c.status, c.source = resp.StatusCode, resp.Body
	if resp.StatusCode == http.StatusSwitchingProtocols {
		c.end(nil) // what follows is no longer HTTP
		return resp, nil
	}
	if c.Route.Generates && resp.StatusCode/100 == 2 && (c.budget != nil || c.link.Endpoint.Rates.TokensPerMinute > 0) {
		c.meter = &meter{encoding: resp.Header.Get("Content-Encoding"), claim: x.Memory}
	}
	resp.Body = c
	return resp, nil
}

// prepare finds the upstream, checks the token budgets and waits for the rate limits.
func (c *call) prepare() (err error) {
	ctx := c.Request.Context()
	if c.Route.Generates {
		c.budget = c.Reservation(budget.Tokens)
	}
	if c.budget != nil && route.Upgrades(c.Request) {
		return apierror.New(http.StatusForbidden, "route_not_allowed",
			"Your token budget cannot be counted over a WebSocket. Make the call over HTTP.")
	}
	if err := c.inspect(); err != nil {
		return err
	}
	if c.link, err = c.Link(c.Request, c.summary.Model); err != nil {
		return err
	}
	c.Record.Model, c.Record.Upstream = c.summary.Model, c.link.Request.URL.Host
	if _, err := c.budget.Open(ctx, 0); err != nil {
		return err
	}
	if c.link.Endpoint.Rates == (ratelimit.Rates{}) {
		return nil
	}
	demand := ratelimit.Request{Caller: c.Caller.Owner, Calls: 1, PromptTokens: c.summary.PromptTokens, MaxOutputTokens: c.summary.MaxOutputTokens}
	if c.ticket, err = c.link.Endpoint.Limiter.Join(demand); err != nil {
		return err
	}
	c.Record.Waited, err = upstream.Await(ctx, c.ticket, c.budget)
	return err
}

// inspect reads the body if routing or counting tokens needs it. Otherwise the
// body streams through unseen.
func (c *call) inspect() (err error) {
	routed := c.Settings.RoutesByModel()
	counted := c.Route.Generates && (c.budget != nil || c.Settings.LimitsTokens())
	switch {
	case !routed && !counted:
	case !c.Route.MayNameModel:
		c.summary.Model = route.ModelInURL(c.Request.URL)
	default:
		// Guessing the upstream could send a prompt to the wrong provider.
		if c.summary, err = c.Body.Summarize(); routed {
			return err
		}
	}
	return c.Body.Lost()
}

func (c *call) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	c.meter.add(p[:n])
	if err != nil {
		c.end(err) // before the client has the last bytes, so its next call sees the charge
	}
	return n, err
}

func (c *call) Close() error {
	err := c.source.Close()
	c.end(nil)
	return err
}

func (c *call) end(readErr error) {
	c.ended.Do(func() {
		c.account(c.status/100 == 2)
		if readErr != nil && readErr != io.EOF { //nolint:errorlint // a wrapped EOF is a cut connection
			c.Record.Cause = cmp.Or(c.Request.Context().Err(), apierror.WithoutQuotes(readErr))
		}
		c.Finish(c.status)
		c.Memory.Release()
	})
}
