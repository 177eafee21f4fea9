package vote

import (
	"math"
	"math/bits"
	"slices"
)

// maxCompared is how many samples, the earliest first, a candidate's similarity
// is measured against. It keeps a very large vote from comparing all pairs,
// and lets a set of those samples fit in a uint64.
const maxCompared = 64

// A candidate is a sample that may be chosen for its fields.
type candidate struct {
	sample int
	group  count // the votes for its whole answer
	fields *Fields
	facts  []uint64 // of all its values, sorted and numbered
	// hashes are what the latest step of closest compared. They start as the facts.
	hashes []uint64
}

func newCandidate(sample int, fields *Fields) *candidate {
	facts := numbered(factsOf(fields.nodes))
	return &candidate{sample: sample, fields: fields, facts: facts, hashes: facts}
}

// candidatesOf returns the samples of a kind whose answers have fields.
func candidatesOf(ballots []Ballot, of kind) []*candidate {
	candidates := make([]*candidate, 0, of.structured)
	for i, b := range ballots {
		if b.Status == Answered && b.Fields != nil && of.holds(b) {
			candidates = append(candidates, newCandidate(i, b.Fields))
		}
	}
	return candidates
}

// closest returns the candidates that are closest to the majority, in their order.
// Each step only breaks the ties that those before it left. Free text needs no
// special treatment, because no majority holds it.
func closest(all []*candidate) []*candidate {
	overHalf := func(holders int) int { return oneIf(2*holders > len(all)) }
	s, facts := selection{all, slices.Clone(all)}, countHolders(all)

	// The most of the values that over half hold. A value counts three times if every sample fills its
	// field. Otherwise a wrong sample could win by filling optional fields that right ones leave out.
	s.hashAll((*Fields).filled)
	fillers := countHolders(all)
	s.keepBest(func(c *candidate) int {
		required := hashesOf(c.fields.nodes, func(n *node) uint64 {
			if fillers[n.path] < len(all) {
				return 0 // No sample holds this.
			}
			return n.fact
		})
		return facts.sum(c.facts, overHalf) + 2*facts.sum(numbered(sorted(required)), overHalf)
	})

	// The most of the objects and lists that over half fill. An object whose names are
	// free text has no field that over half share, and would lose to an empty one below.
	s.keepBestHeld((*Fields).containers, overHalf)

	// The fewest values where over half have none, or a shorter list. Otherwise two
	// samples that invent a value would beat three that leave it empty.
	s.keepBestHeld((*Fields).paths, func(holders int) int { return -oneIf(2*holders < len(all)) })

	// The most of the fields that over half fill, in whatever words.
	s.keepBestHeld((*Fields).filled, overHalf)

	// The most of the list items that over half hold, free text aside. The steps
	// above cannot see two items that have swapped their values.
	s.keepBestHeld(func(f *Fields) []uint64 {
		_, items := f.usualItems(facts, len(all))
		return items
	}, overHalf)

	// The most values at the place in a list that over half give them, as in a
	// ranking. The steps below would let a minority win by repeating its free text.
	placed := func(f *Fields) []uint64 { return hashesOf(f.nodes, func(n *node) uint64 { return n.placed }) }
	s.keepBestHeld(placed, overHalf)

	if len(s.best) > 1 {
		s.keepBest(similarityTo(all[:min(len(all), maxCompared)]))
	}
	s.keepBest(func(c *candidate) int { return c.group.n })

	// The commonest spellings, and order of items. The ^ keeps the two sets of hashes apart.
	s.keepBestHeld(func(f *Fields) []uint64 {
		return append(sorted(hashesOf(f.nodes, func(n *node) uint64 { return ^n.content })), placed(f)...)
	}, func(holders int) int { return holders - 1 })
	return s.best
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// A selection narrows candidates down, one step at a time.
type selection struct{ all, best []*candidate }

// keepBest keeps the candidates with the highest score.
func (s *selection) keepBest(score func(*candidate) int) {
	best, highest := s.best[:0], math.MinInt
	for _, c := range s.best {
		switch n := score(c); {
		case n > highest:
			best, highest = append(best[:0], c), n
		case n == highest:
			best = append(best, c)
		}
	}
	s.best = best
}

func (s *selection) hashAll(hashes func(*Fields) []uint64) {
	for _, c := range s.all {
		c.hashes = numbered(hashes(c.fields))
	}
}

// keepBestHeld scores a candidate by its hashes, each of which earns points by
// how many of all the candidates hold it.
func (s *selection) keepBestHeld(hashes func(*Fields) []uint64, points func(holders int) int) {
	if len(s.best) == 1 {
		return
	}
	s.hashAll(hashes)
	// Samples that follow one schema are alike in most steps, and then need no counting.
	if slices.ContainsFunc(s.best, func(c *candidate) bool { return !slices.Equal(c.hashes, s.best[0].hashes) }) {
		h := countHolders(s.all)
		s.keepBest(func(c *candidate) int { return h.sum(c.hashes, points) })
	}
}

// numbered makes repeated hashes differ, in place: h, h, h becomes h, h+1, h+2.
func numbered(hashes []uint64) []uint64 {
	var last uint64
	for i, hash := range hashes {
		if i > 0 && hash == last {
			hashes[i] = hashes[i-1] + 1
		}
		last = hash
	}
	return hashes
}

// holders says how many samples have each numbered hash.
type holders map[uint64]int

func countHolders(candidates []*candidate) holders {
	h := make(holders, 2*len(candidates[0].hashes))
	for _, c := range candidates {
		for _, hash := range c.hashes {
			h[hash]++
		}
	}
	return h
}

// sum adds up the points that each hash earns for its number of holders.
func (h holders) sum(hashes []uint64, points func(holders int) int) (total int) {
	for _, hash := range hashes {
		total += points(h[hash])
	}
	return total
}

// similarityTo returns a score: the summed Jaccard similarity of a candidate's
// facts to those of each of the others, in millionths.
func similarityTo(others []*candidate) func(*candidate) int {
	heldBy := make(map[uint64]uint64, 2*len(others[0].facts)) // one bit for each of the others
	for i, other := range others {
		for _, fact := range other.facts {
			heldBy[fact] |= 1 << i
		}
	}
	return func(c *candidate) (sum int) {
		var shared [maxCompared]int
		for _, fact := range c.facts {
			for held := heldBy[fact]; held != 0; held &= held - 1 {
				shared[bits.TrailingZeros64(held)]++
			}
		}
		const whole = 1_000_000
		for i, other := range others {
			if union := len(c.facts) + len(other.facts) - shared[i]; union > 0 {
				sum += int(whole * int64(shared[i]) / int64(union))
			} else {
				sum += whole
			}
		}
		return sum
	}
}
