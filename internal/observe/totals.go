package observe

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Cost is what all calls have cost, voted or not.
type Cost struct {
	Dollars  float64 `json:"dollars"`
	Priced   int64   `json:"priced"`   // requests and shadow votes whose whole cost is in Dollars
	Unpriced int64   `json:"unpriced"` // requests that used tokens, and could not be priced in full
}

// spending sums a Cost without a lock, because unvoted calls add to it too.
type spending struct{ nanodollars, priced, unpriced atomic.Int64 }

func (s *spending) add(r *Record) {
	if r.Cost > 0 {
		s.nanodollars.Add(r.Cost)
	}
	if r.Priced {
		s.priced.Add(1)
	} else if !r.Vote.Shadow && r.InputTokens+r.OutputTokens > 0 {
		s.unpriced.Add(1)
	}
}

func (s *spending) total() Cost {
	return Cost{Dollars: dollars(s.nanodollars.Load()), Priced: s.priced.Load(), Unpriced: s.unpriced.Load()}
}

// ErrorCount is how many requests, voted or not, ended in one error.
type ErrorCount struct {
	Status int       `json:"status"`
	Code   string    `json:"code"` // "" for an upstream's error
	Count  int64     `json:"count"`
	Last   time.Time `json:"last"`
}

// errorCounts is bounded, since a status has three digits and the codes are the proxy's own.
type errorCounts struct {
	mu     sync.Mutex
	counts []ErrorCount
}

func (e *errorCounts) add(r *Record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.counts, func(c ErrorCount) bool { return c.Status == r.Status && c.Code == r.Code })
	if i < 0 {
		i, e.counts = len(e.counts), append(e.counts, ErrorCount{Status: r.Status, Code: r.Code})
	}
	e.counts[i].Count++
	e.counts[i].Last = time.Now()
}

// list returns the counts, the commonest first.
func (e *errorCounts) list() []ErrorCount {
	e.mu.Lock()
	defer e.mu.Unlock()
	counts := append([]ErrorCount{}, e.counts...) // never nil, so never null in JSON
	slices.SortStableFunc(counts, func(a, b ErrorCount) int { return cmp.Compare(b.Count, a.Count) })
	return counts
}
