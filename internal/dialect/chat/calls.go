package chat

import (
	"cmp"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// toolCalls puts together the tool calls of one choice from their fragments.
type toolCalls struct {
	list []*toolCall
	// open has each call under its index and id, and the latest call of each
	// index under that index alone.
	open map[callKey]*toolCall
}

type callKey struct {
	index int
	id    string
}

type toolCall struct {
	id              string
	name, arguments strings.Builder
	custom          bool
}

type fragment struct {
	callKey
	name, arguments string
	custom          bool // its arguments are free-form text
	whole           bool // it cannot be the rest of an earlier call
}

// read takes in a list of fragments, and returns the size of their text.
func (t *toolCalls) read(calls jsonedit.Value, streamed bool) (size int) {
	for position, call := range calls.Elements() {
		if len(t.list) > dialect.MaxCalls {
			break
		}
		index, id, function := call.Get3("index", "id", "function")
		custom := !function.IsObject() && call.Get("custom").IsObject()
		if custom {
			function = call.Get("custom")
		}
		f := readFunction(function)
		f.callKey, f.custom = callKey{indexOr(index, position), strings.Clone(id.Text())}, custom
		// Gemini streams whole calls, with neither index nor id.
		f.whole = !streamed || index.IsNull() && f.id == "" && f.name != "" && jsonedit.Value(f.arguments).IsObject()
		size += t.add(f)
	}
	return size
}

// readLegacy reads a function_call, which some servers always send, empty.
func (t *toolCalls) readLegacy(function jsonedit.Value) (size int) {
	if f := readFunction(function); f.name != "" || f.arguments != "" {
		f.index = -1
		return t.add(f)
	}
	return 0
}

func readFunction(function jsonedit.Value) fragment {
	name, arguments, input := function.Get3("name", "arguments", "input")
	return fragment{name: name.Text(), arguments: cmp.Or(arguments.TextOrJSON(), input.Text())}
}

func (t *toolCalls) add(f fragment) (size int) {
	call := t.continued(f)
	if call == nil {
		call = new(toolCall)
		t.list = append(t.list, call)
	}
	if t.open == nil {
		t.open = map[callKey]*toolCall{}
	}
	call.id, call.custom = cmp.Or(call.id, f.id), call.custom || f.custom
	t.open[callKey{f.index, call.id}], t.open[callKey{index: f.index}] = call, call
	if f.name != call.name.String() { // some servers repeat the name in every fragment
		size, _ = call.name.WriteString(f.name)
	}
	call.arguments.WriteString(f.arguments)
	return size + len(f.arguments)
}

// continued returns the call that a fragment adds to, or nil. Some servers give
// every call the same index, and others give every fragment a new id.
func (t *toolCalls) continued(f fragment) *toolCall {
	if f.whole {
		return nil
	}
	if call := t.open[f.callKey]; call != nil {
		return call
	}
	if latest := t.open[callKey{index: f.index}]; latest != nil && (f.name == "" || latest.id == "") {
		return latest
	}
	return nil
}

func (t *toolCalls) finish() (calls []extract.Call) {
	for _, call := range t.list {
		calls = append(calls, extract.Call{Name: call.name.String(), Arguments: call.arguments.String(), Custom: call.custom})
	}
	return calls
}
