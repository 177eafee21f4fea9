package observe

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	verdictsPerList = 25

	// A verdict is weak under this agreement, which is review.below's default.
	weakAgreement = 0.6
)

// verdictLists are kept apart, so that common verdicts cannot push out rare ones.
var verdictLists = [...]struct {
	name  string
	takes func(*Record) bool
}{
	{"all", func(*Record) bool { return true }},
	{"tied", (*Record).tied},
	{"weak", func(r *Record) bool { return r.counted() && r.Vote.Agreement < weakAgreement }},
	{"overruled", (*Record).overruled},
	{"failed", func(r *Record) bool { return r.outcome() == failed }},
}

// history keeps what the status page shows, in a bounded amount of memory.
type history struct {
	mu          sync.Mutex
	totals      Status // less what status derives
	nanodollars int64
	verdicts    [len(verdictLists)][]*Verdict // newest first, and never changed once listed
}

func newHistory() *history {
	return &history{totals: Status{Started: time.Now(), Series: []Series{
		newSeries(5*time.Minute, 5*time.Second),
		newSeries(time.Hour, time.Minute),
		newSeries(24*time.Hour, 30*time.Minute),
	}}}
}

// add takes in a request, or a shadow vote, which is none.
func (h *history) add(r *Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &h.totals
	if !r.Vote.Shadow {
		s.addRequest(r)
	}
	h.nanodollars += max(r.Cost, 0)
	if r.Priced {
		s.Cost.Priced++
	} else if !r.Vote.Shadow && r.InputTokens+r.OutputTokens > 0 {
		s.Cost.Unpriced++
	}
	if r.outcome() == "" {
		return
	}
	verdict := newVerdict(r)
	s.Total.add(r)
	for i := range s.Series {
		s.Series[i].moveTo(verdict.Time).add(r)
	}
	if r.Vote.Shadow {
		s.Shadow.add(r)
	} else {
		s.Live.add(r)
	}
	for i, list := range verdictLists {
		if kept := h.verdicts[i]; list.takes(r) {
			h.verdicts[i] = slices.Insert(kept[:min(len(kept), verdictsPerList-1)], 0, &verdict)
		}
	}
}

// status returns a copy whose lists are never nil, so that they are never null in JSON.
func (h *history) status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.totals
	s.Now, s.Outcomes, s.Cost.Dollars = time.Now(), slices.Clone(outcomes[:]), dollars(h.nanodollars)
	s.Live.setInterval()
	s.Shadow.setInterval()
	s.Errors = append([]ErrorCount{}, s.Errors...)
	slices.SortStableFunc(s.Errors, func(a, b ErrorCount) int { return cmp.Compare(b.Count, a.Count) })
	s.Series = slices.Clone(s.Series)
	for i, series := range s.Series {
		s.Series[i].Periods = slices.Clone(series.Periods)
		s.Series[i].moveTo(s.Now)
	}
	s.Verdicts = map[string][]*Verdict{}
	for i, list := range verdictLists {
		s.Verdicts[list.name] = append([]*Verdict{}, h.verdicts[i]...)
	}
	return s
}
