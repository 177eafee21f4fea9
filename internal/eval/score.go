package eval

import (
	"slices"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/price"
	"github.com/scproxy/scproxy/vote"
)

// A scoredSample is a sample with its ballot, compared with the gold answer.
type scoredSample struct {
	*Sample
	ballot vote.Ballot
	answer extract.Answer
	right  bool
	// wrongFields is sorted, and fieldScore is the share of the question's fields that it leaves out.
	wrongFields []string
	fieldScore  float64
	cost        float64
	priced      bool
}

func readSample(s *Sample, options extract.Options) *scoredSample {
	scored := &scoredSample{Sample: s}
	scored.ballot, scored.answer = s.cast(options)
	return scored
}

// answerText includes the arguments of tool calls, which a verdict's answer leaves out.
func (s *scoredSample) answerText() string {
	if len(s.Calls) > 0 && s.ballot.Fields != nil {
		return s.callText()
	}
	return s.answer.Text
}

// A scoredItem is an item whose samples have all been drawn and scored.
type scoredItem struct {
	dataset.Question
	key                   string
	first, pool, baseline []*scoredSample // as in item
	drawn                 []*scoredSample // all of those, each once
	// fields lists, sorted, the paths that the gold answer or any sample fills. It is empty for a plain gold answer.
	fields []string
	// goldFields are those that the gold answer fills.
	goldFields []string
}

func score(it *item, options extract.Options, p *price.Price) *scoredItem {
	scored := map[*batch][]*scoredSample{}
	var drawn []*scoredSample
	for _, b := range it.batches() {
		for _, sample := range b.samples {
			s := readSample(sample, options)
			s.right = it.gold.accepts(sample, s.ballot)
			s.cost, s.priced = costOf(sample, p)
			scored[b], drawn = append(scored[b], s), append(drawn, s)
		}
	}
	q := &scoredItem{Question: it.Question, key: it.pool.key, first: scored[it.first], pool: scored[it.pool], baseline: scored[it.baseline], drawn: drawn}
	q.fields, q.goldFields = scoreFields(it.gold, drawn)
	return q
}

// costOf prices a sample that was saved without a cost at today's prices.
func costOf(s *Sample, p *price.Price) (dollars float64, ok bool) {
	switch {
	case s.Cost != nil:
		return *s.Cost, true
	case p == nil || s.InputTokens+s.OutputTokens == 0:
		return 0, false
	}
	return p.Cost(price.Tokens{Input: int64(s.InputTokens), Output: int64(s.OutputTokens)}).Dollars(), true
}

func (q *scoredItem) graded() bool { return len(q.Gold) > 0 }

// all returns the samples that votes are held on.
func (q *scoredItem) all() []*scoredSample { return slices.Concat(q.first, q.pool) }

// single returns the samples that a vote of one could return.
func (q *scoredItem) single() []*scoredSample {
	if len(q.first) > 0 {
		return q.first
	}
	return q.pool
}

// replay holds a vote on samples that start and end in the order given.
func replay(rules vote.Rules, samples []*scoredSample) vote.Result {
	ballots := make([]vote.Ballot, len(samples))
	for i, s := range samples {
		ballots[i] = s.ballot
	}
	return vote.Replay(rules, ballots)
}

// returned gives the sample that the client gets. If all failed, any of them is as wrong as another.
func returned(samples []*scoredSample, r vote.Result) *scoredSample { return samples[max(r.Winner, 0)] }
