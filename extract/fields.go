package extract

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/value"
	"github.com/scproxy/scproxy/vote"
)

// bytesPerField is the usual length of a name and its value in JSON.
const bytesPerField = 12

// documentFields returns the fields of an answer that was read from JSON, or nil
// for a plain answer.
func (c jsonComparer) documentFields(v value.Value, rule Rule) *vote.Fields {
	// In a tag or a box, [1, 2] is an interval or a vector.
	if v.Document == "" || v.Plain || rule != RuleJSON && v.Document[0] == '[' && v.Kind > value.Code {
		return nil
	}
	f, document := flattener{writer: c.writer()}, gjson.Parse(v.Document)
	if c.From.kind == fromJSON {
		f.addChosen("", document, c.From.paths, c.chosenKey)
	} else {
		f.Grow(len(v.Document) / bytesPerField)
		f.add("", document, 0)
	}
	return f.Fields()
}

func (c jsonComparer) chosenKey(raw gjson.Result) string {
	field, _ := c.chosenField(raw)
	return field.Whole()
}

// callFields returns the fields of all the calls' arguments, or nil for no calls.
func callFields(calls []parsedCall) *vote.Fields {
	if len(calls) == 0 {
		return nil
	}
	var f flattener
	f.addCalls(calls, func(name string, arguments gjson.Result) { f.add(name, arguments, 0) })
	return f.Fields()
}

// chosenCallFields returns the fields of the arguments that from=args: names.
func (c callComparer) chosenCallFields(calls []parsedCall) *vote.Fields {
	f := flattener{writer: c.writer()}
	f.addCalls(calls, func(name string, arguments gjson.Result) { f.addChosen(name, arguments, c.From.paths, c.argument) })
	return f.Fields()
}

// A flattener turns JSON into fields. Null, "", [] and {} give none.
type flattener struct {
	vote.FieldsBuilder
	writer       canon.Writer
	exact, loose []byte // reused for each value
}

// addCalls adds a list for each tool, with an item for each call of it.
func (f *flattener) addCalls(calls []parsedCall, addArguments func(name string, arguments gjson.Result)) {
	var tools []string
	byTool := map[string][]parsedCall{}
	for _, call := range calls {
		if byTool[call.name] == nil {
			tools = append(tools, call.name)
		}
		byTool[call.name] = append(byTool[call.name], call)
	}
	f.Object("")
	for _, tool := range tools {
		f.List(tool)
		for _, call := range byTool[tool] {
			if call.arguments.Exists() {
				addArguments(call.index, call.arguments)
			} else {
				f.addText(call.index, gjson.Result{Type: gjson.String, Str: call.input})
			}
		}
		f.End()
	}
	f.End()
}

// addChosen adds an object of the values at some paths. A value that is not an
// object or an array compares by its key, as it does in the whole answer.
func (f *flattener) addChosen(name string, document gjson.Result, paths []path, key func(gjson.Result) string) {
	f.Object(name)
	defer f.End()
	for _, p := range paths {
		switch v := p.in(document); {
		case v.Type == gjson.JSON:
			f.add(p.String(), v, 0)
		case !isBlank(v):
			f.exact = append(f.exact[:0], key(v)...)
			f.loose = appendLoose(f.loose[:0], key(unquoted(v)))
			f.Value(p.String(), vote.Value{Exact: f.exact, Loose: f.loose, Number: v.Type == gjson.Number})
		}
	}
}

func (f *flattener) add(name string, v gjson.Result, depth int) {
	switch {
	case isBlank(v):
	case v.Type == gjson.String:
		f.addText(name, v)
	case v.Type != gjson.JSON || depth >= canon.MaxDepth:
		f.exact = f.writer.Append(f.exact[:0], v)
		f.Value(name, vote.Value{Exact: f.exact, Loose: f.exact, Number: v.Type == gjson.Number})
	default:
		if v.IsObject() {
			f.Object(name)
		} else {
			f.List(name)
		}
		v.ForEach(func(key, member gjson.Result) bool {
			f.add(stepOf(key), member, depth+1)
			return !f.Full()
		})
		f.End()
	}
}

var plainDecimal = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)

// unquoted returns the number that a string spells, or else v. A leading zero shows a code, such as "007".
func unquoted(v gjson.Result) gjson.Result {
	if number := strings.TrimSpace(v.Str); plainDecimal.MatchString(number) {
		return gjson.Parse(number)
	}
	return v
}

// addText starts the text with a quote, so that "1" is only loosely 1.
func (f *flattener) addText(name string, v gjson.Result) {
	f.exact = append(append(f.exact[:0], '"'), v.Str...)
	if number := unquoted(v); number.Type == gjson.Number {
		f.loose = f.writer.Append(f.loose[:0], number)
	} else {
		f.loose = appendLoose(append(f.loose[:0], '"'), v.Str)
	}
	f.Value(name, vote.Value{Exact: f.exact, Loose: f.loose})
}

// isBlank reports a value that is missing, null or "".
func isBlank(v gjson.Result) bool {
	return v.Type == gjson.Null || v.Type == gjson.String && v.Str == ""
}

// appendLoose appends text in lower case, with single spaces and no last full stop.
func appendLoose(out []byte, text string) []byte {
	text = strings.TrimSpace(text)
	text = strings.TrimSuffix(strings.TrimSuffix(text, "."), "。")
	inSpace := false
	for _, r := range text {
		if unicode.IsSpace(r) {
			inSpace = true
			continue
		}
		if inSpace {
			out, inSpace = append(out, ' '), false
		}
		out = utf8.AppendRune(out, unicode.ToLower(r))
	}
	return out
}
