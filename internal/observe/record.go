package observe

import (
	"slices"
	"strings"
	"time"
)

// Record describes one finished request. It holds no key, prompt or answer.
type Record struct {
	Start    time.Time
	Duration time.Duration

	Method, Path string // the caller's text, without the query
	Route        string // "responses", "chat" or "other"
	Status       int    // 499 when the client left
	Tenant       string // a configured name, or ""
	Caller       string // a short fingerprint of the key, or ""
	Upstream     string // a configured host
	Model        string // the caller's text, or ""

	Code  string // the proxy's own error code; a metric label, so never anyone else's text
	Cause error  // goes to the log alone

	Waited                    time.Duration // the longest wait for rate limits
	InputTokens, OutputTokens int64

	Vote Vote // Outcome is "" when there was no vote, or the client left during it
}

// wait returns Waited, or 0 if it was only the moment that it takes to pass an open gate.
func (r *Record) wait() time.Duration {
	if r.Waited < time.Millisecond {
		return 0
	}
	return r.Waited
}

// Vote is the part of a verdict that is safe to show to operators.
type Vote struct {
	ID, Mode, Outcome, Stopped, Adjusted string

	Agreement float64
	Tie       bool
	Votes     []int
	Overruled bool // the winner differs from the first sample's answer

	Asked int // the header's N
	Used  int // calls started, the judge's included

	Samples, Failed, Cancelled, Retries int
}

// tallied reports whether samples were drawn and counted. A skipped vote was
// one plain call, so it has no agreement and saved nothing.
func (v *Vote) tallied() bool { return v.Outcome != "" && v.Outcome != "skipped" }

// held reports whether samples were drawn. A vote that its client left has no
// outcome, but it has an id, and its calls cost as much as any.
func (v *Vote) held() bool { return v.tallied() || v.Outcome == "" && v.ID != "" }

func (v *Vote) saved() int { return max(v.Asked-v.Used, 0) }

// BudgetUse is what has been spent of one budget in its current window.
type BudgetUse struct {
	Scope  string    `json:"scope"`          // "total", "tenant" or "key"
	Name   string    `json:"name,omitempty"` // the tenant's name or the key's fingerprint
	Unit   string    `json:"unit"`           // "samples" or "tokens"
	Per    string    `json:"per"`
	Limit  int64     `json:"limit"`
	Spent  int64     `json:"spent"`
	Resets time.Time `json:"resets"`
}

// other stands in for any value outside a label's fixed set.
const other = "other"

// The fixed label sets. The last value of each catches what is not listed.
var (
	routes    = [...]string{"responses", "chat", other}
	outcomes  = [...]string{"unanimous", "majority", "plurality", "judged", "tie", "no-answer", "skipped", other}
	deletions = [...]string{"deleted", "failed", "dropped", other}
	statuses  = [...]string{"1xx", "2xx", "3xx", "4xx", "5xx", "429", "499", other}
)

// labelIndex finds value in one of the fixed label sets.
func labelIndex(set []string, value string) int {
	if i := slices.Index(set, value); i >= 0 {
		return i
	}
	return len(set) - 1
}

// statusIndex finds an HTTP status in statuses.
func statusIndex(status int) int {
	switch {
	case status == 429:
		return labelIndex(statuses[:], "429")
	case status == 499:
		return labelIndex(statuses[:], "499")
	case status >= 100 && status < 600:
		return status/100 - 1
	}
	return len(statuses) - 1
}

// Limits, in bytes, on text that a caller or an upstream chooses.
const (
	maxName = 128
	maxText = 512
)

// truncate shortens s to limit bytes of valid UTF-8 and marks the cut.
func truncate(s string, limit int) string {
	if len(s) <= limit {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// truncatedCopy is truncate for text that outlives its request. The copy lets go of the
// buffer that s points into, which may be large or about to be reused.
func truncatedCopy(s string) string { return strings.Clone(truncate(s, maxName)) }
