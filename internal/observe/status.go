package observe

import (
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/verdict"
)

// Status is what the status page shows. Its totals run from Started.
type Status struct {
	Started  time.Time `json:"started"`
	Now      time.Time `json:"now"`
	Requests int64     `json:"requests"`
	Outcomes []string  `json:"outcomes"` // the order of every Tally.Outcomes
	Total    Tally     `json:"total"`
	Series   []Series  `json:"series"` // shortest first

	Live   Effect       `json:"live"`
	Shadow Effect       `json:"shadow"`
	Cost   Cost         `json:"cost"`
	Errors []ErrorCount `json:"errors"` // the commonest first

	// The latest verdicts of each list in verdictLists, newest first.
	Verdicts map[string][]*Verdict `json:"verdicts"`
}

func (s *Status) addRequest(r *Record) {
	if s.Requests++; !r.isError() {
		return
	}
	// The list is bounded, since a status has three digits and the codes are the proxy's own.
	i := slices.IndexFunc(s.Errors, func(c ErrorCount) bool { return c.Status == r.Status && c.Code == r.Code })
	if i < 0 {
		i, s.Errors = len(s.Errors), append(s.Errors, ErrorCount{Status: r.Status, Code: r.Code})
	}
	s.Errors[i].Count++
	s.Errors[i].Last = time.Now()
}

// Cost is what all calls have cost, voted or not.
type Cost struct {
	Dollars  float64 `json:"dollars"`
	Priced   int64   `json:"priced"`   // requests and shadow votes whose whole cost is in Dollars
	Unpriced int64   `json:"unpriced"` // requests that used tokens, and could not be priced in full
}

// ErrorCount is how many requests, voted or not, ended in one error.
type ErrorCount struct {
	Status int       `json:"status"`
	Code   string    `json:"code"` // "" for an upstream's error
	Count  int64     `json:"count"`
	Last   time.Time `json:"last"`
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
	shown := Verdict{
		Time: time.Now(), ID: v.ID, Tenant: r.Tenant, Caller: r.Caller, Model: truncatedCopy(r.Model),
		Mode: v.Mode, Outcome: r.outcome(), Shadow: v.Shadow, Overruled: r.overruled(),
		Votes: verdict.JoinVotes(v.Votes), Disputed: v.Disputed, Asked: v.Asked, Used: v.Used,
		Status: r.Status, Code: r.Code, Seconds: r.Duration.Seconds(),
	}
	if r.counted() {
		shown.Agreement = new(v.Agreement)
	}
	if r.Priced {
		shown.Dollars = new(dollars(r.Cost))
	}
	return shown
}
