package sim

import (
	"fmt"
	"strconv"
	"strings"
)

// A response is the Responses form of a reply.
type response struct {
	req    request
	status string
	items  []item
	used   usage
}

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

func newResponse(req request, reply Reply, used usage) response {
	r := response{req: req, status: "completed", used: used}
	if reply.CutOff {
		r.status = "incomplete"
	}
	add := func(prefix string, it item) {
		it.id = fmt.Sprintf("%s_sim%d_%d", prefix, req.Index, len(r.items))
		r.items = append(r.items, it)
	}
	const message = `"type":"message","role":"assistant","content":`
	if reply.Reasoning != "" {
		add("rs", item{
			text: reply.Reasoning, head: `"type":"reasoning","summary":`, event: "reasoning_summary_text", field: "text",
			partEvent: "reasoning_summary_part", partIndex: "summary_index", part: `{"type":"summary_text","text":%s}`,
		})
	}
	if reply.Text != "" || (reply.Refusal == "" && len(reply.Tools) == 0 && !reply.CutOff && !req.prewarm) {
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
		head := fmt.Sprintf(`"type":"function_call","call_id":%q,"name":%s,"arguments":`, callID(req.Index, i), quote(tool.Name))
		add("fc", item{text: tool.Arguments, head: head, event: "function_call_arguments", field: "arguments"})
	}
	return r
}

func responseID(req request) string {
	if req.prewarm {
		return "resp_prewarm" + strconv.Itoa(req.Index)
	}
	return "resp_sim" + strconv.Itoa(req.Index)
}

func (r response) body() string {
	output := make([]string, len(r.items))
	for i, it := range r.items {
		output[i] = it.object(r.status)
	}
	return r.object(r.status, strings.Join(output, ","), fmt.Sprintf(
		`{"input_tokens":%d,"input_tokens_details":%s,"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		r.used.input, r.used.inputDetails(), r.used.output, r.used.reasoning, r.used.input+r.used.output))
}

func (r response) object(status, output, used string) string {
	details := "null"
	if status == "incomplete" {
		details = `{"reason":"max_output_tokens"}`
	}
	return fmt.Sprintf(`{"id":%q,"object":"response","created_at":%s,"status":%q,"error":null,"incomplete_details":%s,`+
		`"instructions":null,"model":%s,"output":[%s],"parallel_tool_calls":true,"previous_response_id":%s,"store":%t,`+
		`"temperature":1,"top_p":1,"tool_choice":"auto","tools":[],"metadata":{},"usage":%s}`,
		responseID(r.req), created, status, details, quote(r.req.Model), output, quoteOrNull(r.req.previousID), r.req.store, used)
}

func (r response) stream(e events) {
	sequence := 0
	emit := func(name, fields string) {
		name = "response." + name
		e.write(name, fmt.Sprintf(`{"type":%q,"sequence_number":%d,%s}`, name, sequence, fields))
		sequence++
	}
	started := `"response":` + r.object("in_progress", "", "null")
	emit("created", started)
	emit("in_progress", started)
	for i, it := range r.items {
		emit("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.object("in_progress")))
		it.streamText(e, fmt.Sprintf(`"item_id":%q,"output_index":%d,`, it.id, i), emit)
		emit("output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.object(r.status)))
	}
	e.dropIfAsked()
	emit(r.status, `"response":`+r.body())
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
