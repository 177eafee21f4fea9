package sim

import (
	"fmt"
	"strconv"
	"strings"
)

// An item is one entry of a response's output, which carries one text.
type item struct {
	id, text string
	head     string // the item's fields up to the one that holds the text

	event string // the stem of the delta and done events
	field string // the text's name in the done event
	extra string // further fields of those events

	// Messages and reasoning hold their text in a part. Function calls do not.
	partEvent string
	partIndex string
	part      string // a format for the part, given its text
}

func outputItems(x *exchange) (items []item) {
	reply := x.replies[0]
	add := func(prefix string, it item) {
		it.id = fmt.Sprintf("%s_sim%d_%d", prefix, x.Index, len(items))
		items = append(items, it)
	}
	const message = `"type":"message","role":"assistant","content":`
	if reply.Reasoning != "" {
		add("rs", item{
			text: reply.Reasoning, head: `"type":"reasoning","summary":`, event: "reasoning_summary_text", field: "text",
			partEvent: "reasoning_summary_part", partIndex: "summary_index", part: `{"type":"summary_text","text":%s}`,
		})
	}
	if reply.Text != "" || (reply.Refusal == "" && len(reply.Tools) == 0 && !reply.CutOff && !x.prewarm()) {
		add("msg", item{
			text: reply.Text, head: message, event: "output_text", field: "text", extra: `,"logprobs":[]`,
			partEvent: "content_part", partIndex: "content_index", part: `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`,
		})
	}
	if reply.Refusal != "" {
		add("msg", item{
			text: reply.Refusal, head: message, event: "refusal", field: "refusal",
			partEvent: "content_part", partIndex: "content_index", part: `{"type":"refusal","refusal":%s}`,
		})
	}
	for i, tool := range reply.Tools {
		head := fmt.Sprintf(`"type":"function_call","call_id":%q,"name":%s,"arguments":`, callID(x.Index, i), quote(tool.Name))
		add("fc", item{text: tool.Arguments, head: head, event: "function_call_arguments", field: "arguments"})
	}
	return items
}

func responseID(x *exchange) string {
	if x.prewarm() {
		return "resp_prewarm" + strconv.Itoa(x.Index)
	}
	return "resp_sim" + strconv.Itoa(x.Index)
}

func responseStatus(x *exchange) string {
	if x.replies[0].CutOff {
		return "incomplete"
	}
	return "completed"
}

// responseBody returns the reply as a response of the Responses API.
func responseBody(x *exchange) string {
	var output []string
	for _, it := range outputItems(x) {
		output = append(output, it.object(responseStatus(x)))
	}
	return responseObject(x, responseStatus(x), strings.Join(output, ","), fmt.Sprintf(
		`{"input_tokens":%d,"input_tokens_details":%s,"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		x.used.input, x.used.inputDetails(), x.used.output, x.used.reasoning, x.used.input+x.used.output))
}

func responseObject(x *exchange, status, output, used string) string {
	details := "null"
	if status == "incomplete" {
		details = `{"reason":"max_output_tokens"}`
	}
	return fmt.Sprintf(`{"id":%q,"object":"response","created_at":%s,"status":%q,"error":null,"incomplete_details":%s,`+
		`"instructions":null,"model":%s,"output":[%s],"parallel_tool_calls":true,"previous_response_id":%s,"store":%t,`+
		`"temperature":1,"top_p":1,"tool_choice":"auto","tools":[],"metadata":{},"usage":%s}`,
		responseID(x), created, status, details, quote(x.Model), output, quoteOrNull(x.previousID()), x.store(), used)
}

func streamResponse(x *exchange, e events) {
	sequence := 0
	emit := func(name, fields string) {
		name = "response." + name
		e.write(name, fmt.Sprintf(`{"type":%q,"sequence_number":%d,%s}`, name, sequence, fields))
		sequence++
	}
	started := `"response":` + responseObject(x, "in_progress", "", "null")
	emit("created", started)
	emit("in_progress", started)
	for i, it := range outputItems(x) {
		emit("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.object("in_progress")))
		it.streamText(e, fmt.Sprintf(`"item_id":%q,"output_index":%d,`, it.id, i), emit)
		emit("output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.object(responseStatus(x))))
	}
	e.dropIfAsked()
	emit(responseStatus(x), `"response":`+responseBody(x))
}

func (it item) streamText(e events, place string, emit func(name, fields string)) {
	if it.part != "" {
		place += `"` + it.partIndex + `":0,`
		emit(it.partEvent+".added", place+`"part":`+fmt.Sprintf(it.part, `""`))
	}
	e.deltas(it.text, func(piece string) { emit(it.event+".delta", place+`"delta":`+piece+it.extra) })
	emit(it.event+".done", place+`"`+it.field+`":`+quote(it.text)+it.extra)
	if it.part != "" {
		emit(it.partEvent+".done", place+`"part":`+fmt.Sprintf(it.part, quote(it.text)))
	}
}

// object writes the item, which has no text yet while it is in progress.
func (it item) object(status string) string {
	content := quote(it.text)
	switch {
	case status == "in_progress" && it.part == "":
		content = `""`
	case status == "in_progress":
		content = "[]"
	case it.part != "":
		content = "[" + fmt.Sprintf(it.part, content) + "]"
	}
	return `{"id":"` + it.id + `","status":"` + status + `",` + it.head + content + "}"
}
