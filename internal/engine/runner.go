package engine

import (
	"context"
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/vote"
)

// A callRunner makes the calls of one vote, for the sampler and the judge. It
// is safe for concurrent use.
type callRunner struct {
	*Spec
	engine   *Engine
	memory   *payload.Claim
	spending spending
	adjusted adjustments
	cors     corsPolicy
	panics   panicGuard
}

// newCall fits a variation of a request to the target's model.
func (r *callRunner) newCall(t ticket, first int, request *dialect.Request, v dialect.Variation) *call {
	if t.target.Name != request.Model {
		v.Model = t.target.Name
	}
	v.Usage = request.HidesUsage && r.spending.budget.Counts(budget.Tokens)
	sends := func(name string) bool { return request.Sends(v, name) }
	configured := slices.DeleteFunc(r.access.Settings.Dropped(t.target.Name), func(name string) bool { return !sends(name) })
	v.Drop = slices.Concat(configured, r.engine.Quirks.Refused(t.target.Model, sends))
	return &call{target: t.target, first: first, job: upstream.Job{
		Model: t.target.Model, Request: request, Variation: v, Number: first, Ticket: t.Ticket, Demand: t.demand,
		Budget: r.spending.budget, Memory: r.memory, Quirks: r.engine.Quirks, OnHeader: r.cors.learn,
	}}
}

// run makes a call that has been paid for, and charges what it used.
func (r *callRunner) run(ctx context.Context, c *call) {
	if r.engine.Tracer != nil {
		c.job.Header = c.target.Link.Request.Header.Clone()
		ctx, c.span = r.engine.Tracer.StartSample(ctx, c.first, c.target.Name, c.job.Header)
	}
	started := time.Now()
	var err error
	if c.Result, err = r.runJob(ctx, &c.job); err != nil {
		lost := upstream.Attempt{Err: err, Sent: true} // it may have been billed
		c.Result = &upstream.Result{Attempt: lost, Billed: []upstream.Attempt{lost}}
	}
	c.took, c.cut = time.Since(started), ctx.Err()
	r.spending.charge(c)
}

func (r *callRunner) runJob(ctx context.Context, job *upstream.Job) (_ *upstream.Result, err error) {
	defer r.panics.recoverTo(&err)
	return job.Run(ctx), nil
}

// sampleOf returns one of a call's samples, with its answer or the reason it has none.
func (r *callRunner) sampleOf(c *call, choice int) sample {
	s := sample{call: c, choice: choice, ballot: vote.Ballot{Status: vote.Failed}}
	if !s.arrived() {
		s.reason = c.failure()
		return s
	}
	switch s.Sample = c.Samples()[choice]; s.Ending {
	case dialect.Refused:
		s.reason, s.ballot.Status = reasonRefusal, vote.Refused
	case dialect.CutOff:
		s.reason = reasonCutOff
	case dialect.Finished:
		if r.findAnswer(&s) != nil {
			s.reason = reasonError
		}
	}
	return s
}

func (r *callRunner) findAnswer(s *sample) (err error) {
	defer r.panics.recoverTo(&err)
	if s.ballot, s.answer = r.plan.Extract.Ballot(s.Reply); s.ballot.Status != vote.Answered {
		s.reason = reasonNoAnswer
	}
	return nil
}
