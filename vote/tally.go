package vote

import (
	"cmp"
	"slices"
)

// A count is some samples counted together.
type count struct {
	n     int
	first int // the earliest-started of them
}

func (b count) plus(other count) count {
	switch {
	case b.n == 0:
		return other
	case other.n == 0:
		return b
	}
	return count{b.n + other.n, min(b.first, other.first)}
}

// compareCounts orders the larger count first, and of equal ones the earlier.
func compareCounts(a, b count) int {
	return cmp.Or(b.n-a.n, a.first-b.first)
}

// qualifiers are what a ballot says of its value. Either may be empty.
type qualifiers struct{ unit, subject string }

// A variant is the ballots that are identical.
type variant struct {
	qualifiers
	count
}

// A value is the ballots that share a key.
type value struct {
	key      string
	tool     bool
	variants []variant
}

// disputes says which qualifiers a value was given in more than one way. Only
// those keep its ballots apart.
type disputes struct{ unit, subject bool }

func disputesAmong(variants []variant, seen qualifiers) (d disputes) {
	for _, f := range variants {
		d.unit = d.unit || conflict(seen.unit, f.unit)
		d.subject = d.subject || conflict(seen.subject, f.subject)
		seen = qualifiers{cmp.Or(seen.unit, f.unit), cmp.Or(seen.subject, f.subject)}
	}
	return d
}

func conflict(a, b string) bool { return a != "" && b != "" && a != b }

func (d disputes) join(a, b qualifiers) bool {
	return (!d.unit || a.unit == b.unit) && (!d.subject || a.subject == b.subject)
}

// A group is the ballots that vote together as things stand. A later ballot with
// another qualifier can split it, but can never split its largestVariant, the largest variant.
type group struct {
	count
	largestVariant variant
	tool           bool
}

// A tally counts ballots in whatever order they arrive.
type tally struct {
	values   []value
	ended    int
	refusals count
	prose    count // finished replies that call no tool, answered or not
	calls    count // finished replies that call one
}

func (t *tally) add(index int, b Ballot) {
	t.ended++
	one := count{1, index}
	switch {
	case b.Status == Refused:
		t.refusals = t.refusals.plus(one)
	case b.finished() && b.Tool:
		t.calls = t.calls.plus(one)
	case b.finished():
		t.prose = t.prose.plus(one)
	}
	if b.Status != Answered {
		return
	}
	at := slices.IndexFunc(t.values, func(v value) bool { return v.key == b.Key && v.tool == b.Tool })
	if at < 0 {
		at = len(t.values)
		t.values = append(t.values, value{key: b.Key, tool: b.Tool})
	}
	v := &t.values[at]
	if f := slices.IndexFunc(v.variants, func(f variant) bool { return f.qualifiers == b.qualifiers() }); f >= 0 {
		v.variants[f].count = v.variants[f].plus(one)
	} else {
		v.variants = append(v.variants, variant{b.qualifiers(), one})
	}
}

// groups returns the answers, the leader first.
func (t *tally) groups() []group {
	groups := make([]group, 0, len(t.values))
	for _, v := range t.values {
		d, start := disputesAmong(v.variants, qualifiers{}), len(groups)
		for _, f := range v.variants {
			at := slices.IndexFunc(groups[start:], func(g group) bool { return d.join(g.largestVariant.qualifiers, f.qualifiers) })
			if at < 0 {
				groups = append(groups, group{f.count, f, v.tool})
				continue
			}
			g := &groups[start+at]
			if g.count = g.plus(f.count); compareCounts(f.count, g.largestVariant.count) < 0 {
				g.largestVariant = f
			}
		}
	}
	slices.SortFunc(groups, func(a, b group) int { return compareCounts(a.count, b.count) })
	return groups
}

// decliners counts the samples that stand against an answer by not giving one.
func (t *tally) decliners(tool bool) int {
	if tool {
		return t.refusals.n + t.prose.n
	}
	return t.refusals.n
}

// standing returns the leader's votes, the runner-up's, and the samples that
// decline to go along with the leader.
func (t *tally) standing(groups []group) (top, second, decliners int) {
	if len(groups) > 0 {
		top = groups[0].n
	}
	if len(groups) > 1 {
		second = groups[1].n
	}
	toolLeads := slices.ContainsFunc(groups, func(g group) bool { return g.tool && g.n == top })
	return top, second, t.decliners(toolLeads)
}

// votesFor counts the ballots that want would vote with if it were cast too,
// and how many of those no later ballot could take away.
func (t *tally) votesFor(want Ballot) (votes, certain int) {
	for _, v := range t.values {
		if v.key != want.Key {
			continue
		}
		d := disputesAmong(v.variants, want.qualifiers())
		for _, f := range v.variants {
			if d.join(f.qualifiers, want.qualifiers()) {
				votes += f.n
			}
			if f.qualifiers == want.qualifiers() {
				certain += f.n
			}
		}
	}
	return votes, certain
}
