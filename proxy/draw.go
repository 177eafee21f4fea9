package proxy

import (
	"context"
	"slices"

	"github.com/scproxy/scproxy/vote"
)

// maxChoices is the largest n that OpenAI takes.
const maxChoices = 128

// A round is consecutive samples that start together, and have been paid for.
type round struct {
	first, count int
	// resumed is set once the vote is under way. The gates then never refuse it.
	resumed bool
	report  vote.Report
}

// Draw starts a round of samples.
func (p *poll) Draw(ctx context.Context, first, count int, report vote.Report) vote.Stop {
	r := round{first, count, first > 0, report}
	if r.resumed && (p.hopeless() || p.Hold(count*callOverhead) != nil) || !p.Pay(ctx, count) {
		return vote.StopBudget
	}
	if p.oneCallServes(count) {
		p.refused = p.startTogether(ctx, r)
	} else {
		p.refused = p.startEach(ctx, r)
	}
	if p.refused != nil {
		p.purse.account(count, 0)
		return vote.StopBudget
	}
	return ""
}

// hopeless reports whether an adaptive vote has met nothing but errors such as a
// bad key or a spent quota, which its next and larger round would only repeat.
// The exact modes go on, since they never draw more than mode=all would.
func (p *poll) hopeless() bool {
	if p.plan.Mode != vote.Adaptive {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.calls) >= len(p.lanes) && !slices.ContainsFunc(p.calls, func(c *call) bool { return !c.Hopeless() })
}

// startEach makes a call for each sample. Those of one lane share a turn.
func (p *poll) startEach(ctx context.Context, r round) error {
	lanes, end := len(p.lanes), r.first+r.count
	for start := r.first; start < min(r.first+lanes, end); start++ {
		calls := (end - start + lanes - 1) / lanes
		t, err := p.join(p.lanes[start%lanes], calls, p.demandedTokens(1), r.resumed || start > r.first)
		if err != nil {
			return err
		}
		for i := start; i < end; i += lanes {
			p.running.Go(func() {
				reserveStack[callStack]()
				c := p.sampleCall(ctx, t, i, 1)
				reserveStack[answerStack]()
				r.report(i, p.read(c, 1)...)
			})
		}
	}
	return nil
}

// oneCallServes reports whether a round can be asked for with n, so that the
// prompt is billed once. Its samples must be one request, and need neither
// cancelling nor usage of their own.
func (p *poll) oneCallServes(count int) bool {
	return count > 1 && count <= maxChoices && p.request.TakesN && len(p.lanes) == 1 &&
		p.plan.Mode != vote.Fast && !p.plan.Vary && !p.plan.Detail && !p.plan.WinnerUsage &&
		p.proxy.quirks.TakesN(p.lanes[0].Model)
}

func (p *poll) startTogether(ctx context.Context, r round) error {
	t, err := p.join(p.lanes[0], 1, p.demandedTokens(r.count), r.resumed)
	if err == nil {
		p.running.Go(func() { p.drawTogether(ctx, t, r) })
	}
	return err
}

// drawTogether asks for a round in one call, and draws one by one whatever that
// leaves missing because of n.
func (p *poll) drawTogether(ctx context.Context, t turn, r round) {
	c := p.sampleCall(ctx, t, r.first, r.count)
	switch got := len(c.Samples()); {
	case c.mayWorkSingly():
		c.endSpan(reasonError)
		_ = p.startEach(ctx, round{r.first, r.count, true, func(i int, ballots ...vote.Ballot) {
			// Servers word this in many ways. It was n if the same request works without.
			if c.Rejected() && p.samples[i].arrived() {
				p.proxy.quirks.RefusesN(t.lane.Model)
			}
			r.report(i, ballots...)
		}})
	case got > 0 && got < r.count:
		p.proxy.quirks.RefusesN(t.lane.Model)
		_ = p.startEach(ctx, round{r.first + got, r.count - got, true, r.report})
		r.report(r.first, p.read(c, got)...)
	default:
		r.report(r.first, p.read(c, r.count)...)
	}
}

// mayWorkSingly reports whether a call for several samples was turned down, at
// no cost, for what may have been its n.
func (c *call) mayWorkSingly() bool {
	return c.job.Variation.N > 1 && c.Unspent && (c.Rejected() || c.Oversized())
}

// demandedTokens is what a call for so many samples counts against a rate limit.
func (p *poll) demandedTokens(samples int) int {
	return p.promptTokens + samples*p.request.MaxOutputTokens
}

// sampleCall makes one call for count samples.
func (p *poll) sampleCall(ctx context.Context, t turn, first, count int) *call {
	v := p.variation(first)
	v.N = count
	c := p.newCall(t, first, p.request, v)
	if count > 1 {
		// If n is rejected, the calls that follow must not repeat this one's idempotency key.
		c.job.Number += p.plan.Cap() + 1
	}
	p.run(ctx, c)
	if !c.mayWorkSingly() {
		p.noteChanges(c)
	}
	return c
}
