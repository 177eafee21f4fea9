package dataset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A row is a JSON object or a line of CSV.
type row struct {
	line      int
	fields    []field
	separator rune // 0 in JSON
	// repeated is a name that was asked for and that two fields have.
	repeated string
}

// A field's value is a string for every cell of a CSV file.
type field struct {
	name  string
	value gjson.Result
	used  bool
}

func objectRow(object gjson.Result, line int) *row {
	r := &row{line: line}
	for name, value := range object.ForEach {
		r.fields = append(r.fields, field{name: strings.TrimSpace(name.Str), value: value})
	}
	return r
}

// find returns the value at a name or a dotted path, and the field that holds it.
func (r *row) find(path string) (gjson.Result, *field) {
	if f := r.field(path); f != nil {
		return f.value, f
	}
	name, rest, _ := strings.Cut(path, ".")
	f := r.field(name)
	if f == nil {
		return gjson.Result{}, nil
	}
	value := f.value
	for step := range strings.SplitSeq(rest, ".") {
		value = child(unquoted(value), step)
	}
	return value, f
}

func (r *row) field(name string) (found *field) {
	for i, f := range r.fields {
		if strings.EqualFold(f.name, name) {
			if found != nil {
				r.repeated = cmp.Or(r.repeated, name)
			}
			found = &r.fields[i]
		}
	}
	return found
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
func (r *row) checkNotPython(name string, starts ...string) error {
	if r.separator != 0 && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(r.peek(name).Str, start) }) {
		return r.errorf("%q is not a list in JSON, or an object: write it with double quotes, as Python's json.dumps does, or save the file as JSON Lines", name)
	}
	return nil
}

func (r *row) errorf(format string, args ...any) error { return LineError(r.line, format, args...) }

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
