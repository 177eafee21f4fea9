// Package chat is the dialect of OpenAI's /chat/completions.
package chat

import (
	"slices"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/openai"
)

// Dialect implements [dialect.Dialect] and [dialect.UsageAsker].
type Dialect struct{ openai.API }

// Name implements [dialect.Dialect].
func (Dialect) Name() string { return "chat" }

// Describe implements [dialect.Dialect].
func (Dialect) Describe(body jsonedit.Object) dialect.Traits {
	return dialect.Traits{
		Effort: openai.Effort(body),
		// A stored completion and its moderation results would have every choice in them.
		TakesN:     body.Get("store") != "true" && !body.Has("moderation"),
		HidesUsage: hidesUsage(body),
	}
}

// Prewarm implements [dialect.Dialect]. This API has no such request.
func (Dialect) Prewarm(jsonedit.Object, string) []jsonedit.Change { return nil }

// Vary implements [dialect.Dialect].
func (Dialect) Vary(body jsonedit.Object, v dialect.Variation) (changes []jsonedit.Change) {
	if v.Usage && hidesUsage(body) {
		changes = append(changes, includeUsage(body))
	}
	// Malformed messages are left for the upstream to report.
	if list := body.Get("messages"); (v.Instruction != "" || v.Hint != "") && list.First().IsObject() {
		changes = append(changes, jsonedit.Change{Name: "messages", Value: editMessages(list, v.Instruction, v.Hint)})
	}
	return changes
}

// editMessages adds to messages that are already there where it can, because
// many chat templates allow one system message and need roles to alternate.
func editMessages(list jsonedit.Value, instruction, hint string) dialect.Body {
	messages := jsonedit.Split(list)
	edits := map[int]dialect.Body{}
	if hint != "" {
		// A final assistant message is a prefill, and a lone first system message takes the instruction.
		for i, message := range slices.Backward(messages) {
			if role := message.Get("role").Text(); role == "assistant" || i == 0 && dialect.Instructs(role) {
				continue
			}
			if edited := dialect.ExtendMember(message, "content", "text", hint); edited != nil {
				edits[i], hint = edited, ""
				break
			}
		}
		instruction = dialect.JoinParagraphs(instruction, hint)
	}
	if instruction != "" {
		edits[0] = instruct(messages[0], edits[0], instruction)
	}
	return jsonedit.ReplaceElements(list, edits)
}

// instruct returns what takes the place of the first message, which may already
// have been edited.
func instruct(first jsonedit.Value, edited dialect.Body, instruction string) dialect.Body {
	if dialect.Instructs(first.Get("role").Text()) {
		if extended := dialect.ExtendMember(first, "content", "text", instruction); extended != nil {
			return extended
		}
	}
	if edited == nil {
		edited = dialect.Body{string(first)}
	}
	return append(dialect.Body{`{"role":"system","content":`, jsonedit.Quote(instruction), "},"}, edited...)
}

// Prompt implements [dialect.Dialect].
func (Dialect) Prompt(body jsonedit.Object) dialect.Prompt {
	var b dialect.PromptBuilder
	for _, message := range body.Get("messages").Elements() {
		switch role := message.Get("role").Text(); role {
		case "assistant":
			var calls toolCalls
			calls.read(message.Get("tool_calls"), false)
			calls.readLegacy(message.Get("function_call"))
			for _, call := range calls.list {
				b.Call(call.id, call.name.String(), call.arguments.String())
			}
		case "tool", "function":
			b.Result(message.Get("tool_call_id").Text(), message.Get("content"))
		default:
			b.Message(role, message.Get("content"))
		}
	}
	return b.Prompt()
}

// Ask implements [dialect.Dialect].
func (Dialect) Ask(body jsonedit.Object, p dialect.Prompt) dialect.Body {
	return openai.Ask(body, `{"messages":[{"role":"system","content":`+jsonedit.Quote(p.System)+`},{"role":"user","content":`+jsonedit.Quote(p.Question)+"}]}")
}

// ErrorEvent implements [dialect.Dialect].
func (Dialect) ErrorEvent(body jsonedit.Value) string { return "data: " + string(body) + "\n\n" }

// NewDecoder implements [dialect.Dialect].
func (Dialect) NewDecoder(r *dialect.Request, reply *dialect.Reply) dialect.Decoder {
	return &decoder{request: r, reply: reply, eventOffsets: eventOffsets{firstUsageOnly: none, lastUsage: none}}
}
