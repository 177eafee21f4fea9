package engine

import (
	"fmt"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/vote"
)

// defaultTemperature replaces 0, at which samples would be copies.
const defaultTemperature = "0.7"

// variation returns how a call for count samples, from index on, differs from the caller's request.
func (s *Spec) variation(index, count int) dialect.Variation {
	v := dialect.Variation{SeedOffset: index, N: count, Temperature: s.plan.Temperature, Instruction: s.instruction()}
	// The first sample keeps 0, so a vote that decides nothing returns what a plain call would.
	if v.Temperature == "" && s.request.Greedy() && (index > 0 || count > 1) {
		v.Temperature = defaultTemperature
	}
	if s.plan.Vary {
		hints := s.access.Settings.Vote.Hints
		if v.Hint = hints[index%len(hints)]; index >= len(hints) {
			v.Hint += fmt.Sprintf(" (Attempt %d.)", index+1)
		}
	}
	return v
}

func (s *Spec) instruction() string {
	if s.plan.Instruct {
		return s.access.Settings.Vote.Instruction
	}
	return ""
}

// oneCallServes reports whether a round can be asked for with n, so that the
// prompt is billed once. Its samples must be one request, and need neither
// cancelling nor usage of their own.
func (s *Spec) oneCallServes(count int) bool {
	return count > 1 && s.request.TakesN && len(s.targets) == 1 &&
		s.plan.Mode != vote.Fast && !s.plan.Vary && !s.plan.Detail && !s.plan.WinnerUsage &&
		s.access.Quirks.TakesN(s.targets[0].Model, count)
}

// minCachedTokens is about the shortest prompt that providers cache.
const minCachedTokens = 1024

// A warmup is how a target's samples come to share one cached prompt.
type warmup uint8

const (
	noWarmup      warmup = iota // all start at once, and each pays for the prompt
	byPrewarm                   // a call that only fills the cache goes first
	byFirstSample               // the rest wait for the first sample's first output
)

// warmup chooses the cheapest start that the plan's mode can wait for.
func (s *Spec) warmup(t *target) warmup {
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

// maxWarmup is how long samples wait for the prompt to be cached. A call that
// hangs must not take the whole vote with it.
func (s *Spec) maxWarmup() time.Duration { return s.access.Settings.Vote.Timeout.Duration / 4 }
