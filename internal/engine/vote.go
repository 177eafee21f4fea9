package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/vote"
)

// errDegraded means that a budget has no room for a vote, but lets a plain call go.
var errDegraded = errors.New("a budget has no room for the vote")

// errNoShadowSamples keeps a lone plain call from counting as a vote that changed nothing.
var errNoShadowSamples = errors.New("every sample after the plain call failed")

// A voteRun takes one vote from its reservation to its response.
type voteRun struct {
	*Spec
	engine  *Engine
	record  *observe.Record
	calls   *callRunner
	sampler *sampler
	live    *liveProbe // nil unless the first sample may go live
	// requestBytes is the memory that was claimed before the vote.
	requestBytes int
}

func newVoteRun(e *Engine, spec *Spec, memory *payload.Claim, record *observe.Record) *voteRun {
	calls := &callRunner{
		Spec: spec, tracer: e.tracer, memory: memory,
		spending: spending{budget: spec.access.VoteReservation()},
		panics:   panicGuard{logger: e.logger, voteID: spec.id},
		queue: queue{
			caller: spec.access.Caller.Owner, background: spec.plan.Shadow, started: make(chan struct{}),
			startBy: spec.access.Settings.StartBy(),
		},
	}
	v := &voteRun{
		Spec: spec, engine: e, record: record, calls: calls, requestBytes: memory.Held(),
		sampler: &sampler{Spec: spec, calls: calls, workers: &e.workers},
	}
	v.limit(spec.access.Caller.MaxSamples)
	v.sampler.samples = make([]sample, v.plan.Cap())
	return v
}

// limit lowers the vote to so many samples in all, before it starts.
func (v *voteRun) limit(most int) {
	if v.plan.Samples > most {
		v.plan.Samples = most
		v.calls.adjusted.set("samples", most)
	}
	if v.plan.Tiebreak > most {
		v.plan.Tiebreak = most
		v.calls.adjusted.set("tiebreak", most)
	}
}

// reserve claims memory for the first round, and pays for it. A budget that
// degrades may shrink the vote, unless it is a shadow's, which is dropped instead.
func (v *voteRun) reserve(ctx context.Context) error {
	wanted := v.plan.FirstRound() - v.sampler.given
	if wanted == 0 {
		_, err := v.calls.spending.budget.Open(ctx, 0)
		return err
	}
	if err := v.calls.memory.AdmitVote(wanted * callOverhead); err != nil {
		return err
	}
	granted, err := v.calls.spending.budget.Open(ctx, wanted)
	switch {
	case err != nil:
		return err
	case granted == 0, v.plan.Shadow && (granted < wanted || !v.calls.spending.budget.Affords(v.shadowCost())):
		return errDegraded
	case granted < wanted:
		v.limit(granted)
	}
	v.sampler.prepaid = v.plan.FirstRound() - v.sampler.given
	return v.calls.spending.budget.Take(ctx, v.sampler.prepaid)
}

// shadowCost is what a shadow vote may spend, going by its plain call.
func (v *voteRun) shadowCost() budget.Cost {
	plain, others := v.sampler.samples[0].call.charge, int64(v.plan.Cap()-1)
	return budget.Cost{Tokens: plain.tokens * others, NanoUSD: plain.cost * others}
}

// settle squares the vote with the budgets, and returns the samples that they have left.
func (v *voteRun) settle(ctx context.Context) *int64 {
	remaining, err := v.calls.spending.settle(ctx)
	v.record.Cause = err
	return remaining
}

// run holds the vote. It fails if ctx has ended, or if there is no verdict to give.
func (v *voteRun) run(ctx context.Context) (r response, err error) {
	defer v.calls.panics.recoverTo(&err)
	v.engine.inFlight.Add(1)
	defer v.engine.inFlight.Add(-1)

	d, err := v.decide(ctx)
	v.calls.spending.budget.Refund(v.sampler.prepaid)
	remaining := v.settle(ctx)
	if d == nil {
		return response{}, err
	}
	var returned *call
	if err = cmp.Or(ctx.Err(), err); err != nil && !v.live.began() {
		v.note(d, &verdict.Verdict{ID: v.id})
	} else {
		result := v.verdict(d, remaining)
		v.note(d, result)
		r, returned = v.respond(d, result)
		v.review(d, result)
	}
	if v.plan.Shadow || v.live.began() {
		returned = v.sampler.samples[0].call
	}
	v.releaseLosers(returned, len(r.verdictJSON))
	return r, err
}

// decide draws the samples, and has a judge choose if need be. When it returns,
// every call has ended. With an error, the decision says only what was spent,
// and after a panic there is none.
func (v *voteRun) decide(ctx context.Context) (_ *decision, err error) {
	defer v.calls.panics.recoverTo(&err)
	defer v.sampler.running.Wait()
	defer v.calls.queue.markStarted() // calls may be waiting for one that panicked
	ctx, cancel := context.WithTimeout(ctx, v.access.Settings.Vote.Timeout.Duration)
	defer cancel()
	ctx, v.calls.abort = context.WithCancelCause(ctx)
	defer v.calls.abort(nil)

	if v.plan.Shadow {
		v.sampler.read(0, 1)
	} else if v.plan.Probe {
		v.sampler.probe(ctx, v.live)
	}
	if first := &v.sampler.samples[0]; v.plan.Probe && (v.live.began() || first.endsProbe()) {
		d := newDecision(vote.Replay(vote.Rules{Samples: 1}, []vote.Ballot{first.ballot}), v.sampler.samples)
		d.skipped = first.arrived() || v.live.began()
		return d, aborted(ctx)
	}
	result := vote.Run(ctx, v.plan.Rules, v.sampler)
	err = aborted(ctx) // read now, so that a sample which is no longer needed cannot fail the vote
	if result.Cancelled() > 0 {
		cancel() // a vote that ends early has a winner, and needs no judge
	}
	v.sampler.running.Wait()
	d := newDecision(result, v.sampler.samples)
	if d.Stopped != vote.StopTimeout && slices.ContainsFunc(v.calls.spending.ended(), (*call).overBudget) {
		d.Stopped = vote.StopBudget
	}
	if v.plan.Shadow && len(d.samples) > 1 && !slices.ContainsFunc(d.samples[1:], func(s sample) bool { return s.arrived() }) {
		err = cmp.Or(err, errNoShadowSamples)
	}
	if err == nil && v.plan.Judge != plan.NoJudge && result.Cancelled() == 0 {
		judge{v.Spec, v.calls, d}.decide(ctx)
		err = aborted(ctx)
	}
	d.rejectReason = d.checkGuards(v.plan)
	return d, err
}

// releaseLosers gives back the memory of every call but the one that the client
// gets, which is nil if it gets none, and has the upstreams delete what they stored.
func (v *voteRun) releaseLosers(returned *call, verdictBytes int) {
	// By id, since a gateway that replays answers can give several calls one.
	kept, held := []string{"", v.request.Follows}, v.requestBytes+verdictBytes
	if returned != nil {
		if held += returned.held; returned.Reply != nil {
			kept = append(kept, returned.Reply.ID)
		}
	}
	v.calls.memory.ShrinkTo(held)
	if v.access.Settings.Vote.KeepLosers {
		return
	}
	for _, c := range v.calls.spending.ended() {
		for _, id := range c.Stored {
			if !slices.Contains(kept, id) {
				kept = append(kept, id)
				v.engine.deleter.Delete(c.target.Link, id)
			}
		}
	}
}
