package align_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/align"
)

// An item is its facts.
type item []uint64

func (it item) Facts() []uint64 { return it }

func (it item) ID() (id uint64) {
	for _, fact := range it {
		id = id*1_000_003 + fact
	}
	return id
}

// words reads items whose facts are their letters, in alphabetical order.
func words(text string) (items []item) {
	for word := range strings.FieldsSeq(text) {
		var facts []uint64
		for _, letter := range word {
			facts = append(facts, uint64(letter))
		}
		items = append(items, facts)
	}
	return items
}

func TestItemsPairByContent(t *testing.T) {
	for _, c := range []struct {
		a, b          string
		minSimilarity float64
		want          []int
	}{
		{"ab cd", "cd ab", 0.5, []int{1, 0}},
		{"a a a", "b a a", 0.5, []int{1, 2, align.None}},
		{"abx abc", "abc", 0.5, []int{align.None, 0}},
		{"abxy abcx", "abcd", 0.5, []int{align.None, 0}},
		{"ax ay", "ap aq", 0.5, []int{0, 1}},
		{"abc", "axy", 0.5, []int{align.None}},
		{"abc", "axy", 0, []int{0}},
		{"abc", "xyz", 0, []int{align.None}},
		{"a", "", 0, []int{align.None}},
	} {
		if got := align.Match(words(c.a), words(c.b), c.minSimilarity); !slices.Equal(got, c.want) {
			t.Errorf("%q and %q: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestARareFactFindsItsItemInALongList(t *testing.T) {
	const n, common = 5000, 1
	var a, b []item
	for i := range uint64(n) {
		a = append(a, []uint64{common, 2 + i, 2*n + i})
		b = append(b, []uint64{common, 2 + n - 1 - i, 3*n + i})
	}
	for i, partner := range align.Match(a, b, 0.5) {
		if partner != n-1-i {
			t.Fatalf("item %d pairs with %d", i, partner)
		}
	}
}
