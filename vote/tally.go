package vote

import (
	"cmp"
	"slices"
)

// A value is the ballots that share a key.
type value struct {
	n             int
	variants      []count // the ballots of each are identical
	unit, subject qualifier
	remarked      bool // a ballot's subject is a remark
}

// A qualifier is a value's unit or its subject. It keeps ballots apart only once
// the vote has shown it in two ways.
type qualifier struct {
	seen     string
	disputed bool
}

func (q qualifier) with(s string) qualifier {
	return qualifier{cmp.Or(q.seen, s), q.disputed || conflict(q.seen, s)}
}

func (v value) with(b Ballot) value {
	v.n, v.remarked = v.n+1, v.remarked || b.Remark
	v.unit, v.subject = v.unit.with(b.Unit), v.subject.with(b.Subject)
	return v
}

// joins reports whether no qualifier keeps two of the value's ballots apart.
func (v value) joins(a, b Ballot) bool {
	return (!v.unit.disputed || a.Unit == b.Unit) && (!v.subject.disputed || a.Subject == b.Subject)
}

// A tally counts ballots in whatever order they arrive.
type tally struct {
	ballots []Ballot // one for each sample started
	ended   int
	kinds   kinds

	values     map[string]value // by key
	topValues  topTwo[string]
	topVariant count
}

// add counts the ballot of a sample that has ended.
func (t *tally) add(sample int) {
	b, one := t.ballots[sample], count{1, sample}
	t.ended++
	t.kinds.add(one, b)
	if b.Status != Answered {
		return
	}
	v := t.values[b.Key].with(b)
	at := slices.IndexFunc(v.variants, func(c count) bool { return b.identical(t.ballots[c.first]) })
	if at < 0 {
		at, v.variants = len(v.variants), append(v.variants, count{})
	}
	v.variants[at] = v.variants[at].plus(one)
	if v.variants[at].n > t.topVariant.n {
		t.topVariant = v.variants[at]
	}
	t.values[b.Key] = v
	t.topValues.update(b.Key, v.n)
}

// groupOf returns the ballots that vote with an answered one as things stand. A
// later ballot with another unit or subject can split a group, but never a variant.
func (t *tally) groupOf(b Ballot) (group count) {
	v := t.values[b.Key]
	for _, variant := range v.variants {
		if other := t.ballots[variant.first]; other.Tools == b.Tools && v.joins(b, other) {
			group = group.plus(variant)
		}
	}
	return group
}

// groups returns the votes for each answer, the most first.
func (t *tally) groups() []count {
	groups := make([]count, 0, len(t.values))
	for i, b := range t.ballots {
		if group := t.groupOf(b); b.Status == Answered && group.first == i {
			groups = append(groups, group)
		}
	}
	slices.SortFunc(groups, compareCounts)
	return groups
}

// alike reports whether two groups are one, or only remarks keep them apart.
func (t *tally) alike(g, other count) bool {
	a, b := &t.ballots[g.first], &t.ballots[other.first]
	if a.Key != b.Key || a.Tools != b.Tools {
		return false
	}
	v := t.values[a.Key]
	return g == other || v.remarked && (!v.unit.disputed || a.Unit == b.Unit)
}

// ignoringRemarks is like groups, with each group counted in the largest that is alike.
func (t *tally) ignoringRemarks(groups []count) []count {
	if !slices.ContainsFunc(t.ballots, func(b Ballot) bool { return b.Remark }) {
		return groups
	}
	var joined []count
	for _, g := range groups {
		if at := slices.IndexFunc(joined, func(other count) bool { return t.alike(g, other) }); at >= 0 {
			joined[at].n += g.n
		} else {
			joined = append(joined, g)
		}
	}
	slices.SortFunc(joined, compareCounts)
	return joined
}

// leadingAnswer returns the largest of the groups that come with these tools, and
// its contest with the next.
func (t *tally) leadingAnswer(groups []count, tools string) (leader count, c contest) {
	for _, group := range groups {
		switch {
		case t.ballots[group.first].Tools != tools:
		case leader.n > 0:
			return leader, contest{leader.n, group.n}
		default:
			leader = group
		}
	}
	return leader, contest{votes: leader.n}
}

// matcher returns a test of whether a ballot would vote with want, were that cast too.
func (t *tally) matcher(want Ballot) func(Ballot) bool {
	v := t.values[want.Key].with(want)
	return func(b Ballot) bool { return b.Status == Answered && b.Key == want.Key && v.joins(b, want) }
}
