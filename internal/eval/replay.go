package eval

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/scproxy/scproxy/vote"
)

// A question is replayed in more orderings when there are few, until each option
// has held about wantedVotes. The number does not grow with the samples.
const wantedVotes, minOrderings, maxOrderings = 10_000, 3, 200

// voteSizes are tried up to the number of samples. They are odd, because an even vote invites
// ties. They thin out, because large votes differ little, and so replaying all takes linear time.
var voteSizes = []int{1, 3, 5, 7, 9, 11, 15, 21, 31, 51}

// rulesToTry lists the ways of voting with at most so many samples. The first is a single sample.
func rulesToTry(most int) (list []vote.Rules) {
	largest := most - 1 + most%2
	for _, n := range append(filter(voteSizes, func(n int) bool { return n < largest }), largest) {
		list = append(list, vote.Rules{Samples: n})
		if n == 1 || n > 9 && n != 21 && n != largest { // the other modes take longer to replay
			continue
		}
		for _, mode := range []vote.Mode{vote.Fast, vote.Cheap, vote.Adaptive} {
			list = append(list, vote.Rules{Samples: n, Mode: mode})
		}
		for lead := 2; lead <= 3 && 2*lead < n; lead++ { // a larger lead is no different from cheap
			list = append(list, vote.Rules{Samples: n, Mode: vote.Adaptive, Lead: lead})
		}
	}
	return list
}

// order returns at most so many seeded orderings of the question's pool. Each shuffle is used in
// its rotations, so that every sample stands in every place about equally often.
func order(q *item, most int) [][]*Sample {
	n := len(q.pool)
	if n == 0 {
		return make([][]*Sample, most)
	}
	seed := fnv.New64a()
	seed.Write([]byte(q.Text))
	rng := rand.New(rand.NewPCG(seed.Sum64(), 0))

	var orderings [][]*Sample
	rotations := min(n, most)
	for range most / rotations {
		shuffled := slices.Clone(q.pool)
		rng.Shuffle(n, func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
		twice := slices.Repeat(shuffled, 2)
		for i := range rotations {
			orderings = append(orderings, twice[i*n/rotations:][:n])
		}
	}
	return orderings
}

// A replayedVote is one vote on saved samples.
type replayedVote struct {
	vote.Result
	drawn    []*Sample
	returned *Sample
	hit      bool // it gave the wanted answer
}

// replay holds a vote on samples that start and end in the order given.
func replay(rules vote.Rules, samples []*Sample) replayedVote {
	ballots := make([]vote.Ballot, len(samples))
	for i, s := range samples {
		ballots[i] = s.ballot
	}
	result := vote.Replay(rules, ballots)
	returned := samples[max(result.Winner, 0)] // if all failed, any of them is as wrong as another
	return replayedVote{result, samples[:len(result.Ballots)], returned, returned.right}
}

// votes holds a vote on each of the orderings.
func (it *item) votes(rules vote.Rules) []replayedVote {
	// Two separate votes take different samples: the nth of first, if there is one, and the nth stretch of the pool.
	hold := func(nth int, pool []*Sample) replayedVote {
		size := rules.Samples
		if len(it.first) == 0 {
			return replay(rules, pool[nth*size:][:size])
		}
		return replay(rules, slices.Concat(it.first[nth:nth+1], pool[nth*(size-1):][:size-1]))
	}
	votes := make([]replayedVote, len(it.orderings))
	for i, pool := range it.orderings {
		if votes[i] = hold(0, pool); it.stability {
			votes[i].hit = votes[i].returned.ballot.Joins(hold(1, pool).returned.ballot)
		}
	}
	return votes
}

// figures returns what a way of voting scores and costs on the question.
func (it *item) figures(rules vote.Rules) figures {
	switch {
	case rules.Samples == 0:
		return it.noVote
	case rules.Samples > 1:
		return meanOf(it.votes(rules))
	case len(it.first) > 0:
		return single(it.first, it.stability)
	}
	return single(it.pool, it.stability)
}

// single returns the exact figures for making one call, whose reply is any of the samples.
func single(samples []*Sample, stability bool) figures {
	calls, samePairs := make([]replayedVote, len(samples)), 0
	for i, s := range samples {
		calls[i] = replayedVote{drawn: samples[i : i+1], returned: s, hit: s.right}
		if stability {
			samePairs += countIf(samples[:i], func(other *Sample) bool { return s.ballot.Joins(other.ballot) })
		}
	}
	f := meanOf(calls)
	if stability {
		f.score = 2 * float64(samePairs) / float64(len(samples)*(len(samples)-1))
	}
	return f
}
