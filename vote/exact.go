package vote

import "sort"

// needed returns how many more samples would settle the vote if they all gave
// the leading answer, or all gave none. It is 0 when nothing still to come can
// change the result, which is when Fast and Cheap stop.
func (r Rules) needed(p *progress) int {
	open := p.limit - p.ended
	need := sort.Search(open, func(more int) bool {
		f := forecast{more, open - more}
		return r.answerSettled(p, f) || r.noAnswerSettled(p, f)
	})
	if need == 0 && r.Expect != nil && !p.expectedSeen {
		return 1
	}
	return need
}

// A forecast assumes that more of the samples still to come vote for the leader.
// The rest may do anything.
type forecast struct{ more, rest int }

// wins reports whether the leader is sure to win every one of the contests.
func (f forecast) wins(contests ...contest) bool {
	for _, c := range contests {
		if c.lead()+f.more <= f.rest {
			return false
		}
	}
	return true
}

// answerSettled reports whether the largest variant is sure to win. A later
// ballot can split its group, so the other ballots with its key count as rivals.
func (r Rules) answerSettled(p *progress, f forecast) bool {
	var leader Ballot
	var sameKey int
	if p.topVariant.n > 0 {
		leader = p.ballots[p.topVariant.first]
		sameKey = p.values[leader.Key].n
	}
	kinds := p.kinds.contests(p.kinds.of(leader.Tools))
	answers := contest{p.topVariant.n, max(sameKey-p.topVariant.n, p.topValues.besides(leader.Key))}
	if !f.wins(kinds[0], kinds[1], answers) {
		return false
	}

	// Where fields may decide, a lead is not enough: a last sample can shift them.
	votes, open := p.topVariant.n+f.more, f.more+f.rest
	worst := p.kinds.of(leader.Tools)
	worst.answered += open
	if worst.structured += f.rest; leader.Fields != nil {
		worst.structured += f.more
	}
	if worst.structuredMajority() && 2*votes <= worst.answered || r.JudgeGroups && 2*votes <= p.limit {
		return false
	}

	share := func(votes int) float64 { return float64(votes) / float64(p.limit) }
	return share(votes) >= r.MinAgreement || share(sameKey+open) < r.MinAgreement
}

// noAnswerSettled reports whether replies without an answer are sure to win, and
// it is sure whether the client gets a refusal.
func (r Rules) noAnswerSettled(p *progress, f forecast) bool {
	k := &p.kinds
	if kinds := k.contests(k.noAnswer()); !f.wins(kinds[:]...) {
		return false
	}
	if f.wins(contest{k.refusals.n, k.unanswered.n}) {
		return true
	}
	needsJudge := (r.JudgePicks || r.JudgeGroups) && k.toolAnswers == 0
	return !needsJudge && k.unanswered.n+f.more >= k.refusals.n+f.rest
}
