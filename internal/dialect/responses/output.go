package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// xAISearches are the tools that xAI runs itself, but lists as custom tool calls.
var xAISearches = []string{
	"x_user_search", "x_keyword_search", "x_semantic_search", "x_thread_fetch", "view_x_video",
	"web_search", "web_search_with_snippets", "browse_page", "code_execution",
}

// An output gathers the output items of a response into a sample.
type output struct {
	text, reasoning []string // paragraphs, which may still be part of the response
	ending          dialect.Ending
	calls           []identifiedCall
	answered        map[string]bool // the ids of the calls that the upstream ran itself
}

type identifiedCall struct {
	extract.Call
	id string
}

func (o *output) read(item jsonedit.Value) {
	typeName, phase, content := item.Get3("type", "phase", "content")
	switch kind := typeName.Text(); {
	case kind == "reasoning":
		for _, parts := range []jsonedit.Value{item.Get("summary"), content} {
			for _, part := range parts.Elements() {
				o.reasoning = append(o.reasoning, part.Get("text").Text())
			}
		}
	case kind == "message" && phase.Text() == "commentary":
		o.reasoning = append(o.reasoning, o.readContent(content))
	case kind == "message":
		o.text = append(o.text, o.readContent(content))
	case isCallOutput(kind):
		if id := item.Get("call_id").Text(); id != "" {
			o.answered[id] = true
		}
	default:
		if call, ok := clientCall(kind, item); ok {
			o.calls = append(o.calls, identifiedCall{call, item.Get("call_id").Text()})
		}
	}
}

func isCallOutput(kind string) bool { return strings.HasSuffix(kind, "_call_output") }

// readContent returns a message's text, and notes a refusal.
func (o *output) readContent(content jsonedit.Value) string {
	if content.IsString() {
		return content.Text()
	}
	var pieces []string
	for _, part := range content.Elements() {
		kind, refusal, text := part.Get3("type", "refusal", "text")
		if kind.Text() == "refusal" {
			o.ending = dialect.Refused
		}
		pieces = append(pieces, cmp.Or(refusal.Text(), text.Text()))
	}
	return strings.Join(pieces, "")
}

func (o *output) sample(r *dialect.Request, keep func(string) string) dialect.Sample {
	sample := dialect.Sample{Ending: o.ending, Reasoning: keep(dialect.JoinParagraphs(o.reasoning...))}
	sample.Text = keep(dialect.JoinParagraphs(o.text...))
	for _, call := range o.calls {
		if !o.answered[call.id] && !ranUpstream(r, call.Call) {
			call.Name, call.Arguments = keep(call.Name), keep(call.Arguments)
			sample.Calls = append(sample.Calls, call.Call)
		}
	}
	return sample
}

// clientCall reads an output item that asks the client to do something.
func clientCall(kind string, item jsonedit.Value) (extract.Call, bool) {
	read := func(name string) string { return item.Get(name).TextOrJSON() }
	switch kind {
	case "function_call", "custom_tool_call", "mcp_approval_request":
		tool, namespace, server := item.Get3("name", "namespace", "server_label")
		name := tool.TextOrJSON()
		if scope := cmp.Or(namespace.TextOrJSON(), server.TextOrJSON()); scope != "" {
			name = scope + "." + name
		}
		return extract.Call{Name: name, Arguments: cmp.Or(read("arguments"), read("input")), Custom: kind == "custom_tool_call"}, true
	case "tool_search_call":
		return extract.Call{Name: "tool_search", Arguments: read("arguments")}, read("execution") == "client"
	case "computer_call", "local_shell_call", "shell_call", "apply_patch_call":
		action := cmp.Or(read("actions"), read("action"), read("operation"))
		return extract.Call{Name: strings.TrimSuffix(kind, "_call"), Arguments: action}, true
	}
	return extract.Call{}, false
}

// ranUpstream reports whether a call is one of xAI's own searches, and not a
// tool of the same name that the request defines.
func ranUpstream(r *dialect.Request, call extract.Call) bool {
	if !call.Custom || !slices.Contains(xAISearches, call.Name) {
		return false
	}
	for _, tool := range r.Get("tools").Elements() {
		if tool.Get("type").Text() == "custom" && tool.Get("name").Text() == call.Name {
			return false
		}
	}
	return true
}
