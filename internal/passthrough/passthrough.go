// Package passthrough makes an unvoted call. The request and the response pass
// byte for byte, within the caller's budgets and the upstream's rate limits. The
// one exception is a stream that a budget needs the usage of.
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
	pricing exchange.Pricing
	budget  *budget.Reservation
	ticket  *ratelimit.Ticket // nil if the upstream has no limits
	meter   *meter            // nil if the response has no tokens to count

	status int
	source io.ReadCloser
	ended  sync.Once
}

// Skip makes one plain call where a vote was asked for, and says so.
func Skip(x *exchange.Exchange, budgetRemaining *int64) (*http.Response, error) {
	return ForwardAs(x, &verdict.Verdict{ID: verdict.NewID(), Outcome: verdict.Skipped, BudgetRemaining: budgetRemaining})
}

// ForwardAs makes one plain call, and adds a verdict to the response's headers.
func ForwardAs(x *exchange.Exchange, v *verdict.Verdict) (*http.Response, error) {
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
	resp, hideUsage, err := c.send()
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
	if resp.StatusCode/100 == 2 && c.needsMeter() {
		c.meter = &meter{encoding: resp.Header.Get("Content-Encoding"), claim: x.Memory}
	}
	if resp.Body = c; hideUsage != nil {
		upstream.RemoveBodyHeaders(resp.Header)
		resp.ContentLength = -1
		resp.Body = struct {
			io.Reader
			io.Closer
		}{hideUsage.HideUsage(c), c}
	}
	return resp, nil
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
