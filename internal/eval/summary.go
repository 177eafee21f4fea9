package eval

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/scproxy/scproxy/vote"
)

// What a Summary's scores measure.
const (
	accuracy  = "accuracy"  // how often a vote gives the gold answer
	stability = "stability" // how often two votes on separate samples give the same answer
)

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
	Warnings    []string `json:"warnings"`

	Curve   []Point  `json:"curve"`
	Options []Option `json:"options"`
	// Agreement describes votes held with the header value AgreementFor.
	AgreementFor string  `json:"agreement_for"`
	Agreement    []Level `json:"agreement"`
	Diagnostics

	choice   Option
	results  []result
	disputes []dispute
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
	Score   Estimate `json:"score"`
	Gain    Estimate `json:"gain"` // over a single sample, on the same questions
	Samples float64  `json:"samples"`
	Tokens  float64  `json:"tokens"`
	Ties    float64  `json:"ties"`
}

// A Level is the votes whose agreement is from MinAgreement to under a tenth more.
// Kept and KeptScore describe them together with all higher levels.
type Level struct {
	MinAgreement float64 `json:"min_agreement"`
	Share        float64 `json:"share"`
	Score        float64 `json:"score"`
	Kept         float64 `json:"kept"`
	KeptScore    float64 `json:"kept_score"`
}

// analyse works everything out from the items, which must have all their samples.
func (j Job) analyse(ctx context.Context, items []*item, incomplete int) (*Summary, error) {
	s := &Summary{
		Version: formatVersion, Source: filepath.Base(j.Source), Model: j.Setup.Model, Simulated: j.Simulated,
		Questions: len(items), Graded: graded(items), Incomplete: incomplete, Samples: j.Samples, Measure: accuracy,
	}
	scored := s.Graded
	if scored == 0 {
		s.Measure, scored = stability, len(items)
	}
	b := newReplayer(scored, j.Samples, s.Measure == stability)
	if len(b.trials) == 0 {
		return nil, errors.New("no question with a gold answer has its sample yet: run the same command again")
	}
	s.Orderings = b.shuffles * j.Samples
	for _, it := range items {
		if ctx.Err() != nil {
			return nil, errors.New("interrupted; every sample is saved")
		}
		p := newCountedItem(it, j.Extract)
		if b.stability || it.Gold != "" {
			b.add(p)
		}
		r := p.result()
		s.results = append(s.results, r)
		s.include(p, r)
	}
	s.Diversity = round(s.Diversity / float64(len(items)))
	s.conclude(b, j.HeaderOptions)
	s.Warnings = s.warnings(j.HeaderOptions)
	s.disputes = mostDisputed(items, s.results, j.Extract)
	return s, nil
}

func (s *Summary) conclude(b *replayer, headerOptions string) {
	for _, t := range b.trials {
		o := t.option()
		s.Options = append(s.Options, o)
		if t.rules.Mode != vote.All {
			continue
		}
		point := Point{Samples: o.Size, Accuracy: &o.Score.Value, Low: o.Score.Low, High: o.Score.High}
		if b.stability {
			point.Accuracy, point.Stability = nil, point.Accuracy
		}
		s.Curve = append(s.Curve, point)
	}
	s.choice, s.Reason = recommend(s.Options, s.Measure)
	shown := s.choice
	switch {
	case s.choice.Size == 1:
		s.Recommended, shown = "off", largestVote(s.Options)
	case headerOptions == "":
		s.Recommended = s.choice.Header
	default:
		s.Recommended = s.choice.Header + "; " + headerOptions
	}
	s.AgreementFor, s.Agreement = shown.Header, b.levelsFor(shown).agreementLevels()
}

func (s *Summary) writeJSON(w io.Writer) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

func (s *Summary) writeResults(w io.Writer) error {
	encoder := newEncoder(w)
	for _, r := range s.results {
		if err := encoder.Encode(r); err != nil {
			return fmt.Errorf("writing %s: %w", ResultsFile, err)
		}
	}
	return nil
}
