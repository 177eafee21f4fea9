package vote

import (
	"iter"
	"math"
	"slices"
)

// maxCompared is how many samples, the earliest first, each finalist's similarity
// is measured against. It keeps a very large vote from comparing all pairs.
const maxCompared = 64

// A candidate is a sample that may be chosen for its fields.
type candidate struct {
	*Fields
	sample int
	votes  int // for its whole answer
}

// candidatesOf returns the samples of a kind whose answers have fields.
func candidatesOf(ballots []Ballot, of kind) []candidate {
	candidates := make([]candidate, 0, of.structured)
	for i, b := range ballots {
		if b.Status == Answered && b.Fields != nil && of.holds(b) {
			candidates = append(candidates, candidate{Fields: b.Fields, sample: i})
		}
	}
	return candidates
}

// closest returns the candidates that are closest to the majority, in their order.
// Each step only breaks the ties that those before it left. Free text needs no
// special treatment, because no majority holds it.
func closest(candidates []candidate) []candidate {
	n := len(candidates)
	overHalf := func(holders int) bool { return 2*holders > n }
	facts := countHolders(candidates, func(f *Fields) []uint64 { return f.facts })

	// The most of the values that over half hold.
	best := keepBest(slices.Clone(candidates), func(e candidate) int { return facts.count(e.facts, overHalf) })
	if len(best) == 1 {
		return best
	}

	// The most of the objects and lists that over half fill. An object whose names are
	// free text has no field that over half share, and would lose to an empty one below.
	filled := countHolders(candidates, (*Fields).containers)
	best = keepBest(best, func(e candidate) int { return filled.count(e.containers(), overHalf) })

	// The fewest values where over half have none, or a shorter list. Otherwise two
	// samples that invent a value would beat three that leave it empty.
	paths := countHolders(candidates, func(f *Fields) []uint64 { return f.paths })
	best = keepBest(best, func(e candidate) int {
		return -paths.count(e.paths, func(holders int) bool { return 2*holders < n })
	})

	// The most of the fields that over half fill, in whatever words.
	best = keepBest(best, func(e candidate) int {
		return paths.count(slices.Compact(slices.Clone(e.paths)), overHalf)
	})

	// The most of the list items that over half hold, free text aside. The steps
	// above cannot see two items that have swapped their values.
	if len(best) > 1 {
		itemsOf := func(f *Fields) []uint64 {
			_, items := f.itemsWith(func(fact uint64) bool { return overHalf(facts[fact]) })
			return items
		}
		items := countHolders(candidates, itemsOf)
		best = keepBest(best, func(e candidate) int { return items.count(itemsOf(e.Fields), overHalf) })
	}
	if len(best) == 1 {
		return best
	}

	// The most values at the place in a list that over half give them, as in a
	// ranking. The steps below would let a minority win by repeating its free text.
	placed := countHolders(candidates, func(f *Fields) []uint64 { return f.placed })
	if best = keepBest(best, func(e candidate) int { return placed.count(e.placed, overHalf) }); len(best) == 1 {
		return best
	}

	best = keepBest(best, similarityTo(candidates, facts))
	if best = keepBest(best, func(e candidate) int { return e.votes }); len(best) == 1 {
		return best
	}

	// The commonest spellings, and order of items.
	spellings := countHolders(candidates, (*Fields).spellings)
	return keepBest(best, func(e candidate) int { return spellings.shared(e.spellings()) + placed.shared(e.placed) })
}

// keepBest keeps the candidates with the highest score, in place.
func keepBest(candidates []candidate, score func(candidate) int) []candidate {
	if len(candidates) == 1 {
		return candidates
	}
	best, highest := candidates[:0], math.MinInt
	for _, e := range candidates {
		switch s := score(e); {
		case s > highest:
			best, highest = append(best[:0], e), s
		case s == highest:
			best = append(best, e)
		}
	}
	return best
}

// numbered yields each hash, and a hash of it that differs for each repeat in a row.
func numbered(hashes []uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(hash, numbered uint64) bool) {
		var repeat uint64
		for i, hash := range hashes {
			if repeat++; i == 0 || hash != hashes[i-1] {
				repeat = 0
			}
			if !yield(hash, hash+repeat) {
				return
			}
		}
	}
}

// holders says how many samples have each numbered hash.
type holders map[uint64]int

func countHolders(candidates []candidate, hashes func(*Fields) []uint64) holders {
	var h holders
	for _, e := range candidates {
		list := hashes(e.Fields)
		if h == nil {
			h = make(holders, 2*len(list))
		}
		for _, hash := range numbered(list) {
			h[hash]++
		}
	}
	return h
}

// count returns how many of the hashes have a number of holders that passes the test.
func (h holders) count(hashes []uint64, test func(holders int) bool) (n int) {
	for _, hash := range numbered(hashes) {
		if test(h[hash]) {
			n++
		}
	}
	return n
}

// shared sums, over one sample's hashes, the other samples that have each.
func (h holders) shared(hashes []uint64) (n int) {
	for _, hash := range numbered(hashes) {
		n += h[hash] - 1
	}
	return n
}

// similarityTo returns a score: the summed Jaccard similarity of a candidate's
// facts to those of each of all, in millionths.
func similarityTo(all []candidate, facts holders) func(candidate) int {
	// Most facts are held by every sample or by one, and need no comparing.
	split := func(e candidate) (common int, contested []uint64) {
		for fact, hash := range numbered(e.facts) {
			if n := facts[hash]; n == len(all) {
				common++
			} else if n > 1 {
				contested = append(contested, fact)
			}
		}
		return common, contested
	}
	others := all[:min(len(all), maxCompared)]
	theirs := make([][]uint64, len(others))
	for i, other := range others {
		_, theirs[i] = split(other)
	}
	return func(e candidate) (sum int) {
		const whole = 1_000_000
		common, mine := split(e)
		for i, other := range others {
			shared := common + overlap(mine, theirs[i])
			if union := len(e.facts) + len(other.facts) - shared; union > 0 && other.sample != e.sample {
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
