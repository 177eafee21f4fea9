package engine

import (
	"fmt"

	"github.com/scproxy/scproxy/internal/dialect"
)

// defaultTemperature replaces 0, at which samples would be copies.
const defaultTemperature = "0.7"

// variation returns how the sample with that index differs from the caller's request.
func (s *Spec) variation(index int) dialect.Variation {
	v := dialect.Variation{SeedOffset: index, Temperature: s.plan.Temperature}
	if v.Temperature == "" && s.plan.Cap() > 1 && s.request.Greedy() {
		v.Temperature = defaultTemperature
	}
	if s.plan.Vary {
		hints := s.access.Settings.Vote.Hints
		if v.Instruction = hints[index%len(hints)]; index >= len(hints) {
			v.Instruction += fmt.Sprintf(" (Attempt %d.)", index+1)
		}
	}
	v.Instruction = s.instructed(v.Instruction)
	return v
}

// instructed adds the instruct option's words, if it is set, to other instructions.
func (s *Spec) instructed(others string) string {
	switch {
	case !s.plan.Instruct:
		return others
	case others == "":
		return s.access.Settings.Vote.Instruction
	}
	return others + "\n\n" + s.access.Settings.Vote.Instruction
}
