// Package jsonedit reads JSON text in place and edits it by splicing, so that
// unknown fields survive and an edited copy shares the original's memory.
package jsonedit

import (
	"encoding/json"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Value is the JSON text of one value, or empty if there is none. Nothing is
// decoded until it is asked for, and a value of the wrong type reads as empty.
type Value string

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return strings.HasPrefix(string(v), "{") }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return strings.HasPrefix(string(v), "[") }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return strings.HasPrefix(string(v), `"`) }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v != "" && (v[0] == '-' || v[0] >= '0' && v[0] <= '9') }

// IsNull reports whether v is null or missing.
func (v Value) IsNull() bool { return v == "" || v == "null" }

// HasElements reports whether v is an array with something in it.
func (v Value) HasElements() bool {
	return v.IsArray() && !strings.HasPrefix(TrimStart(string(v[1:])), "]")
}

// Text decodes a string. One without escapes is not copied.
func (v Value) Text() string {
	switch {
	case len(v) < 2 || !v.IsString():
		return ""
	case strings.IndexByte(string(v), '\\') < 0:
		return string(v[1 : len(v)-1])
	}
	return gjson.Parse(string(v)).Str
}

// TextOrJSON decodes a string, and returns any other value but null as it is.
func (v Value) TextOrJSON() string {
	if v.IsString() || v.IsNull() {
		return v.Text()
	}
	return string(v)
}

// Number reads a number, and reports whether v is one.
func (v Value) Number() (float64, bool) {
	if !v.IsNumber() {
		return 0, false
	}
	n, _ := strconv.ParseFloat(string(v), 64) // out of range is infinite
	return n, true
}

// Count reads a count that can safely be added and multiplied.
func (v Value) Count() int {
	if n, _ := v.Number(); n > 0 {
		return int(min(n, math.MaxInt32))
	}
	return 0
}

// Members yields an object's names, decoded, and values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.IsObject() {
			v.each(func(key, member string) bool { return yield(key, Value(member)) })
		}
	}
}

// Elements yields an array's positions and values.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if position := -1; v.IsArray() {
			v.each(func(_, element string) bool {
				position++
				return yield(position, Value(element))
			})
		}
	}
}

func (v Value) each(visit func(name, raw string) bool) {
	gjson.Result{Type: gjson.JSON, Raw: string(v)}.ForEachRaw(visit)
}

// Get returns a member. Of repeated keys it takes the last, as the JSON
// decoders of servers and clients do, and gjson.Get does not.
func (v Value) Get(name string) (found Value) {
	for key, member := range v.Members() {
		if key == name {
			found = member
		}
	}
	return found
}

// Get3 is like three calls of [Value.Get], but scans the object only once.
func (v Value) Get3(name1, name2, name3 string) (v1, v2, v3 Value) {
	for key, member := range v.Members() {
		switch key {
		case name1:
			v1 = member
		case name2:
			v2 = member
		case name3:
			v3 = member
		}
	}
	return v1, v2, v3
}

// Edit is like [Object.Edit], for an object that need not be read as well.
func (v Value) Edit(changes ...Change) Body { return Index(v).Edit(changes...) }

// First returns an array's first element.
func (v Value) First() Value {
	for _, element := range v.Elements() {
		return element
	}
	return ""
}

// TrimStart removes leading JSON white space.
func TrimStart(text string) string { return strings.TrimLeft(text, " \n\r\t") }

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

// Quote returns text as a JSON string. Angle brackets stay as they are, so
// that a prompt reads the same to a person looking at the request.
func Quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// Extend returns a JSON string with a paragraph added, without copying it.
func Extend(text Value, paragraph string) Body {
	return Body{string(text[:len(text)-1]), `\n\n`, Quote(paragraph)[1:]}
}

// Split returns an array's elements.
func Split(array Value) (elements []Value) {
	for _, element := range array.Elements() {
		elements = append(elements, element)
	}
	return elements
}

// ReplaceElements returns a valid array with other text at some positions.
func ReplaceElements(array Value, replacements map[int]Body) Body {
	out, end := Splicer{Source: string(array)}, len("[")
	for i, old := range array.Elements() {
		start := end + strings.IndexByte(out.Source[end:], old[0]) // past the comma and any space
		if end = start + len(old); replacements[i] != nil {
			out.Replace(start, end, replacements[i]...)
		}
	}
	return out.Finish()
}

// OneLine removes the line breaks from JSON, which has them only between tokens.
func OneLine(json string) string {
	return strings.ReplaceAll(strings.ReplaceAll(json, "\n", " "), "\r", " ")
}
