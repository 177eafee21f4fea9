// Package canon writes JSON and decimal numbers in canonical form.
package canon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// MaxDepth bounds recursion, and how often gjson reads the same bytes.
const MaxDepth = 32

// Parse returns the JSON value that is the whole of s.
func Parse(s string) (gjson.Result, bool) {
	// gjson's own check recurses without limit.
	if !json.Valid([]byte(s)) {
		return gjson.Result{}, false
	}
	return gjson.Parse(strings.TrimSpace(s)), true
}

// Document reads text that is one JSON object or array, fenced or not.
func Document(text string) (gjson.Result, bool) {
	text, _, _ = scan.Unfence(text)
	if c := scan.At(strings.TrimSpace(text), 0); c != '{' && c != '[' {
		return gjson.Result{}, false
	}
	return Parse(strings.TrimSpace(text))
}

// Member is one member of an object. It is small, because a reply can have
// hundreds of thousands.
type Member struct {
	Name              string
	rawName, rawValue string
}

// Value returns the member's value.
func (m Member) Value() gjson.Result { return gjson.Parse(m.rawValue) }

// IsText reports a string, a null or an array, without reading it.
func (m Member) IsText() bool { return strings.ContainsAny(m.rawValue[:1], `"n[`) }

// Members returns an object's members in their order, repeated names included.
func Members(object gjson.Result) []Member {
	var members []Member
	for name, value := range object.ForEach {
		members = append(members, Member{name.Str, name.Raw, value.Raw})
	}
	return members
}

// Join returns an object of these members, as they were written.
func Join(members []Member) gjson.Result {
	out := []byte{'{'}
	for _, m := range members {
		out = append(append(out, m.rawName...), ':')
		out = append(append(out, m.rawValue...), ',')
	}
	return gjson.Parse(string(closed(out, '}')))
}

// closed puts a closing bracket in place of the comma after the last item.
func closed(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte(",")), bracket)
}

// Writer writes JSON so that member order, spacing, escapes and the spelling
// of numbers make no difference. The zero value keeps everything else.
type Writer struct {
	// Round, if set, is the number of decimals that numbers keep.
	Round *int
	// Unordered treats arrays as sets.
	Unordered bool
}

// Value returns the canonical form of v.
func (w Writer) Value(v gjson.Result) string { return string(w.value(nil, v, 0)) }

// Append appends the canonical form of v to out.
func (w Writer) Append(out []byte, v gjson.Result) []byte { return w.value(out, v, 0) }

// Object returns the canonical form of an object with these members.
func (w Writer) Object(members []Member) string { return string(w.object(nil, members, 0)) }

func (w Writer) value(out []byte, v gjson.Result, depth int) []byte {
	switch {
	case v.Type == gjson.String:
		return appendString(out, v.Str, v.Raw)
	case v.Type == gjson.Number:
		return append(out, w.number(v.Raw)...)
	case v.Type != gjson.JSON || depth >= MaxDepth:
		return append(out, v.Raw...)
	case v.IsObject():
		return w.object(out, Members(v), depth)
	case w.Unordered:
		return w.set(out, v, depth)
	default:
		return w.array(out, v, depth)
	}
}

func (w Writer) number(raw string) string {
	d, ok := ParseDecimal(raw)
	if !ok {
		return raw
	}
	if w.Round != nil {
		d = d.Round(*w.Round)
	}
	return d.String()
}

func (w Writer) object(out []byte, members []Member, depth int) []byte {
	// Parsers disagree on which of two repeated names wins, so both stay, in order.
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	out = append(out, '{')
	for _, m := range members {
		out = append(appendString(out, m.Name, m.rawName), ':')
		out = append(w.value(out, m.Value(), depth+1), ',')
	}
	return closed(out, '}')
}

func (w Writer) array(out []byte, v gjson.Result, depth int) []byte {
	out = append(out, '[')
	for _, item := range v.ForEach {
		out = append(w.value(out, item, depth+1), ',')
	}
	return closed(out, ']')
}

func (w Writer) set(out []byte, v gjson.Result, depth int) []byte {
	var items []string
	for _, item := range v.ForEach {
		items = append(items, string(w.value(nil, item, depth+1)))
	}
	slices.Sort(items)
	return append(out, "["+strings.Join(slices.Compact(items), ",")+"]"...)
}

func appendString(out []byte, text, raw string) []byte {
	// Every lone surrogate decodes to U+FFFD, which would merge different ones.
	// A string without escapes is canonical already.
	if len(raw) == len(text)+2 || strings.ContainsRune(text, utf8.RuneError) {
		return append(out, raw...)
	}
	out = append(out, '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
