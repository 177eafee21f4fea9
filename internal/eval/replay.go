package eval

import (
	"hash/fnv"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/scproxy/scproxy/vote"
)

// A question is replayed in more orderings when there are few, until each option
// has held about wantedVotes. The number does not grow with the samples.
const wantedVotes, minOrderings, maxOrderings = 10_000, 10, 200

// voteSizes are tried up to the number of samples. They are odd, because an even vote invites
// ties. They thin out, because large votes differ little, and so replaying all takes linear time.
var voteSizes = []int{1, 3, 5, 7, 9, 11, 15, 21, 31, 51}

// rulesToTry lists the ways of voting with at most so many samples. The first is a single sample.
func rulesToTry(most int) (list []vote.Rules) {
	largest := most - 1 + most%2
	for _, n := range append(slices.DeleteFunc(slices.Clone(voteSizes), func(n int) bool { return n >= largest }), largest) {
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

// A replayer holds votes on a question's samples, in the same seeded orderings for every way of voting.
type replayer struct {
	orderings int
	// stability scores a vote by whether a second one, on other samples, repeats its answer.
	stability bool
}

func newReplayer(questions int, stability bool) replayer {
	return replayer{min(max(wantedVotes/questions, minOrderings), maxOrderings), stability}
}

// order returns orderings of the question's pool. Each shuffle is used in its rotations,
// so that every sample stands in every place about equally often.
func (r replayer) order(q *scoredItem) [][]*scoredSample {
	n := len(q.pool)
	if n == 0 {
		return make([][]*scoredSample, r.orderings)
	}
	seed := fnv.New64a()
	seed.Write([]byte(q.Text))
	rng := rand.New(rand.NewPCG(seed.Sum64(), 0))

	var orderings [][]*scoredSample
	rotations := min(n, r.orderings)
	for range r.orderings / rotations {
		shuffled := slices.Clone(q.pool)
		rng.Shuffle(n, func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
		twice := slices.Repeat(shuffled, 2)
		for i := range rotations {
			orderings = append(orderings, twice[i*n/rotations:][:n])
		}
	}
	return orderings
}

// A replayedVote is one vote on one ordering.
type replayedVote struct {
	vote.Result
	drawn    []*scoredSample
	returned *scoredSample
	hit      bool // it gave the wanted answer
}

func (r replayer) votes(q *scoredItem, rules vote.Rules, orderings [][]*scoredSample) iter.Seq[replayedVote] {
	hold := func(nth int, pool []*scoredSample) replayedVote {
		samples := q.samplesOfVote(nth, rules.Samples, pool)
		result := replay(rules, samples)
		return replayedVote{Result: result, drawn: samples[:len(result.Ballots)], returned: returned(samples, result)}
	}
	return func(yield func(replayedVote) bool) {
		for _, pool := range orderings {
			v := hold(0, pool)
			if v.hit = v.returned.right; r.stability {
				v.hit = v.returned.ballot.Joins(hold(1, pool).returned.ballot)
			}
			if !yield(v) {
				return
			}
		}
	}
}

// samplesOfVote returns the samples for the first or second of two separate votes of that size.
func (q *scoredItem) samplesOfVote(nth, size int, pool []*scoredSample) []*scoredSample {
	if len(q.first) == 0 {
		return pool[nth*size:][:size]
	}
	return slices.Concat(q.first[nth:nth+1], pool[nth*(size-1):][:size-1])
}

// single returns the exact figures for making one call, whose reply is any of the samples.
func (r replayer) single(samples []*scoredSample) figures {
	f := meanOf(samples)
	if r.stability {
		same := 0
		for i, s := range samples {
			for _, other := range samples[:i] {
				if s.ballot.Joins(other.ballot) {
					same++
				}
			}
		}
		f.score = 2 * float64(same) / float64(len(samples)*(len(samples)-1))
	}
	return f
}
