// Package extract finds the answer in a model's reply and reduces it to a key,
// so that replies which give the same answer can be counted together.
//
// A reply takes three steps. Its reasoning is removed and its answer is found:
// in tool calls, JSON, a tag, a label, or an opening or closing sentence. The answer
// is parsed to a value, such as a number, a formula, a date or text. The value
// is written in a canonical form, the key.
//
// A split costs one vote, but a wrong merge reports agreement that is not
// there, so whatever is in doubt stays apart. Replies are untrusted: time and
// memory are linear in their length, and what is too large to parse compares
// as text.
package extract

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/find"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// Call is one tool call.
type Call struct {
	Name string
	// Arguments is JSON text, or the raw input of a custom tool.
	Arguments string
	// Custom marks a custom tool, whose input is free-form and need not be JSON.
	Custom bool
}

// Reply is a sample that ended normally. Do not pass one that was cut off: its
// unclosed tag would count as an answer.
type Reply struct {
	// Text may still hold <think> blocks.
	Text  string
	Calls []Call
}

// Rule says how an answer was found.
type Rule string

// The rules. Those from RuleTool to RuleConclusion are the automatic search.
const (
	RuleTool       Rule = "tool"
	RuleJSON       Rule = "json"
	RuleTag        Rule = "tag"
	RuleVerdict    Rule = "verdict"
	RuleBoxed      Rule = "boxed"
	RulePhrase     Rule = "phrase"
	RuleCode       Rule = "code"
	RuleOpening    Rule = "opening"
	RuleShort      Rule = "short"
	RuleConclusion Rule = "conclusion"
	RuleRegex      Rule = "regex"
	RuleText       Rule = "text"
)

// Answer is a reply's answer in comparable form. Unit, Subject, Direction and
// Detail qualify its value. An answer may leave any of them empty, and then joins
// one that has it unless the vote shows that value qualified in two ways. They and
// the Key are opaque, at most 128 bytes long, and may change between releases.
type Answer struct {
	// Key is equal when the values are equal, however they are qualified.
	Key string
	// Unit is the unit of measure, the currency or the thing counted.
	Unit string
	// Subject is what the value was said of: the "x=" of an equation, the "Ann" of
	// "So Ann has $5", the "width" of "the width is 5 cm".
	Subject string
	// Direction tells a fall of 5 from a rise, and "at least 5" from "at most 5".
	Direction string
	// Detail is what the answer adds to its value: an option's text, a remark, a
	// weekday, the object around a lone JSON field.
	Detail string
	// Text is the answer normalised for people, cut to 1 KiB. For tool calls it
	// is their names.
	Text string
	Rule Rule
}

const (
	maxKey  = 128
	maxText = 1024
)

// Find returns the reply's answer, or false if it has none.
func (o Options) Find(r Reply) (Answer, bool) {
	v, rule, ok := o.find(r)
	if !ok {
		return Answer{}, false
	}
	return foundAnswer(v, rule), true
}

func foundAnswer(v value.Value, rule Rule) Answer {
	v.Detail = cmp.Or(v.Detail, v.Spelling)
	return newAnswer(v, rule)
}

// Parse reads text that is itself an answer, such as an expected one. It gives
// the Key that Find gives for that value under the same options.
func (o Options) Parse(text string) (Answer, bool) {
	v, ok := o.parse(strings.TrimSpace(text))
	if !ok {
		return Answer{}, false
	}
	return newAnswer(v, RuleText), true
}

func (o Options) find(r Reply) (v value.Value, rule Rule, ok bool) {
	switch o.From.kind {
	case fromAuto:
		return o.search(r)
	case fromTool, fromToolName, fromArgs:
		v, ok = o.tools().calls(callsOf(r))
		return v, RuleTool, ok
	case fromJSON:
		v, ok = o.json().fields(Visible(r.Text))
		return v, RuleJSON, ok
	}
	reader := o.reader()
	reader.Language = reader.Language.For(Visible(r.Text))
	switch o.From.kind {
	case fromTag:
		v, ok = o.compareFinding(find.InTag(r.Text, o.From.tag, reader), reader)
		return v, RuleTag, ok
	case fromRegex:
		v, ok = o.As.compare(o.From.lastMatch(Visible(r.Text)), reader)
		return v, RuleRegex, ok
	case fromText:
		v, ok = o.As.compare(Visible(r.Text), reader)
		return v, RuleText, ok
	default:
		return v, "", false
	}
}

func (o Options) parse(text string) (value.Value, bool) {
	switch o.From.kind {
	case fromNone:
		return value.Value{}, false
	case fromTool, fromToolName, fromArgs:
		return o.tools().expectedCalls(text)
	case fromJSON:
		return o.json().expectedFields(text)
	case fromText, fromRegex:
		return o.compare(text)
	case fromAuto:
		if calls := spelledCalls(text); len(calls) > 0 {
			return o.tools().calls(calls)
		}
	}
	return o.stated(text)
}

// Visible returns text without its reasoning: <think> blocks, everything before
// a closing tag that was never opened, and everything after an opening tag that
// is never closed.
func Visible(text string) string { return find.Visible(text) }

// search is from=auto.
func (o Options) search(r Reply) (v value.Value, rule Rule, ok bool) {
	text, calls := "", r.Calls
	if len(calls) == 0 {
		text = Visible(r.Text)
		if object, found := canon.Document(text); found {
			v, ok = o.json().structured(object)
			return v, RuleJSON, ok
		}
		calls = writtenCalls(text)
	}
	if len(calls) > 0 {
		v, ok = o.tools().calls(calls)
		return v, RuleTool, ok
	}
	reader := o.reader()
	reader.Language = reader.Language.For(text)
	f := find.Answer(text, reader)
	if isLabelled(f, text) {
		o.Ignore = o.Ignore.forLabels(f.Source)
	}
	if f.Document != "" && o.Ignore.forLabels(f.Document).inside("score").coversAll() {
		f.Subject, f.Document = "", "" // The score beside a verdict.
	}
	v, ok = o.compareFinding(f, reader)
	return v, Rule(f.Rule), ok
}

// isLabelled reports an object that was built from "Name: value" lines or from
// elements. Had the model written it, the reply would hold its first name.
func isLabelled(f find.Finding, reply string) bool {
	start, _, _ := strings.Cut(f.Source, ":")
	return f.JSON && (f.Rule == find.Short || f.Rule == find.Tag) && strings.HasPrefix(start, "{") && !strings.Contains(reply, start)
}

// stated reads text that was given as the answer.
func (o Options) stated(text string) (value.Value, bool) {
	return o.compareFinding(find.Stated(text, o.reader()), o.reader())
}

// compareFinding reduces a finding to a value, as the options ask.
func (o Options) compareFinding(f find.Finding, reader value.Reader) (value.Value, bool) {
	if f.JSON && o.As != AsExact {
		object, _ := canon.Document(f.Source)
		v, ok := o.json().structured(object)
		if f.Detail != v.Key { // A label may only repeat a lone field.
			v.Detail += f.Detail
		}
		return v, ok
	}
	if f.Key == "" || o.As == AsAuto {
		return f.Value, f.Key != ""
	}
	v, ok := o.As.compare(f.Source, reader)
	v.Unit = cmp.Or(v.Unit, f.Measure)
	return v, ok
}

// newAnswer bounds and copies the value, so that it does not keep the whole
// reply in memory.
func newAnswer(v value.Value, rule Rule) Answer {
	text := strings.ToValidUTF8(v.Text[:min(len(v.Text), maxText)], "")
	return Answer{
		Key: bounded(v.Key), Text: strings.Clone(text), Rule: rule,
		Unit: bounded(v.Unit), Subject: bounded(v.Subject), Direction: bounded(v.Direction), Detail: bounded(v.Detail),
	}
}

func bounded(s string) string {
	if len(s) <= maxKey {
		return strings.Clone(s)
	}
	sum := sha256.Sum256([]byte(s))
	return "#" + hex.EncodeToString(sum[:])
}
