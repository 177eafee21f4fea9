package eval

import (
	"strings"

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
	BrokenCalls  int     `json:"samples_with_broken_calls"` // the arguments of a tool call are not JSON
	Diversity    float64 `json:"diversity"`
	NeverRight   int     `json:"never_right"` // questions for which no sample gave the gold answer
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`

	rightlyDeclined, baselines, baselinesUnanswered int
}

func (d *Diagnostics) include(r result) {
	q := r.item
	d.Diversity += r.Diversity
	if r.Outcome == vote.Tie {
		d.Ties++
	}
	if q.neverRight() {
		d.NeverRight++
	}
	for _, s := range q.drawn() {
		d.InputTokens += s.InputTokens
		d.OutputTokens += s.OutputTokens
	}
	for _, s := range q.voters() {
		switch {
		case s.ballot.Status == vote.Unanswered:
			d.NoAnswer++
		case s.ballot.Status == vote.Refused:
			d.Refused++
		case s.Ending == CutOff:
			d.CutOff++
		case s.ballot.Status == vote.Failed:
			d.BrokenCalls++
		}
		if s.right && s.ballot.Status != vote.Answered {
			d.rightlyDeclined++
		}
	}
	for _, s := range q.baseline.samples {
		d.baselines++
		if s.ballot.Status == vote.Unanswered && !s.right {
			d.baselinesUnanswered++
		}
	}
}

func warnings(s *Summary) []string {
	list := messages{}
	total := s.Questions * s.Samples
	noAnswer, cutOff, refused := ratio(s.NoAnswer, total), ratio(s.CutOff, total), ratio(s.Refused, total)
	unwanted := ratio(s.NoAnswer+s.Refused-s.rightlyDeclined, total) >= notable
	var ungraded []string
	for _, f := range s.Fields {
		if !f.InGold && f.Accuracy < 0.5 {
			ungraded = append(ungraded, f.Path)
		}
	}
	list.addIf(s.Incomplete > 0, "Calls failed for %s, which these figures leave out.", count(s.Incomplete, "question"))
	list.addIf(s.Samples > 1 && s.Diversity < nearCopies,
		"The samples are near copies (diversity %.2f), so their agreement says little, unless the model reasons out of sight. Raise the temperature, have the model reason with instruct, and check for a cache upstream.", s.Diversity)
	list.addIf(unwanted && noAnswer >= notable, "No answer was found in %s of the samples. Ask for one with instruct, or say where it is with from=.", percent(noAnswer))
	list.addIf(cutOff >= notable, "%s of the samples were cut off. Raise the model's limit on output tokens.", percent(cutOff))
	list.addIf(unwanted && refused >= notable, "The model refused in %s of the samples. A vote in which most samples give no answer returns none.", percent(refused))
	list.addIf(s.NeverRight*4 > s.Graded && len(ungraded) == 0, "For %d of %s no sample gave the gold answer. Check that those are written as the model writes them, or set as= or round=. If a gold list holds alternatives, add --any-of.",
		s.NeverRight, count(s.Graded, "question"))
	list.addIf(s.Graded > 0 && s.Graded < s.Questions, "Accuracy covers only the %s with a gold answer.", count(s.Graded, "question"))
	list.addIf(s.Measure == stability, "Stability is not accuracy: a model can repeat a wrong answer. It compares two separate votes, so %s can measure votes of up to %d.",
		count(s.Samples, "sample"), largestVote(s.Options).Size)
	unread := ratio(s.baselinesUnanswered, s.baselines)
	list.addIf(s.changesRequest && unread >= noAnswer+notable,
		"No answer was found in %s of the baseline's replies, which count as wrong. Part of the gain may only be answers that are easier to find.", percent(unread))
	list.addIf(len(ungraded) > 0, `The replies fill fields that no gold answer has, and those count as wrong. To leave them out, add ignore="%.300s" to --options.`, strings.Join(ungraded, ","))
	return list
}
