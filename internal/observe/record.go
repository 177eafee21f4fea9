package observe

import (
	"net/http"
	"time"
)

// Record describes one finished request, or one shadow vote. It holds no key,
// prompt or answer.
type Record struct {
	Start    time.Time
	Duration time.Duration

	Method, Path string // the caller's text, without the query
	Route        string // "responses", "chat", "messages" or "other"
	Status       int    // 499 when the client left
	Tenant       string // a configured name, or ""
	Caller       string // a short fingerprint of the key, or ""
	Upstream     string // a configured host
	Model        string // the caller's text, or ""

	Code  string // the proxy's own error code; a metric label, so never anyone else's text
	Cause error  // goes to the log alone

	Waited                    time.Duration // the longest wait for rate limits
	InputTokens, OutputTokens int64

	Cost   int64 // in nanodollars, over the calls that could be priced
	Priced bool  // every call could be priced, so Cost is the whole cost

	Vote Vote
}

// Vote is the part of a verdict that is safe to show to operators.
//
// It is zero for a call that asked for no vote. A vote that ended without a
// verdict has an ID and no Outcome. A plain call that stands in for a vote has
// only an ID and the Outcome "skipped" or "shadow".
type Vote struct {
	ID, Mode, Outcome, Stopped, Adjusted string

	Shadow bool // the vote ran in the background, and no client got its result

	Agreement float64
	Uncounted bool // a judge chose among answers that were never counted, so Agreement means nothing
	Tie       bool
	Votes     []int
	Disputed  int  // how many fields the samples differ on
	Overruled bool // the winner differs from the first sample's answer

	Asked int // the header's N
	Used  int // calls started: the first sample, even of a shadow vote, and the judge too

	Samples, Failed, Cancelled, Retries int

	// What the first sample alone used, as a plain call would have: nanodollars,
	// and input plus output tokens. Both are 0 if that is not known.
	FirstCost, FirstTokens int64
}

// The outcomes that are not the result of a count.
const (
	skipped   = "skipped"   // a plain call was made instead
	shadowed  = "shadow"    // the plain call that a shadow vote follows
	dropped   = "dropped"   // a shadow vote had no room or budget, or met a shutdown
	failed    = "failed"    // the vote ended in an error
	abandoned = "abandoned" // the client left before the verdict
)

// StatusClientLeft is what nginx logs for a client that hung up.
const StatusClientLeft = 499

// outcome says how r's vote ended, or is "" if there was none. A vote whose
// samples all got errors tells its client "no-answer", but here it is "failed",
// since it says nothing about the model's answers.
func (r *Record) outcome() string {
	switch v := &r.Vote; {
	case v.ID == "" && v.Outcome == "", v.Outcome == shadowed:
		return ""
	case v.Outcome == skipped, v.Outcome == dropped:
		return v.Outcome
	case v.Outcome == "" && r.Status == StatusClientLeft:
		return abandoned
	case v.Outcome == "", r.isError() && r.Code != "vote_uncertain": // that error carries a verdict
		return failed
	}
	return r.Vote.Outcome
}

func (r *Record) outcomeIndex() int { return labelIndex(outcomes[:], r.outcome()) }

// isError reports whether the client got an error, the upstream's or the proxy's.
func (r *Record) isError() bool {
	return r.Status >= http.StatusBadRequest && r.Status != StatusClientLeft
}

// voted reports whether a vote began, however it ended.
func (r *Record) voted() bool {
	outcome := r.outcome()
	return outcome != "" && outcome != skipped
}

// decided reports whether a vote reached a verdict.
func (r *Record) decided() bool {
	switch r.outcome() {
	case "", skipped, dropped, failed, abandoned:
		return false
	}
	return true
}

// counted reports whether Vote.Agreement is the result of a count.
func (r *Record) counted() bool { return r.decided() && !r.Vote.Uncounted }

func (r *Record) tied() bool { return r.decided() && r.Vote.Tie }

func (r *Record) overruled() bool { return r.decided() && r.Vote.Overruled }

// saved returns the samples that a vote did not need. Those that an error, a
// timeout or a budget kept from starting are no saving.
func (r *Record) saved() int {
	if v := &r.Vote; r.decided() && (v.Stopped == "decided" || v.Stopped == "lead") {
		return max(v.Asked-v.Used, 0)
	}
	return 0
}

// wait returns Waited, or 0 under a millisecond: even a call that is not queued
// spends a moment in the limiter.
func (r *Record) wait() time.Duration {
	if r.Waited < time.Millisecond {
		return 0
	}
	return r.Waited
}

func dollars(nanodollars int64) float64 { return float64(nanodollars) / 1e9 }
