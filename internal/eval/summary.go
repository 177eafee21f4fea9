package eval

import (
	"fmt"
	"io"
	"strconv"

	"github.com/scproxy/scproxy/vote"
)

// off is the header value for no vote.
const off = "off"

// What a Summary's scores measure.
const accuracy, stability = "accuracy", "stability"

var measures = map[string]struct{ meaning, misses string }{
	accuracy:  {"How often the returned reply is the gold answer.", "wrong votes"},
	stability: {"How often two separate votes give the same answer.", "unstable votes"},
}

// A Summary is what an evaluation found. Its JSON form is summary.json.
type Summary struct {
	Version    int    `json:"version"`
	Source     string `json:"source"`
	Model      string `json:"model"`
	Simulated  bool   `json:"simulated,omitempty"`
	Questions  int    `json:"questions"`
	Graded     int    `json:"graded"`     // the questions with a gold answer
	Incomplete int    `json:"incomplete"` // questions left out because calls failed
	Samples    int    `json:"samples_per_question"`
	Orderings  int    `json:"orderings"`
	Measure    string `json:"measure"`

	Recommended string   `json:"recommended"`
	Reason      string   `json:"reason"`
	Guard       *Guard   `json:"guard,omitempty"`
	Warnings    []string `json:"warnings"`

	// Baseline is the score of the request as the app sends it, and Off has its other figures.
	Baseline float64  `json:"baseline"`
	Off      Option   `json:"off"`
	Curve    []Point  `json:"curve"`
	Options  []Option `json:"options"`
	// Agreement and Fields describe votes held with the header value AgreementFor.
	AgreementFor string  `json:"agreement_for"`
	Agreement    []Level `json:"agreement"`
	Fields       []Field `json:"fields,omitempty"`
	Diagnostics

	// Report is the path of the HTML report.
	Report string `json:"-"`

	headerOptions  string
	changesRequest bool // the options do
	choice         Option
	items          []*item
}

// A Point is the score of a plain vote of some size. It has either Accuracy or Stability.
type Point struct {
	Samples   int      `json:"samples"`
	Accuracy  *float64 `json:"accuracy,omitempty"`
	Stability *float64 `json:"stability,omitempty"`
	Low       float64  `json:"low"`
	High      float64  `json:"high"`
}

// An Option is one way of voting, with its score and its mean cost for a question.
type Option struct {
	Header  string   `json:"header"`
	Size    int      `json:"size"`
	Mode    string   `json:"mode"`
	Lead    int      `json:"lead,omitempty"`
	Score   Estimate `json:"score"`
	Gain    Estimate `json:"gain"` // over the baseline, on the same questions
	Samples float64  `json:"samples"`
	Tokens  float64  `json:"tokens"`
	Ties    float64  `json:"ties"`
	// FieldScore is the mean share of an answer's fields that are right, where the gold answers have fields.
	FieldScore *Estimate `json:"field_score,omitempty"`
	FieldGain  *Estimate `json:"field_gain,omitempty"`
	// The costs are in US dollars, for a thousand questions and over the baseline for each extra right answer.
	CostPerThousand   *float64 `json:"usd_per_thousand,omitempty"`
	CostPerErrorFixed *float64 `json:"usd_per_error_fixed,omitempty"`

	rules vote.Rules
}

// named returns the option under the header value for the rules.
func (o Option) named(r vote.Rules) Option {
	o.Header, o.Size, o.Mode, o.Lead, o.rules = strconv.Itoa(r.Samples), max(r.Samples, 1), r.Mode.String(), r.Lead, r
	switch {
	case r.Samples == 0:
		o.Header = off
	case r.Lead > 0:
		o.Header += "; lead=" + strconv.Itoa(r.Lead)
	case r.Mode != vote.All:
		o.Header += "; mode=" + o.Mode
	}
	return o
}

// A Level is the votes whose agreement is from MinAgreement to under a tenth more.
// Kept and KeptScore describe them together with all higher levels.
type Level struct {
	MinAgreement float64 `json:"min_agreement"`
	Share        float64 `json:"share"`
	Score        float64 `json:"score"`
	Kept         float64 `json:"kept"`
	KeptScore    float64 `json:"kept_score"`
	// These are the shares of all wrong votes, and of all right ones, that are below the level.
	ErrorsRefused float64 `json:"errors_refused"`
	RightRefused  float64 `json:"right_refused"`
}

// A Guard is the recommended min-agreement, with what the header that has it costs for a question.
type Guard struct {
	Header string `json:"header"`
	Level
	Samples         float64  `json:"samples"`
	Tokens          float64  `json:"tokens"`
	CostPerThousand *float64 `json:"usd_per_thousand,omitempty"`
}

func writeSummary(s *Summary, w io.Writer) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

func writeResults(s *Summary, w io.Writer) error {
	encoder := newEncoder(w)
	for _, it := range s.items {
		if err := encoder.Encode(it.result); err != nil {
			return fmt.Errorf("writing %s: %w", ResultsFile, err)
		}
	}
	return nil
}
