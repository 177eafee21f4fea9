package eval

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/vote"
)

var errInterrupted = errors.New("interrupted; every sample is saved")

// analyse works everything out from items that have all their samples.
func (j Job) analyse(ctx context.Context, items []*item, incomplete int) (*Summary, error) {
	scored, largest := filter(items, (*item).graded), j.Samples
	s := &Summary{
		Version: formatVersion, Source: filepath.Base(j.Source), Model: j.Setup.Model, Simulated: j.Simulated,
		Questions: len(items), Graded: len(scored), Incomplete: incomplete, Samples: j.Samples, Measure: accuracy,
		items: items, headerOptions: j.HeaderOptions, changesRequest: j.Setup.sampling() != "",
	}
	if items[0].stability {
		s.Measure, scored, largest = stability, items, j.Samples/2
	}
	if len(scored) == 0 {
		return nil, errors.New("no question with a gold answer has all its samples yet: run the same command again")
	}
	for _, q := range items {
		if ctx.Err() != nil {
			return nil, errInterrupted
		}
		q.score(j.Extract, j.Price)
		s.include(q)
	}
	s.Diversity = round(s.Diversity / float64(len(items)))

	for _, q := range scored {
		q.orderings = order(q, min(max(wantedVotes/len(scored), minOrderings), maxOrderings))
		s.Orderings = len(q.orderings)
	}
	var o Option
	for _, rules := range rulesToTry(largest) {
		if ctx.Err() != nil {
			return nil, errInterrupted
		}
		if rules.Mode != vote.Fast { // fast keeps the figures of all, which comes just before it
			o = measure(scored, rules)
		}
		s.Options = append(s.Options, o.named(rules))
	}
	s.conclude(scored)
	s.Warnings = warnings(s, scored)
	return s, nil
}

// measure tries one way of voting on every question. The zero rules stand for no vote.
func measure(questions []*item, rules vote.Rules) Option {
	var score, gain, fieldScore, fieldGain series
	var total, baseline figures
	priced := true
	for _, q := range questions {
		priced = priced && !slices.ContainsFunc(q.samples, func(s *Sample) bool { return s.Cost == nil })
		f := q.figures(rules)
		total.add(f, 1)
		baseline.add(q.noVote, 1)
		score.add(f.score)
		gain.add(f.score - q.noVote.score)
		if len(q.fields) > 0 {
			fieldScore.add(f.fieldScore)
			fieldGain.add(f.fieldScore - q.noVote.fieldScore)
		}
	}
	o := Option{
		Score: score.share(), Gain: gain.difference(),
		Samples: round(total.samples / score.n), Tokens: round(total.tokens / score.n), Ties: round(total.ties / score.n),
	}
	if fieldScore.n > 0 {
		o.FieldScore, o.FieldGain = new(fieldScore.share()), new(fieldGain.difference())
	}
	if priced {
		o.CostPerThousand = new(roundDollars(1000 * total.cost / score.n))
	}
	if priced && !questions[0].stability && o.Gain.Value > 0 {
		o.CostPerErrorFixed = new(roundDollars(max(total.cost-baseline.cost, 0) / gain.sum))
	}
	return o
}

// conclude picks the recommendation and the guard from the options.
func (s *Summary) conclude(scored []*item) {
	s.Off = measure(scored, vote.Rules{}).named(vote.Rules{})
	s.Baseline = s.Off.Score.Value
	for _, o := range inMode(s, "all") {
		point := Point{Samples: o.Size, Accuracy: &o.Score.Value, Low: o.Score.Low, High: o.Score.High}
		if s.Measure == stability {
			point.Accuracy, point.Stability = nil, point.Accuracy
		}
		s.Curve = append(s.Curve, point)
	}
	s.choice, s.Reason = recommend(s.Off, s.Options, s.Measure)
	s.Recommended = s.fullHeader(s.choice.Header)

	// A vote that does not raise the score may still show which answers are in doubt.
	shown := s.choice
	if shown.Size == 1 {
		shown = largestVote(s.Options)
	}
	// With a min-agreement, fast and cheap draw until they accept and refuse as all does.
	exact := shown.rules
	if exact.Mode != vote.Adaptive {
		exact.Mode = vote.All
	}
	s.AgreementFor, s.Agreement = s.fullHeader(shown.Header), agreementLevels(scored, exact)
	s.Fields = measureFields(scored, shown.rules)
	if level, ok := bestLevel(s.Agreement, leastKept, Level{}); ok && shown.Size > 1 {
		shown.rules.MinAgreement = level.MinAgreement // which makes cheap draw more samples
		o := measure(scored, shown.rules)
		s.Guard = &Guard{
			Header: fmt.Sprint(s.AgreementFor, "; min-agreement=", level.MinAgreement), Level: level,
			Samples: o.Samples, Tokens: o.Tokens, CostPerThousand: o.CostPerThousand,
		}
	}
}

// fullHeader adds the options in force to a way of voting.
func (s *Summary) fullHeader(value string) string {
	if value == off {
		return off
	}
	return strings.TrimSuffix(value+"; "+s.headerOptions, "; ")
}
