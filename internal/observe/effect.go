package observe

import "math"

// Effect compares votes with plain calls. A vote's first sample is what a plain
// call would have returned, and what it would have cost.
type Effect struct {
	Votes     int64 `json:"votes"`     // those that reached a verdict
	Overruled int64 `json:"overruled"` // those among them that changed the answer
	Unclear   int64 `json:"unclear"`   // those among them that ended in a tie, or with no answer
	Undecided int64 `json:"undecided"` // the rest: skipped, dropped, failed or abandoned

	// Low and High are the 95% Wilson interval of Overruled/Votes.
	Low  float64 `json:"low"`
	High float64 `json:"high"`

	Samples ExtraCost `json:"samples"` // always known, where a stream may report no tokens
	Tokens  ExtraCost `json:"tokens"`
	Dollars ExtraCost `json:"dollars"`
}

// ExtraCost sums, in one unit, the votes whose cost is known in that unit.
type ExtraCost struct {
	Votes int64   `json:"votes"`
	First float64 `json:"first"` // the first samples
	Extra float64 `json:"extra"` // all other calls
}

func (e *Effect) add(r *Record) {
	v := &r.Vote
	if !r.decided() {
		e.Undecided++
		return
	}
	e.Votes++
	if v.Overruled {
		e.Overruled++
	}
	if v.Outcome == "tie" || v.Outcome == "no-answer" {
		e.Unclear++
	}
	tokens, cost := r.InputTokens+r.OutputTokens, r.Cost
	if !v.Shadow { // a shadow vote's record already leaves out its first sample
		tokens, cost = tokens-v.FirstTokens, cost-v.FirstCost
	}
	e.Samples.add(1, float64(v.Used-1))
	e.Tokens.add(float64(v.FirstTokens), float64(tokens))
	if r.Priced {
		e.Dollars.add(dollars(v.FirstCost), dollars(cost))
	}
}

// add leaves out a vote whose first sample's cost is unknown, since the whole
// vote would then look like extra cost.
func (c *ExtraCost) add(first, extra float64) {
	if first > 0 {
		c.Votes++
		c.First += first
		c.Extra += max(extra, 0)
	}
}

// setInterval sets Low and High. The Wilson interval stays useful while no vote
// has overruled, where the normal approximation has no width.
func (e *Effect) setInterval() {
	const z = 1.959964
	if e.Votes == 0 {
		e.Low, e.High = 0, 1
		return
	}
	k, n := float64(e.Overruled), float64(e.Votes)
	centre := (k + z*z/2) / (n + z*z)
	margin := z * math.Sqrt(k*(n-k)/n+z*z/4) / (n + z*z)
	e.Low, e.High = max(centre-margin, 0), min(centre+margin, 1)
}
