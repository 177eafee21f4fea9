package vote

import (
	"maps"
	"math"
	"slices"
)

// maxCompared is how many samples, the earliest first, a candidate's similarity
// is measured against. It keeps a very large vote from comparing all pairs.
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
	facts := numbered(fields.facts(0))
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
	required := requiredFacts(all, facts)
	s.keepBest(func(c *candidate) int { return facts.sum(c.facts, overHalf) + 2*overlap(c.facts, required) })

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
	placed := func(f *Fields) []uint64 { return f.hashes(0, func(n *node) uint64 { return n.placed }) }
	s.keepBestHeld(placed, overHalf)

	if len(s.best) > 1 {
		s.keepBest(similarityTo(all, facts))
	}
	s.keepBest(func(c *candidate) int { return c.group.n })

	// The commonest spellings, and order of items. The ^ keeps the two sets of hashes apart.
	s.keepBestHeld(func(f *Fields) []uint64 {
		return append(sorted(f.hashes(0, func(n *node) uint64 { return ^n.content })), placed(f)...)
	}, func(holders int) int { return holders - 1 })
	return s.best
}

// requiredFacts returns the facts that over half hold in the fields that every sample fills, sorted.
func requiredFacts(all []*candidate, facts holders) (required []uint64) {
	for _, c := range all {
		c.hashes = c.fields.filled()
	}
	fillers, unlisted := countHolders(all), maps.Clone(facts)
	for _, c := range all {
		for _, n := range c.fields.nodes {
			// The repeats of a value in a list are fact+1, fact+2 and so on.
			for fact := n.fact; 2*unlisted[fact] > len(all) && fillers[n.path] == len(all); fact++ {
				required, unlisted[fact] = append(required, fact), 0
			}
		}
	}
	return sorted(required)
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

// keepBestHeld scores a candidate by its hashes, each of which earns points by
// how many of all the candidates hold it.
func (s *selection) keepBestHeld(hashes func(*Fields) []uint64, points func(holders int) int) {
	if len(s.best) == 1 {
		return
	}
	for _, c := range s.all {
		c.hashes = numbered(hashes(c.fields))
	}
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
// facts to those of each of all, in millionths.
func similarityTo(all []*candidate, facts holders) func(*candidate) int {
	// Most facts are held by every sample or by one, and need no comparing.
	common := facts.sum(all[0].facts, func(holders int) int { return oneIf(holders == len(all)) })
	uncontested := func(fact uint64) bool { return facts[fact] == 1 || facts[fact] == len(all) }
	for _, c := range all {
		c.hashes = slices.DeleteFunc(slices.Clone(c.facts), uncontested)
	}
	return func(c *candidate) (sum int) {
		const whole = 1_000_000
		for _, other := range all[:min(len(all), maxCompared)] {
			shared := common + overlap(c.hashes, other.hashes)
			if union := len(c.facts) + len(other.facts) - shared; union > 0 && other != c {
				sum += int(whole * int64(shared) / int64(union))
			} else {
				sum += whole
			}
		}
		return sum
	}
}

// overlap counts what two sorted lists share.
func overlap(a, b []uint64) (shared int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, shared = a[1:], b[1:], shared+1
		}
	}
	return shared
}
