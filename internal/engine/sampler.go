package engine

import (
	"cmp"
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
	samples []sample // each has one writer at a time; wait for running before reading them all
	copies  copyFinder
	workers *workerPool
	running sync.WaitGroup
	// given is 1 if the first sample came before the vote, as a probe or a shadowed call.
	given int
	// prepaid counts the samples of the first round that have been paid for and not started.
	prepaid int
}

// A round is consecutive samples that start together, and have been paid for.
type round struct {
	first, count int
	// onEnd is told of consecutive samples whose call has ended.
	onEnd func(first, count int)
}

// Draw draws a round of samples.
func (s *sampler) Draw(ctx context.Context, first, count int, report vote.Report) vote.Stop {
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
		first, count = 1, count-1
	} else if first == 0 && len(s.targets) > 1 {
		s.calls.queue.enterAtBusiest(s.targets[:min(count, len(s.targets))])
	}
	readAndReport := func(first, count int) { report(first, s.read(first, count)...) }
	if s.plan.Mode == vote.Fast || s.plan.Mode == vote.Cheap {
		s.workers.run(&s.running, func() { s.drawRound(ctx, round{first, count, readAndReport}) })
		return ""
	}
	// The other modes decide nothing before a round ends, and reading its samples
	// together takes less CPU than reading each as it comes.
	s.drawRound(ctx, round{first, count, func(int, int) {}})
	s.running.Wait()
	readAndReport(first, count)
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

// drawRound makes a round's calls. It makes one itself, and may return before the others end.
func (s *sampler) drawRound(ctx context.Context, r round) {
	if s.oneCallServes(r.count) {
		s.drawTogether(ctx, r)
	} else {
		s.drawSingly(ctx, r)
	}
}

// drawSingly makes a call for each sample of a round.
func (s *sampler) drawSingly(ctx context.Context, r round) {
	step, end := len(s.targets), r.first+r.count
	s.runEach(min(step, r.count), func(k int) {
		indexes := make([]int, 0, r.count)
		for i := r.first + k; i < end; i += step {
			indexes = append(indexes, i)
		}
		s.drawFrom(ctx, s.targets[indexes[0]%step], indexes, r.onEnd)
	})
}

// runEach runs count tasks at once: the first on this goroutine, and the rest on workers.
func (s *sampler) runEach(count int, task func(k int)) {
	for k := 1; k < count; k++ {
		s.workers.run(&s.running, func() { task(k) })
	}
	if count > 0 {
		task(0)
	}
}

// drawTogether asks for a round in one call, and draws one by one whatever that
// leaves missing because of n.
func (s *sampler) drawTogether(ctx context.Context, r round) {
	t := s.targets[0]
	c := s.newCall(s.join(t, 1, r.count), r.first, r.count)
	// If n is rejected, the calls that follow must not repeat this one's idempotency key.
	c.job.Number += s.plan.Cap() + 1
	s.calls.run(ctx, c)
	if c.mayWorkSingly() {
		c.endSpan(reasonError)
		s.drawSingly(ctx, round{r.first, r.count, func(first, count int) {
			// Servers word this in many ways. It was n if the same request works without.
			switch {
			case c.Oversized(), !s.samples[first].arrived():
			case c.Rejected():
				s.access.Quirks.LearnMaxN(t.Model, r.count-1)
			default:
				s.access.Quirks.LearnMaxN(t.Model, 1)
			}
			r.onEnd(first, count)
		}})
		return
	}
	got := min(cmp.Or(len(c.Samples()), r.count), r.count) // a failed call fails them all
	if got < r.count {
		s.access.Quirks.LearnMaxN(t.Model, got)
	}
	s.assign(c, got)
	r.onEnd(r.first, got)
	s.drawSingly(ctx, round{r.first + got, r.count - got, r.onEnd})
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

// assign makes a call that has ended the source of so many samples.
func (s *sampler) assign(c *call, count int) {
	s.calls.adjusted.addCall(s.Spec, c)
	s.calls.spending.refund(c, count)
	_ = s.calls.memory.Grow(-count * callOverhead) // giving back never fails
	for choice := range count {
		s.samples[c.first+choice] = sample{call: c, choice: choice}
	}
}

// read finds the answers of samples whose calls have ended, and returns their ballots.
func (s *sampler) read(first, count int) []vote.Ballot {
	ballots := make([]vote.Ballot, count)
	for i := range ballots {
		sample := &s.samples[first+i]
		if s.calls.read(sample); sample.arrived() && s.copies.isCopy(sample) {
			sample.reason, sample.ballot, sample.answer = reasonCopy, vote.Ballot{Status: vote.Failed}, extract.Answer{}
		}
		if ballots[i] = sample.ballot; sample.choice == 0 {
			sample.call.endSpan(sample.reason)
		}
	}
	return ballots
}
