package engine

import (
	"errors"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// verdict reports a decision to the client.
func (v *voteRun) verdict(d *decision, budgetRemaining *int64) *verdict.Verdict {
	result := &verdict.Verdict{
		ID: v.id, Outcome: d.Outcome, Agreement: verdict.Round(d.Agreement), Tie: d.Outcome == vote.Tie,
		Samples: d.Samples, Failed: d.Failed, Votes: d.Votes, Cancelled: d.Cancelled(), Stopped: d.Stopped,
		Diversity: d.diversity(), BudgetRemaining: budgetRemaining,
	}
	if d.judged {
		result.Outcome = verdict.Judged
	}
	if result.Outcome != vote.NoAnswer {
		result.Answer = d.winner.answer.Text
	}
	if v.plan.Expect != nil {
		result.Expected = &d.Expected
	}
	if v.plan.Detail {
		result.Ballots = v.detail(d)
	}
	result.Adjusted = v.calls.adjusted.list()
	return result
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
	}
	if d.judge != nil {
		r.Vote.Used++
	}
	if d.judged {
		r.Vote.Overruled = !d.winner.agrees(&d.samples[0])
	}
	for _, c := range v.calls.spending.ended() {
		r.Vote.Retries += c.Retries
		r.Waited = max(r.Waited, c.Waited)
	}
	r.InputTokens, r.OutputTokens = v.calls.spending.reported.Input, v.calls.spending.reported.Output
}

// review writes a doubtful vote to the review log, if there is one.
func (v *voteRun) review(d *decision, result *verdict.Verdict) {
	doubtful := d.Outcome == vote.Tie || d.Outcome == vote.NoAnswer || d.Agreement < v.access.Settings.Review.Below
	if v.engine.Review == nil || d.winner == nil || !doubtful {
		return
	}
	prompt := v.request.Prompt()
	review := observe.Review{
		Time: time.Now(), VoteID: v.id, Tenant: v.access.Caller.Name, Model: v.request.Model,
		System: prompt.System, Question: prompt.Question, Outcome: string(result.Outcome), Agreement: result.Agreement,
	}
	for _, b := range d.ballots() {
		ballot := observe.ReviewBallot{Reason: b.Reason, Text: b.Text}
		if b.Answer != nil {
			ballot.Answer = *b.Answer
		}
		review.Ballots = append(review.Ballots, ballot)
	}
	// This goes in the request's own log line, so a full disk adds no flood of warnings.
	v.record.Cause = errors.Join(v.record.Cause, v.engine.Review.Add(review))
}
