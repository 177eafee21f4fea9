package dataset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A row is a JSON object or a line of CSV, and what has been read from it.
type row struct {
	fields    []field
	separator rune // 0 in JSON

	Question
	choices choices
	// err is the row's first fault. Reading carries on after it, so that no step has to check.
	err error
}

// A field's value is a string for every cell of a CSV file.
type field struct {
	name  string
	value gjson.Result
	used  bool
}

func objectRow(object gjson.Result, line int) *row {
	r := &row{Question: Question{Line: line}}
	for name, value := range object.ForEach {
		r.fields = append(r.fields, field{name: strings.TrimSpace(name.Str), value: value})
	}
	return r
}

// find returns the value at a name or a dotted path, and the field that holds it.
func (r *row) find(path string) (value gjson.Result, holder *field) {
	for i, f := range r.fields {
		if strings.EqualFold(f.name, path) {
			if holder != nil {
				r.fail("%q appears twice: keep one", path)
			}
			value, holder = f.value, &r.fields[i]
		}
	}
	if name, rest, dotted := strings.Cut(path, "."); dotted && holder == nil {
		value, holder = r.find(name)
		for step := range strings.SplitSeq(rest, ".") {
			value = child(unquoted(value), step)
		}
	}
	return value, holder
}

// child returns an object's member, in any letter case, or a list's item.
func child(parent gjson.Result, name string) (found gjson.Result) {
	if parent.Type != gjson.JSON {
		return found
	}
	for key, value := range parent.ForEach {
		if strings.EqualFold(key.String(), name) {
			return value
		}
	}
	return found
}

// peek returns a value without counting its field as read.
func (r *row) peek(path string) gjson.Result {
	value, _ := r.find(path)
	return value
}

// take returns a value, and counts its field as read.
func (r *row) take(path string) gjson.Result {
	value, f := r.find(path)
	if value.Exists() {
		f.used = true
	}
	return value
}

// filled returns those of the names for which the row has a value.
func (r *row) filled(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return empty(r.peek(name)) })
}

// unread returns the names of the fields that have a value and were not read.
func (r *row) unread() (names []string) {
	for _, f := range r.fields {
		if !f.used && !empty(f.value) {
			names = append(names, f.name)
		}
	}
	return names
}

// checkNotPython refuses a cell that starts as pandas writes a list or a dict, which would be taken for text.
func (r *row) checkNotPython(name string, starts ...string) {
	if r.separator != 0 && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(r.peek(name).Str, start) }) {
		r.fail("%q is not a list in JSON, or an object: write it with double quotes, as Python's json.dumps does, or save the file as JSON Lines", name)
	}
}

func (r *row) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, LineError(r.Line, format, args...))
}

func empty(v gjson.Result) bool {
	return v.Type == gjson.Null || v.Type == gjson.String && strings.TrimSpace(v.Str) == ""
}

// unquoted returns the JSON that a string holds, as a CSV cell may, or else v itself.
func unquoted(v gjson.Result) gjson.Result {
	if v.Type == gjson.String && gjson.Valid(v.Str) {
		return gjson.Parse(strings.TrimSpace(v.Str))
	}
	return v
}

// textOf returns a string's text, or any other value as it was written, so that a number keeps every digit.
func textOf(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return v.Raw
}
