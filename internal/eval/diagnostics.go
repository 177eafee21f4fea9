package eval

import (
	"fmt"
	"slices"

	"github.com/scproxy/scproxy/vote"
)

const (
	nearCopies = 0.1  // a diversity below this
	notable    = 0.05 // a share of samples or questions that earns a warning
)

// Diagnostics counts what can undermine a vote. Ties are among votes of all a question's samples.
type Diagnostics struct {
	Ties         int     `json:"ties"`
	NoAnswer     int     `json:"samples_without_answer"`
	CutOff       int     `json:"samples_cut_off"`
	Refused      int     `json:"samples_refused"`
	Diversity    float64 `json:"diversity"`
	NeverRight   int     `json:"never_right"` // questions for which no sample gave the gold answer
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
}

func (h *Diagnostics) include(p countedItem, r result) {
	h.Diversity += r.Diversity
	if r.Tie {
		h.Ties++
	}
	if p.Gold != "" && !slices.ContainsFunc(p.ballots, p.gold.Joins) {
		h.NeverRight++
	}
	for i, b := range p.ballots {
		h.InputTokens += p.samples[i].InputTokens
		h.OutputTokens += p.samples[i].OutputTokens
		switch b.Status {
		case vote.Unanswered:
			h.NoAnswer++
		case vote.Failed:
			h.CutOff++
		case vote.Refused:
			h.Refused++
		}
	}
}

func (s *Summary) warnings(headerOptions string) []string {
	list := []string{}
	warn := func(applies bool, format string, args ...any) {
		if applies {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	total := s.Questions * s.Samples
	noAnswer, cutOff, refused := ratio(s.NoAnswer, total), ratio(s.CutOff, total), ratio(s.Refused, total)
	warn(s.Incomplete > 0, "Calls failed for %s, which these figures leave out.", count(s.Incomplete, "question"))
	warn(s.Samples > 1 && s.Diversity < nearCopies,
		"The samples are near copies (diversity %.2f), so their agreement says little, unless the model reasons out of sight. Raise the temperature, have the model reason with instruct, and check for a cache upstream.", s.Diversity)
	warn(noAnswer >= notable, "No answer was found in %s of the samples. Ask for one with instruct, or say where it is with from=.", percent(noAnswer))
	warn(cutOff >= notable, "%s of the samples were cut off. Raise the model's limit on output tokens.", percent(cutOff))
	warn(refused >= notable, "The model refused in %s of the samples. Refusals that outnumber the leading answer leave a vote with none.", percent(refused))
	warn(s.NeverRight*4 > s.Graded, "For %d of %s no sample gave the gold answer. Check that those are written as the model writes them, or set as= or round=.",
		s.NeverRight, count(s.Graded, "question"))
	warn(s.Graded > 0 && s.Graded < s.Questions, "Accuracy covers only the %s with a gold answer.", count(s.Graded, "question"))
	warn(s.Measure == stability, "Stability is not accuracy: a model can repeat a wrong answer. It compares two separate votes, so %s can measure votes of up to %d.",
		count(s.Samples, "sample"), largestVote(s.Options).Size)
	warn(s.choice.Size == 1 && headerOptions != "", "The single sample was measured with %q. With no vote the proxy changes nothing, so a request must ask for any such setting itself.", headerOptions)
	return list
}
