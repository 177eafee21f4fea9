package sim

import (
	"fmt"
	"strings"
)

const chatToolFields = `"id":%q,"type":"function","function":{"name":%s,"arguments":%s}`

// chatBody returns the replies as a chat completion.
func chatBody(x *exchange) string {
	choices := make([]string, len(x.replies))
	for i, reply := range x.replies {
		choices[i] = fmt.Sprintf(`{"index":%d,"message":%s,"logprobs":null,"finish_reason":%q}`, i, chatMessage(reply, x.Index+i), finishReason(reply))
	}
	return chatObject(x, "chat.completion", strings.Join(choices, ","), chatUsage(x.used))
}

func chatMessage(reply Reply, sample int) string {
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
			calls[i] = fmt.Sprintf("{"+chatToolFields+"}", callID(sample, i), quote(tool.Name), quote(tool.Arguments))
		}
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	return message + "}"
}

func streamChat(x *exchange, e events) {
	const object = "chat.completion.chunk"
	includeUsage, noUsage := x.fields["stream_options"].Get("include_usage").Bool(), ""
	if includeUsage {
		noUsage = `,"usage":null`
	}
	for choice, reply := range x.replies {
		chunk := func(delta, finish string) {
			e.write("", chatObject(x, object, fmt.Sprintf(`{"index":%d,"delta":{%s},"logprobs":null,"finish_reason":%s}`, choice, delta, quoteOrNull(finish)), noUsage))
		}
		chunk(`"role":"assistant","content":"","refusal":null`, "")
		e.deltas(reply.Reasoning, func(piece string) { chunk(`"reasoning_content":`+piece, "") })
		e.deltas(reply.Text, func(piece string) { chunk(`"content":`+piece, "") })
		e.deltas(reply.Refusal, func(piece string) { chunk(`"refusal":`+piece, "") })
		for i, tool := range reply.Tools {
			chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,`+chatToolFields+`}]`, i, callID(x.Index+choice, i), quote(tool.Name), `""`), "")
			e.deltas(tool.Arguments, func(piece string) {
				chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece), "")
			})
		}
		e.dropIfAsked()
		chunk("", finishReason(reply))
	}
	if includeUsage {
		e.write("", chatObject(x, object, "", chatUsage(x.used)))
	}
	e.write("", "[DONE]")
}

func chatObject(x *exchange, object, choices, usageField string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-sim%d","object":%q,"created":%s,"model":%s,"choices":[%s]%s}`,
		x.Index, object, created, quote(x.Model), choices, usageField)
}

func chatUsage(u usage) string {
	return fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":%s,"completion_tokens_details":{"reasoning_tokens":%d}}`,
		u.input, u.output, u.input+u.output, u.inputDetails(), u.reasoning)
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
