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

// An Item describes itself by hashes.
type Item interface {
	// ID is equal for identical items.
	ID() uint64
	// Facts returns what the item holds, sorted and without repeats. It is called
	// only if the item has no identical partner.
	Facts() []uint64
}

// Match returns, for each item of a, its partner in b or None. Identical items
// pair first. Of the rest, the most similar pair first, if they share a fact and
// their Dice similarity is at least minSimilarity.
func Match[T Item](a, b []T, minSimilarity float64) []int {
	partners, taken := matchIdentical(a, b)
	if !slices.Contains(partners, None) || !slices.Contains(taken, false) {
		return partners
	}
	for _, p := range similarPairs(a, b, partners, taken, minSimilarity) {
		if partners[p.a] == None && !taken[p.b] {
			partners[p.a], taken[p.b] = p.b, true
		}
	}
	return partners
}

// matchIdentical pairs items with the same ID, in their order.
func matchIdentical[T Item](a, b []T) (partners []int, taken []bool) {
	// These count the items of b from 1, so that 0 is none.
	first := make(map[uint64]int, len(b)) // the first free item with each ID
	next := make([]int, len(b))           // the item after it with the same ID
	for j, item := range slices.Backward(b) {
		next[j], first[item.ID()] = first[item.ID()], j+1
	}
	partners, taken = slices.Repeat([]int{None}, len(a)), make([]bool, len(b))
	for i, item := range a {
		if j := first[item.ID()] - 1; j >= 0 {
			partners[i], taken[j], first[item.ID()] = j, true, next[j]
		}
	}
	return partners, taken
}

type pair struct {
	a, b, distance int
	similarity     float64
}

// similarPairs returns pairs of free items that share a fact, the most similar first.
func similarPairs[T Item](a, b []T, partners []int, taken []bool, minSimilarity float64) (pairs []pair) {
	factsOfB, holders := make([][]uint64, len(b)), index{}
	for j, item := range b {
		if !taken[j] {
			factsOfB[j] = item.Facts()
		}
		for _, fact := range factsOfB[j] {
			holders[fact] = append(holders[fact], j)
		}
	}
	for i, item := range a {
		if partners[i] != None {
			continue
		}
		facts := item.Facts()
		for _, j := range holders.candidates(facts, i) {
			if similarity := dice(facts, factsOfB[j]); similarity >= minSimilarity {
				pairs = append(pairs, pair{i, j, max(i-j, j-i), similarity})
			}
		}
	}
	slices.SortFunc(pairs, func(p, q pair) int {
		return cmp.Or(cmp.Compare(q.similarity, p.similarity), p.distance-q.distance, p.a-q.a, p.b-q.b)
	})
	return pairs
}

// An index lists the items that hold each fact.
type index map[uint64][]int

// candidates returns items that share the rarest of these facts. Where too many
// hold a fact, it takes those around the given position.
func (x index) candidates(facts []uint64, position int) []int {
	lists := make([][]int, 0, len(facts))
	for _, fact := range facts {
		if holders := x[fact]; len(holders) > 0 {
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
