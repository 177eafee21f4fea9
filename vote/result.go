package vote

// Outcome says how clear a vote was.
type Outcome string

// The outcomes of a count.
const (
	Unanimous Outcome = "unanimous" // every sample that ended
	Majority  Outcome = "majority"  // over half of them
	Plurality Outcome = "plurality" // more than any other answer
	Tie       Outcome = "tie"
	NoAnswer  Outcome = "no-answer" // none was found, or more samples declined
)

// Stop says why a vote ended short. It is empty for one that did not.
type Stop string

// The reasons to end short.
const (
	StopDecided Stop = "decided" // the rest could not change the result
	StopLead    Stop = "lead"    // the adaptive rule saw enough
	StopTimeout Stop = "timeout"
	StopBudget  Stop = "budget"
	StopErrors  Stop = "errors" // every call failed in a way that more would repeat
)

// Result is the count of a finished vote.
type Result struct {
	Outcome Outcome
	// Winner is the sample to return: the leading answer's earliest-started
	// one, or with NoAnswer the best reply. It is -1 if every sample failed.
	Winner int
	// Agreement is the leader's votes divided by Samples, and 0 with NoAnswer.
	Agreement float64
	// Declined is set when refusals, or replies that call no tool, prevailed.
	Declined bool
	// Overruled is set when the first sample ended and did not win.
	Overruled bool
	Votes     []int // for each answer, in falling order
	Samples   int   // those that ended
	Failed    int   // those of Samples that cast no vote
	Expected  int   // the votes for Rules.Expect
	Stopped   Stop
	// Ballots has an entry for each sample started, in that order.
	Ballots []Ballot
}

// Cancelled returns how many samples were started but not waited for.
func (r Result) Cancelled() int { return len(r.Ballots) - r.Samples }

// Undecided reports whether the count left the choice open, so that a judge
// could make it. Declining is a choice.
func (r Result) Undecided() bool {
	return r.Outcome == Tie || r.Outcome == NoAnswer && !r.Declined
}

// Candidates lists the samples that a judge may choose from: finished replies,
// less tool calls that more samples declined, and refusals if they are level
// with the leader.
func (r Result) Candidates() []int {
	t, callers := r.recount(), map[Ballot]int{}
	for _, b := range r.Ballots {
		callers[b]++
	}
	var candidates []int
	for i, b := range r.Ballots {
		switch {
		case b.finished() && (!b.Tool || callers[b] >= t.decliners(true)),
			b.Status == Refused && len(r.Votes) > 0 && t.refusals.n >= r.Votes[0]:
			candidates = append(candidates, i)
		}
	}
	return candidates
}

// Firsts returns, for each entry of Votes, that answer's earliest-started sample.
func (r Result) Firsts() []int {
	firsts := make([]int, len(r.Votes))
	for i, g := range r.recount().groups() {
		firsts[i] = g.first
	}
	return firsts
}

func (r Result) recount() *tally {
	var t tally
	for i, b := range r.Ballots {
		t.add(i, b)
	}
	return &t
}

// result counts the vote as it stands.
func (t *tally) result(ballots []Ballot, stopped Stop) Result {
	groups := t.groups()
	r := Result{Samples: t.ended, Failed: t.ended, Stopped: stopped, Ballots: ballots, Votes: make([]int, len(groups))}
	for i, g := range groups {
		r.Votes[i] = g.n
		r.Failed -= g.n
	}
	top, second, decliners := t.standing(groups)
	switch {
	case top == 0:
		r.Outcome = NoAnswer
		r.Winner, r.Declined = t.bestReply()
		return r
	case decliners > top:
		r.Outcome, r.Declined, r.Winner = NoAnswer, true, t.refusals.first
		if prose := decliners - t.refusals.n; prose > t.refusals.n {
			r.Winner = t.prose.first
		}
		return r
	case second == top || decliners == top:
		r.Outcome = Tie
	case top == t.ended:
		r.Outcome = Unanimous
	case 2*top > t.ended:
		r.Outcome = Majority
	default:
		r.Outcome = Plurality
	}
	r.Agreement = float64(top) / float64(t.ended)
	r.Winner = groups[0].first
	r.Overruled = r.Winner > 0 && ballots[0].Status != Cancelled
	if stopped == StopDecided {
		// Only the largestVariant is sure to have won had the rest arrived.
		r.Winner = groups[0].largestVariant.first
	}
	return r
}

// bestReply chooses among samples of which none has an answer.
func (t *tally) bestReply() (index int, declined bool) {
	switch {
	case t.calls.n > t.decliners(true):
		return t.calls.first, false
	case t.refusals.n > t.prose.n:
		return t.refusals.first, true
	case t.prose.n > 0:
		return t.prose.first, false
	}
	return -1, false
}
