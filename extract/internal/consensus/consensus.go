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

	lastParent *node // of a member: the object that holds the last of its values
}

// winner returns a value of the commonest option, or nil to leave the field out.
// Empty values vote too: otherwise whatever one document invents would win.
func (f field) winner() *node {
	var empty option
	votes := map[option]int{empty: f.voters - len(f.values)}
	for _, n := range f.values {
		votes[n.option()]++
	}
	best := f.chosen
	for _, n := range f.values {
		if votes[n.option()] > votes[best.option()] {
			best = n
		}
	}
	if votes[empty] > votes[best.option()] {
		return nil
	}
	return best
}

// append writes the field's winner. An object or an array is voted on part by part.
func (f field) append(out []byte, winner *node) []byte {
	var parts []field
	switch winner.option().brackets {
	case "":
		return append(out, winner.raw...)
	case "{}":
		parts = f.members()
	case "[]":
		parts = f.items()
	}
	out = append(out, winner.brackets[0])
	comma := ""
	for _, part := range parts {
		if n := part.winner(); n != nil {
			out, comma = append(out, comma...), ","
			if n.rawName != "" {
				out = append(append(out, n.rawName...), ':')
			}
			out = part.append(out, n)
		}
	}
	return append(out, winner.brackets[1])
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
	for _, child := range f.chosen.inside("{}") {
		member(child.name).chosen = child
	}
	for _, n := range f.values {
		for _, child := range n.inside("{}") {
			m := member(child.name)
			if m.lastParent == n { // Of repeated names the last counts, as in most JSON parsers.
				m.values = m.values[:len(m.values)-1]
			}
			m.values, m.lastParent = append(m.values, child), n
		}
	}
	return members
}

// items groups similar items across the arrays, and returns a field for each
// group that over half of them have, or half with the chosen one.
func (f field) items() []field {
	var groups []field
	var firsts []*node // each group is matched by its first item
	for _, item := range f.chosen.inside("[]") {
		groups, firsts = append(groups, field{chosen: item}), append(firsts, item)
	}
	for i, n := range f.values {
		// An item that first appears late cannot reach a majority.
		couldWin := 2*(len(f.values)-i) > f.voters
		for j, group := range align.Match(n.inside("[]"), firsts, minSimilarity) {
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
