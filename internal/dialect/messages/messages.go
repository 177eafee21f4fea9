// Package messages is the dialect of Anthropic's /v1/messages.
package messages

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const (
	// noSamplingSince is the first version that refuses all sampling parameters.
	noSamplingSince = "2026-10-21"
	// judgeTokens is the least output that a judge is allowed. Every request
	// must set a limit, and the caller's may leave no room to think.
	judgeTokens = 4096
)

// Dialect implements [dialect.Dialect].
type Dialect struct{ API }

// Name implements [dialect.Dialect].
func (Dialect) Name() string { return "messages" }

// Version implements [dialect.Dialect].
func (Dialect) Version(h http.Header) string { return strings.TrimSpace(h.Get(VersionHeader)) }

var guarded = []string{
	"model", "stream", "max_tokens", "temperature", "thinking", "tools",
	"mcp_servers", "container", "thread", "compaction", "fallback_credit_token",
}

// Guarded implements [dialect.Dialect].
func (Dialect) Guarded() []string { return guarded }

// KeepAlive implements [dialect.Dialect].
func (Dialect) KeepAlive() string { return "event: ping\ndata: {\"type\":\"ping\"}\n\n" }

// ErrorEvent implements [dialect.Dialect].
func (Dialect) ErrorEvent(body jsonedit.Value) string {
	return "event: error\ndata: " + body.Edit(jsonedit.Set("type", `"error"`)).String() + "\n\n"
}

// Describe implements [dialect.Dialect].
func (Dialect) Describe(body jsonedit.Object) dialect.Traits {
	traits := dialect.Traits{Effort: body.Get("output_config").Get("effort").Text()}
	var last jsonedit.Value
	for _, message := range body.Get("messages").Elements() {
		last = message
	}
	if last.Get("role").Text() == "assistant" {
		traits.Prefill = dialect.TextOf(last.Get("content"))
	}
	return traits
}

// Unsupported implements [dialect.Dialect].
func (Dialect) Unsupported(body jsonedit.Object, model, version string) []string {
	switch {
	case version >= noSamplingSince: // versions are dates
		return []string{"temperature", "top_p", "top_k"}
	case asksForThinking(body) && !body.Has("temperature") && strings.Contains(model, "claude"):
		return []string{"temperature"}
	}
	return nil
}

// Prewarm implements [dialect.Dialect]. Anthropic's prewarm request cannot have
// thinking, a schema or a forced tool, so it is not used.
func (Dialect) Prewarm(jsonedit.Object, string) []jsonedit.Change { return nil }

// Prompt implements [dialect.Dialect].
func (Dialect) Prompt(body jsonedit.Object) dialect.Prompt {
	var b dialect.PromptBuilder
	b.Message("system", body.Get("system"))
	for _, message := range body.Get("messages").Elements() {
		content, hasResults := message.Get("content"), false
		for _, block := range content.Elements() {
			switch block.Get("type").Text() {
			case "tool_use":
				b.Call(block.Get("id").Text(), block.Get("name").Text(), string(block.Get("input")))
			case "tool_result":
				b.Result(block.Get("tool_use_id").Text(), block.Get("content"))
				hasResults = true
			}
		}
		// Tool results come in user messages, but are not the user's question.
		if !hasResults || dialect.TextOf(content) != "" {
			b.Message(message.Get("role").Text(), content)
		}
	}
	return b.Prompt()
}

// Ask implements [dialect.Dialect].
func (Dialect) Ask(body jsonedit.Object, p dialect.Prompt) dialect.Body {
	return jsonedit.Value("{}").Edit(append(dialect.Inherit(body, "model", "stream", "metadata"),
		jsonedit.Set("max_tokens", strconv.Itoa(max(body.Get("max_tokens").Count(), judgeTokens))),
		jsonedit.Set("system", jsonedit.Quote(p.System)),
		jsonedit.Change{Name: "messages", Value: dialect.Body{`[{"role":"user","content":`, jsonedit.Quote(p.Question), "}]"}},
	)...)
}

// NewDecoder implements [dialect.Dialect].
func (Dialect) NewDecoder(r *dialect.Request, reply *dialect.Reply) dialect.Decoder {
	return &decoder{prefill: r.Prefill, reply: reply, open: map[int]*toolCall{}}
}
