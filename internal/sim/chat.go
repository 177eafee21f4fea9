package sim

import (
	"fmt"
	"strings"
)

// A completion is the chat completions form of a call's replies.
type completion struct {
	req     request
	replies []Reply
	used    usage
}

func (c completion) body() string {
	choices := make([]string, len(c.replies))
	for i, reply := range c.replies {
		choices[i] = fmt.Sprintf(`{"index":%d,"message":%s,"logprobs":null,"finish_reason":%q}`, i, c.message(i), finishReason(reply))
	}
	return c.head("chat.completion") + `"choices":[` + strings.Join(choices, ",") + `],"usage":` + c.usage() + "}"
}

func (c completion) message(choice int) string {
	reply := c.replies[choice]
	content := quote(reply.Text)
	if reply.Text == "" && (reply.Refusal != "" || len(reply.Tools) > 0) {
		content = "null"
	}
	message := `{"role":"assistant","content":` + content + `,"refusal":` + quoteOrNull(reply.Refusal)
	if reply.Reasoning != "" {
		message += `,"reasoning_content":` + quote(reply.Reasoning)
	}
	if len(reply.Tools) > 0 {
		calls := make([]string, len(reply.Tools))
		for i, tool := range reply.Tools {
			calls[i] = "{" + c.toolFields(choice, i, tool.Arguments) + "}"
		}
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	return message + "}"
}

func (c completion) toolFields(choice, tool int, arguments string) string {
	return fmt.Sprintf(`"id":%q,"type":"function","function":{"name":%s,"arguments":%s}`,
		callID(c.req.Index+choice, tool), quote(c.replies[choice].Tools[tool].Name), quote(arguments))
}

func (c completion) stream(e events) {
	head, tail := c.head("chat.completion.chunk"), "}"
	if c.req.includeUsage {
		tail = `,"usage":null}`
	}
	for choice, reply := range c.replies {
		chunk := func(delta, finish string) {
			e.write("", fmt.Sprintf(`%s"choices":[{"index":%d,"delta":{%s},"logprobs":null,"finish_reason":%s}]%s`,
				head, choice, delta, quoteOrNull(finish), tail))
		}
		chunk(`"role":"assistant","content":"","refusal":null`, "")
		e.deltas(reply.Reasoning, func(piece string) { chunk(`"reasoning_content":`+piece, "") })
		e.deltas(reply.Text, func(piece string) { chunk(`"content":`+piece, "") })
		e.deltas(reply.Refusal, func(piece string) { chunk(`"refusal":`+piece, "") })
		for i, tool := range reply.Tools {
			chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,%s}]`, i, c.toolFields(choice, i, "")), "")
			e.deltas(tool.Arguments, func(piece string) {
				chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece), "")
			})
		}
		e.dropIfAsked()
		chunk("", finishReason(reply))
	}
	if c.req.includeUsage {
		e.write("", head+`"choices":[],"usage":`+c.usage()+"}")
	}
	e.write("", "[DONE]")
}

func (c completion) head(object string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-sim%d","object":%q,"created":%s,"model":%s,`, c.req.Index, object, created, quote(c.req.Model))
}

func (c completion) usage() string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":%s,"completion_tokens_details":{"reasoning_tokens":%d}}`,
		c.used.input, c.used.output, c.used.input+c.used.output, c.used.inputDetails(), c.used.reasoning)
}

func finishReason(reply Reply) string {
	switch {
	case reply.CutOff:
		return "length"
	case len(reply.Tools) > 0:
		return "tool_calls"
	}
	return "stop"
}

func callID(sample, tool int) string { return fmt.Sprintf("call_sim%d_%d", sample, tool) }

func quoteOrNull(s string) string {
	if s == "" {
		return "null"
	}
	return quote(s)
}
