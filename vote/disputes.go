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
	// lacking counts, for each node, the samples that lack all of it.
	lacking []int
	gaps    []difference // the fields that the answer leaves empty and others fill
	gapAt   map[gapKey]int
}

// A difference is a value of the answer, or a gap in it, on which others disagree.
type difference struct {
	mine    part // the value, or the answer's deepest part on the way to the gap
	against int  // how many samples disagree

	// A gap also has another sample's part that matches mine, and the one inside that which fills the gap.
	theirs, filler part
}

type gapKey struct {
	inside int
	path   uint64
}

func (c *comparison) compare(mine, theirs part) {
	switch {
	case mine.content == theirs.content:
	case mine.shape != theirs.shape || mine.shape == leaf:
		c.lacking[mine.at]++
	case mine.shape == object:
		c.compareObjects(mine, theirs)
	case len(c.lacking) == 1: // the whole answer is an empty list
		c.addGaps(mine, theirs, theirs)
	default:
		c.compareLists(mine.items(), theirs.items())
	}
}

func (c *comparison) compareObjects(mine, theirs part) {
	unmatched := map[uint64]part{}
	for member := range theirs.children {
		unmatched[member.path] = member
	}
	for member := range mine.children {
		if other, ok := unmatched[member.path]; ok {
			c.compare(member, other)
			delete(unmatched, member.path)
		} else {
			c.lacking[member.at]++
		}
	}
	for member := range theirs.children {
		if unmatched[member.path] == member {
			c.addGaps(mine, theirs, member)
		}
	}
}

func (c *comparison) compareLists(mine, theirs []part) {
	if len(mine) == 1 && len(theirs) == 1 {
		c.compare(mine[0], theirs[0])
		return
	}
	for i, partner := range align.Match(mine, theirs, 0) {
		if partner == align.None {
			c.lacking[mine[i].at]++
		} else {
			c.compare(mine[i], theirs[partner])
		}
	}
}

// addGaps records the values and lists in a part of theirs that the answer lacks.
func (c *comparison) addGaps(mine, theirs, filler part) {
	// A list whose only item has no index, such as a lone tool call, stands for that item.
	if filler.shape == object || filler.shape == list && len(filler.fields.part(filler.at+1).name()) == 0 {
		for member := range filler.children {
			c.addGaps(mine, theirs, member)
		}
		return
	}
	key := gapKey{mine.at, filler.path}
	if _, known := c.gapAt[key]; !known {
		c.gapAt[key] = len(c.gaps)
		c.gaps = append(c.gaps, difference{mine: mine, theirs: theirs, filler: filler})
	}
	c.gaps[c.gapAt[key]].against++
}

// disputes returns the answer's weakest fields. Those that are tied keep its order.
func (c *comparison) disputes(answer *Fields, counted, samples int) (disputes []Dispute) {
	var fields []difference
	for at, n := range answer.nodes {
		for child := range answer.part(at).children {
			c.lacking[child.at] += c.lacking[at]
		}
		if n.shape == leaf && c.lacking[at] > 0 {
			fields = append(fields, difference{mine: answer.part(at), against: c.lacking[at]})
		}
	}
	for _, gap := range c.gaps {
		gap.against = min(gap.against, counted-1)
		fields = append(fields, gap)
	}
	slices.SortStableFunc(fields, func(a, b difference) int { return b.against - a.against })

	for _, f := range fields[:min(len(fields), MaxDisputes)] {
		path := appendPath(appendPath(nil, answer.part(0), f.mine), f.theirs, f.filler)
		// A dispute over the whole answer has no name of its own.
		name := cmp.Or(strings.ToValidUTF8(string(path[:min(len(path), maxPath)]), ""), "$")
		disputes = append(disputes, Dispute{name, float64(counted-f.against) / float64(samples)})
	}
	return disputes
}

// appendPath appends the names that lead from one part down to another.
func appendPath(path []byte, from, to part) []byte {
	if from == to {
		return path
	}
	next := from.fields.part(from.at + 1)
	for int(next.end) <= to.at {
		next = from.fields.part(int(next.end))
	}
	if len(path) > 0 && len(next.name()) > 0 {
		path = append(path, '.')
	}
	return appendPath(append(path, next.name()...), next, to)
}
