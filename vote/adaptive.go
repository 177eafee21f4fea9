package vote

import "slices"

// maxWithFields is where an adaptive vote on answers with several fields ends.
// Among many fields, some are always close.
const maxWithFields = 12

// nextRound returns the size of an adaptive vote's next round, or 0 to stop. The
// vote goes on until the kind is clear, and then the answer or each of its fields.
func (r Rules) nextRound(p *progress) int {
	if len(p.values) == 0 && p.rounds >= 2 {
		return 0
	}
	kind, _ := p.kinds.leader()
	kinds := p.kinds.contests(kind)
	contests, limit := kinds[:], p.limit

	var fields map[uint64]*fieldCount
	if kind.structuredMajority() {
		candidates := candidatesOf(p.ballots, kind)
		fields = countFields(candidates)
		several := len(fields) > 1 || slices.ContainsFunc(candidates, func(c *candidate) bool { return len(c.facts) > 1 })
		if several {
			limit = min(limit, maxWithFields)
		}
		// However much a lone number varies, it is not free text.
		loneNumber := !several && slices.ContainsFunc(candidates, func(c *candidate) bool { return c.fields.hasNumber })
		for _, f := range fields {
			if c, free := f.contest(len(candidates)); !free || loneNumber {
				contests = append(contests, c)
			}
		}
		if c := swapContest(candidates); c.rival > 0 {
			contests = append(contests, c)
		}
	}
	if len(fields) == 0 && kind.answered > 0 {
		_, c := p.leadingAnswer(p.groups(), kind.tools)
		contests = append(contests, c)
	}

	size := 0
	for _, c := range contests {
		size = max(size, r.roundFor(c, p.ended, limit))
	}
	return max(min(size, limit-p.ended), 0)
}

// roundFor returns how many more samples one contest asks for.
func (r Rules) roundFor(c contest, ended, limit int) int {
	if r.Lead > 0 {
		if c.lead() > limit-ended {
			return 0
		}
		return r.Lead - c.lead()
	}
	need := 0
	for !clearLead(contest{c.votes + need, c.rival}, ended+need, limit) {
		need++
	}
	if need == 0 {
		return 0
	}
	// One more for each sample that has disagreed saves rounds on hard questions.
	return need + ended - c.votes
}

// clearLead asks for a smaller lead, in standard deviations, the more samples
// have ended: a question that is still close by then gains little from more.
func clearLead(c contest, ended, limit int) bool {
	lead := c.lead()
	return ended >= limit || lead > limit-ended ||
		c.votes == ended && ended >= 4 ||
		lead > 0 && lead*lead*ended >= 16*(c.votes+c.rival)
}

// A fieldCount counts the values at one path. In a list, all that a sample has at
// the path is one value, in any order.
type fieldCount struct {
	top              topTwo[uint64]
	filled, distinct int
}

// countFields counts each field of the answers, by its path.
func countFields(candidates []*candidate) map[uint64]*fieldCount {
	fields := map[uint64]*fieldCount{}
	holders, values := map[uint64]int{}, map[uint64]uint64{}
	for _, c := range candidates {
		clear(values)
		for _, n := range c.fields.nodes {
			if n.shape == leaf {
				values[n.path] += n.fact
			}
		}
		for path, value := range values {
			if fields[path] == nil {
				fields[path] = &fieldCount{}
			}
			f := fields[path]
			if holders[value]++; holders[value] == 1 {
				f.distinct++
			}
			f.filled++
			f.top.update(value, holders[value])
		}
	}
	return fields
}

// contest returns the field's leading value against the next, with empty as a
// value too, and whether the field is free text, which more samples cannot settle.
func (f fieldCount) contest(samples int) (c contest, freeText bool) {
	empty := samples - f.filled
	if empty == f.filled {
		// More samples can settle whether it is filled. Ending here would let empty,
		// which is always worded alike, win.
		return contest{empty, f.filled}, false
	}
	if empty > 0 {
		f.distinct++
		f.top.update(0, empty)
	}
	return f.top.contest, samples >= 3 && 2*f.top.votes <= samples && 2*f.distinct > samples
}

// swapContest finds samples that hold the same values, but in different list items,
// such as two items with their quantities swapped. Counting each field apart cannot
// see that. It returns the commonest arrangement against the next of the same values.
func swapContest(candidates []*candidate) contest {
	type arrangement struct{ values, items uint64 }
	facts := countHolders(candidates)
	counts, top := map[arrangement]int{}, topTwo[arrangement]{}
	for _, c := range candidates {
		values, items := c.fields.usualItems(facts, len(candidates))
		s := arrangement{values: values}
		for _, item := range items {
			s.items += item
		}
		counts[s]++
		top.update(s, counts[s])
	}
	c := contest{votes: top.votes}
	for s, n := range counts {
		if s != top.leader && s.values == top.leader.values {
			c.rival = max(c.rival, n)
		}
	}
	return c
}
