package vote

import "cmp"

// An answer is all that tells two ballots' answers apart.
type answer struct{ key, unit, subject, tools string }

func (b Ballot) answer() answer { return answer{b.Key, b.Unit, b.Subject, b.Tools} }

// A variant is the ballots whose answers are identical.
type variant struct {
	answer
	count
	structured bool
	group      int // its place in the latest result of tally.groups
}

// A value is the ballots that share a key.
type value struct {
	n, variants   int
	unit, subject qualifier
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

func (v value) with(a answer) value {
	v.variants++
	v.unit, v.subject = v.unit.with(a.unit), v.subject.with(a.subject)
	return v
}

// reduce drops the qualifiers that keep nothing apart.
func (v value) reduce(a answer) answer {
	if !v.unit.disputed {
		a.unit = ""
	}
	if !v.subject.disputed {
		a.subject = ""
	}
	return a
}

// A group is the ballots that vote together as things stand. A later ballot with
// another unit or subject can split a group, but never a variant.
type group struct {
	count
	tools          string
	largestVariant count
}

// A tally counts ballots in whatever order they arrive, each in constant time.
type tally struct {
	ended int
	kinds kinds

	variants  []variant
	variantAt map[answer]int
	values    map[string]value // by key

	topVariants topTwo[int]
	topValues   topTwo[string]
}

func newTally() tally { return tally{variantAt: map[answer]int{}, values: map[string]value{}} }

func (t *tally) add(index int, b Ballot) {
	t.ended++
	t.kinds.add(index, b)
	if b.Status != Answered {
		return
	}
	a, value := b.answer(), t.values[b.Key]
	at, known := t.variantAt[a]
	if !known {
		at, value = len(t.variants), value.with(a)
		t.variantAt[a] = at
		t.variants = append(t.variants, variant{answer: a, structured: b.Fields != nil})
	}
	v := &t.variants[at]
	v.count = v.plus(count{1, index})
	t.topVariants.update(at, v.n)

	value.n++
	t.values[b.Key] = value
	t.topValues.update(b.Key, value.n)
}

// groups returns the answers, in no particular order.
func (t *tally) groups() []group {
	groups, groupAt := make([]group, 0, len(t.variants)), map[answer]int{}
	for i := range t.variants {
		v := &t.variants[i]
		v.group = len(groups)
		if value := t.values[v.key]; value.variants > 1 {
			reduced := value.reduce(v.answer)
			if at, known := groupAt[reduced]; known {
				v.group = at
			}
			groupAt[reduced] = v.group
		}
		if v.group == len(groups) {
			groups = append(groups, group{tools: v.tools})
		}
		g := &groups[v.group]
		if g.count = g.plus(v.count); compareCounts(v.count, g.largestVariant) < 0 {
			g.largestVariant = v.count
		}
	}
	return groups
}

// groupOf returns the place of an answered ballot in the latest result of groups.
func (t *tally) groupOf(b Ballot) int { return t.variants[t.variantAt[b.answer()]].group }

// matcher returns a test of whether a ballot would vote with want, were that cast too.
func (t *tally) matcher(want Ballot) func(Ballot) bool {
	v := t.values[want.Key].with(want.answer())
	return func(b Ballot) bool {
		b.Tools = want.Tools
		return b.Status == Answered && v.reduce(b.answer()) == v.reduce(want.answer())
	}
}

// leadingAnswer returns the place of the largest group that comes with these
// tools, and its contest with the next. The place is -1 if there is none.
func leadingAnswer(groups []group, tools string) (at int, c contest) {
	at = -1
	for i, g := range groups {
		switch {
		case g.tools != tools:
		case at < 0 || compareCounts(g.count, groups[at].count) < 0:
			at, c = i, contest{g.n, c.votes}
		default:
			c.rival = max(c.rival, g.n)
		}
	}
	return at, c
}
