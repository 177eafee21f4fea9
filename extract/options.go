package extract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/value"
)

// Options say where answers are and how they compare. The zero value is all
// defaults. Options are safe for concurrent use.
type Options struct {
	From Source
	As   Comparison
	// Round is the number of decimals that numbers are rounded to, halves away
	// from zero. By default they are exact.
	Round    *int
	Synonyms Synonyms
	Ignore   Ignore
}

// Comparison is how answers compare. The zero value is AsAuto.
type Comparison uint8

// The comparisons.
const (
	// AsAuto compares each answer as the kind of value that it is.
	AsAuto Comparison = iota
	// AsNumber compares an answer's one number, without its unit.
	AsNumber
	// AsText ignores case, spacing and wrapping, and reads no values.
	AsText
	// AsSet compares lists without regard to order or repeats.
	AsSet
	// AsExact ignores only the space around an answer.
	AsExact
)

var comparisonNames = []string{"auto", "number", "text", "set", "exact"}

const maxRound = 30

// ParseComparison reads the value of the as= option, ignoring case.
func ParseComparison(s string) (Comparison, error) {
	i := slices.Index(comparisonNames, strings.ToLower(strings.TrimSpace(s)))
	if i < 0 {
		return AsAuto, fmt.Errorf("unknown comparison %.40q: use auto, number, text, set or exact", s)
	}
	return Comparison(i), nil
}

// String returns the comparison as ParseComparison reads it.
func (c Comparison) String() string {
	if int(c) >= len(comparisonNames) {
		return fmt.Sprintf("Comparison(%d)", uint8(c))
	}
	return comparisonNames[c]
}

// Validate reports a combination of options that makes no sense.
func (o Options) Validate() error {
	if err := o.Ignore.validate(o.From); err != nil {
		return err
	}
	switch {
	case o.As > AsExact:
		return fmt.Errorf("as=%s is not a comparison", o.As)
	case o.Round != nil && (*o.Round < 0 || *o.Round > maxRound):
		return fmt.Errorf("round=%d is out of range: use 0 to %d decimals", *o.Round, maxRound)
	case o.Round != nil && (o.As == AsText || o.As == AsExact):
		return fmt.Errorf("round needs numbers, which as=%s does not read: drop one of them", o.As)
	case o.Round == nil && o.As == AsAuto:
		return nil
	case o.From.kind == fromNone:
		return errors.New("from=none finds no answer, so as and round have nothing to compare: drop them")
	case o.From.kind == fromToolName && o.As != AsExact && o.As != AsSet:
		return errors.New("from=tool-name compares names: drop round, and use only as=exact or as=set")
	case o.From.kind == fromTool && (o.As != AsExact && o.As != AsSet || o.Round != nil):
		return errors.New("from=tool compares arguments exactly: use from=args:PATH with as or round")
	}
	return nil
}

// compare reduces the text of an answer to a value, as the options ask.
func (o Options) compare(text string) (value.Value, bool) { return o.As.compare(text, o.reader()) }

func (c Comparison) compare(text string, reader value.Reader) (value.Value, bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return value.Value{}, false
	}
	switch c {
	case AsExact:
		return value.Exact(text), true
	case AsText:
		return reader.Text(text)
	case AsNumber:
		return reader.Number(text)
	case AsSet:
		return reader.Set(text)
	default:
		return reader.Auto(text)
	}
}

func (o Options) reader() value.Reader {
	return value.Reader{Round: o.Round, Synonyms: o.Synonyms.table}
}

func (o Options) json() jsonComparer { return jsonComparer{o} }

func (o Options) tools() callComparer { return callComparer{o.json()} }
