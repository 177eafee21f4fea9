package jsonedit

import (
	"slices"
	"strings"
)

// maxPattern is the longest object that a Pattern copies.
const maxPattern = 4 << 10

// A Pattern recognises objects that repeat an earlier one but for a few strings.
// Nearly every chunk of a chat stream repeats the one before it with other text,
// and comparing takes half the time of parsing. The zero value matches nothing.
type Pattern struct {
	text     string
	variable []span // the strings that may differ, in order
}

type span struct {
	start, end int
	wanted     bool
}

// NewPattern returns a pattern for objects like o. The strings under the two
// keys may differ, at any depth. A key that o has twice is not matched.
func NewPattern(o Object, wantedKey, ignoredKey string) Pattern {
	if len(o.source) > maxPattern || !strings.HasSuffix(o.source, "}") {
		return Pattern{}
	}
	var spans []span
	for _, key := range []string{wantedKey, ignoredKey} {
		_, rest, _ := strings.Cut(o.source, `"`+key+`"`)
		rest, isKey := strings.CutPrefix(TrimStart(rest), ":")
		rest = TrimStart(rest)
		if start, v := len(o.source)-len(rest), LeadingString(rest); isKey && v != "" && !strings.Contains(rest, `"`+key+`"`) {
			spans = append(spans, span{start, start + len(v), key == wantedKey})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return Pattern{strings.Clone(withoutClosingBrace(o.source)), spans}
}

// withoutClosingBrace also removes the spaces that some servers pad events with.
func withoutClosingBrace(object string) string {
	return strings.TrimRight(strings.TrimSuffix(object, "}"), " ")
}

// Match reports whether source is valid JSON that fits the pattern, and returns
// its wanted string.
func (p Pattern) Match(source string) (wanted Value, ok bool) {
	rest, done := withoutClosingBrace(source), 0
	for _, s := range p.variable {
		rest, ok = strings.CutPrefix(rest, p.text[done:s.start])
		v := LeadingString(rest)
		if !ok || v == "" {
			return "", false
		}
		if s.wanted {
			wanted = v
		}
		rest, done = rest[len(v):], s.end
	}
	return wanted, wanted != "" && rest == p.text[done:] && strings.HasSuffix(source, "}")
}
