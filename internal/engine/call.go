package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// callOverhead is about what a call in flight takes in stacks and buffers.
const callOverhead = 24 << 10

// noSample is the index of a call that is not a sample: a judge, or a prewarm.
const noSample = -1

// A call gets one sample, several with n, or something else that the vote needs.
// It may take more than one attempt.
type call struct {
	job    upstream.Job
	runner *callRunner
	target *target
	ticket ticket
	// first is the index of its first sample, or noSample.
	first int

	// The rest is set when it has run.
	*upstream.Result
	span    observe.SampleSpan
	started time.Time
	took    time.Duration
	cut     error // why its context had ended by the time it did
	held    int   // bytes of memory
	charge  charge
}

// Requeue implements [upstream.Owner].
func (c *call) Requeue() (*ratelimit.Ticket, error) {
	again := c.runner.queue.join(c.target, 1, c.ticket.promptTokens, c.ticket.maxOutputTokens)
	return again.Ticket, again.err
}

// Claim implements [upstream.Owner].
func (c *call) Claim(bytes int) error {
	c.held += bytes
	return c.runner.claim(bytes)
}

// OnStart implements [upstream.Owner].
func (c *call) OnStart() { c.runner.queue.markStarted() }

// OnHeader implements [upstream.Owner].
func (c *call) OnHeader(h http.Header) { c.runner.cors.learn(h) }

// failure says why a call gave no sample.
func (c *call) failure() string {
	switch {
	case errors.Is(c.cut, context.DeadlineExceeded):
		return reasonTimeout
	case c.cut != nil:
		return reasonCancelled
	}
	return reasonError
}

// overBudget reports whether a budget ran out while the call waited to start.
func (c *call) overBudget() bool {
	_, spent := errors.AsType[*budget.SpentError](c.Err)
	return spent
}

// mayWorkSingly reports whether a call for several samples failed, at no
// cost, for what may have been its n. Some servers reject n with a 500 or a 501.
func (c *call) mayWorkSingly() bool {
	return c.job.Variation.N > 1 && c.Unspent && (c.Rejected() || c.Oversized() || c.Status == http.StatusInternalServerError || c.Status == http.StatusNotImplemented)
}

// usages has an entry, perhaps empty, for each billed reply. The last comes first.
func (c *call) usages() []dialect.Usage {
	var usages []dialect.Usage
	for i := range slices.Backward(c.Billed) {
		if reply := c.Billed[i].Reply; reply != nil {
			usages = append(usages, reply.Usage)
		}
	}
	return usages
}

func (c *call) endSpan(reason string) {
	c.span.End(observe.Sample{
		End: c.started.Add(c.took), Status: c.Status, Retries: c.Retries, Result: cmp.Or(reason, "voted"),
		InputTokens: c.Tokens.Input, OutputTokens: c.Tokens.Output,
		Cost: c.charge.cost, Priced: c.charge.priced(),
	})
}
