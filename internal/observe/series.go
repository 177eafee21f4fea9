package observe

import "time"

// Series is consecutive periods of one length, the last of which is still open.
type Series struct {
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"step_seconds"`
	Periods     []Tally   `json:"periods"`
}

func newSeries(span, step time.Duration) Series {
	return Series{StepSeconds: int64(step.Seconds()), Periods: make([]Tally, span/step)}
}

// moveTo makes the last period the one that holds now, and returns it. A series
// moves only when it is used, so nothing runs while the proxy is idle.
func (s *Series) moveTo(now time.Time) *Tally {
	n := int64(len(s.Periods))
	first := now.Unix()/s.StepSeconds - n + 1
	if passed := first - s.Start.Unix()/s.StepSeconds; passed != 0 {
		within := func(i int64) int64 { return min(max(i, 0), n) }
		moved := make([]Tally, n)
		copy(moved[within(-passed):], s.Periods[within(passed):]) // passed is negative if the clock was set back
		s.Start, s.Periods = time.Unix(first*s.StepSeconds, 0), moved
	}
	return &s.Periods[n-1]
}

// Tally sums the votes of a period, live and shadow.
type Tally struct {
	Outcomes [len(outcomes)]int64 `json:"outcomes"`

	Votes     int64   `json:"votes"`     // those that reached a verdict
	Counted   int64   `json:"counted"`   // those that have an agreement
	Agreement float64 `json:"agreement"` // the sum over Counted
	Ties      int64   `json:"ties"`

	// Samples, over every vote that began.
	Asked  int64 `json:"asked"`
	Used   int64 `json:"used"`
	Saved  int64 `json:"saved"`
	Failed int64 `json:"failed"`
}

func (t *Tally) add(r *Record) {
	v := &r.Vote
	t.Outcomes[r.outcomeIndex()]++
	if r.voted() {
		t.Asked += int64(v.Asked)
		t.Used += int64(v.Used)
		t.Saved += int64(r.saved())
		t.Failed += int64(v.Failed)
	}
	if r.decided() {
		t.Votes++
	}
	if r.tied() {
		t.Ties++
	}
	if r.counted() {
		t.Counted++
		t.Agreement += v.Agreement
	}
}
