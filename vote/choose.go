package vote

import "slices"

// A choice is the sample that a vote returns, and how it was reached.
type choice struct {
	sample int
	// answer is the votes for the sample's answer. It is zero if there is none.
	answer count
	// byFields is set when fields ruled out an answer that led the count.
	byFields bool
}

// A chooser picks a sample from the winning kind of a finished tally.
type chooser struct {
	tally   *tally
	groups  []group
	ballots []Ballot
	kind    kind
	// early is set when samples that could not change the answer were left out.
	early bool
}

func (c chooser) choose() choice {
	kinds := &c.tally.kinds
	switch {
	case c.kind.answered > 0:
		at, byFields := c.answer()
		return choice{c.sampleOf(at), c.groups[at].count, byFields}
	case c.kind.tools != "":
		return choice{sample: c.byDetails(c.kind.first, c.kind.holds)}
	case kinds.refusals.n > kinds.unanswered.n:
		return choice{sample: kinds.refusals.first}
	case kinds.unanswered.n > 0:
		return choice{sample: kinds.unanswered.first}
	}
	return choice{sample: -1}
}

// answer returns the place of the winning group. One that has over half of the
// kind's answers always wins, which the exact modes rely on.
func (c chooser) answer() (at int, byFields bool) {
	leader, contest := leadingAnswer(c.groups, c.kind.tools)
	if 2*contest.votes > c.kind.answered || !c.kind.structuredMajority() {
		return leader, false
	}
	groupOf := func(sample int) int { return c.tally.groupOf(c.ballots[sample]) }
	candidates := candidatesOf(c.ballots, c.kind)
	for i := range candidates {
		candidates[i].votes = c.groups[groupOf(candidates[i].sample)].n
	}
	best := closest(candidates)
	survived := make([]bool, len(c.groups))
	for _, sample := range best {
		survived[groupOf(sample)] = true
	}
	for i, g := range c.groups {
		byFields = byFields || g.tools == c.kind.tools && g.n == contest.votes && !survived[i]
	}
	return groupOf(best[0]), byFields
}

// sampleOf picks among the samples that gave one answer.
func (c chooser) sampleOf(at int) int {
	if c.early {
		// Only the largest variant is sure to have won had the rest arrived.
		first := c.groups[at].largestVariant.first
		return c.byDetails(first, func(b Ballot) bool {
			return b.Status == Answered && b.answer() == c.ballots[first].answer()
		})
	}
	return c.byDetails(c.groups[at].first, func(b Ballot) bool {
		return b.Status == Answered && c.tally.groupOf(b) == at
	})
}

// byDetails picks among equal samples, of which first is the earliest.
func (c chooser) byDetails(first int, equal func(Ballot) bool) int {
	if c.ballots[first].Details == nil {
		return first
	}
	var candidates []candidate
	for i, b := range c.ballots {
		if b.Details != nil && equal(b) {
			candidates = append(candidates, newCandidate(i, b.Details))
		}
	}
	return closest(candidates)[0]
}

// ranked returns the groups' counts, the largest first.
func ranked(groups []group) []count {
	counts := make([]count, len(groups))
	for i, g := range groups {
		counts[i] = g.count
	}
	slices.SortFunc(counts, compareCounts)
	return counts
}
