package sim

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// A request is a Call with what only the wire layer needs.
type request struct {
	Call
	fields       map[string]gjson.Result
	previousID   string
	store        bool
	includeUsage bool
	prewarm      bool

	prompt    []byte // the text of the tools, the instructions and the messages, in that order
	cacheable int    // how many of those bytes may be cached
	thoughts  []thought
}

// A thought is a thinking block that a client sent back.
type thought struct {
	text, signature string
	offset          int // where its message starts in the prompt
}

func parseRequest(r *http.Request, body []byte, c Call) request {
	fields := gjson.ParseBytes(body).Map()
	c.Path, c.Header, c.Body = r.URL.Path, r.Header, body
	c.Model, c.Stream, c.Seed, c.N = cmp.Or(fields["model"].Str, ModelName), fields["stream"].Bool(), fields["seed"].Uint(), 1
	if n := fields["n"]; c.Chat && n.Type == gjson.Number {
		c.N = int(n.Int())
	}
	req := request{
		Call: c, fields: fields,
		previousID:   fields["previous_response_id"].Str,
		store:        fields["store"].Type != gjson.False,
		includeUsage: fields["stream_options"].Get("include_usage").Bool(),
		prewarm:      !c.Chat && !c.Messages && fields["prompt_cache_options"].Get("prewarm").Bool(),
	}
	for _, tool := range fields["tools"].Array() {
		req.add(tool, tool.Get("[name,description,parameters,input_schema,function]").Raw)
	}
	req.addMessage("system", fields["instructions"])
	req.addMessage("system", fields["system"])
	req.addInput(fields["input"])
	req.addInput(fields["messages"])
	if !c.Messages || fields["cache_control"].IsObject() {
		req.cacheable = len(req.prompt)
	}
	return req
}

func (req *request) addInput(input gjson.Result) {
	if !input.IsArray() {
		req.addMessage("user", input)
		return
	}
	for _, item := range input.ForEach {
		if item.Get("type").Str == "function_call_output" {
			req.addMessage("tool", item.Get("output"))
		} else {
			req.addMessage(item.Get("role").Str, item.Get("content"))
		}
	}
}

// addMessage reads content that is either a string or a list of parts.
func (req *request) addMessage(role string, content gjson.Result) {
	var texts []string
	start := len(req.prompt)
	for _, part := range content.Array() {
		text := cmp.Or(part.Str, part.Get("text").Str)
		switch part.Get("type").Str {
		case "tool_result":
			req.addMessage("tool", part.Get("content"))
		case "thinking":
			req.thoughts = append(req.thoughts, thought{part.Get("thinking").Str, part.Get("signature").Str, start})
		}
		if req.add(part, text); text != "" {
			texts = append(texts, text)
		}
	}
	switch text := strings.Join(texts, "\n"); {
	case text == "":
	case role == "user":
		req.Text = text
	case role == "tool":
		req.ToolResult = text
	case role == "system" || role == "developer":
		req.System = strings.TrimPrefix(req.System+"\n"+text, "\n")
	}
}

// add appends a block's text to the prompt, and notes a cache breakpoint on it.
func (req *request) add(block gjson.Result, text string) {
	req.prompt = append(req.prompt, text...)
	if block.Get("cache_control").IsObject() {
		req.cacheable = len(req.prompt)
	}
}
