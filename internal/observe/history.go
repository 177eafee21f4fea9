package observe

import (
	"slices"
	"sync"
	"time"
)

const recentVerdicts = 25

// Status is what the status page shows.
type Status struct {
	Started  time.Time `json:"started"`
	Now      time.Time `json:"now"`
	Requests int64     `json:"requests"`
	InFlight int64     `json:"in_flight"`
	Outcomes []string  `json:"outcomes"` // the order of every Tally.Outcomes
	Total    Tally     `json:"total"`    // since Started
	Series   []Series  `json:"series"`   // shortest first
	Recent   []Verdict `json:"recent"`   // newest first
}

// Tally sums the votes of a period.
type Tally struct {
	Outcomes  [len(outcomes)]int64 `json:"outcomes"`
	Votes     int64                `json:"votes"`     // without the skipped ones, like all that follows
	Agreement float64              `json:"agreement"` // the sum over Votes
	Overruled int64                `json:"overruled"`
	Ties      int64                `json:"ties"`
	Asked     int64                `json:"asked"`
	Used      int64                `json:"used"`
	Saved     int64                `json:"saved"`
}

// Series is consecutive periods of one length, the last of which is still open.
type Series struct {
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"step_seconds"`
	Periods     []Tally   `json:"periods"`
}

// Verdict is one finished vote.
type Verdict struct {
	Time      time.Time `json:"time"`
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Model     string    `json:"model"`
	Mode      string    `json:"mode"`
	Outcome   string    `json:"outcome"`
	Agreement float64   `json:"agreement"`
	Votes     string    `json:"votes"`
	Asked     int       `json:"asked"`
	Used      int       `json:"used"`
	Status    int       `json:"status"`
	Seconds   float64   `json:"seconds"`
}

func (t *Tally) add(v *Vote) {
	t.Outcomes[labelIndex(outcomes[:], v.Outcome)]++
	if !v.tallied() {
		return
	}
	t.Votes++
	t.Agreement += v.Agreement
	t.Asked += int64(v.Asked)
	t.Used += int64(v.Used)
	t.Saved += int64(v.saved())
	if v.Overruled {
		t.Overruled++
	}
	if v.Tie {
		t.Ties++
	}
}

// history remembers recent votes in a fixed amount of memory.
type history struct {
	started time.Time

	mu     sync.Mutex
	total  Tally
	rings  []ring
	recent [recentVerdicts]Verdict
	added  int // verdicts ever; the next goes to recent[added%recentVerdicts]
}

func newHistory() *history {
	return &history{started: time.Now(), rings: []ring{
		newRing(5*time.Minute, 5*time.Second),
		newRing(time.Hour, time.Minute),
		newRing(24*time.Hour, 30*time.Minute),
	}}
}

func (h *history) add(r *Record) {
	v := &r.Vote
	verdict := Verdict{
		ID: truncatedCopy(v.ID), Tenant: truncatedCopy(r.Tenant), Model: truncatedCopy(r.Model), Mode: truncatedCopy(v.Mode), Outcome: truncatedCopy(v.Outcome),
		Agreement: v.Agreement, Votes: JoinVotes(v.Votes), Asked: v.Asked, Used: v.Used,
		Status: r.Status, Seconds: r.Duration.Seconds(),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	verdict.Time = time.Now()
	h.total.add(v)
	for _, ring := range h.rings {
		ring.at(ring.period(verdict.Time)).add(v)
	}
	h.recent[h.added%recentVerdicts] = verdict
	h.added++
}

func (h *history) status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := Status{Started: h.started, Now: time.Now(), Outcomes: slices.Clone(outcomes[:]), Total: h.total}
	for _, ring := range h.rings {
		s.Series = append(s.Series, ring.series(s.Now))
	}
	s.Recent = make([]Verdict, min(h.added, recentVerdicts))
	for i := range s.Recent {
		s.Recent[i] = h.recent[(h.added-1-i)%recentVerdicts]
	}
	return s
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
