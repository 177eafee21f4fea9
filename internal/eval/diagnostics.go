package eval

import (
	"cmp"
	"maps"
	"slices"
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

func (d *Diagnostics) include(q *item) {
	d.Diversity += q.result.Diversity
	if q.result.Tie {
		d.Ties++
	}
	if q.neverRight() {
		d.NeverRight++
	}
	for _, s := range q.samples {
		d.InputTokens += s.InputTokens
		d.OutputTokens += s.OutputTokens
	}
	for _, s := range q.voters {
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
	for _, s := range q.baseline {
		d.baselines++
		if s.ballot.Status == vote.Unanswered && !s.right {
			d.baselinesUnanswered++
		}
	}
}

func warnings(s *Summary, items []*item) []string {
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
	// Short replies look alike in any case. If there is a guard, their agreement has been seen to find errors.
	list.addIf(s.Samples > 1 && s.Diversity < nearCopies && s.Guard == nil,
		"The samples are near copies (diversity %.2f), so their agreement says little, unless the model reasons out of sight. Raise the temperature, have the model reason with instruct, and check for a cache upstream.", s.Diversity)
	list.addIf(unwanted && noAnswer >= notable, "No answer was found in %s of the samples. Ask for one with instruct, or say where it is with from=.", percent(noAnswer))
	list.addIf(cutOff >= notable, "%s of the samples were cut off. Raise the model's limit on output tokens.", percent(cutOff))
	list.addIf(unwanted && refused >= notable, "The model refused in %s of the samples. A vote in which most samples give no answer returns none.", percent(refused))
	unknown, commonest := unknownLabels(items)
	list.addIf(unknown >= notable, "%s of the samples gave an answer that is no row's gold answer, most often %.40q. List the labels as an enum in a JSON schema, or add synonyms to the config.", percent(unknown), commonest)
	list.addIf(s.NeverRight*4 > s.Graded && len(ungraded) == 0 && unknown < notable, "For %d of %s no sample gave the gold answer. Check that those are written as the model writes them, or set as= or round=. If a gold list holds alternatives, add --any-of.",
		s.NeverRight, count(s.Graded, "question"))
	list.addIf(s.Graded > 0 && s.Graded < s.Questions, "Accuracy covers only the %s with a gold answer.", count(s.Graded, "question"))
	list.addIf(s.Measure == stability, "Stability is not accuracy: a model can repeat a wrong answer. It compares two separate votes, so %s can measure votes of up to %d.",
		count(s.Samples, "sample"), largestVote(s.Options).Size)
	unread := ratio(s.baselinesUnanswered, s.baselines)
	list.addIf(s.changesRequest && unread >= noAnswer+notable,
		"No answer was found in %s of the baseline's replies, which count as wrong. Part of the gain may only be answers that are easier to find.", percent(unread))
	list.addIf(len(ungraded) > 0, `The replies fill fields that no gold answer has, and those count as wrong. To leave them out, add ignore="%.300s" to --options.`, strings.Join(ungraded, ","))
	strict, better := bestLevel(s.Agreement, 0, cmp.Or(s.Guard, &Guard{}).Level)
	list.addIf(better && largestVote(s.Options).Size > 1, "The level that best finds the errors accepts only %s of votes, whose %s is %s. To use it, send %s; min-agreement=%v",
		percent(strict.Kept), s.Measure, percent(strict.KeptScore), s.AgreementFor, strict.MinAgreement)
	return list
}

// unknownLabels is for data sets whose gold answers are a few labels, each used often.
// It returns the share of samples that give another word, and the commonest such words.
func unknownLabels(items []*item) (share float64, commonest []string) {
	const mostLabels, leastUses = 20, 5
	labels, others, count, total := map[string]bool{}, map[string]int{}, 0, 0
	for _, it := range items {
		for _, answer := range it.gold.answers {
			labels[answer.Key] = true
		}
	}
	if len(labels) < 2 || len(labels) > min(mostLabels, len(items)/leastUses) {
		return 0, nil
	}
	for _, it := range items {
		for _, s := range it.voters {
			if total++; s.ballot.Status == vote.Answered && !s.right && !s.ballot.Numeric && len(s.Calls) == 0 && !labels[s.ballot.Key] {
				others[s.answer.Text]++
				count++
			}
		}
	}
	commonest = slices.SortedFunc(maps.Keys(others), func(a, b string) int { return cmp.Or(others[b]-others[a], cmp.Compare(a, b)) })
	return ratio(count, total), commonest[:min(len(commonest), 3)]
}
