package sim

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// An exchange is a request, and what the server has made of it so far.
type exchange struct {
	Call
	provider Provider
	fields   map[string]gjson.Result
	replies  []Reply // one for each choice
	used     usage

	prompt    []byte // the text of the tools, the instructions and the messages, in that order
	cacheable int    // how many of those bytes may be cached
	thoughts  []thought
}

// A thought is a thinking block that a client sent back.
type thought struct {
	text, signature string
	offset          int // where its message starts in the prompt
}

// parse reads a request's body.
func (x *exchange) parse(body []byte) {
	fields := gjson.ParseBytes(body).Map()
	x.Body, x.fields = body, fields
	x.Model, x.Stream, x.Seed, x.N = cmp.Or(fields["model"].Str, ModelName), fields["stream"].Bool(), fields["seed"].Uint(), 1
	if n := fields["n"]; x.Chat && n.Type == gjson.Number {
		x.N = int(n.Int())
	}
	for _, tool := range fields["tools"].Array() {
		x.add(tool, tool.Get("[name,description,parameters,input_schema,function]").Raw)
	}
	x.addMessage("system", fields["instructions"])
	x.addMessage("system", fields["system"])
	x.addInput(fields["input"])
	x.addInput(fields["messages"])
	if !x.Messages || fields["cache_control"].IsObject() {
		x.cacheable = len(x.prompt)
	}
}

func (x *exchange) previousID() string { return x.fields["previous_response_id"].Str }

func (x *exchange) store() bool { return x.fields["store"].Type != gjson.False }

func (x *exchange) prewarm() bool {
	return !x.Chat && !x.Messages && x.fields["prompt_cache_options"].Get("prewarm").Bool()
}

func (x *exchange) addInput(input gjson.Result) {
	if !input.IsArray() {
		x.addMessage("user", input)
		return
	}
	for _, item := range input.ForEach {
		if item.Get("type").Str == "function_call_output" {
			x.addMessage("tool", item.Get("output"))
		} else {
			x.addMessage(item.Get("role").Str, item.Get("content"))
		}
	}
}

// addMessage reads content that is either a string or a list of parts.
func (x *exchange) addMessage(role string, content gjson.Result) {
	var texts []string
	start := len(x.prompt)
	for _, part := range content.Array() {
		text := cmp.Or(part.Str, part.Get("text").Str)
		switch part.Get("type").Str {
		case "tool_result":
			x.addMessage("tool", part.Get("content"))
		case "thinking":
			x.thoughts = append(x.thoughts, thought{part.Get("thinking").Str, part.Get("signature").Str, start})
		}
		if x.add(part, text); text != "" {
			texts = append(texts, text)
		}
	}
	switch text := strings.Join(texts, "\n"); {
	case text == "":
	case role == "user":
		x.Text = text
	case role == "tool":
		x.ToolResult = text
	case role == "system" || role == "developer":
		x.System = strings.TrimPrefix(x.System+"\n"+text, "\n")
	}
}

// add appends a block's text to the prompt, and notes a cache breakpoint on it.
func (x *exchange) add(block gjson.Result, text string) {
	x.prompt = append(x.prompt, text...)
	if block.Get("cache_control").IsObject() {
		x.cacheable = len(x.prompt)
	}
}
