package eval

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/scproxy/scproxy/vote"
)

var errInterrupted = errors.New("interrupted; every sample is saved")

// An analysis works everything out from the saved samples.
type analysis struct {
	replayer
	scored   []*scoredItem // the questions that the scores cover
	baseline *trial
	trials   []*trial
	priced   bool // every sample has a cost
}

// analyse needs items that have all their samples.
func (j Job) analyse(ctx context.Context, items []*item, incomplete int, stable bool) (*Summary, error) {
	s := &Summary{
		Version: formatVersion, Source: filepath.Base(j.Source), Model: j.Setup.Model, Simulated: j.Simulated,
		Questions: len(items), Graded: graded(items), Incomplete: incomplete, Samples: j.Samples, Measure: accuracy,
		headerOptions: j.HeaderOptions, changesRequest: j.Setup.sampling() != "",
	}
	scored, largest := s.Graded, j.Samples
	if stable {
		s.Measure, scored, largest = stability, len(items), j.Samples/2
	}
	if scored == 0 {
		return nil, errors.New("no question with a gold answer has all its samples yet: run the same command again")
	}
	a := &analysis{replayer: newReplayer(scored, stable), baseline: &trial{}, priced: true}
	for _, rules := range rulesToTry(largest) {
		a.trials = append(a.trials, &trial{rules: rules})
	}
	questions := make([]*scoredItem, len(items))
	for i, it := range items {
		if ctx.Err() != nil {
			return nil, errInterrupted
		}
		q := score(it, j.Extract, j.Price)
		if stable || q.graded() {
			s.Orderings = a.add(q)
		}
		r := q.result()
		questions[i], s.results = q, append(s.results, r)
		s.include(q, r)
	}
	s.Diversity = round(s.Diversity / float64(len(items)))
	a.conclude(s)
	s.Warnings = warnings(s)
	s.disputes = mostDisputed(questions, s.results)
	return s, nil
}

// add tries every way of voting on one question, and returns in how many orderings.
func (a *analysis) add(q *scoredItem) int {
	a.scored = append(a.scored, q)
	a.priced = a.priced && !slices.ContainsFunc(q.drawn, func(s *scoredSample) bool { return !s.priced })
	baseline, orderings := a.single(q.baseline), a.order(q)
	a.baseline.add(q, baseline, baseline)
	var f figures
	for _, t := range a.trials {
		if t.rules.Mode != vote.Fast { // it follows all, whose answer it reaches for the same samples
			f = t.mean(a.votes(q, t.rules, orderings))
		}
		if t.rules.Samples == 1 {
			f = a.single(q.single())
		}
		t.add(q, f, baseline)
	}
	return len(orderings)
}

func (a *analysis) option(t *trial) Option {
	o := t.option(a.baseline, a.priced)
	if a.stability {
		o.CostPerErrorFixed = nil
	}
	return o
}

func (a *analysis) conclude(s *Summary) {
	s.Off = a.option(a.baseline)
	s.Baseline = s.Off.Score.Value
	for _, t := range a.trials {
		o := a.option(t)
		s.Options = append(s.Options, o)
		if t.rules.Mode != vote.All {
			continue
		}
		point := Point{Samples: o.Size, Accuracy: &o.Score.Value, Low: o.Score.Low, High: o.Score.High}
		if a.stability {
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
	rules := a.trials[slices.IndexFunc(s.Options, func(o Option) bool { return o.Header == shown.Header })].rules
	exact := a.exactTrial(rules)
	s.AgreementFor, s.Agreement = s.fullHeader(shown.Header), exact.agreementLevels()
	s.Fields = a.fields(rules)
	if level, ok := recommendLevel(s.Agreement); ok && shown.Size > 1 {
		rules.MinAgreement = level.MinAgreement
		s.Guard = a.guard(rules, level, s.AgreementFor)
	}
}

// exactTrial returns the trial whose agreement a min-agreement would be tested
// against. Fast and cheap accept and refuse exactly as all does.
func (a *analysis) exactTrial(rules vote.Rules) *trial {
	if rules.Mode != vote.Adaptive {
		rules.Mode = vote.All
	}
	return a.trials[slices.IndexFunc(a.trials, func(t *trial) bool { return t.rules == rules })]
}

// guard replays the rules with their min-agreement, which makes cheap draw more samples.
func (a *analysis) guard(rules vote.Rules, level Level, header string) *Guard {
	t := &trial{rules: rules}
	for _, q := range a.scored {
		t.add(q, t.mean(a.votes(q, rules, a.order(q))), figures{})
	}
	o := a.option(t)
	return &Guard{
		Header: header + "; min-agreement=" + strconv.FormatFloat(level.MinAgreement, 'f', -1, 64), Level: level,
		Samples: o.Samples, Tokens: o.Tokens, CostPerThousand: o.CostPerThousand,
	}
}

func (a *analysis) fields(rules vote.Rules) []Field {
	totals := fieldTotals{}
	for _, q := range a.scored {
		if len(q.fields) == 0 {
			continue
		}
		totals.addQuestion(q)
		for v := range a.votes(q, rules, a.order(q)) {
			totals.addVote(q, v.returned, v.Result)
		}
	}
	return totals.fields()
}
