package engine

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// verdict reports a decision to the client.
func (v *voteRun) verdict(d *decision, budgetRemaining *int64) *verdict.Verdict {
	result := &verdict.Verdict{ID: v.id, Outcome: verdict.Skipped, BudgetRemaining: budgetRemaining, Cost: v.calls.spending.total.dollars()}
	if !d.skipped {
		v.addCount(result, d)
	}
	result.Adjusted = v.calls.adjusted.list()
	return result
}

func (v *voteRun) addCount(result *verdict.Verdict, d *decision) {
	result.Outcome, result.Agreement, result.Tie, result.Votes = d.Outcome, verdict.Round(d.Agreement), d.Tie, d.Votes
	result.Samples, result.Failed, result.Cancelled, result.Stopped = d.Samples, d.Failed, d.Cancelled(), d.Stopped
	result.Diversity, result.Mean = d.diversity(), d.Mean()
	if d.judged {
		result.Outcome = verdict.Judged
	}
	if result.Outcome != vote.NoAnswer {
		result.Answer = d.winner.answer.Text
	}
	if d.winnerWasCounted() {
		shares := map[string]float64{}
		for _, field := range slices.Backward(d.Disputed()) { // of two fields with one path, the weaker stands
			shares[field.Path] = verdict.Round(field.Share)
		}
		result.SetFields(shares)
		if v.plan.Consensus {
			result.Consensus = d.consensus(v.plan.Extract)
		}
	}
	if v.plan.Expect != nil {
		result.Expected = new(d.Expected)
	}
	if v.plan.Detail {
		result.Ballots = v.detail(d)
	}
}

// detail returns the ballots for the client. If there is no memory to quote the
// replies it leaves them out, rather than lose a vote that has been paid for.
func (v *voteRun) detail(d *decision) []verdict.Ballot {
	size := 0
	for _, s := range d.samples {
		size += quotedSize(s.Reply)
	}
	ballots := d.ballots()
	if v.calls.memory.Grow(size) != nil {
		v.calls.adjusted.add("detail=shortened")
		for i := range ballots {
			ballots[i].Text, ballots[i].ToolCalls = "", nil
		}
	}
	return ballots
}

// note reports the vote to the log, the metrics and the status page.
func (v *voteRun) note(d *decision, result *verdict.Verdict) {
	r := v.record
	r.Vote = observe.Vote{
		ID: v.id, Mode: v.plan.Mode.String(), Outcome: string(result.Outcome), Stopped: string(result.Stopped),
		Adjusted: strings.Join(result.Adjusted, ", "), Agreement: result.Agreement, Tie: result.Tie, Votes: result.Votes,
		Overruled: d.Overruled, Asked: v.plan.Samples, Used: len(d.Ballots),
		Samples: result.Samples, Failed: result.Failed, Cancelled: result.Cancelled,
		Shadow: v.plan.Shadow, Disputed: len(result.Fields), Uncounted: d.judged && d.Outcome == vote.NoAnswer,
	}
	if first := v.sampler.samples[0].call; first != nil && first.job.Variation.N <= 1 {
		r.Vote.FirstCost, r.Vote.FirstTokens = first.charge.cost, first.charge.tokens
	}
	if d.judge != nil {
		r.Vote.Used++
	}
	if d.judged && !d.grouped {
		r.Vote.Overruled = !d.winner.agrees(&d.samples[0])
	}
	for _, c := range v.calls.spending.ended() {
		r.Vote.Retries += c.Retries
		r.Waited = max(r.Waited, c.Waited)
	}
	spent := &v.calls.spending
	r.InputTokens, r.OutputTokens = spent.reported.Input, spent.reported.Output
	r.Cost, r.Priced = spent.total.cost, spent.total.priced()
}

// review writes a doubtful vote to the review log, if there is one.
func (v *voteRun) review(d *decision, result *verdict.Verdict) {
	overruled := v.record.Vote.Overruled
	doubtful := d.Tie || d.Outcome == vote.NoAnswer || d.Agreement < v.access.Settings.Review.Below || v.plan.Shadow && overruled
	if v.engine.review == nil || d.winner == nil || d.skipped || !doubtful {
		return
	}
	prompt := v.request.Prompt()
	review := observe.Review{
		Time: time.Now(), VoteID: v.id, Tenant: v.access.Caller.Name, Model: v.request.Model,
		System: prompt.System, Question: prompt.Question, URL: v.record.Path, Body: json.RawMessage(v.request.Body()),
		Outcome: string(result.Outcome), Agreement: result.Agreement, Shadow: v.plan.Shadow, Overruled: overruled,
	}
	for _, b := range d.ballots() {
		ballot := observe.ReviewBallot{Reason: b.Reason, Text: b.Text, ToolCalls: b.ToolCalls}
		if b.Answer != nil {
			ballot.Answer = *b.Answer
		}
		review.Ballots = append(review.Ballots, ballot)
	}
	// This goes in the request's own log line, so a full disk adds no flood of warnings.
	v.record.Cause = errors.Join(v.record.Cause, v.engine.review.Add(review))
}
