package vote

import "math"

// Outcome says how clear a vote was.
type Outcome string

// The outcomes of a count.
const (
	Unanimous Outcome = "unanimous" // every sample that ended
	Majority  Outcome = "majority"  // over half of them
	Plurality Outcome = "plurality" // more than any other answer
	Closest   Outcome = "closest"   // whole answers were tied or favoured another, and fields or qualifiers chose
	Tie       Outcome = "tie"
	NoAnswer  Outcome = "no-answer" // replies without an answer won, or every sample failed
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
	// Winner is the sample to return, or -1 if every sample failed. It has no
	// answer with NoAnswer, and may have none with Tie.
	Winner int
	// Agreement is the votes for the winner's answer divided by Samples.
	Agreement float64
	// Tie is set when kinds are tied, or the winner's answer is not the sole
	// leader of Votes. It is always set with the outcomes Tie and Closest.
	Tie bool
	// Declined is set when replies without an answer won, and they are mostly
	// refusals or stand against a tool call.
	Declined bool
	// Overruled is set when the first sample ended, and its answer or its lack of
	// one is not the winner's.
	Overruled bool
	Votes     []int // for each whole answer of every kind, in falling order
	Samples   int   // those that ended
	Failed    int   // those of Samples that cast no vote
	Expected  int   // the votes for Rules.Expect
	Stopped   Stop
	// Ballots has an entry for each sample started, in that order.
	Ballots []Ballot

	answers []count // behind Votes
	expect  *Ballot
}

// newResult counts a vote as it stands.
func newResult(t *tally, expect *Ballot, stopped Stop) Result {
	groups := t.groups()
	kind, tied := t.kinds.leader()
	chosen := t.choose(kind, groups, stopped == StopDecided)

	r := Result{Samples: t.ended, Stopped: stopped, Ballots: t.ballots, expect: expect}
	r.describe(groups, chosen, tied)
	r.Declined = kind.noAnswer && !tied && (t.kinds.mostlyRefusals() || t.kinds.toolAnswers > 0)
	if expect != nil {
		r.Expected = len(r.samples(t.matcher(*expect)))
	}
	return r
}

// describe sets the figures that follow from the answers and the choice among them.
func (r *Result) describe(answers []count, chosen choice, tiedKinds bool) {
	r.answers, r.Votes, r.Failed = answers, make([]int, len(answers)), r.Samples
	for i, a := range answers {
		r.Votes[i] = a.n
		r.Failed -= a.n
	}
	votes := chosen.answer.n
	r.Winner, r.Agreement = chosen.sample, float64(votes)/float64(max(r.Samples, 1))
	r.Tie = tiedKinds || votes > 0 && len(answers) > 1 && answers[1].n >= votes
	if votes > 0 {
		r.Overruled = chosen.answer.first > 0 && r.Ballots[0].Status != Cancelled
	} else {
		r.Overruled = len(r.Ballots) > 0 && r.Ballots[0].Status == Answered
	}
	switch {
	case len(answers) == 0, votes == 0 && !tiedKinds:
		r.Outcome = NoAnswer
	case r.Tie && chosen.byFields && !tiedKinds:
		r.Outcome = Closest
	case r.Tie:
		r.Outcome = Tie
	case votes == r.Samples:
		r.Outcome = Unanimous
	case 2*votes > r.Samples:
		r.Outcome = Majority
	default:
		r.Outcome = Plurality
	}
}

// Cancelled returns how many samples were started but not waited for.
func (r Result) Cancelled() int { return len(r.Ballots) - r.Samples }

// Firsts returns, for each entry of Votes, that answer's earliest-started sample.
func (r Result) Firsts() []int {
	firsts := make([]int, len(r.answers))
	for i, a := range r.answers {
		firsts[i] = a.first
	}
	return firsts
}

// Counted lists the samples that the winner was chosen from: those of its kind
// that have an answer. It is empty if the winner has none.
func (r Result) Counted() []int {
	if !r.answered() {
		return nil
	}
	tools := r.Ballots[r.Winner].Tools
	return r.samples(func(b Ballot) bool { return b.Status == Answered && b.Tools == tools })
}

// Mean returns the mean of the answers, or nil unless the winner has one and
// every answer is a number.
func (r Result) Mean() *float64 {
	var sum, n float64
	for _, b := range r.Ballots {
		if b.Status != Answered {
			continue
		}
		if !b.Numeric {
			return nil
		}
		sum, n = sum+b.Number, n+1
	}
	if !r.answered() || math.IsInf(sum, 0) || math.IsNaN(sum) {
		return nil
	}
	return new(sum / n)
}

// Disputed returns the fields of the winner's answer on which the samples of
// Counted differ: at most [MaxDisputes], the weakest first. It compares the
// samples anew on each call.
func (r Result) Disputed() []Dispute {
	if !r.answered() || r.Ballots[r.Winner].Fields == nil {
		return nil
	}
	winner, counted := r.Ballots[r.Winner], r.Counted()
	c := comparison{lacking: make([]int, len(winner.Fields.nodes)), gapAt: map[gapKey]int{}}
	for _, i := range counted {
		switch b := r.Ballots[i]; {
		case b.Joins(winner):
		case b.Fields == nil: // a plain answer lacks everything
			c.lacking[0]++
		default:
			c.compare(winner.Fields.part(0), b.Fields.part(0))
		}
	}
	return c.disputes(winner.Fields, len(counted), r.Samples)
}

func (r Result) answered() bool {
	return r.Winner >= 0 && r.Winner < len(r.Ballots) && r.Ballots[r.Winner].Status == Answered
}

func (r Result) samples(test func(Ballot) bool) []int {
	var samples []int
	for i, b := range r.Ballots {
		if test(b) {
			samples = append(samples, i)
		}
	}
	return samples
}
