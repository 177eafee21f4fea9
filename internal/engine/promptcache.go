package engine

import (
	"context"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/vote"
)

// minCachedTokens is about the shortest prompt that providers cache.
const minCachedTokens = 1024

// A warmup is how a target's samples come to share one cached prompt.
type warmup uint8

const (
	noWarmup      warmup = iota // all start at once, and each pays for the prompt
	byPrewarm                   // a call that only fills the cache goes first
	byFirstSample               // the rest wait for the first sample's first output
)

// warmupFor chooses the cheapest start that the plan's mode can wait for.
func warmupFor(s *Spec, t *target) warmup {
	// The first sample of these goes alone anyway, or nobody is waiting.
	free := s.plan.Probe || s.plan.Shadow
	switch {
	case s.request.PromptTokens() < minCachedTokens, !t.Link.CachesPrompts(), s.plan.Cap() <= len(s.targets),
		s.oneCallServes(max(s.plan.FirstRound(), 2)), s.plan.Mode == vote.Fast && !free:
		return noWarmup
	case s.request.Stream, free:
		return byFirstSample
	}
	if _, ok := s.request.Prewarm(dialect.Variation{Model: t.Name}); ok {
		return byPrewarm
	}
	// An unstreamed sample's first output is its end, and waiting for that would double the wait.
	if s.plan.Mode == vote.All {
		return noWarmup
	}
	return byFirstSample
}

// drawFrom draws the samples that go to one target, once its prompt cache is warm.
func (s *sampler) drawFrom(ctx context.Context, t *target, indexes []int, onEnd func(first, count int)) {
	draw := func(c *call) {
		s.calls.run(ctx, c)
		s.assign(c, 1)
		onEnd(c.first, 1)
	}
	how := warmupFor(s.Spec, t)
	if how != noWarmup {
		s.calls.adjusted.add("warm")
	}
	if t.cached.Swap(true) {
		how = noWarmup
	}
	// One ticket covers the leader and those who wait for it, or the limiter would
	// start more votes than it can finish.
	calls := len(indexes)
	if how == byPrewarm {
		calls++
	}
	place := s.join(t, calls, 1)
	switch how {
	case byPrewarm:
		s.prewarm(ctx, place)
	case byFirstSample:
		leader := s.newCall(place, indexes[0], 1)
		s.startLeader(leader, func() { draw(leader) })
		indexes = indexes[1:]
	}
	s.runEach(len(indexes), func(k int) { draw(s.newCall(place, indexes[k], 1)) })
}

// prewarm has the upstream cache the prompt. If that fails, the samples pay for it themselves.
func (s *sampler) prewarm(ctx context.Context, place ticket) {
	v := s.variation(0, 1)
	v.Model, v.Hint = place.target.Name, ""
	v, _ = s.request.Prewarm(v)
	c := s.calls.newCall(place, noSample, s.request, v)
	c.job.Number, c.job.NoRetry = 2*s.plan.Cap()+2, true
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.startLeader(c, func() {
		s.calls.run(ctx, c)
		c.endSpan("prewarm")
	})
}

// startLeader runs a call that fills the prompt cache. It returns when the call
// has begun its output, has ended, or has taken too long.
func (s *sampler) startLeader(c *call, run func()) {
	cached, markCached := context.WithCancel(context.Background())
	c.job.OnProgress = func(_ *http.Response, reader *dialect.Reader, _ []byte) error {
		if reader.Progress().Generated {
			markCached()
		}
		return nil
	}
	s.workers.run(&s.running, func() {
		defer markCached()
		run()
	})
	<-s.calls.queue.started
	// A call that hangs must not take the whole vote with it.
	defer time.AfterFunc(s.access.Settings.Vote.Timeout.Duration/4, markCached).Stop()
	<-cached.Done()
}
