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
	id   string
	text string
	kind itemKind
	head string // the item's fields up to the one that holds the text
}

// An itemKind is the grammar of one kind of item.
type itemKind struct {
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
	add := func(prefix, text, head string, kind itemKind) {
		r.items = append(r.items, item{fmt.Sprintf("%s_sim%d_%d", prefix, req.Index, len(r.items)), text, kind, head})
	}
	const message = `"type":"message","role":"assistant","content":`
	if reply.Reasoning != "" {
		add("rs", reply.Reasoning, `"type":"reasoning","summary":`, itemKind{
			event: "reasoning_summary_text", field: "text",
			partEvent: "reasoning_summary_part", partIndex: "summary_index", part: `{"type":"summary_text","text":%s}`,
		})
	}
	if reply.Text != "" || (reply.Refusal == "" && len(reply.Tools) == 0 && !reply.CutOff && !req.prewarm) {
		add("msg", reply.Text, message, itemKind{
			event: "output_text", field: "text", extra: `,"logprobs":[]`,
			partEvent: "content_part", partIndex: "content_index", part: `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`,
		})
	}
	if reply.Refusal != "" {
		add("msg", reply.Refusal, message, itemKind{
			event: "refusal", field: "refusal",
			partEvent: "content_part", partIndex: "content_index", part: `{"type":"refusal","refusal":%s}`,
		})
	}
	for i, tool := range reply.Tools {
		add("fc", tool.Arguments, fmt.Sprintf(`"type":"function_call","call_id":%q,"name":%s,"arguments":`, callID(req.Index, i), quote(tool.Name)),
			itemKind{event: "function_call_arguments", field: "arguments"})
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
		output[i] = it.finished(r.status)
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
		emit("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.started()))
		it.streamText(e, fmt.Sprintf(`"item_id":%q,"output_index":%d,`, it.id, i), emit)
		emit("output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, it.finished(r.status)))
	}
	e.dropIfAsked()
	emit(r.status, `"response":`+r.body())
}

func (it item) streamText(e events, place string, emit func(name, fields string)) {
	kind := it.kind
	if kind.part != "" {
		place += `"` + kind.partIndex + `":0,`
		emit(kind.partEvent+".added", place+`"part":`+fmt.Sprintf(kind.part, `""`))
	}
	e.deltas(it.text, func(piece string) { emit(kind.event+".delta", place+`"delta":`+piece+kind.extra) })
	emit(kind.event+".done", place+`"`+kind.field+`":`+quote(it.text)+kind.extra)
	if kind.part != "" {
		emit(kind.partEvent+".done", place+`"part":`+fmt.Sprintf(kind.part, quote(it.text)))
	}
}

func (it item) started() string {
	if it.kind.part == "" {
		return it.object("in_progress", `""`)
	}
	return it.object("in_progress", "[]")
}

func (it item) finished(status string) string {
	if it.kind.part == "" {
		return it.object(status, quote(it.text))
	}
	return it.object(status, "["+fmt.Sprintf(it.kind.part, quote(it.text))+"]")
}

func (it item) object(status, content string) string {
	return `{"id":"` + it.id + `","status":"` + status + `",` + it.head + content + "}"
}
