package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// A decision is a count, and what comes of it.
type decision struct {
	vote.Result
	samples []sample // one for each ballot
	winner  *sample  // nil if no call succeeded
	judge   *call    // nil if none was called
	judged  bool     // the judge's ruling stands
	grouped bool     // the count is of the judge's groups
	skipped bool     // a probe found nothing to vote on
	// rejectReason is why the caller would rather have an error than the winner.
	rejectReason string
}

// newDecision takes the count's winner, or failing that a reply that was cut
// off, which is what a single call would have given.
func newDecision(result vote.Result, samples []sample) *decision {
	d := &decision{Result: result, samples: samples[:len(result.Ballots)]}
	if result.Winner >= 0 {
		d.winner = &samples[result.Winner]
		return d
	}
	for i := range d.samples {
		if s := &samples[i]; s.arrived() && (d.winner == nil || d.winner.Text == "" && s.Text != "") {
			d.winner = s
		}
	}
	return d
}

func (d *decision) cancelled(index int) bool { return d.Ballots[index].Status == vote.Cancelled }

// checkGuards says which of the plan's guards the decision fails, if any.
func (d *decision) checkGuards(p plan.Plan) string {
	const fix = " Ask again, draw more samples, or remove that option."
	chosen := d.judged && !d.grouped
	switch {
	case p.RefuseTies && !chosen && d.Tie:
		return "The vote is a tie, and the header has tie=error." + fix
	case p.RefuseTies && !chosen && d.Outcome == vote.NoAnswer:
		return "The vote found no answer, and the header has tie=error." + fix
	case d.Agreement < p.MinAgreement:
		return fmt.Sprintf("Agreement is %.6g, under the header's min-agreement=%v.", d.Agreement, p.MinAgreement) + fix
	case p.Expect != nil && d.Expected == 0:
		return "No sample gave the answer in the header's expect option."
	}
	return ""
}

func (d *decision) diversity() *float64 {
	texts := make([]string, 0, len(d.samples))
	for i := range d.samples {
		if s := &d.samples[i]; !d.cancelled(i) && s.arrived() {
			texts = append(texts, transcript(s.Sample))
		}
	}
	if len(texts) < 2 {
		return nil
	}
	return new(vote.Diversity(texts))
}

func (d *decision) ballots() []verdict.Ballot {
	ballots := make([]verdict.Ballot, len(d.samples))
	for i := range ballots {
		s, b := &d.samples[i], &ballots[i]
		b.Model, b.Seconds = s.call.target.Name, verdict.Round(s.call.took.Seconds())
		if d.cancelled(i) {
			b.Reason = reasonCancelled
			continue
		}
		if s.arrived() {
			b.Model = cmp.Or(b.Model, s.call.Reply.Model) // a stored prompt can name it
		}
		if b.Reason = s.reason; b.Reason == "" {
			b.Answer = &s.answer.Text
		}
		b.Rule, b.Text, b.ToolCalls = string(s.answer.Rule), s.Text, toolCalls(s.Calls)
		b.Usage = json.RawMessage(dialect.SumUsage(s.call.usages()...))
		b.Cost = s.call.charge.dollars()
		b.Returned = s == d.winner && d.rejectReason == ""
	}
	return ballots
}

// totalUsage sums every call but the cancelled ones. The winner's comes first, to set the shape.
func (d *decision) totalUsage(calls []*call) dialect.Usage {
	usages := d.winner.call.usages()
	for _, c := range calls {
		if c != d.winner.call && (c.first == noSample || !d.cancelled(c.first)) {
			usages = append(usages, c.usages()...)
		}
	}
	return dialect.SumUsage(usages...)
}

// bestFailure prefers the upstream's own error to a broken connection, and then
// the earliest sample. It is nil if no call was made.
func (d *decision) bestFailure() *call {
	var best *call
	for _, s := range slices.Backward(d.samples) {
		if best == nil || s.call.Err == nil || best.Err != nil {
			best = s.call
		}
	}
	return best
}

// winnerWasCounted reports whether the winner is a sample whose answer can be compared with the others.
func (d *decision) winnerWasCounted() bool {
	return d.Winner >= 0 && d.winner == &d.samples[d.Winner] && d.winner.reason == ""
}

func (d *decision) consensus(options extract.Options) json.RawMessage {
	var counted []extract.Reply
	for _, i := range d.Counted() {
		counted = append(counted, d.samples[i].Reply)
	}
	return options.Consensus(counted, d.winner.Reply)
}

// shareOf returns the share of the samples that gave a ballot's answer.
func (d *decision) shareOf(b vote.Ballot) float64 {
	if b.Status != vote.Answered {
		return 0
	}
	return float64(vote.Replay(vote.Rules{Samples: len(d.Ballots), Expect: &b}, d.Ballots).Expected) / float64(d.Samples)
}
