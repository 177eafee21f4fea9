package engine

import (
	"fmt"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/vote"
)

// DefaultTemperature replaces 0, at which samples would be copies.
const DefaultTemperature = "0.7"

// variation returns how a call for count samples, from index on, differs from the caller's request.
func (s *Spec) variation(index, count int) dialect.Variation {
	v := dialect.Variation{SeedOffset: index, N: count, Temperature: s.plan.Temperature, Instruction: s.instruction()}
	// The first sample keeps 0, so a vote that decides nothing returns what a plain call would.
	if v.Temperature == "" && s.request.Greedy() && (index > 0 || count > 1) {
		v.Temperature = DefaultTemperature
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
