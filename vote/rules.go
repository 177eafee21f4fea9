package vote

import (
	"fmt"
	"slices"
	"strings"
)

// Mode says when samples start and when a vote may end.
type Mode uint8

// Fast and Cheap reach the result that All would reach on the same samples.
// Adaptive is a heuristic. None of them votes on whichever samples finish
// first, because short answers are biased.
const (
	All      Mode = iota // start every sample and wait for all
	Fast                 // start every sample; end once the rest cannot matter
	Cheap                // start only as many as could settle it
	Adaptive             // draw rounds until one answer has a clear lead
)

var modeNames = [...]string{"all", "fast", "cheap", "adaptive"}

// String returns the name that [ParseMode] reads.
func (m Mode) String() string {
	if m > Adaptive {
		return fmt.Sprintf("Mode(%d)", uint8(m))
	}
	return modeNames[m]
}

// ParseMode reads a mode's name, in any letter case.
func ParseMode(name string) (Mode, error) {
	at := slices.Index(modeNames[:], strings.ToLower(name))
	if at < 0 {
		return 0, fmt.Errorf("%.40q is not a mode: use all, fast, cheap or adaptive", name)
	}
	return Mode(at), nil
}

// Rules say how a vote is held. Samples must be at least 1.
type Rules struct {
	Samples int
	Mode    Mode
	// Tiebreak, if over Samples, is how many samples a tied vote may grow to,
	// two at a time.
	Tiebreak int
	// MinAgreement and Expect are tests that the caller will put the result to.
	// Fast and Cheap go on until the samples still to come cannot change them.
	MinAgreement float64
	Expect       *Ballot
}

// FirstRound returns how many samples a vote starts with.
func (r Rules) FirstRound() int {
	start, _ := r.next(&tally{}, progress{limit: r.Samples})
	return start
}

// Cap returns the most samples that a vote can draw.
func (r Rules) Cap() int { return max(r.Samples, r.Tiebreak) }

type progress struct {
	limit   int // Samples, plus what tie-breaks have added
	started int
	rounds  int
}

// next returns how many more samples to start now, or why the vote is over
// before its limit. It is asked only while some samples have yet to end.
func (r Rules) next(t *tally, p progress) (start int, stop Stop) {
	running, unstarted := p.started-t.ended, p.limit-p.started
	switch r.Mode {
	case Fast, Cheap:
		need := r.needed(t, p.limit)
		if need == 0 {
			return 0, StopDecided
		}
		if r.Mode == Cheap {
			return max(need-running, 0), ""
		}
	case Adaptive:
		if running > 0 {
			return 0, ""
		}
		if start = adaptiveBatch(t, p); start == 0 {
			return 0, StopLead
		}
		return start, ""
	}
	return unstarted, ""
}

// needed returns how many more samples it would take to settle the vote if
// they all agreed with the front runner, or all refused: 0 when nothing can
// change the result.
func (r Rules) needed(t *tally, limit int) int {
	open := limit - t.ended
	least := 0
	if r.Expect != nil {
		if _, certain := t.votesFor(*r.Expect); certain == 0 {
			least = 1
		}
	}
	front, rival := frontRunner(t.groups())
	rival = max(rival, t.decliners(front.tool))
	doomed := float64(front.n+open)/float64(limit) < r.MinAgreement
	for k := least; k < open; k++ {
		votes, rest := front.largestVariant.n+k, open-k
		won := votes > rival+rest && (doomed || float64(votes)/float64(limit) >= r.MinAgreement)
		refused := t.refusals.n+k > t.prose.n+t.calls.n+rest
		if won || refused {
			return k
		}
	}
	return open
}

// frontRunner returns the group with the largest largestVariant, and the most votes that
// could stand against that largestVariant without any new ballot for them.
func frontRunner(groups []group) (front group, rival int) {
	for _, g := range groups {
		if g.largestVariant.n > front.largestVariant.n {
			front, g = g, front
		}
		rival = max(rival, g.n)
	}
	return front, max(rival, front.n-front.largestVariant.n)
}

// adaptiveBatch returns the size of the next round, or 0 to stop. The round is
// what would give a clear lead if it all agreed, plus one sample for each that
// has disagreed so far, which saves rounds on hard questions.
func adaptiveBatch(t *tally, p progress) int {
	if len(t.values) == 0 && p.rounds >= 2 {
		return 0
	}
	top, second, decliners := t.standing(t.groups())
	top, second = max(top, decliners), max(second, min(top, decliners))
	need := 0
	for !clearLead(t.ended+need, top+need, second, p.limit) {
		need++
	}
	if need == 0 {
		return 0
	}
	return min(need+t.ended-top, p.limit-t.ended)
}

// clearLead asks for a smaller lead, in standard deviations, the more samples
// have ended: a question that is still close by then gains little from more.
func clearLead(ended, top, second, limit int) bool {
	lead := top - second
	return lead >= limit-ended ||
		top == ended && ended >= 4 ||
		lead > 0 && lead*lead*ended >= 16*(top+second)
}
