package engine

import (
	"context"
	"slices"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/vote"
)

// A voteRun takes one vote from its reservation to its response.
type voteRun struct {
	*Spec
	engine  *Engine
	record  *observe.Record
	calls   *callRunner
	sampler *sampler
}

func newVoteRun(e *Engine, spec *Spec, memory *payload.Claim, record *observe.Record) *voteRun {
	calls := &callRunner{Spec: spec, engine: e, memory: memory}
	calls.spending.budget = spec.access.Reservation(budget.Samples, budget.Tokens)
	calls.panics = panicGuard{logger: e.Logger, voteID: spec.id}
	v := &voteRun{Spec: spec, engine: e, record: record, calls: calls, sampler: &sampler{Spec: spec, calls: calls}}
	v.limit(spec.access.Caller.MaxSamples)
	return v
}

// reserve claims memory and budget for the first round. It returns how many
// samples were granted, which is fewer under a budget that degrades.
func (v *voteRun) reserve(ctx context.Context) (int, error) {
	first := v.plan.FirstRound()
	if err := v.calls.memory.Admit(first * callOverhead); err != nil {
		return 0, err
	}
	granted, err := v.calls.spending.budget.Open(ctx, first)
	if err == nil && granted < first {
		v.limit(granted)
	}
	v.sampler.samples = make([]sample, v.plan.Cap())
	return granted, err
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

// run holds the vote. It fails if the caller has gone, or if there is no verdict to give.
func (v *voteRun) run(ctx context.Context) (_ response, err error) {
	defer v.calls.panics.recoverTo(&err)
	v.engine.inFlight.Add(1)
	defer v.engine.inFlight.Add(-1)

	d := v.decide(ctx)
	remaining, settleErr := v.calls.spending.settle(ctx)
	v.record.Cause = settleErr
	switch {
	case v.sampler.refused != nil:
		return response{}, v.sampler.refused
	case ctx.Err() != nil:
		v.note(d, &verdict.Verdict{ID: v.id})
		v.deleteLosers(nil)
		return response{}, ctx.Err()
	}
	result := v.verdict(d, remaining)
	v.note(d, result)
	r, returned := v.respond(d, result)
	r.verdict = result
	result.WriteHeaders(r.header)
	v.review(d, result)
	v.deleteLosers(returned)
	return r, nil
}

// decide draws the samples, and has a judge choose if need be. When it
// returns, every call has ended.
func (v *voteRun) decide(ctx context.Context) *decision {
	ctx, cancel := context.WithTimeout(ctx, v.access.Settings.Vote.Timeout.Duration)
	defer cancel()
	result := vote.Run(ctx, v.plan.Rules, v.sampler)
	if result.Cancelled() > 0 {
		cancel() // a vote that ends early has a winner, and needs no judge
	}
	v.sampler.running.Wait()
	d := newDecision(result, v.sampler.samples)
	if d.Stopped == "" && slices.ContainsFunc(v.calls.spending.ended(), (*call).overBudget) {
		d.Stopped = vote.StopBudget
	}
	if v.plan.Judge != plan.NoJudge && d.Undecided() {
		judge{v.Spec, v.calls}.decide(ctx, d)
	}
	d.rejectReason = d.checkGuards(v.plan)
	return d
}

// deleteLosers has the upstreams delete every stored response but the one that
// the client gets, which is nil if it gets none.
func (v *voteRun) deleteLosers(returned *dialect.Reply) {
	if v.access.Settings.Vote.KeepLosers {
		return
	}
	// By id, since a gateway that replays answers can give several calls one.
	kept := []string{"", v.request.PreviousResponse()}
	if returned != nil {
		kept = append(kept, returned.ID)
	}
	for _, c := range v.calls.spending.ended() {
		for _, id := range c.Stored {
			if !slices.Contains(kept, id) {
				kept = append(kept, id)
				v.engine.Deleter.Delete(c.target.Link, id)
			}
		}
	}
}
