// Package responses is the dialect of OpenAI's /responses.
package responses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/openai"
)

// Dialect implements [dialect.Dialect].
type Dialect struct{ openai.API }

// Name implements [dialect.Dialect].
func (Dialect) Name() string { return "responses" }

// Describe implements [dialect.Dialect].
func (Dialect) Describe(body jsonedit.Object) dialect.Traits {
	return dialect.Traits{Effort: openai.Effort(body), Follows: body.Get("previous_response_id").Text()}
}

// hasPrewarm matches GPT-5.6 and later, also behind a router's or a fine-tune's prefix.
var hasPrewarm = regexp.MustCompile(`(?i)(^|[/:])gpt-(5\.([6-9]|\d\d)|[6-9])`)

// Prewarm implements [dialect.Dialect].
func (Dialect) Prewarm(body jsonedit.Object, model string) []jsonedit.Change {
	const name = "prompt_cache_options"
	cachesNothing := body.Get(name).Get("mode") == `"explicit"` && !strings.Contains(body.String(), `"prompt_cache_breakpoint"`)
	if !hasPrewarm.MatchString(model) || cachesNothing {
		return nil
	}
	return []jsonedit.Change{
		body.Within(name, jsonedit.Set("prewarm", "true")),
		jsonedit.Set("store", "false"), jsonedit.Remove("stream"), jsonedit.Remove(dialect.StreamOptions),
	}
}

// Vary implements [dialect.Dialect].
func (Dialect) Vary(body jsonedit.Object, v dialect.Variation) (changes []jsonedit.Change) {
	instruction := v.Instruction
	if v.Hint != "" {
		if input := addHint(body.Get("input"), v.Hint); input != nil {
			changes = append(changes, jsonedit.Change{Name: "input", Value: input})
		} else {
			instruction = dialect.JoinParagraphs(instruction, v.Hint)
		}
	}
	// Malformed instructions are left for the upstream to report.
	switch own := body.Get("instructions"); {
	case instruction == "":
	case own.IsString():
		changes = append(changes, jsonedit.Change{Name: "instructions", Value: jsonedit.Extend(own, instruction)})
	case own.IsNull():
		changes = append(changes, jsonedit.Set("instructions", jsonedit.Quote(instruction)))
	}
	return changes
}

// addHint extends the last message or tool result that is not the model's own,
// or returns nil if there is none. A new user message would start a new turn,
// and the model would lose its reasoning so far.
func addHint(input jsonedit.Value, hint string) dialect.Body {
	if input.IsString() {
		return jsonedit.Extend(input, hint)
	}
	for i, item := range slices.Backward(jsonedit.Split(input)) {
		var name string
		switch role, kind := item.Get("role").Text(), item.Get("type").Text(); {
		case role != "" && role != "assistant":
			name = "content"
		case kind == "function_call_output", kind == "custom_tool_call_output":
			name = "output"
		default:
			continue
		}
		if edited := dialect.ExtendMember(item, name, "input_text", hint); edited != nil {
			return jsonedit.ReplaceElements(input, map[int]dialect.Body{i: edited})
		}
	}
	return nil
}

// Prompt implements [dialect.Dialect].
func (Dialect) Prompt(body jsonedit.Object) dialect.Prompt {
	var b dialect.PromptBuilder
	b.Message("system", body.Get("instructions"))
	input := body.Get("input")
	if input.IsString() {
		b.Message("user", input)
	}
	for _, item := range input.Elements() {
		kind := item.Get("type").Text()
		if call, ok := clientCall(kind, item); ok {
			b.Call(item.Get("call_id").Text(), call.Name, call.Arguments)
		} else if isCallOutput(kind) {
			b.Result(item.Get("call_id").Text(), item.Get("output"))
		} else {
			b.Message(item.Get("role").Text(), item.Get("content"))
		}
	}
	return b.Prompt()
}

// Ask implements [dialect.Dialect].
func (Dialect) Ask(body jsonedit.Object, p dialect.Prompt) dialect.Body {
	return openai.Ask(body, `{"store":false,"instructions":`+jsonedit.Quote(p.System)+`,"input":[{"role":"user","content":`+jsonedit.Quote(p.Question)+"}]}")
}

// ErrorEvent implements [dialect.Dialect]. Without a sequence number, the Vercel
// AI SDK reports a malformed event rather than the error.
func (Dialect) ErrorEvent(body jsonedit.Value) string {
	return "event: error\ndata: " + body.Edit(jsonedit.Set("type", `"error"`), jsonedit.Set("sequence_number", "0")).String() + "\n\n"
}

// NewDecoder implements [dialect.Dialect].
func (Dialect) NewDecoder(r *dialect.Request, reply *dialect.Reply) dialect.Decoder {
	return &decoder{request: r, reply: reply, FinalEvent: dialect.FinalEvent{UsageIn: "response"}}
}
