package eval

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/scproxy/scproxy/vote"
)

// An analysis works everything out from the saved samples.
type analysis struct {
	replayer
	scored   []*item // the questions that the scores cover
	baseline trial
	trials   []*trial
	priced   bool // every sample has a cost
}

// analyse needs items that have all their samples.
func (j Job) analyse(ctx context.Context, items []*item, incomplete int, stable bool) (*Summary, error) {
	s := &Summary{
		Version: formatVersion, Source: filepath.Base(j.Source), Model: j.Setup.Model, Simulated: j.Simulated,
		Questions: len(items), Graded: len(filter(items, (*item).graded)), Incomplete: incomplete, Samples: j.Samples, Measure: accuracy,
		headerOptions: j.HeaderOptions, changesRequest: j.Setup.sampling() != "",
	}
	scored, largest := s.Graded, j.Samples
	if stable {
		s.Measure, scored, largest = stability, len(items), j.Samples/2
	}
	if scored == 0 {
		return nil, errors.New("no question with a gold answer has all its samples yet: run the same command again")
	}
	orderings := min(max(wantedVotes/scored, minOrderings), maxOrderings)
	a := &analysis{replayer: replayer{orderings, stable}, priced: true}
	for _, rules := range rulesToTry(largest) {
		a.trials = append(a.trials, &trial{rules: rules})
	}
	for _, q := range items {
		if ctx.Err() != nil {
			return nil, errors.New("interrupted; every sample is saved")
		}
		q.score(j.Extract, j.Price)
		if stable || q.graded() {
			s.Orderings = a.add(q)
		}
		r := resultOf(q)
		s.results = append(s.results, r)
		s.include(r)
	}
	s.Diversity = round(s.Diversity / float64(len(items)))
	a.conclude(s)
	s.Warnings = warnings(s, a.scored)
	return s, nil
}

// add tries every way of voting on one question, and returns in how many orderings.
func (a *analysis) add(q *item) int {
	a.scored = append(a.scored, q)
	a.priced = a.priced && !slices.ContainsFunc(q.drawn(), func(s *Sample) bool { return s.Cost == nil })
	baseline, orderings := a.single(q.baseline.samples), a.order(q)
	a.baseline.add(q, baseline, baseline)
	var f figures
	for _, t := range a.trials {
		if t.rules.Mode != vote.Fast { // fast keeps the figures of all, which comes just before it
			f = t.mean(a.votes(q, t.rules, orderings))
		}
		if t.rules.Samples == 1 {
			f = a.single(q.batchOfFirstSample().samples)
		}
		t.add(q, f, baseline)
	}
	return len(orderings)
}

func (a *analysis) option(t *trial) Option {
	n := t.score.n
	o := Option{
		Header: header(t.rules), Size: max(t.rules.Samples, 1), Mode: t.rules.Mode.String(), Lead: t.rules.Lead, rules: t.rules,
		Score: t.score.share(), Gain: t.gain.difference(),
		Samples: round(t.total.samples / n), Tokens: round(t.total.tokens / n), Ties: round(t.total.ties / n),
	}
	if t.fieldScore.n > 0 {
		o.FieldScore, o.FieldGain = new(t.fieldScore.share()), new(t.fieldGain.difference())
	}
	if a.priced {
		o.CostPerThousand = new(roundDollars(1000 * t.total.cost / n))
	}
	if a.priced && !a.stability && o.Gain.Value > 0 {
		o.CostPerErrorFixed = new(roundDollars(max(t.total.cost-a.baseline.total.cost, 0) / t.gain.sum))
	}
	return o
}

func (a *analysis) conclude(s *Summary) {
	s.Off = a.option(&a.baseline)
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
	s.AgreementFor, s.Agreement = s.fullHeader(shown.Header), a.exactTrial(shown.rules).agreementLevels()
	s.Fields = a.fields(shown.rules)
	if level, ok := bestLevel(s.Agreement, leastKept, Level{}); ok && shown.Size > 1 {
		s.Guard = a.guard(shown.rules, level, s.AgreementFor)
	}
}

// exactTrial returns the trial whose agreement a min-agreement would be tested against.
// For fast and cheap that is mode all, since they draw until they accept and refuse as it does.
func (a *analysis) exactTrial(rules vote.Rules) *trial {
	if rules.Mode != vote.Adaptive {
		rules.Mode = vote.All
	}
	return a.trials[slices.IndexFunc(a.trials, func(t *trial) bool { return t.rules == rules })]
}

// guard replays the rules with their min-agreement, which makes cheap draw more samples.
func (a *analysis) guard(rules vote.Rules, level Level, header string) *Guard {
	rules.MinAgreement = level.MinAgreement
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
	for _, q := range filter(a.scored, func(q *item) bool { return len(q.fields) > 0 }) {
		totals.add(q, a.votes(q, rules, a.order(q)))
	}
	return totals.fields()
}
