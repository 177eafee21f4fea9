package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// A sampler is the [vote.Sampler] that draws from real models.
type sampler struct {
	*Spec
	calls   *callRunner
	samples []sample // each is written by its own goroutine, and read once running is done
	copies  copyFinder
	callers *workerPool
	readers *workerPool
	running sync.WaitGroup
	// given is 1 if the first sample came before the vote, as a probe or a shadowed call.
	given int
	// prepaid counts the samples of the first round that have been paid for and not started.
	prepaid int
}

// A round is consecutive samples that start together, and have been paid for.
type round struct {
	first, count int
	report       vote.Report
}

// Draw starts a round of samples.
func (s *sampler) Draw(ctx context.Context, first, count int, report vote.Report) vote.Stop {
	r := round{first, count, report}
	switch {
	case first == 0:
		s.prepaid = 0
	case s.allFailedPermanently():
		return vote.StopErrors
	case s.calls.claim(count*callOverhead) != nil, s.calls.spending.budget.Take(ctx, count) != nil:
		return vote.StopBudget
	}
	if first < s.given {
		report(0, s.samples[0].ballot)
		r.first, r.count = 1, count-1
	} else if first == 0 && len(s.targets) > 1 {
		s.calls.queue.enterAtBusiest(s.targets[:min(count, len(s.targets))])
	}
	if s.oneCallServes(r.count) {
		s.callers.run(&s.running, func() { s.drawTogether(ctx, r) })
	} else {
		s.startEach(ctx, r)
	}
	return ""
}

// allFailedPermanently reports whether an adaptive vote has met nothing but errors
// such as a bad key or a spent quota, which its next and larger round would only
// repeat. The exact modes go on, since they never draw more than mode=all would.
func (s *sampler) allFailedPermanently() bool {
	calls := s.calls.spending.ended()
	return s.plan.Mode == vote.Adaptive && len(calls) >= len(s.targets) &&
		!slices.ContainsFunc(calls, func(c *call) bool { return !c.FailedPermanently() })
}

// startEach makes a call for each sample of a round.
func (s *sampler) startEach(ctx context.Context, r round) {
	step, end := len(s.targets), r.first+r.count
	for start := r.first; start < min(r.first+step, end); start++ {
		var indexes []int
		for i := start; i < end; i += step {
			indexes = append(indexes, i)
		}
		s.callers.run(&s.running, func() { s.drawFrom(ctx, s.targets[start%step], indexes, r.report) })
	}
}

// drawTogether asks for a round in one call, and draws one by one whatever that
// leaves missing because of n.
func (s *sampler) drawTogether(ctx context.Context, r round) {
	t := s.targets[0]
	c := s.newCall(s.join(t, 1, r.count), r.first, r.count)
	// If n is rejected, the calls that follow must not repeat this one's idempotency key.
	c.job.Number += s.plan.Cap() + 1
	s.run(ctx, c)
	switch got := len(c.Samples()); {
	case c.mayWorkSingly():
		c.endSpan(reasonError)
		s.startEach(ctx, round{r.first, r.count, func(i int, ballots ...vote.Ballot) {
			// Servers word this in many ways. It was n if the same request works without.
			switch {
			case c.Oversized(), !s.samples[i].arrived():
			case c.Rejected():
				s.access.Quirks.LearnMaxN(t.Model, r.count-1)
			default:
				s.access.Quirks.LearnMaxN(t.Model, 1)
			}
			r.report(i, ballots...)
		}})
	case got > 0 && got < r.count:
		s.access.Quirks.LearnMaxN(t.Model, got)
		s.startEach(ctx, round{r.first + got, r.count - got, r.report})
		r.report(r.first, s.read(c, got)...)
	default:
		r.report(r.first, s.read(c, r.count)...)
	}
}

// join takes a place for calls of so many samples each.
func (s *sampler) join(t *target, calls, samples int) ticket {
	return s.calls.queue.join(t, calls, s.request.PromptTokens(), samples*s.request.MaxOutputTokens)
}

func (s *sampler) newCall(t ticket, first, count int) *call {
	v := s.variation(first, count)
	v.Cache = warmupFor(s.Spec, t.target) != noWarmup
	return s.calls.newCall(t, first, s.request, v)
}

func (s *sampler) run(ctx context.Context, c *call) {
	s.calls.run(ctx, c)
	if !c.mayWorkSingly() {
		s.calls.adjusted.addCall(s.Spec, c)
	}
}

// read takes in a call's first samples, and returns their ballots.
func (s *sampler) read(c *call, count int) []vote.Ballot {
	s.calls.spending.refund(c, count)
	_ = s.calls.memory.Grow(-count * callOverhead) // giving back never fails
	ballots := make([]vote.Ballot, count)
	for i := range ballots {
		ballots[i] = s.accept(c, i)
	}
	c.endSpan(s.samples[c.first].reason)
	return ballots
}

// accept takes in one of a call's samples, and returns its ballot.
func (s *sampler) accept(c *call, choice int) vote.Ballot {
	sample := &s.samples[c.first+choice]
	if *sample = s.calls.sampleOf(c, choice); sample.arrived() && s.copies.isCopy(sample) {
		sample.reason, sample.ballot, sample.answer = reasonCopy, vote.Ballot{Status: vote.Failed}, extract.Answer{}
	}
	return sample.ballot
}
