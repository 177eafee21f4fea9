// Package verdict writes and reads the report of a vote, in headers and in JSON.
package verdict

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/vote"
)

// Header is the request header that asks for a vote. The verdict's response
// headers start with it.
const Header = "X-Self-Consistency"

// verdictMember is the verdict's name in a body.
const verdictMember = "self_consistency"

// The outcomes that a verdict can have besides those of the count itself.
const (
	Judged  vote.Outcome = "judged"  // the count could not decide, and a judge did
	Skipped vote.Outcome = "skipped" // one plain call was made instead of a vote
	Shadow  vote.Outcome = "shadow"  // this is the plain call, and a vote follows in the background
	Pending vote.Outcome = "pending" // in a slow stream's headers: its last event has the verdict
)

// A Verdict says how a vote went. It is the self_consistency member of a voted
// response's body.
type Verdict struct {
	ID      string       `json:"vote_id"`
	Outcome vote.Outcome `json:"outcome"`
	// Agreement is the returned answer's votes divided by Samples.
	Agreement float64 `json:"agreement"`
	// Tie is true when the returned answer is not the sole leader, even if fields or a judge chose it.
	Tie bool `json:"tie"`
	// Answer is the returned sample's, normalised. For tool calls it has only their names.
	Answer string `json:"answer,omitempty"`
	// Samples counts those that ended, and Failed those of them that cast no vote.
	Samples int   `json:"samples"`
	Failed  int   `json:"failed"`
	Votes   []int `json:"votes"`
	// Fields has, for each disputed path of a JSON answer or of a tool's arguments,
	// the share of Samples that agree with the returned answer there.
	Fields map[string]float64 `json:"fields,omitempty"`
	// Disputed lists those paths, the weakest first. In JSON it is the keys of Fields.
	Disputed []string `json:"-"`
	// Mean is the mean of the answers, if they are all numbers.
	Mean *float64 `json:"mean,omitempty"`
	// Consensus has each field's majority value, with the consensus option. It may match no sample.
	Consensus json.RawMessage `json:"consensus,omitempty"`
	// Cost is what the vote's calls cost in US dollars, if they could all be priced.
	Cost *float64 `json:"cost,omitempty"`
	// Cancelled counts samples that were stopped early. Their tokens are not in the usage.
	Cancelled int       `json:"cancelled,omitempty"`
	Stopped   vote.Stop `json:"stopped,omitempty"`
	// Diversity is 0 for identical replies and nears 1 for unrelated ones. It is nil under two.
	Diversity *float64 `json:"diversity,omitempty"`
	// Adjusted lists what the proxy changed in the request, such as "temperature=dropped".
	Adjusted []string `json:"adjusted,omitempty"`
	// Expected is the votes for the answer given as the expect option.
	Expected *int `json:"expected,omitempty"`
	// BudgetRemaining is the samples left in the caller's tightest sample budget.
	BudgetRemaining *int64 `json:"budget_remaining,omitempty"`
	// Ballots is filled by the detail option.
	Ballots []Ballot `json:"ballots,omitempty"`
}

// A Ballot is one sample of a vote.
type Ballot struct {
	// Answer is nil if the sample cast no vote. Reason then says why: "error",
	// "refusal", "cut-off", "no-answer", "copy", "cancelled" or "timeout".
	Answer *string `json:"answer"`
	Reason string  `json:"reason,omitempty"`
	// Rule is how the answer was found.
	Rule      string     `json:"rule,omitempty"`
	Text      string     `json:"text"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Model     string     `json:"model"`
	// Usage is the upstream's usage object for this sample.
	Usage json.RawMessage `json:"usage,omitempty"`
	// Cost is in US dollars, if the sample could be priced.
	Cost    *float64 `json:"cost,omitempty"`
	Seconds float64  `json:"seconds"`
	// Returned marks the sample whose response the client got.
	Returned bool `json:"returned,omitempty"`
}

// A ToolCall is a call that a sample asked for.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// FromJSON reads the verdict in a response, an event or an error.
func FromJSON(rawJSON string) (Verdict, bool) {
	member := gjson.Get(rawJSON, verdictMember)
	if !member.Exists() {
		member = gjson.Get(rawJSON, "response."+verdictMember)
	}
	var v Verdict
	if !member.IsObject() || json.Unmarshal([]byte(member.Raw), &v) != nil {
		return Verdict{}, false
	}
	v.SetFields(v.Fields)
	return v, true
}

// SetFields sets Fields, and Disputed to match.
func (v *Verdict) SetFields(shares map[string]float64) {
	if len(shares) > 0 {
		v.Fields, v.Disputed = shares, slices.Sorted(maps.Keys(shares))
		slices.SortStableFunc(v.Disputed, func(a, b string) int { return cmp.Compare(shares[a], shares[b]) })
	}
}

// JSON returns the verdict on one line.
func (v *Verdict) JSON() string {
	text, _ := json.Marshal(v) // its numbers are finite, and its usages were valid JSON
	return string(text)
}

// Round keeps four decimals: enough to tell apart any two shares of a vote.
func Round(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// NewID returns an id for a vote.
func NewID() string { return "vote_" + rand.Text()[:20] }
