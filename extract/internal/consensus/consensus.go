// Package consensus builds the JSON that has each field's commonest value among
// several documents. It never averages, and never writes a value that no
// document has at that place.
package consensus

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/internal/align"
)

// minSimilarity is how alike two list items must be to count as the same item.
// Asking for identical items would drop every item that has one noisy field.
const minSimilarity = 0.5

// Build returns the consensus of the documents, of which chosen is one. That
// breaks ties, and gives the order of members and items. A document with too
// many values is left out, and if that is the chosen one, Build returns nil.
func Build(documents []gjson.Result, chosen gjson.Result, writer canon.Writer) []byte {
	root := field{chosen: parse(chosen, writer)}
	for _, document := range documents {
		if n := parse(document, writer); n != nil {
			root.values = append(root.values, n)
		}
	}
	if root.voters = len(root.values); root.chosen == nil || root.voters == 0 {
		return nil
	}
	return root.append(nil, cmp.Or(root.winner(), root.chosen))
}

// A field is one place in the documents.
type field struct {
	values []*node // of the documents that have it
	voters int     // those and the ones that could have had it
	chosen *node   // the chosen document's value
}

// An option is what a value votes for. All empty values are one option, and so
// are all objects, and all arrays: their contents are voted on next.
type option struct {
	empty bool
	shape shape
	hash  uint64
}

func optionOf(n *node) option {
	switch {
	case n.isEmpty():
		return option{empty: true}
	case n.shape == scalar:
		return option{hash: n.hash}
	}
	return option{shape: n.shape}
}

// winner returns a value of the commonest option, or nil to leave the field out.
// Empty values vote too: otherwise whatever one document invents would win.
func (f field) winner() *node {
	votes := map[option]int{optionOf(nil): f.voters - len(f.values)}
	for _, n := range f.values {
		votes[optionOf(n)]++
	}
	best := f.chosen
	for _, n := range f.values {
		if votes[optionOf(n)] > votes[optionOf(best)] {
			best = n
		}
	}
	if votes[optionOf(nil)] > votes[optionOf(best)] {
		return nil
	}
	return best
}

func (f field) append(out []byte, winner *node) []byte {
	if winner.empty || winner.shape == scalar {
		return append(out, winner.raw...)
	}
	if f.chosen != nil && f.chosen.shape != winner.shape {
		f.chosen = nil
	}
	if winner.shape == object {
		return appendFields(out, "{}", f.members())
	}
	return appendFields(out, "[]", f.items())
}

func appendFields(out []byte, brackets string, fields []field) []byte {
	out = append(out, brackets[0])
	start := len(out)
	for _, f := range fields {
		winner := f.winner()
		if winner == nil {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if winner.rawName != "" {
			out = append(append(out, winner.rawName...), ':')
		}
		out = f.append(out, winner)
	}
	return append(out, brackets[1])
}

// members returns a field for each name that the objects have.
func (f field) members() []field {
	var members []field
	at := map[string]int{}
	member := func(name string) *field {
		if _, known := at[name]; !known {
			at[name], members = len(members), append(members, field{voters: f.voters})
		}
		return &members[at[name]]
	}
	if f.chosen != nil {
		for _, child := range f.chosen.children {
			member(child.name).chosen = child
		}
	}
	for _, n := range f.values {
		if n.shape != object {
			continue
		}
		// Of repeated names the last counts, as in most JSON parsers.
		last := make(map[string]*node, len(n.children))
		for _, child := range n.children {
			last[child.name] = child
		}
		for _, child := range n.children {
			if m := member(child.name); last[child.name] == child {
				m.values = append(m.values, child)
			}
		}
	}
	return members
}

// items groups similar items across the arrays, and returns a field for each
// group that over half of them have, or half with the chosen one.
func (f field) items() []field {
	var groups []field
	var firsts []*node // each group is matched by its first item
	if f.chosen != nil {
		for _, item := range f.chosen.children {
			groups, firsts = append(groups, field{chosen: item}), append(firsts, item)
		}
	}
	for i, n := range f.values {
		if n.shape != array {
			continue
		}
		// An item that first appears late cannot reach a majority.
		couldWin := 2*(len(f.values)-i) > f.voters
		for j, group := range align.Match(listOf(n.children), listOf(firsts), minSimilarity) {
			if item := n.children[j]; group != align.None {
				groups[group].values = append(groups[group].values, item)
			} else if couldWin {
				groups, firsts = append(groups, field{values: []*node{item}}), append(firsts, item)
			}
		}
	}
	var kept []field
	for _, g := range groups {
		if g.voters = len(g.values); 2*g.voters > f.voters || 2*g.voters == f.voters && g.chosen != nil {
			kept = append(kept, g)
		}
	}
	return kept
}

func listOf(items []*node) align.List {
	ids := make([]uint64, len(items))
	for i, item := range items {
		ids[i] = item.hash
	}
	return align.List{IDs: ids, Facts: func(i int) []uint64 { return items[i].facts() }}
}
