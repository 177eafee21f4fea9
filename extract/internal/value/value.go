// Package value parses the text of an answer to a value with a canonical key.
package value

import (
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
)

// MaxParsed is the length of the longest answer that is parsed. A longer one
// compares as text.
const MaxParsed = 2048

// Kind is what an answer was read as.
type Kind uint8

// The kinds. The zero Kind is text that holds no value.
const (
	Words Kind = iota
	Code
	Choice // an option's letter, yes or no
	Number
	Formula
	Moment // a date or a time of day
)

// Value is a parsed answer. Keys start with their kind, so kinds never collide.
type Value struct {
	Key, Text string
	Kind      Kind
	Qualifiers
	// Spelling is "ß" or "ss" for text that has one. Maße is not Masse, but
	// capitals show neither.
	Spelling string
	// Renamed is set when a synonym replaced the value.
	Renamed bool
	// Remark is set when the subject was taken from around the answer, and not from the answer itself.
	Remark bool
	// Document is the JSON object or array that the value was read from, less
	// what does not count. Its fields are compared one by one, unless Plain says
	// that the answer is a single value in it.
	Document string
	Plain    bool
}

// Qualifiers are what an answer may say of its value, or leave unsaid.
type Qualifiers struct {
	// Unit is the unit of measure, the currency or the thing counted.
	Unit string
	// Subject is what the value was said of: the "x=" of x = 5.
	Subject string
	// Direction is which way the value goes, or the side from which it bounds.
	Direction string
	// Detail is what is added to the value: an option's text, a remark, a weekday.
	Detail string
}

// Whole returns the key and what qualifies it as one string, for a value inside another.
func (v Value) Whole() string { return Join([]string{v.Key, v.Unit, v.Subject, v.Direction, v.Detail}) }

// Joins reports whether two values are equal, and no qualifier that both have differs.
func (v Value) Joins(w Value) bool {
	fits := func(a, b string) bool { return a == b || a == "" || b == "" }
	return v.Key == w.Key && fits(v.Unit, w.Unit) && fits(v.Subject, w.Subject) && fits(v.Direction, w.Direction) && fits(v.Detail, w.Detail)
}

// Bare reports a value with no qualifier.
func (v Value) Bare() bool { return v.Qualifiers == Qualifiers{} }

// IsText reports words or code, as against a value that was parsed.
func (v Value) IsText() bool { return v.Kind <= Code }

// Join joins keys so that no other list gives the same string.
func Join(keys []string) string {
	var b strings.Builder
	for _, key := range keys {
		b.WriteString(strconv.Itoa(len(key)))
		b.WriteByte(':')
		b.WriteString(key)
	}
	return b.String()
}

// Exact is a value that equals only the same bytes.
func Exact(s string) Value { return Value{Key: "exact:" + s, Text: s} }

// JSON is the value of canonical JSON.
func JSON(s string) Value { return Value{Key: "json:" + s, Text: s, Kind: Code} }

// Reader parses answers. The zero value is exact and has no synonyms.
type Reader struct {
	Round    *int
	Synonyms Synonyms
	Language lexicon.Language

	// padded lets 007 be 7.
	padded bool
	// inProse is set inside a sentence, where the word after a number is seldom its unit.
	inProse bool
	// typeset is set inside LaTeX, where 2m is twice m.
	typeset bool
	// upright is set where LaTeX has set some letters apart, as it does units.
	upright bool
}

// numberReader is the part of a Reader that reads numbers, formulas and units.
type numberReader Reader

// wordReader reads the values that need only a language's words: spelled numbers and dates.
type wordReader struct{ lexicon.Language }
