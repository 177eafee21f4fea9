package eval

import (
	"cmp"
	"fmt"
	"slices"
)

// worthwhile is the smallest difference in score that is worth paying for.
const worthwhile = 0.01

// recommend picks no vote or one of the options, and says why. Where whole
// answers show no gain and no loss, a gain in their fields is enough.
func recommend(noVote Option, options []Option, measure string) (Option, string) {
	choice, reason := recommendBy(noVote, options, measure, func(o Option) (score, gain Estimate) { return o.Score, o.Gain })
	if choice.Header != off || noVote.FieldScore == nil || largestVote(options).Gain.Value < 0 {
		return choice, reason
	}
	byField, fieldReason := recommendBy(noVote, options, "accuracy by field", func(o Option) (score, gain Estimate) { return *o.FieldScore, *o.FieldGain })
	if byField.Header == off {
		return choice, reason
	}
	return byField, fieldReason + " Whole answers show no clear gain."
}

// recommendBy lets the largest vote alone decide whether voting helps at all.
// Testing every option would give chance many tries at a false gain.
func recommendBy(noVote Option, options []Option, measure string, figures func(Option) (score, gain Estimate)) (Option, string) {
	scoreOf := func(o Option) float64 { score, _ := figures(o); return score.Value }
	gainOf := func(o Option) Estimate { _, gain := figures(o); return gain }

	largest := largestVote(options)
	gain := gainOf(largest)
	change := fmt.Sprintf("A vote of %d changes %s by %s points (95%% interval %s to %s)",
		largest.Size, measure, points(gain.Value), points(gain.Low), points(gain.High))
	switch {
	case largest.Size < 3:
		return noVote, "There are too few samples to try a vote of 3. Raise --samples."
	case gain.Value >= worthwhile && gain.Low <= 0:
		return noVote, change + ", which could be chance. More questions would settle it."
	case gain.Value < worthwhile && gain.High >= 3*worthwhile:
		return noVote, change + ". That is no clear gain, though the questions are too few to rule one out."
	case gain.Value < worthwhile:
		return noVote, change + ", so it does not pay here."
	}

	contenders := filter(options, func(o Option) bool { return gainOf(o).Low > 0 })
	best := scoreOf(slices.MaxFunc(contenders, func(a, b Option) int { return cmp.Compare(scoreOf(a), scoreOf(b)) }))
	contenders = slices.DeleteFunc(contenders, func(o Option) bool { return round(best-scoreOf(o)) > worthwhile })
	// Samples decide when the upstream reports no tokens.
	choice := slices.MinFunc(contenders, func(a, b Option) int {
		return cmp.Or(cmp.Compare(a.Tokens, b.Tokens), cmp.Compare(a.Samples, b.Samples))
	})
	gain = gainOf(choice)
	return choice, fmt.Sprintf("It raises %s from %s to %s (%s points, 95%% interval %s to %s) for %.1f samples a question. "+
		"Of the options with a clear gain, it is the cheapest within a point of the best, %s.",
		measure, percent(scoreOf(noVote)), percent(scoreOf(choice)),
		points(gain.Value), points(gain.Low), points(gain.High), choice.Samples, percent(best))
}

// leastKept is the share of votes that a recommended min-agreement must accept.
const leastKept = 2.0 / 3

// bestLevel picks the min-agreement that best separates wrong votes from right ones (Youden's
// index), of those that accept a share of all votes. It must do clearly better than the rival.
func bestLevel(levels []Level, kept float64, rival Level) (best Level, ok bool) {
	margin := rival.ErrorsRefused - rival.RightRefused + 0.1
	for _, l := range levels {
		if l.Kept >= kept && l.ErrorsRefused-l.RightRefused >= margin {
			best, margin, ok = l, l.ErrorsRefused-l.RightRefused, true
		}
	}
	return best, ok
}

// largestVote returns the first option of the greatest size, whose mode is all.
func largestVote(options []Option) Option {
	return slices.MaxFunc(options, func(a, b Option) int { return a.Size - b.Size })
}
