package eval

import (
	"slices"

	"github.com/scproxy/scproxy/vote"
)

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

// meanOf returns the mean figures of some votes.
func meanOf(votes []replayedVote) (mean figures) {
	var sum figures
	for _, v := range votes {
		sum.add(figures{score: oneIf(v.hit), fieldScore: v.returned.fieldScore, samples: float64(len(v.drawn)), ties: oneIf(v.Tie)}, 1)
		for _, s := range v.drawn { // a cancelled sample may be billed in full
			sum.tokens += float64(s.InputTokens + s.OutputTokens)
			if s.Cost != nil {
				sum.cost += *s.Cost
			}
		}
	}
	mean.add(sum, 1/float64(len(votes)))
	return mean
}

// agreementLevels lists the levels that occurred, from the highest down.
func agreementLevels(questions []*item, rules vote.Rules) (list []Level) {
	var byTenth [11]struct{ votes, hits int }
	var votes, hits, kept, keptHits int
	for _, q := range questions {
		for _, v := range q.votes(rules) {
			at, hit := &byTenth[int(10*v.Agreement+1e-9)], int(oneIf(v.hit))
			at.votes, at.hits = at.votes+1, at.hits+hit
			votes, hits = votes+1, hits+hit
		}
	}
	for tenths, at := range slices.Backward(byTenth[:]) {
		if at.votes == 0 {
			continue
		}
		kept, keptHits = kept+at.votes, keptHits+at.hits
		list = append(list, Level{
			MinAgreement: ratio(tenths, 10),
			Share:        ratio(at.votes, votes), Score: ratio(at.hits, at.votes),
			Kept: ratio(kept, votes), KeptScore: ratio(keptHits, kept),
			ErrorsRefused: ratio(votes-hits-(kept-keptHits), votes-hits), RightRefused: ratio(hits-keptHits, hits),
		})
	}
	return list
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func ratio(part, whole int) float64 { return round(float64(part) / float64(max(whole, 1))) }
