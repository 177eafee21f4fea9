package eval

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/scproxy/scproxy/vote"
)

const (
	// A small data set is shuffled more often, until each option has held about this many votes.
	wantedVotes = 10_000
	maxShuffles = 100
	// levels is the number of agreement levels: each tenth, and 1.
	levels = 11
)

// A trial is one way of voting, with its running totals.
type trial struct {
	rules           vote.Rules
	score, gain     series
	samples, tokens int
	ties, votes     int
	byLevel         [levels]struct{ votes, hits int }
}

// A replayer tries every way of voting on the same orderings of the same samples.
type replayer struct {
	trials   []*trial // the first is a single sample
	shuffles int
	// stability scores a vote by whether a second one, on other samples, repeats its answer.
	stability bool
}

func newReplayer(questions, samples int, stability bool) *replayer {
	b := &replayer{shuffles: min(max(wantedVotes/(questions*samples), 1), maxShuffles), stability: stability}
	largest := samples
	if stability {
		largest /= 2
	}
	for n := 1; n <= largest; n += 2 { // an even vote invites ties
		b.trials = append(b.trials, &trial{rules: vote.Rules{Samples: n}})
		// The other modes are tried at fewer sizes, since large votes are slow to replay and differ little.
		if n > 2 && (n < 10 || n%10 == 5 || n+2 > largest) {
			for _, mode := range []vote.Mode{vote.Fast, vote.Cheap, vote.Adaptive} {
				b.trials = append(b.trials, &trial{rules: vote.Rules{Samples: n, Mode: mode}})
			}
		}
	}
	return b
}

// add replays one question. Each shuffle is used in all its rotations, so every
// sample stands in every place equally often and the single-sample score is exact.
func (b *replayer) add(p countedItem) {
	n := len(p.ballots)
	seed := fnv.New64a()
	seed.Write([]byte(p.Text))
	rng := rand.New(rand.NewPCG(seed.Sum64(), 0))

	hits := make([]int, len(b.trials))
	ballots, tokens := make([]vote.Ballot, 2*n), make([]int, 2*n)
	for range b.shuffles {
		for place, i := range slices.Repeat(rng.Perm(n), 2) {
			ballots[place], tokens[place] = p.ballots[i], p.samples[i].InputTokens+p.samples[i].OutputTokens
		}
		for first := range n {
			for i, t := range b.trials {
				hits[i] += b.replay(t, ballots[first:first+n], tokens[first:], p.gold)
			}
		}
	}
	orderings := float64(b.shuffles * n)
	for i, t := range b.trials {
		t.score.add(float64(hits[i]) / orderings)
		t.gain.add(float64(hits[i]-hits[0]) / orderings)
	}
}

// replay holds one vote, and returns 1 if it gave the wanted answer.
func (b *replayer) replay(t *trial, ballots []vote.Ballot, tokens []int, want vote.Ballot) (hit int) {
	r := vote.Replay(t.rules, ballots)
	if b.stability {
		want = winner(vote.Replay(t.rules, ballots[t.rules.Samples:]))
	}
	if winner(r).Joins(want) {
		hit = 1
	}
	t.votes++
	t.samples += len(r.Ballots)
	for _, used := range tokens[:len(r.Ballots)] {
		t.tokens += used // a cancelled sample may be billed in full
	}
	if r.Outcome == vote.Tie {
		t.ties++
	}
	level := 0
	if r.Outcome != vote.NoAnswer {
		level = r.Votes[0] * (levels - 1) / r.Samples
	}
	t.byLevel[level].votes++
	t.byLevel[level].hits += hit
	return hit
}

func (t *trial) option() Option {
	return Option{
		Header: header(t.rules), Size: t.rules.Samples, Mode: t.rules.Mode.String(),
		Score: t.score.share(), Gain: t.gain.difference(),
		Samples: ratio(t.samples, t.votes), Tokens: ratio(t.tokens, t.votes), Ties: ratio(t.ties, t.votes),
	}
}

// agreementLevels lists the levels that occurred, from the highest down.
func (t *trial) agreementLevels() []Level {
	var (
		list           []Level
		kept, keptHits int
	)
	for i, at := range slices.Backward(t.byLevel[:]) {
		if at.votes == 0 {
			continue
		}
		kept += at.votes
		keptHits += at.hits
		list = append(list, Level{
			MinAgreement: ratio(i, levels-1),
			Share:        ratio(at.votes, t.votes), Score: ratio(at.hits, at.votes),
			Kept: ratio(kept, t.votes), KeptScore: ratio(keptHits, kept),
		})
	}
	return list
}

// levelsFor returns the trial whose agreement a min-agreement would be tested
// against. Fast and cheap accept and refuse exactly as all does.
func (b *replayer) levelsFor(o Option) *trial {
	mode := vote.All
	if o.Mode == vote.Adaptive.String() {
		mode = vote.Adaptive
	}
	return b.trials[slices.IndexFunc(b.trials, func(t *trial) bool { return t.rules.Samples == o.Size && t.rules.Mode == mode })]
}

func header(r vote.Rules) string {
	if r.Mode == vote.All {
		return strconv.Itoa(r.Samples)
	}
	return strconv.Itoa(r.Samples) + "; mode=" + r.Mode.String()
}

func ratio(part, whole int) float64 { return round(float64(part) / float64(whole)) }
