package passthrough

import (
	"cmp"
	"errors"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// A background response's usage never passes through its call, so its output is
// charged at its limit.
const (
	// defaultBackgroundTokens stands in for a missing limit.
	defaultBackgroundTokens = 4096
	// maxBackgroundTokens is about the most that a model writes. An absurd limit
	// must not use up a budget that others share.
	maxBackgroundTokens = 128_000
)

// needsMeter reports whether anything depends on the response's usage: a limit,
// a shadow vote, or the count of money.
func (c *call) needsMeter() bool {
	e := c.link.Endpoint
	return c.Route.UsesTokens && e.Rates.TokensPerMinute > 0 ||
		c.Route.Generates && (c.budget != nil || c.Record.Vote.ID != "" || c.Settings.PriceBook != nil || !e.OmitsCost.Load())
}

// account charges the call. Only then does it free the call's place under the
// rate limits, so that the next call sees the charge.
func (c *call) account(billable bool) {
	used, reported := c.meter.usage()
	if reported {
		c.link.Endpoint.OmitsCost.Store(!used.Reported)
		c.Record.InputTokens, c.Record.OutputTokens = used.Input, used.Output
	} else if billable {
		used.Input = int64(c.promptTokens())
		if c.summary.Background {
			used.Output = int64(min(cmp.Or(c.summary.MaxOutputTokens, defaultBackgroundTokens), maxBackgroundTokens))
		}
	}
	if billable && c.Route.Generates {
		c.Record.Cost, c.Record.Priced = c.pricing.Cost(used)
	}
	c.budget.Charge(budget.Cost{Tokens: used.Total(), NanoUSD: c.Record.Cost})
	if _, err := c.budget.Settle(c.Request.Context()); err != nil {
		c.Record.Cause = errors.Join(c.Record.Cause, err)
	}
	c.leaveLimits(used.Total())
}

func (c *call) leaveLimits(tokens int64) {
	if c.ticket != nil {
		c.ticket.Done(ratelimit.Feedback{UsedTokens: max(int(tokens), 1)}) // 0 would leave the estimate standing
		c.ticket = nil
	}
}

// promptTokens estimates what the model has read.
func (c *call) promptTokens() int {
	arrived, partial := c.Body.Partial()
	switch {
	case !partial:
		return c.summary.PromptTokens
	case c.status == 0:
		return 0
	}
	// Some servers answer once they have a whole JSON value, whatever length was declared.
	return dialect.EstimateTokens(arrived)
}
