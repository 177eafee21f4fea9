package passthrough

import (
	"net/http"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// prepare finds the upstream, checks the budgets and waits for the rate limits.
func (c *call) prepare() (err error) {
	if c.Route.Generates {
		c.budget = c.CallReservation()
	}
	if c.budget != nil && route.Upgrades(c.Request) {
		return apierror.New(http.StatusForbidden, "route_not_allowed",
			"Your budget in tokens or dollars cannot be counted over a WebSocket. Make the call over HTTP.")
	}
	if err := c.inspect(); err != nil {
		return err
	}
	if c.link, err = c.Link(c.Request, c.summary.Model); err != nil {
		return err
	}
	c.Record.Model, c.Record.Upstream = c.summary.Model, c.link.Request.URL.Host
	if c.Route.Generates {
		if c.pricing, err = c.Pricing(c.summary.Model, c.link.Request.URL.Path); err != nil {
			return err
		}
	}
	// A slow upload must not hold one of the upstream's few slots while it arrives.
	if c.link.Endpoint.Rates.MaxConcurrent > 0 && c.Request.Body != nil {
		if _, err := c.Body.Text(); c.Body.Lost != nil {
			return err
		}
	}
	if _, err := c.budget.Open(c.Request.Context(), 0); err != nil {
		return err
	}
	return c.waitForLimits(false)
}

// inspect reads the body if routing or counting needs it. Otherwise the body
// streams through unseen.
func (c *call) inspect() (err error) {
	routed := c.Settings.RoutesByModel()
	counted := c.budget != nil || c.Route.Generates && c.Settings.PriceBook != nil || c.Route.UsesTokens && c.Settings.LimitsTokens()
	switch {
	case !routed && !counted:
	case !c.Route.MayNameModel:
		c.summary.Model = route.ModelInURL(c.Request.URL)
	default:
		// A guess at the model could send a prompt to the wrong provider, or misprice it.
		if c.summary, err = c.Body.Summarize(); routed || c.budget.Counts(budget.USD) {
			return err
		}
	}
	return c.Body.Lost
}

func (c *call) waitForLimits(resumed bool) error {
	if c.link.Endpoint.Rates == (ratelimit.Rates{}) {
		return nil
	}
	request := ratelimit.Request{Caller: c.Caller.Owner, Calls: 1, Resumed: resumed, StartBy: c.Settings.StartBy()}
	if c.Route.UsesTokens {
		request.PromptTokens, request.MaxOutputTokens = c.summary.PromptTokens, c.summary.MaxOutputTokens
	}
	ticket, err := c.link.Endpoint.Limiter.Join(request)
	if err != nil {
		return err
	}
	waited, err := upstream.Await(c.Request.Context(), ticket, c.budget)
	if c.Record.Waited += waited; err == nil {
		c.ticket = ticket
	}
	return err
}

// send makes the call. Under a budget, a stream that would not report its usage
// is asked for it, since an estimate cannot see hidden reasoning. The second
// result is then what removes that usage from the response.
func (c *call) send() (*http.Response, dialect.UsageAsker, error) {
	model := upstream.Model{Link: &c.link, Name: c.summary.Model, Caller: c.Caller.Owner}
	asker, body := c.askForUsage(model)
	if asker != nil {
		resp, err := c.link.ForwardBody(body)
		switch {
		case err == nil && resp.StatusCode/100 == 2 && payload.Plain(resp.Header.Get("Content-Encoding")):
			return resp, asker, nil
		case err != nil, resp.StatusCode != http.StatusBadRequest && resp.StatusCode != http.StatusUnprocessableEntity:
			return resp, nil, err
		}
		resp.Body.Close()
		c.leaveLimits(0)
		if err := c.waitForLimits(true); err != nil {
			return nil, nil, err
		}
	}
	resp, err := c.link.Forward()
	if asker != nil && err == nil && resp.StatusCode/100 == 2 {
		c.Quirks.LearnNoStreamOptions(model)
	}
	return resp, nil, err
}

// askForUsage returns nil if the call is to go as it came.
func (c *call) askForUsage(model upstream.Model) (dialect.UsageAsker, dialect.Body) {
	asker, ok := c.Route.Dialect.(dialect.UsageAsker)
	if !ok || c.budget == nil || !c.Quirks.TakesStreamOptions(model) {
		return nil, nil
	}
	text, _ := c.Body.Text() // empty if it could not be held
	if body, ok := asker.AskForUsage(text); ok {
		return asker, body
	}
	return nil, nil
}
