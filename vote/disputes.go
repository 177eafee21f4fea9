package vote

import (
	"cmp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/align"
)

// MaxDisputes is the most disputed fields that a result reports.
const MaxDisputes = 200

// A Dispute is a value of the returned answer that another sample lacks, or a
// field that it leaves empty and another sample fills.
type Dispute struct {
	// Path is names and list indexes with dots between them, such as "items.2.qty".
	// The indexes are the returned answer's. It is cut to 512 bytes.
	Path string
	// Share is the samples that agree with the returned answer here, divided by
	// all that ended.
	Share float64
}

// A comparison counts, for each part of one answer, the others that differ there.
type comparison struct {
	mine *Fields
	// lacking counts, for each node, the samples that lack all of it.
	lacking []int
	gaps    []difference // the fields that the answer leaves empty and others fill
	gapAt   map[gapKey]int
}

// A difference is a value of the answer, or a gap in it, on which others disagree.
type difference struct {
	at      int // the value, or the answer's deepest node on the way to the gap
	against int // how many samples disagree

	// These are set for a gap.
	theirs *Fields
	from   int // their node that matches at
	field  int // their node that fills the gap
}

type gapKey struct {
	inside int
	path   uint64
}

func (c *comparison) compare(at int, theirs *Fields, their int) {
	switch mine, other := c.mine.nodes[at], theirs.nodes[their]; {
	case mine.content == other.content:
	case mine.shape != other.shape || mine.shape == leaf:
		c.lacking[at]++
	case mine.shape == object:
		c.compareObjects(at, theirs, their)
	case len(c.mine.nodes) == 1: // the whole answer is an empty list
		c.addGaps(at, theirs, their, their)
	default:
		c.compareLists(at, theirs, their)
	}
}

func (c *comparison) compareObjects(at int, theirs *Fields, their int) {
	unmatched := map[uint64]int{}
	for member := range theirs.children(their) {
		unmatched[theirs.nodes[member].path] = member
	}
	for member := range c.mine.children(at) {
		path := c.mine.nodes[member].path
		if other, ok := unmatched[path]; ok {
			c.compare(member, theirs, other)
			delete(unmatched, path)
		} else {
			c.lacking[member]++
		}
	}
	for member := range theirs.children(their) {
		if unmatched[theirs.nodes[member].path] == member {
			c.addGaps(at, theirs, their, member)
		}
	}
}

func (c *comparison) compareLists(at int, theirs *Fields, their int) {
	items, others := c.mine.items(at), theirs.items(their)
	if len(items) == 1 && len(others) == 1 {
		c.compare(items[0], theirs, others[0])
		return
	}
	for i, partner := range align.Match(listOf(c.mine, items), listOf(theirs, others), 0) {
		if partner == align.None {
			c.lacking[items[i]]++
		} else {
			c.compare(items[i], theirs, others[partner])
		}
	}
}

func listOf(f *Fields, items []int) align.List {
	ids := make([]uint64, len(items))
	for i, item := range items {
		ids[i] = f.nodes[item].content
	}
	return align.List{IDs: ids, Facts: func(i int) []uint64 { return slices.Compact(f.facts(items[i])) }}
}

// addGaps records the values and lists in one of their nodes, which the answer lacks.
func (c *comparison) addGaps(inside int, theirs *Fields, from, field int) {
	// A list whose only item has no index, such as a lone tool call, stands for that item.
	if n := theirs.nodes[field]; n.shape == object || n.shape == list && len(theirs.name(field+1)) == 0 {
		for member := range theirs.children(field) {
			c.addGaps(inside, theirs, from, member)
		}
		return
	}
	key := gapKey{inside, theirs.nodes[field].path}
	if _, known := c.gapAt[key]; !known {
		c.gapAt[key] = len(c.gaps)
		c.gaps = append(c.gaps, difference{at: inside, theirs: theirs, from: from, field: field})
	}
	c.gaps[c.gapAt[key]].against++
}

// disputes returns the weakest fields. Those that are tied keep the answer's order.
func (c *comparison) disputes(counted, samples int) []Dispute {
	var fields []difference
	for at, n := range c.mine.nodes {
		for child := range c.mine.children(at) {
			c.lacking[child] += c.lacking[at]
		}
		if n.shape == leaf && c.lacking[at] > 0 {
			fields = append(fields, difference{at: at, against: c.lacking[at]})
		}
	}
	for _, gap := range c.gaps {
		gap.against = min(gap.against, counted-1)
		fields = append(fields, gap)
	}
	slices.SortStableFunc(fields, func(a, b difference) int { return cmp.Compare(b.against, a.against) })

	var disputes []Dispute
	for _, f := range fields[:min(len(fields), MaxDisputes)] {
		path := appendPath(nil, c.mine, 0, f.at)
		if f.theirs != nil {
			path = appendPath(path, f.theirs, f.from, f.field)
		}
		// A dispute over the whole answer has no name of its own.
		name := cmp.Or(strings.ToValidUTF8(string(path[:min(len(path), maxPath)]), ""), "$")
		disputes = append(disputes, Dispute{name, float64(counted-f.against) / float64(samples)})
	}
	return disputes
}

// appendPath appends the names that lead from one node down to another.
func appendPath(path []byte, f *Fields, from, to int) []byte {
	for at := from + 1; at <= to; {
		if int(f.nodes[at].end) <= to {
			at = int(f.nodes[at].end)
			continue
		}
		if len(path) > 0 && len(f.name(at)) > 0 {
			path = append(path, '.')
		}
		path = append(path, f.name(at)...)
		at++
	}
	return path
}
