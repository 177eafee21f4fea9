// Package plan reads the X-Self-Consistency header.
package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// maxLength is the longest header value, in bytes.
const maxLength = 4096

// Judge says what a judge does with a vote that the count did not settle.
type Judge string

// The kinds of judge.
const (
	NoJudge Judge = ""
	Pick    Judge = "pick"  // names one of the samples
	Merge   Judge = "merge" // writes a new reply from them
	Group   Judge = "group" // sorts the samples by meaning, and the groups are counted
)

// A Plan is the vote that a header asks for. The zero value asks for none.
type Plan struct {
	vote.Rules
	Extract extract.Options
	Judge   Judge

	Instruct    bool
	Vary        bool
	Temperature string // a JSON number, or empty
	Models      []string

	RefuseTies  bool // tie=error
	WinnerUsage bool // usage=winner
	SkipUnsafe  bool // unsafe=skip
	Detail      bool
	Consensus   bool

	// Probe sends the first sample alone, and skips the vote if that is prose.
	Probe bool
	// Shadow returns the plain call, and holds the vote in the background.
	Shadow bool
	// Share is the share of calls to vote on, from 0 to 1. Nil means all of them.
	Share *float64

	expect string
}

// Guarded reports whether the caller wants an error in place of a doubtful
// answer: tie=error, min-agreement or expect.
func (p Plan) Guarded() bool { return p.RefuseTies || p.MinAgreement > 0 || p.Expect != nil }

// Off reports whether the plan is to make one plain call.
func (p Plan) Off() bool { return p.Samples == 0 }

// A Parser reads header values under a server's settings. With the zero value,
// "auto" is an error.
type Parser struct {
	// Auto is the value that "auto" stands for.
	Auto     string
	Synonyms extract.Synonyms
}

// Parse reads a header value. Its errors name the part at fault, and the fix.
func (ps Parser) Parse(value string) (Plan, error) {
	if len(value) > maxLength {
		return Plan{}, fmt.Errorf("the value is longer than %d bytes", maxLength)
	}
	count, rest, err := nextValue(value)
	if err != nil {
		return Plan{}, err
	}
	if count == "" && strings.Trim(rest, "; \t") != "" {
		return Plan{}, errors.New("the number of samples is missing before the options")
	}
	p, err := ps.start(count)
	if err != nil {
		return Plan{}, err
	}
	if err := p.setOptions(rest); err != nil {
		return Plan{}, err
	}
	if p.Off() {
		return Plan{}, nil
	}
	if err := p.check(); err != nil {
		return Plan{}, err
	}
	if err := p.readExpected(); err != nil {
		return Plan{}, err
	}
	return p, nil
}

// start reads what comes before the options.
func (ps Parser) start(count string) (Plan, error) {
	p := Plan{Extract: extract.Options{Synonyms: ps.Synonyms}}
	var ok bool
	switch {
	case count == "", strings.EqualFold(count, "off"):
		return p, nil
	case strings.EqualFold(count, "auto") && ps.Auto != "":
		return Parser{Synonyms: ps.Synonyms}.Parse(ps.Auto)
	case strings.EqualFold(count, "auto"):
		return p, errors.New(`"auto" has no meaning here: give a number of samples`)
	}
	if p.Samples, ok = wholeNumber(count); !ok {
		return p, fmt.Errorf("%.40q is not a number of samples: use a whole number, auto or off, with any options after semicolons", count)
	}
	return p, nil
}

func (p *Plan) setOptions(text string) error {
	var seen []string
	for text != "" {
		end := strings.IndexAny(text, "=;")
		if end < 0 {
			end = len(text)
		}
		name := strings.ToLower(strings.TrimSpace(text[:end]))
		rest, hasValue := strings.CutPrefix(text[end:], "=")
		value, rest, err := nextValue(rest)
		switch text = rest; {
		case name == "" && !hasValue:
			continue
		case slices.Contains(seen, name):
			return fmt.Errorf("%s is given twice", name)
		case err == nil && hasValue && value == "":
			err = errors.New("nothing follows the =")
		case err == nil:
			err = p.set(name, value)
		}
		if err != nil {
			return fmt.Errorf("option %.40q: %w", name, err)
		}
		seen = append(seen, name)
	}
	return p.settleLead(slices.Contains(seen, "lead"), slices.Contains(seen, "mode"))
}

// settleLead makes a vote with a lead adaptive. Of lead and mode, the one that
// the header gives replaces the other where that only came with "auto".
func (p *Plan) settleLead(leadGiven, modeGiven bool) error {
	switch {
	case p.Mode == vote.Adaptive:
	case leadGiven && modeGiven:
		return fmt.Errorf("lead is a rule for an adaptive vote, so it cannot go with mode=%s: drop one of them", p.Mode)
	case leadGiven:
		p.Mode = vote.Adaptive
	default:
		p.Lead = 0
	}
	return nil
}

// nextValue cuts text at the semicolon that ends its first value.
func nextValue(text string) (value, rest string, err error) {
	quoted, ok := strings.CutPrefix(strings.TrimSpace(text), `"`)
	if !ok {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest, nil
	}
	if value, rest, ok = strings.Cut(quoted, `"`); !ok {
		return "", "", fmt.Errorf("the quote before %.40q is not closed", quoted)
	}
	stray, rest, _ := strings.Cut(rest, ";")
	if stray = strings.TrimSpace(stray); stray != "" {
		return "", "", fmt.Errorf("%.40q follows a closing quote: put a semicolon between options", stray)
	}
	return value, rest, nil
}

// wholeNumber reads digits. A huge number is merely large, and is lowered to
// the server's cap like any other.
func wholeNumber(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return int(min(n, math.MaxInt32)), err == nil || errors.Is(err, strconv.ErrRange) && strings.Trim(text, "0123456789") == ""
}

func (p *Plan) readExpected() error {
	if p.expect == "" {
		return nil
	}
	answer, ok := p.Extract.Parse(p.expect)
	if !ok {
		return fmt.Errorf("expect=%.40q is not an answer that a sample could give", p.expect)
	}
	p.Expect = new(answer.Ballot())
	return nil
}
