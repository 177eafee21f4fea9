package extract

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/find"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// supporting fields explain only an "answer" beside them. Elsewhere a plan or
// its steps may be what was asked for, and a reason a label.
var supporting = scan.Words("plan steps reason analysis work")

func isAnswerField(m canon.Member) bool {
	name := find.FieldName(m.Name)
	return name == "answer" || name == "finalanswer"
}

// jsonComparer compares JSON replies as its options ask.
type jsonComparer struct{ Options }

// structured compares a JSON reply, less the fields that do not count.
func (c jsonComparer) structured(v gjson.Result) (value.Value, bool) {
	v, members, ok := c.counted(v)
	switch {
	case !ok:
		return value.Value{}, false
	case !v.IsObject():
		return c.document(v, v)
	case len(members) == 1 && (isAnswerField(members[0]) || c.As == AsNumber):
		return c.document(v, members[0].Value())
	}
	whole := value.JSON(c.writer().Object(members))
	whole.Document = v.Raw
	if len(members) == 1 && members[0].Value().Type != gjson.JSON {
		// {"label": "spam"} is spam, with the exact object as its detail. Objects
		// still compare whole, and expect="spam" matches.
		if only, ok := c.compare(scalarText(members[0].Value())); ok {
			if c.As == AsAuto && !only.Renamed {
				only.Detail = whole.Text
			}
			only.Subject, only.Text, only.Document = members[0].Name+":"+only.Subject, whole.Text, v.Raw
			return only, true
		}
	}
	return whole, c.As != AsNumber
}

// document compares the part of a JSON reply that is its answer.
func (c jsonComparer) document(reply, part gjson.Result) (value.Value, bool) {
	v, ok := c.field(part)
	v.Document, v.Plain = reply.Raw, part.Type != gjson.JSON
	return v, ok
}

// counted returns a JSON reply without its ignored paths and the fields that
// only explain it, and the members of that. It returns false if nothing is left.
func (c jsonComparer) counted(v gjson.Result) (rest gjson.Result, members []canon.Member, ok bool) {
	if v.IsObject() {
		members = canon.Members(v)
		all := len(members)
		if members = essentialMembers(members); len(members) < all {
			v = canon.Join(members)
		}
	}
	if rest, ok = c.Ignore.apply(v); ok && rest.IsObject() && rest.Raw != v.Raw {
		members = canon.Members(rest)
	}
	return rest, members, ok
}

func essentialMembers(all []canon.Member) []canon.Member {
	answered := slices.ContainsFunc(all, isAnswerField)
	explains := func(m canon.Member) bool {
		return m.IsText() && (find.Explains(m.Name) || answered && supporting[find.FieldName(m.Name)])
	}
	if !slices.ContainsFunc(all, func(m canon.Member) bool { return !explains(m) }) {
		return all
	}
	return slices.DeleteFunc(all, explains)
}

func (c jsonComparer) writer() canon.Writer {
	return canon.Writer{Round: c.Round, Unordered: c.As == AsSet}
}

// field compares one JSON value. A scalar compares like a tagged answer.
func (c jsonComparer) field(v gjson.Result) (value.Value, bool) {
	switch v.Type {
	case gjson.Null:
		return value.Value{}, false
	case gjson.String:
		if _, nested := canon.Document(v.Str); nested {
			return c.compare(v.Str)
		}
		return c.stated(v.Str)
	case gjson.JSON:
		if list, ok := c.list(v); ok {
			return list, true
		}
		return value.JSON(c.writer().Value(v)), c.As != AsNumber
	default:
		return c.compare(v.Raw)
	}
}

// list reads a short array as people mean it: [1, 2] may be an interval or a
// vector, and under as=set ["a", "b"] is the list "a, b".
func (c jsonComparer) list(v gjson.Result) (value.Value, bool) {
	if !v.IsArray() || len(v.Raw) > value.MaxParsed {
		return value.Value{}, false
	}
	if c.As == AsAuto && strings.Trim(v.Raw, "[], \n\t\r+-.eE0123456789") == "" {
		return c.compare(c.writer().Value(v))
	}
	if c.As != AsSet {
		return value.Value{}, false
	}
	var items []string
	for _, item := range v.ForEach {
		if item.Type != gjson.Number && item.Type != gjson.String {
			return value.Value{}, false
		}
		items = append(items, scalarText(item))
	}
	return c.reader().SetOf(items)
}

// scalarText returns a string's text, or any other value as it was written.
func scalarText(v gjson.Result) string {
	if v.Type == gjson.String {
		return v.Str
	}
	return v.Raw
}

// fields reads the answer for from=json:PATH.
func (c jsonComparer) fields(text string) (value.Value, bool) {
	object, found := embeddedJSON(text)
	object, left := c.Ignore.apply(object)
	if !found || !left {
		return value.Value{}, false
	}
	chosen := c.From.choose(object)
	v, ok := c.fieldList(chosen)
	v.Document, v.Plain = object.Raw, len(chosen) == 1 && chosen[0].Type != gjson.JSON
	return v, ok
}

// embeddedJSON reads JSON that may have prose around it.
func embeddedJSON(text string) (gjson.Result, bool) {
	for _, part := range []string{text, lastFence(text)} {
		if v, ok := canon.Document(part); ok {
			return v, true
		}
	}
	start, end := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if start < 0 || end < start {
		return gjson.Result{}, false
	}
	return canon.Parse(text[start : end+1])
}

// lastFence returns the last Markdown code block, with its fences.
func lastFence(text string) string {
	end := strings.LastIndex(text, "```")
	start := strings.LastIndex(text[:max(end, 0)], "```")
	if start < 0 {
		return ""
	}
	return text[start : end+3]
}

func (s Source) choose(object gjson.Result) []gjson.Result {
	values := make([]gjson.Result, len(s.paths))
	for i, p := range s.paths {
		values[i] = p.in(object)
	}
	return values
}

// chosenField compares a field that from=json: names. A null, an empty string or
// "unknown" is a value here: the caller's schema allowed it.
func (c jsonComparer) chosenField(raw gjson.Result) (value.Value, bool) {
	v, ok := c.field(raw)
	switch {
	case !raw.Exists() || c.As == AsNumber:
	case !ok:
		if v, ok = c.compare(raw.Str); !ok {
			v, ok = value.JSON(raw.Raw), true
		}
	case raw.Type == gjson.String && c.As == AsAuto && c.Round == nil && isReread(raw.Str, v):
		return c.reader().Text(raw.Str)
	}
	return v, ok
}

// isReread reports a string that was read as a number with another spelling. The
// schema made it a string, so clause "3.10" is not clause "3.1".
func isReread(s string, v value.Value) bool {
	if v.Renamed || v.Kind != value.Number && v.Kind != value.Formula {
		return false
	}
	d, ok := canon.ParseDecimal(s)
	return !ok || d.String() != s
}

// fieldList compares chosen fields, which must all be there.
func (c jsonComparer) fieldList(values []gjson.Result) (value.Value, bool) {
	keys, texts := make([]string, len(values)), make([]string, len(values))
	for i, raw := range values {
		v, ok := c.chosenField(raw)
		if !ok || len(values) == 1 {
			return v, ok
		}
		keys[i], texts[i] = v.Whole(), v.Text
	}
	return value.Value{Key: "fields:" + value.Join(keys), Text: strings.Join(texts, ", ")}, true
}

func (c jsonComparer) expectedFields(text string) (value.Value, bool) {
	values, ok := c.expectedValues(text)
	if !ok {
		return value.Value{}, false
	}
	return c.fieldList(values)
}

// expectedValues reads one value for each path: from a whole object, or from
// the values themselves with commas between them.
func (c jsonComparer) expectedValues(text string) ([]gjson.Result, bool) {
	if object, ok := canon.Document(text); ok {
		object, _ = c.Ignore.apply(object)
		if values := c.From.choose(object); slices.ContainsFunc(values, gjson.Result.Exists) {
			return values, true
		}
	}
	parts := strings.SplitN(text, ",", len(c.From.paths))
	values := make([]gjson.Result, len(parts))
	for i, part := range parts {
		var ok bool
		if values[i], ok = canon.Parse(part); !ok {
			values[i] = gjson.Parse(scan.Quote(strings.TrimSpace(part)))
		}
	}
	return values, text != "" && len(values) == len(c.From.paths)
}
