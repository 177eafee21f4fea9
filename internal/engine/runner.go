package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
	"github.com/scproxy/scproxy/vote"
)

// A callRunner makes the calls of one vote, for the sampler and the judge. It
// is safe for concurrent use.
type callRunner struct {
	*Spec
	tracer   *observe.Tracer
	memory   *payload.Claim
	queue    queue
	spending spending
	adjusted adjustments
	cors     corsPolicy
	panics   panicGuard
	// abort ends the vote with an error in place of a verdict.
	abort context.CancelCauseFunc
}

// An abortError is why a vote was ended with no verdict.
type abortError struct{ error }

// aborted returns the error that a vote was ended with, or nil.
func aborted(ctx context.Context) error {
	cause, _ := errors.AsType[abortError](context.Cause(ctx))
	return cause.error
}

// claim takes memory for a vote under way. Without it the vote ends: long
// replies would be the ones to fail, and a count of the rest would be biased.
func (r *callRunner) claim(bytes int) error {
	err := r.memory.Grow(bytes)
	if err != nil {
		r.abort(abortError{apierror.OutOfMemory()})
	}
	return err
}

// newCall fits a variation of a request to the target's model.
func (r *callRunner) newCall(t ticket, first int, request *dialect.Request, v dialect.Variation) *call {
	model := t.target.Model
	if model.Name != request.Model {
		v.Model = model.Name
	}
	v.Usage = request.HidesUsage && (slices.ContainsFunc(r.access.Caller.Budgets, budget.Budget.CountsUsage) || r.access.Settings.PriceBook != nil)
	v.Drop = slices.DeleteFunc(
		slices.Concat(r.access.Settings.Dropped(model.Name), request.Unsupported(model.Name, r.original.Header)),
		func(name string) bool { return !request.Sends(v, name) })
	v.Drop = append(v.Drop, r.access.Quirks.Refused(model, request, v)...)

	c := &call{runner: r, target: t.target, ticket: t, first: first}
	c.job = upstream.Job{
		Model: model, Request: request, Variation: v, Number: first, UniqueHeaders: r.uniqueHeaders,
		Ticket: t.Ticket, Owner: c, Budget: r.spending.budget, Quirks: r.access.Quirks,
	}
	return c
}

// run makes a call that has been paid for, and charges what it used.
func (r *callRunner) run(ctx context.Context, c *call) {
	defer r.queue.markStarted()
	if r.tracer != nil {
		c.job.Header = c.target.Link.Request.Header.Clone()
		ctx, c.span = r.tracer.StartSample(ctx, c.first, r.request.Dialect.Vendor(), c.target.Name, c.job.Header)
	}
	c.started = time.Now()
	var err error
	if c.Result, err = r.runJob(ctx, c); err != nil {
		lost := upstream.Attempt{Err: err, Sent: true} // it may have been billed
		c.Result = &upstream.Result{Attempt: lost, Billed: []upstream.Attempt{lost}}
	}
	c.took, c.cut = time.Since(c.started), context.Cause(ctx)
	switch {
	case errors.Is(c.Err, ratelimit.ErrOverloaded):
		r.abort(abortError{c.Err})
	case errors.Is(c.Err, payload.ErrTooLarge):
		r.abort(abortError{apierror.ReplyTooLarge()})
	}
	r.spending.charge(c)
}

func (r *callRunner) runJob(ctx context.Context, c *call) (_ *upstream.Result, err error) {
	if c.ticket.err != nil {
		return &upstream.Result{Attempt: upstream.Attempt{Err: c.ticket.err}, Unspent: true}, nil
	}
	defer r.panics.recoverTo(&err)
	return c.job.Run(ctx), nil
}

// read gives a sample whose call has ended its answer, or the reason it has none.
func (r *callRunner) read(s *sample) {
	if s.ballot.Status = vote.Failed; !s.arrived() {
		s.reason = s.call.failure()
		return
	}
	switch s.Sample = s.call.Samples()[s.choice]; s.Ending {
	case dialect.Refused:
		s.reason, s.ballot.Status = reasonRefusal, vote.Refused
	case dialect.CutOff:
		s.reason = reasonCutOff
	case dialect.Finished:
		if r.findAnswer(s) != nil || s.ballot.Status == vote.Failed {
			s.reason = reasonError
		} else if s.ballot.Status == vote.Unanswered {
			s.reason = reasonNoAnswer
		}
	}
}

func (r *callRunner) findAnswer(s *sample) (err error) {
	defer r.panics.recoverTo(&err)
	s.ballot, s.answer = r.plan.Extract.Ballot(s.Reply)
	return r.claim(s.ballot.Size())
}
