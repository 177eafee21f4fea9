package observe

import "time"

// Series is consecutive periods of one length, the last of which is still open.
type Series struct {
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"step_seconds"`
	Periods     []Tally   `json:"periods"`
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

// ring holds the latest periods of one length. A slot is emptied when it is
// next touched, so nothing runs while the proxy is idle.
type ring struct {
	step  int64 // seconds
	slots []slot
}

type slot struct {
	period int64 // steps since the Unix epoch
	tally  Tally
}

func newRing(span, step time.Duration) ring {
	return ring{step: int64(step.Seconds()), slots: make([]slot, span/step)}
}

func (r ring) period(t time.Time) int64 { return t.Unix() / r.step }

func (r ring) at(period int64) *Tally {
	s := &r.slots[uint64(period)%uint64(len(r.slots))]
	if s.period != period {
		*s = slot{period: period}
	}
	return &s.tally
}

func (r ring) series(now time.Time) Series {
	first := r.period(now) - int64(len(r.slots)) + 1
	s := Series{Start: time.Unix(first*r.step, 0), StepSeconds: r.step, Periods: make([]Tally, len(r.slots))}
	for i := range s.Periods {
		s.Periods[i] = *r.at(first + int64(i))
	}
	return s
}
