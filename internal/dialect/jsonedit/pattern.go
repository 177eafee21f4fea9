package jsonedit

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// maxPattern is the longest object that a Pattern copies.
const maxPattern = 4 << 10

// A Pattern recognises objects that repeat an earlier one but for a few strings.
// Nearly every event of a stream repeats the one before it with other text, and
// comparing costs a fraction of parsing. The zero value matches nothing.
type Pattern struct {
	text  []byte
	holes []hole // in order
}

// A hole is the place of a string that may differ.
type hole struct {
	start, end int
	wanted     bool
}

// Set makes the pattern match objects like o. The strings wanted and ignored may
// differ, and must have been read from o. Ignored may be empty.
func (p *Pattern) Set(o Object, wanted, ignored Value) {
	p.Clear()
	text, ok := withoutClosingBrace(o.source)
	if !ok || len(text) > maxPattern || !wanted.IsString() {
		return
	}
	p.text, p.holes = append(p.text[:0], text...), append(p.holes, holeOf(text, wanted, true))
	if ignored.IsString() {
		p.holes = append(p.holes, holeOf(text, ignored, false))
		slices.SortFunc(p.holes, func(a, b hole) int { return a.start - b.start })
	}
}

// holeOf finds a part of text by its address, since an equal string may come earlier.
func holeOf(text string, part Value, wanted bool) hole {
	start := int(uintptr(unsafe.Pointer(unsafe.StringData(string(part)))) - uintptr(unsafe.Pointer(unsafe.StringData(text))))
	return hole{start, start + len(part), wanted}
}

// withoutClosingBrace also removes the spaces that Anthropic pads events with.
func withoutClosingBrace(object string) (string, bool) {
	text, ok := strings.CutSuffix(object, "}")
	return strings.TrimRight(text, " "), ok
}

// Clear makes the pattern match nothing.
func (p *Pattern) Clear() { p.holes = p.holes[:0] }

// Match reports whether source is valid JSON that fits the pattern, and returns
// its wanted string.
func (p *Pattern) Match(source string) (wanted Value, ok bool) {
	rest, ok := withoutClosingBrace(source)
	if !ok || len(p.holes) == 0 {
		return "", false
	}
	done := 0
	for _, h := range p.holes {
		if rest, ok = strings.CutPrefix(rest, View(p.text[done:h.start])); !ok {
			return "", false
		}
		v := LeadingString(rest)
		if v == "" {
			return "", false
		}
		if h.wanted {
			wanted = v
		}
		rest, done = rest[len(v):], h.end
	}
	return wanted, rest == View(p.text[done:])
}

// LeadingString returns the valid JSON string that text starts with, or nothing.
func LeadingString(text string) Value {
	if !Value(text).IsString() {
		return ""
	}
	plain := true
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' && (plain || gjson.Valid(text[:i+1])):
			return Value(text[:i+1])
		case c == '"', c < ' ':
			return ""
		case c == '\\':
			plain = false
			i++
		}
	}
	return ""
}
