// Package align pairs the items of two lists by their content, whatever their
// order, in time near linear in the size of the lists.
package align

import (
	"cmp"
	"slices"
)

// maxCandidates is how many items of the other list an item is compared with.
// They are those that share its rarest facts, such as an id or a name.
const maxCandidates = 16

// None stands for the partner of an item that has none.
const None = -1

// A List describes items by hashes.
type List struct {
	// IDs has an entry for each item, which is equal for identical items.
	IDs []uint64
	// Facts returns what an item holds, sorted and without repeats. It is called
	// only for items that have no identical partner.
	Facts func(item int) []uint64
}

// Match returns, for each item of a, its partner in b or None. Identical items
// pair first. Of the rest, the most similar pair first, if they share a fact and
// their Dice similarity is at least minSimilarity.
func Match(a, b List, minSimilarity float64) []int {
	partners, taken := matchIdentical(a.IDs, b.IDs)
	if !slices.Contains(partners, None) || !slices.Contains(taken, false) {
		return partners
	}
	pairs := similarPairs(a, newIndex(b, taken), partners, minSimilarity)
	slices.SortFunc(pairs, func(p, q pair) int {
		return cmp.Or(cmp.Compare(q.similarity, p.similarity), p.distance()-q.distance(), p.a-q.a, p.b-q.b)
	})
	for _, p := range pairs {
		if partners[p.a] == None && !taken[p.b] {
			partners[p.a], taken[p.b] = p.b, true
		}
	}
	return partners
}

// matchIdentical pairs items with the same ID, in their order.
func matchIdentical(a, b []uint64) (partners []int, taken []bool) {
	first := make(map[uint64]int, len(b)) // the first free item with each ID
	next := make([]int, len(b))           // the item after it with the same ID
	for j, id := range slices.Backward(b) {
		next[j] = None
		if later, ok := first[id]; ok {
			next[j] = later
		}
		first[id] = j
	}
	partners, taken = make([]int, len(a)), make([]bool, len(b))
	for i, id := range a {
		partners[i] = None
		if j, ok := first[id]; ok && j != None {
			partners[i], taken[j], first[id] = j, true, next[j]
		}
	}
	return partners, taken
}

type pair struct {
	a, b       int
	similarity float64
}

func (p pair) distance() int { return max(p.a-p.b, p.b-p.a) }

func similarPairs(a List, b index, partners []int, minSimilarity float64) []pair {
	var pairs []pair
	for i, partner := range partners {
		if partner != None {
			continue
		}
		facts := a.Facts(i)
		for _, j := range b.candidates(facts, i) {
			if similarity := dice(facts, b.facts[j]); similarity >= minSimilarity {
				pairs = append(pairs, pair{i, j, similarity})
			}
		}
	}
	return pairs
}

// An index finds the items that hold a fact.
type index struct {
	facts   [][]uint64
	holders map[uint64][]int
}

func newIndex(list List, taken []bool) index {
	x := index{make([][]uint64, len(taken)), map[uint64][]int{}}
	for j := range taken {
		if taken[j] {
			continue
		}
		x.facts[j] = list.Facts(j)
		for _, fact := range x.facts[j] {
			x.holders[fact] = append(x.holders[fact], j)
		}
	}
	return x
}

// candidates returns items that share the rarest of these facts. Where too many
// hold a fact, it takes those around the given position.
func (x index) candidates(facts []uint64, position int) []int {
	lists := make([][]int, 0, len(facts))
	for _, fact := range facts {
		if holders := x.holders[fact]; len(holders) > 0 {
			lists = append(lists, holders)
		}
	}
	// The order must not depend on the hashes, which differ between processes.
	slices.SortFunc(lists, func(p, q []int) int { return cmp.Or(len(p)-len(q), p[0]-q[0], p[len(p)-1]-q[len(q)-1]) })
	found := make([]int, 0, maxCandidates)
	for _, holders := range lists {
		at, _ := slices.BinarySearch(holders, position)
		start := max(min(at-maxCandidates/2, len(holders)-maxCandidates), 0)
		for _, j := range holders[start:] {
			if len(found) == maxCandidates {
				return found
			}
			if !slices.Contains(found, j) {
				found = append(found, j)
			}
		}
	}
	return found
}

// dice searches the longer set, so that one huge item is cheap to compare with many small ones.
func dice(a, b []uint64) float64 {
	if len(a) > len(b) {
		a, b = b, a
	}
	shared := 0
	for _, fact := range a {
		if _, ok := slices.BinarySearch(b, fact); ok {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(a)+len(b))
}
