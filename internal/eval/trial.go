package eval

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/scproxy/scproxy/vote"
)

// levels is the number of agreement levels: each tenth, and 1.
const levels = 11

// figures are what some votes scored and cost.
type figures struct{ score, fieldScore, samples, tokens, cost, ties float64 }

func (f *figures) add(other figures, weight float64) {
	f.score += weight * other.score
	f.fieldScore += weight * other.fieldScore
	f.samples += weight * other.samples
	f.tokens += weight * other.tokens
	f.cost += weight * other.cost
	f.ties += weight * other.ties
}

func figuresOf(v replayedVote) figures {
	f := figures{score: oneIf(v.hit), fieldScore: v.returned.fieldScore, samples: float64(len(v.drawn)), ties: oneIf(v.Tie)}
	for _, s := range v.drawn { // a cancelled sample may be billed in full
		f.tokens += float64(s.InputTokens + s.OutputTokens)
		if s.Cost != nil {
			f.cost += *s.Cost
		}
	}
	return f
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// A trial is one way of voting, with its totals over the questions.
type trial struct {
	rules                              vote.Rules
	score, gain, fieldScore, fieldGain series
	total                              figures
	byLevel                            [levels]struct{ votes, hits int }
}

// mean returns the mean figures of one question's votes, and counts them by their agreement.
func (t *trial) mean(votes []replayedVote) (mean figures) {
	var sum figures
	for _, v := range votes {
		sum.add(figuresOf(v), 1)
		level := &t.byLevel[int(v.Agreement*(levels-1)+1e-9)]
		level.votes++
		level.hits += int(oneIf(v.hit))
	}
	mean.add(sum, 1/float64(len(votes)))
	return mean
}

func (t *trial) add(q *item, f, baseline figures) {
	t.total.add(f, 1)
	t.score.add(f.score)
	t.gain.add(f.score - baseline.score)
	if len(q.fields) > 0 {
		t.fieldScore.add(f.fieldScore)
		t.fieldGain.add(f.fieldScore - baseline.fieldScore)
	}
}

// agreementLevels lists the levels that occurred, from the highest down.
func (t *trial) agreementLevels() (list []Level) {
	var votes, hits, kept, keptHits int
	for _, at := range t.byLevel {
		votes, hits = votes+at.votes, hits+at.hits
	}
	for i, at := range slices.Backward(t.byLevel[:]) {
		if at.votes == 0 {
			continue
		}
		kept, keptHits = kept+at.votes, keptHits+at.hits
		list = append(list, Level{
			MinAgreement: ratio(i, levels-1),
			Share:        ratio(at.votes, votes), Score: ratio(at.hits, at.votes),
			Kept: ratio(kept, votes), KeptScore: ratio(keptHits, kept),
			ErrorsRefused: ratio(votes-hits-(kept-keptHits), votes-hits), RightRefused: ratio(hits-keptHits, hits),
		})
	}
	return list
}

// header returns the header value for the rules. The zero rules stand for no vote.
func header(r vote.Rules) string {
	switch {
	case r.Samples == 0:
		return off
	case r.Lead > 0:
		return fmt.Sprintf("%d; lead=%d", r.Samples, r.Lead)
	case r.Mode == vote.All:
		return strconv.Itoa(r.Samples)
	}
	return fmt.Sprintf("%d; mode=%s", r.Samples, r.Mode)
}

func ratio(part, whole int) float64 { return round(float64(part) / float64(max(whole, 1))) }
