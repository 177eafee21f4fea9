package extract

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/find"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

func callsOf(r Reply) []Call {
	if len(r.Calls) > 0 {
		return r.Calls
	}
	return writtenCalls(Visible(r.Text))
}

// writtenCalls reads the <tool_call> elements that open models write when the
// server has no parser for them, and the action of a ReAct agent.
func writtenCalls(text string) []Call {
	var calls []Call
	for _, content := range find.Elements(text, "tool_call") {
		calls = append(calls, writtenCall(content))
	}
	if name, input, acts := find.Action(text); acts && calls == nil {
		calls = []Call{{Name: name, Arguments: input, Custom: true}}
	}
	return calls
}

// writtenCall reads {"name": ..., "arguments": ...}. Any other content is kept
// whole as the arguments, so that no part of it goes uncompared.
func writtenCall(content string) Call {
	call := Call{Name: "tool_call", Arguments: content, Custom: !strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(content, "```json"), "[ \n"), "{")}
	v, ok := canon.Parse(content)
	if !ok || child(v, "name").Str == "" {
		return call
	}
	call.Name = child(v, "name").Str
	arguments := cmp.Or(child(v, "arguments").String(), child(v, "parameters").String())
	if members := len(canon.Members(v)); members == 1 || members == 2 && arguments != "" {
		call.Arguments = arguments
	}
	return call
}

// callComparer compares tool calls as its options ask.
type callComparer struct{ jsonComparer }

// A parsedCall is a call with its arguments read, less the ignored ones.
type parsedCall struct {
	name      string
	index     string       // counts the calls of a tool that is called more than once
	arguments gjson.Result // does not exist for free-form input
	input     string       // a custom tool's input that is not JSON
}

// parseCalls returns false if a function's arguments are not valid JSON. No
// client could run such a call.
func (c callComparer) parseCalls(calls []Call) ([]parsedCall, bool) {
	parsed := make([]parsedCall, len(calls))
	total, seen := map[string]int{}, map[string]int{}
	for _, call := range calls {
		total[call.Name]++
	}
	for i, call := range calls {
		if parsed[i].name = call.Name; total[call.Name] > 1 {
			parsed[i].index = strconv.Itoa(seen[call.Name])
			seen[call.Name]++
		}
		ignore, text := c.Ignore.forCall(parsed[i]), call.Arguments
		if strings.TrimSpace(text) == "" {
			text = "{}"
		}
		v, ok := canon.Parse(text)
		switch {
		case !ok && !call.Custom:
			return nil, false
		case ignore.coversAll():
			parsed[i].arguments = gjson.Parse("{}")
		case !ok:
			parsed[i].input = text
		default:
			parsed[i].arguments, _ = ignore.apply(v)
		}
	}
	return parsed, true
}

// calls compares tool calls, in any order.
func (c callComparer) calls(calls []Call) (value.Value, bool) {
	parsed, ok := c.parseCalls(calls)
	compared := make([]Call, len(parsed))
	for i, call := range parsed {
		compared[i] = Call{Name: call.name, Arguments: c.arguments(call)}
	}
	slices.SortFunc(compared, func(a, b Call) int {
		return cmp.Or(strings.Compare(a.Arguments, b.Arguments), strings.Compare(a.Name, b.Name))
	})
	if c.As == AsSet {
		compared = slices.Compact(compared)
	}
	names, arguments := make([]string, len(compared)), make([]string, len(compared))
	for i, call := range compared {
		names[i], arguments[i] = call.Name, call.Arguments
	}
	v := value.Value{Key: "call:" + value.Join(arguments)}
	v.Detail = value.Join(names)
	// Chosen arguments keep the names as their detail, so that expect="spam" can
	// match label(kind="spam") while two tools still stay apart.
	if c.From.kind != fromArgs {
		v.Key, v.Detail = v.Key+"/"+v.Detail, ""
	}
	slices.Sort(names)
	v.Text = strings.Join(names, ",")
	return v, ok && len(calls) > 0
}

// arguments returns the part of a call's arguments that is compared.
func (c callComparer) arguments(call parsedCall) string {
	switch {
	case c.From.kind == fromToolName:
		return ""
	case !call.arguments.Exists():
		return "raw:" + call.input
	case c.From.kind != fromArgs:
		return canon.Writer{}.Value(call.arguments)
	}
	chosen := make([]string, len(c.From.paths))
	for i, p := range c.From.paths {
		chosen[i] = c.argument(p.in(call.arguments))
	}
	return value.Join(chosen)
}

// argument compares one chosen argument: exactly, unless as= says otherwise.
func (c callComparer) argument(v gjson.Result) string {
	if c.As != AsAuto && c.As != AsExact {
		if field, ok := c.field(v); ok {
			return field.Whole()
		}
	}
	return canon.Writer{Round: c.Round}.Value(v)
}

// spelledCalls reads calls as a person writes them: name({...}), or in
// <tool_call> elements.
func spelledCalls(text string) []Call {
	name, rest, _ := strings.Cut(text, "(")
	arguments, closed := strings.CutSuffix(rest, ")")
	if closed && scan.All(name, isNameByte) && strings.HasPrefix(arguments, "{") {
		if _, ok := canon.Parse(arguments); ok {
			return []Call{{Name: name, Arguments: arguments}}
		}
	}
	return writtenCalls(text)
}

func isNameByte(c byte) bool {
	return scan.Letter(c) || scan.Digit(c) || c == '_' || c == '-' || c == '.'
}

// expectedCalls reads an expected answer under a tool source: whole calls, or
// else tool names, or for from=args the chosen values.
func (c callComparer) expectedCalls(text string) (value.Value, bool) {
	calls := spelledCalls(text)
	if len(calls) > 0 || text == "" {
		return c.calls(calls)
	}
	if c.From.kind != fromArgs {
		for name := range strings.SplitSeq(text, ",") {
			calls = append(calls, Call{Name: strings.TrimSuffix(strings.TrimSpace(name), "()")})
		}
		return c.calls(calls)
	}
	values, ok := c.expectedValues(text)
	chosen := make([]string, len(values))
	for i, v := range values {
		chosen[i] = c.argument(v)
	}
	return value.Value{Key: "call:" + value.Join([]string{value.Join(chosen)}), Text: text}, ok
}
