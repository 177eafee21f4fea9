package vote

import "slices"

// A choice is the sample that a vote returns, and how it was reached.
type choice struct {
	sample int
	// answer is the votes for the sample's answer. It is zero if there is none.
	answer count
	// byFields is set when fields or qualifiers ruled out an answer that led the count.
	byFields bool
}

// choose picks a sample from the winning kind. Early says that samples which could
// not change the answer were left out.
func (t *tally) choose(winner kind, groups []count, early bool) choice {
	switch {
	case winner.answered > 0 && early:
		// Only the largest variant is sure to have won had the rest arrived.
		b := t.ballots[t.topVariant.first]
		return choice{sample: t.byDetails(t.topVariant.first, b.identical), answer: t.groupOf(b)}
	case winner.answered > 0:
		group, byFields := t.chooseAnswer(winner, groups)
		inGroup := func(b Ballot) bool { return b.Status == Answered && t.groupOf(b) == group }
		return choice{t.byDetails(group.first, inGroup), group, byFields}
	case winner.tools != "":
		return choice{sample: t.byDetails(winner.first, winner.holds)}
	case t.kinds.mostlyRefusals():
		return choice{sample: t.kinds.refusals.first}
	case t.kinds.unanswered.n > 0:
		return choice{sample: t.kinds.unanswered.first}
	}
	return choice{sample: -1}
}

// chooseAnswer returns the winning group. One that has over half of the kind's
// answers always wins, which the exact modes rely on.
func (t *tally) chooseAnswer(of kind, groups []count) (group count, byFields bool) {
	leader, _ := t.leadingAnswer(groups, of.tools)
	beatsALeader := func(survived func(count) bool) bool {
		return slices.ContainsFunc(groups, func(g count) bool {
			return g.n == leader.n && t.ballots[g.first].Tools == of.tools && !survived(g)
		})
	}
	if usual, _ := t.leadingAnswer(t.ignoringRemarks(groups), of.tools); 2*usual.n > of.answered || !of.structuredMajority() {
		group = t.groupOf(t.ballots[usual.first])
		return group, usual.n > leader.n && beatsALeader(func(g count) bool { return t.alike(g, group) })
	}
	candidates := candidatesOf(t.ballots, of)
	for _, c := range candidates {
		c.group = t.groupOf(t.ballots[c.sample])
	}
	best := closest(candidates)
	return best[0].group, beatsALeader(func(g count) bool {
		return slices.ContainsFunc(best, func(c *candidate) bool { return c.group == g })
	})
}

// byDetails picks among equal samples, of which first is the earliest.
func (t *tally) byDetails(first int, equal func(Ballot) bool) int {
	if t.ballots[first].Details == nil {
		return first
	}
	var candidates []*candidate
	for i, b := range t.ballots {
		if b.Details != nil && equal(b) {
			candidates = append(candidates, newCandidate(i, b.Details))
		}
	}
	return closest(candidates)[0].sample
}
