package observe

import (
	"slices"
	"sync"
	"time"
)

const (
	verdictsPerList = 25

	// A verdict is weak under this agreement, which is review.below's default.
	weakAgreement = 0.6
)

// Status is what the status page shows. Its totals run from Started.
type Status struct {
	Started  time.Time `json:"started"`
	Now      time.Time `json:"now"`
	Requests int64     `json:"requests"`
	InFlight int64     `json:"in_flight"`
	Outcomes []string  `json:"outcomes"` // the order of every Tally.Outcomes
	Total    Tally     `json:"total"`
	Series   []Series  `json:"series"` // shortest first

	Live   Effect       `json:"live"`
	Shadow Effect       `json:"shadow"`
	Cost   Cost         `json:"cost"`
	Errors []ErrorCount `json:"errors"` // the commonest first

	// The latest verdicts of each list in verdictLists, newest first.
	Verdicts map[string][]Verdict `json:"verdicts"`
}

// Verdict is one finished vote.
type Verdict struct {
	Time      time.Time `json:"time"`
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Caller    string    `json:"caller"`
	Model     string    `json:"model"`
	Mode      string    `json:"mode"`
	Outcome   string    `json:"outcome"`
	Shadow    bool      `json:"shadow"`
	Overruled bool      `json:"overruled"`
	Agreement *float64  `json:"agreement"` // nil if nothing was counted
	Votes     string    `json:"votes"`
	Disputed  int       `json:"disputed"`
	Asked     int       `json:"asked"`
	Used      int       `json:"used"`
	Status    int       `json:"status"`
	Code      string    `json:"code"`
	Seconds   float64   `json:"seconds"`
	Dollars   *float64  `json:"dollars"` // nil unless every call was priced
}

func newVerdict(r *Record) Verdict {
	v := &r.Vote
	verdict := Verdict{
		ID: truncatedCopy(v.ID), Tenant: truncatedCopy(r.Tenant), Caller: truncatedCopy(r.Caller), Model: truncatedCopy(r.Model),
		Mode: truncatedCopy(v.Mode), Outcome: truncatedCopy(r.outcome()), Shadow: v.Shadow, Overruled: r.decided() && v.Overruled,
		Votes: JoinVotes(v.Votes), Disputed: v.Disputed, Asked: v.Asked, Used: v.Used,
		Status: r.Status, Code: r.Code, Seconds: r.Duration.Seconds(),
	}
	if r.counted() {
		verdict.Agreement = new(v.Agreement)
	}
	if r.Priced {
		verdict.Dollars = new(dollars(r.Cost))
	}
	return verdict
}

// verdictLists are kept apart, so that common verdicts cannot push out rare ones.
var verdictLists = [...]struct {
	name  string
	takes func(*Record) bool
}{
	{"all", func(*Record) bool { return true }},
	{"tied", func(r *Record) bool { return r.decided() && r.Vote.Tie }},
	{"weak", func(r *Record) bool { return r.counted() && r.Vote.Agreement < weakAgreement }},
	{"overruled", func(r *Record) bool { return r.decided() && r.Vote.Overruled }},
	{"failed", func(r *Record) bool { return r.outcome() == failed }},
}

// latestVerdicts holds the last verdictsPerList verdicts that were added.
type latestVerdicts struct {
	slots [verdictsPerList]Verdict
	added int
}

func (l *latestVerdicts) add(v Verdict) {
	l.slots[l.added%verdictsPerList] = v
	l.added++
}

func (l *latestVerdicts) newestFirst() []Verdict {
	verdicts := make([]Verdict, min(l.added, verdictsPerList))
	for i := range verdicts {
		verdicts[i] = l.slots[(l.added-1-i)%verdictsPerList]
	}
	return verdicts
}

// history remembers recent votes in a fixed amount of memory.
type history struct {
	started time.Time

	mu           sync.Mutex
	total        Tally
	rings        []ring
	live, shadow Effect
	latest       [len(verdictLists)]latestVerdicts
}

func newHistory() *history {
	return &history{started: time.Now(), rings: []ring{
		newRing(5*time.Minute, 5*time.Second),
		newRing(time.Hour, time.Minute),
		newRing(24*time.Hour, 30*time.Minute),
	}}
}

func (h *history) add(r *Record) {
	verdict := newVerdict(r)
	h.mu.Lock()
	defer h.mu.Unlock()
	verdict.Time = time.Now()
	h.total.add(r)
	for _, ring := range h.rings {
		ring.at(ring.period(verdict.Time)).add(r)
	}
	if r.Vote.Shadow {
		h.shadow.add(r)
	} else {
		h.live.add(r)
	}
	for i, list := range verdictLists {
		if list.takes(r) {
			h.latest[i].add(verdict)
		}
	}
}

func (h *history) status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := Status{
		Started: h.started, Now: time.Now(), Outcomes: slices.Clone(outcomes[:]), Total: h.total,
		Live: h.live.withInterval(), Shadow: h.shadow.withInterval(), Verdicts: map[string][]Verdict{},
	}
	for _, ring := range h.rings {
		s.Series = append(s.Series, ring.series(s.Now))
	}
	for i, list := range verdictLists {
		s.Verdicts[list.name] = h.latest[i].newestFirst()
	}
	return s
}
