package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/scproxy/scproxy/vote"
)

// maxChoices is the largest n that OpenAI takes.
const maxChoices = 128

// A sampler is the [vote.Sampler] that draws from real models.
type sampler struct {
	*Spec
	calls   *callRunner
	samples []sample // each is written by its own goroutine, and read once running is done
	running sync.WaitGroup
	refused error // why no first round could start
}

// A round is consecutive samples that start together, and have been paid for.
type round struct {
	first, count int
	// resumed is set once the vote is under way. The rate limiter then never refuses it.
	resumed bool
	report  vote.Report
}

// Draw starts a round of samples.
func (s *sampler) Draw(ctx context.Context, first, count int, report vote.Report) vote.Stop {
	r := round{first, count, first > 0, report}
	if r.resumed && s.allFailedPermanently() {
		return vote.StopLead
	}
	if r.resumed && s.calls.memory.Grow(count*callOverhead) != nil || s.calls.spending.budget.Take(ctx, count) != nil {
		return vote.StopBudget
	}
	if s.oneCallServes(count) {
		s.refused = s.startTogether(ctx, r)
	} else {
		s.refused = s.startEach(ctx, r)
	}
	if s.refused != nil {
		s.calls.spending.budget.Refund(count)
		return vote.StopBudget
	}
	return ""
}

// allFailedPermanently reports whether an adaptive vote has met nothing but errors such as a
// bad key or a spent quota, which its next and larger round would only repeat.
// The exact modes go on, since they never draw more than mode=all would.
func (s *sampler) allFailedPermanently() bool {
	if s.plan.Mode != vote.Adaptive {
		return false
	}
	calls := s.calls.spending.ended()
	return len(calls) >= len(s.targets) && !slices.ContainsFunc(calls, func(c *call) bool { return !c.FailedPermanently() })
}

// startEach makes a call for each sample. Those of one target share a ticket.
func (s *sampler) startEach(ctx context.Context, r round) error {
	targets, end := len(s.targets), r.first+r.count
	for start := r.first; start < min(r.first+targets, end); start++ {
		calls := (end - start + targets - 1) / targets
		t, err := s.enqueue(s.targets[start%targets], calls, s.demandedTokens(1), r.resumed || start > r.first)
		if err != nil {
			return err
		}
		for i := start; i < end; i += targets {
			s.running.Go(func() {
				c := s.sampleCall(ctx, t, i, 1)
				r.report(i, s.read(c, 1)...)
			})
		}
	}
	return nil
}

// oneCallServes reports whether a round can be asked for with n, so that the
// prompt is billed once. Its samples must be one request, and need neither
// cancelling nor usage of their own.
func (s *sampler) oneCallServes(count int) bool {
	return count > 1 && count <= maxChoices && s.request.TakesN && len(s.targets) == 1 &&
		s.plan.Mode != vote.Fast && !s.plan.Vary && !s.plan.Detail && !s.plan.WinnerUsage &&
		s.calls.engine.Quirks.TakesN(s.targets[0].Model)
}

func (s *sampler) startTogether(ctx context.Context, r round) error {
	t, err := s.enqueue(s.targets[0], 1, s.demandedTokens(r.count), r.resumed)
	if err == nil {
		s.running.Go(func() { s.drawTogether(ctx, t, r) })
	}
	return err
}

// drawTogether asks for a round in one call, and draws one by one whatever that
// leaves missing because of n.
func (s *sampler) drawTogether(ctx context.Context, t ticket, r round) {
	c := s.sampleCall(ctx, t, r.first, r.count)
	switch got := len(c.Samples()); {
	case c.mayWorkSingly():
		c.endSpan(reasonError)
		_ = s.startEach(ctx, round{r.first, r.count, true, func(i int, ballots ...vote.Ballot) {
			// Servers word this in many ways. It was n if the same request works without.
			if c.Rejected() && s.samples[i].arrived() {
				s.calls.engine.Quirks.RefusesN(t.target.Model)
			}
			r.report(i, ballots...)
		}})
	case got > 0 && got < r.count:
		s.calls.engine.Quirks.RefusesN(t.target.Model)
		_ = s.startEach(ctx, round{r.first + got, r.count - got, true, r.report})
		r.report(r.first, s.read(c, got)...)
	default:
		r.report(r.first, s.read(c, r.count)...)
	}
}

// demandedTokens is what a call for so many samples counts against a rate limit.
func (s *sampler) demandedTokens(samples int) int {
	return s.request.PromptTokens() + samples*s.request.MaxOutputTokens
}

// sampleCall makes one call for count samples.
func (s *sampler) sampleCall(ctx context.Context, t ticket, first, count int) *call {
	v := s.variation(first)
	v.N = count
	c := s.calls.newCall(t, first, s.request, v)
	if count > 1 {
		// If n is rejected, the calls that follow must not repeat this one's idempotency key.
		c.job.Number += s.plan.Cap() + 1
	}
	s.calls.run(ctx, c)
	if !c.mayWorkSingly() {
		s.calls.adjusted.addCall(s.Spec, c)
	}
	return c
}

// read takes in a call's first samples, and returns their ballots.
func (s *sampler) read(c *call, count int) []vote.Ballot {
	s.calls.spending.refund(c, count)
	ballots := make([]vote.Ballot, count)
	for i := range ballots {
		s.samples[c.first+i] = s.calls.sampleOf(c, i)
		ballots[i] = s.samples[c.first+i].ballot
	}
	c.endSpan(s.samples[c.first].reason)
	return ballots
}
