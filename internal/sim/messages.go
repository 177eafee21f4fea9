package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A block is one entry of a message's content, which carries one text.
type block struct {
	text         string
	empty, whole string // the block as a stream starts it, and finished
	delta        string // a format for a delta, given a piece of the text
	signature    string // of thinking
}

func contentBlocks(x *exchange) (blocks []block) {
	reply := x.replies[0]
	if reply.Reasoning != "" {
		const format = `{"type":"thinking","thinking":%s,"signature":%q}`
		signature := x.provider.sign(reply.Reasoning, x.prompt)
		blocks = append(blocks, block{
			text: reply.Reasoning, signature: signature, delta: `{"type":"thinking_delta","thinking":%s}`,
			empty: fmt.Sprintf(format, `""`, ""), whole: fmt.Sprintf(format, quote(reply.Reasoning), signature),
		})
	}
	if text := reply.Text + reply.Refusal; text != "" {
		const format = `{"type":"text","text":%s}`
		blocks = append(blocks, block{
			text: text, delta: `{"type":"text_delta","text":%s}`,
			empty: fmt.Sprintf(format, `""`), whole: fmt.Sprintf(format, quote(text)),
		})
	}
	for i, tool := range reply.Tools {
		head := fmt.Sprintf(`{"type":"tool_use","id":"toolu_sim%d_%d","name":%s,"input":`, x.Index, i, quote(tool.Name))
		b := block{text: tool.Arguments, delta: `{"type":"input_json_delta","partial_json":%s}`, empty: head + "{}}", whole: head + "{}}"}
		if gjson.Valid(tool.Arguments) { // only a stream can hold broken arguments
			b.whole = head + tool.Arguments + "}"
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func stopReason(reply Reply) string {
	switch {
	case reply.CutOff:
		return "max_tokens"
	case reply.Refusal != "":
		return "refusal"
	case len(reply.Tools) > 0:
		return "tool_use"
	}
	return "end_turn"
}

// messageBody returns the reply as a message of Anthropic's.
func messageBody(x *exchange) string {
	var content []string
	for _, b := range contentBlocks(x) {
		content = append(content, b.whole)
	}
	return messageObject(x, strings.Join(content, ","), stopReason(x.replies[0]), x.used.output)
}

func messageObject(x *exchange, content, stop string, outputTokens int) string {
	return fmt.Sprintf(`{"id":"msg_sim%d","type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		x.Index, quote(x.Model), content, quoteOrNull(stop), messageUsage(x.used, outputTokens))
}

// messageUsage leaves cached and written tokens out of input_tokens, unlike OpenAI's.
func messageUsage(u usage, outputTokens int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`,
		u.plain(), u.written, u.cached, outputTokens)
}

func streamMessage(x *exchange, e events) {
	emit := func(name, fields string) { e.write(name, fmt.Sprintf(`{"type":%q%s}`, name, fields)) }
	emit("message_start", `,"message":`+messageObject(x, "", "", min(1, x.used.output)))
	emit("ping", "")
	for i, b := range contentBlocks(x) {
		index := fmt.Sprintf(`,"index":%d`, i)
		delta := func(format, piece string) { emit("content_block_delta", index+`,"delta":`+fmt.Sprintf(format, piece)) }
		emit("content_block_start", index+`,"content_block":`+b.empty)
		e.deltas(b.text, func(piece string) { delta(b.delta, piece) })
		if b.signature != "" {
			delta(`{"type":"signature_delta","signature":%s}`, quote(b.signature))
		}
		emit("content_block_stop", index)
	}
	e.dropIfAsked()
	emit("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":%s`, stopReason(x.replies[0]), messageUsage(x.used, x.used.output)))
	emit("message_stop", "")
}

// sign returns the signature of thinking that follows a prompt.
func (p Provider) sign(thinking string, prompt []byte) string {
	hash := sha256.New()
	if p.BindThinking {
		hash.Write(prompt)
	}
	hash.Write([]byte(thinking))
	return base64.StdEncoding.EncodeToString(hash.Sum(nil))
}

// checkMessages returns why Anthropic would refuse a request, or "".
func checkMessages(x *exchange) string {
	unknown := []string{"n", "seed", "store", "stream_options", "logprobs", "prompt_cache_key", "instructions"}
	switch x.Header.Get("Anthropic-Version") {
	case "2023-06-01":
	case "2026-10-21":
		unknown = append(unknown, "temperature", "top_p", "top_k")
	default:
		return "anthropic-version: a known version is required"
	}
	if i := slices.IndexFunc(unknown, func(name string) bool { return x.fields[name].Exists() }); i >= 0 {
		return unknown[i] + ": Extra inputs are not permitted"
	}
	forged := func(t thought) bool { return t.signature != x.provider.sign(t.text, x.prompt[:t.offset]) }
	switch temperature := x.fields["temperature"]; {
	case x.fields["max_tokens"].Int() < 1:
		return "max_tokens: Field required"
	case temperature.Num < 0 || temperature.Num > 1:
		return "temperature: must be from 0 to 1"
	case temperature.Exists() && temperature.Num != 1 && wantsThinking(x):
		return "temperature: may only be 1 when thinking is enabled"
	case slices.ContainsFunc(x.thoughts, forged):
		return "messages: Invalid `signature` in `thinking` block"
	}
	return ""
}

func wantsThinking(x *exchange) bool {
	kind := x.fields["thinking"].Get("type").Str
	return x.Messages && (kind == "enabled" || kind == "adaptive")
}

// errorFor rewrites a reply made by [Error] in Anthropic's shape for a call to Messages, and leaves any other alone.
func errorFor(c Call, reply Reply) Reply {
	body := gjson.Parse(reply.Body)
	if !c.Messages || !body.Get("error.param").Exists() {
		return reply
	}
	kind := map[int]string{
		http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error",
		http.StatusNotFound: "not_found_error", http.StatusTooManyRequests: "rate_limit_error", 529: "overloaded_error",
	}[reply.Status]
	if reply.Status >= http.StatusInternalServerError {
		kind = cmp.Or(kind, "api_error")
	}
	reply.Body = fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s},"request_id":"req_sim"}`,
		cmp.Or(kind, "invalid_request_error"), body.Get("error.message").Raw)
	return reply
}
