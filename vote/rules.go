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
	// Lead, if set, makes the vote adaptive with a simpler rule: it starts this
	// many samples, and ends when one answer is this far ahead or cannot be caught.
	Lead int
	// Tiebreak, if over Samples, is how many samples a tied vote may grow to,
	// two at a time.
	Tiebreak int
	// MinAgreement and Expect are tests that the caller will put the result to.
	// Fast and Cheap go on until the samples still to come cannot change them.
	MinAgreement float64
	Expect       *Ballot
	// JudgePicks says that the caller will judge a result that is Undecided, and
	// JudgeGroups that it will Regroup one. Fast and Cheap then end early only
	// with a result that needs no judge.
	JudgePicks, JudgeGroups bool
}

// FirstRound returns how many samples a vote starts with.
func (r Rules) FirstRound() int {
	start, _ := r.next(&progress{limit: r.Samples})
	return start
}

// Cap returns the most samples that a vote can draw.
func (r Rules) Cap() int { return max(r.Samples, r.Tiebreak) }

// progress is a vote as it stands.
type progress struct {
	tally
	limit  int // Samples, plus what tie-breaks have added
	rounds int
	// expectedSeen is set once Rules.Expect has a vote that no later ballot can take away.
	expectedSeen bool
}

// next returns how many more samples to start now, or why the vote is over
// before its limit. It is asked only while some samples have yet to end.
func (r Rules) next(p *progress) (start int, stop Stop) {
	running, unstarted := len(p.ballots)-p.ended, p.limit-len(p.ballots)
	switch {
	case r.Mode == Adaptive || r.Lead > 0:
		if running > 0 {
			return 0, ""
		}
		if start = r.nextRound(p); start == 0 {
			return 0, StopLead
		}
		return start, ""
	case r.Mode == Fast || r.Mode == Cheap:
		need := r.needed(p)
		if need == 0 {
			return 0, StopDecided
		}
		if r.Mode == Cheap {
			return max(need-running, 0), ""
		}
	}
	return unstarted, ""
}
