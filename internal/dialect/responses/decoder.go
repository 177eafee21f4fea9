package responses

import (
	"cmp"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// A decoder takes its sample from the events that hold whole objects. The
// deltas, which are nearly all of a stream, repeat those and are only measured.
type decoder struct {
	request *dialect.Request
	reply   *dialect.Reply

	hasStreamed        bool // some items came in events of their own
	awaitsError        bool
	dialect.FinalEvent // the one that has the final response
}

func (d *decoder) ReadWhole(body jsonedit.Object) { d.readResponse(body, "completed") }

// kindOf returns an event's type, less its prefix.
func kindOf(e sse.Event) string {
	kind := e.Name
	if kind != "error" && !strings.HasPrefix(kind, "response.") {
		kind = jsonedit.Value(e.Data).Get("type").Text()
	}
	return strings.TrimPrefix(kind, "response.")
}

func (d *decoder) ReadEvent(e sse.Event) {
	switch kind := kindOf(e); kind {
	case "created":
		if response := d.member(e, "response"); response != "" {
			d.identify(jsonedit.Index(response))
		}
	case "output_item.added":
		d.reply.Generated = true
		d.noteCall(jsonedit.Value(e.Data).Get("item"))
	case "output_item.done":
		d.noteCall(d.member(e, "item"))
		d.hasStreamed = true
	case "completed", "incomplete", "failed":
		if response := d.member(e, "response"); response != "" {
			d.FinalOffset = e.Start
			d.readResponse(jsonedit.Index(response), kind)
			d.reply.Ended = !d.awaitsError
		}
	case "error", "":
		if kind == "error" || dialect.IsError(jsonedit.Value(e.Data).Get("error")) {
			d.reply.Fail(dialect.ReadProblem(e.Data))
			d.reply.Ended = d.awaitsError
		}
	default:
		d.measure(kind, e)
	}
}

// measure counts the output in a delta. Audio is left out, because its bytes are not text.
func (d *decoder) measure(kind string, e sse.Event) {
	if !strings.HasSuffix(kind, ".delta") || kind == "audio.delta" {
		return
	}
	_, rest, _ := strings.Cut(e.Data, `"delta":`)
	delta := jsonedit.LeadingString(jsonedit.TrimStart(rest)).Text()
	d.reply.Generated = true
	d.reply.Measured(len(delta))
	if kind == "output_text.delta" || kind == "refusal.delta" {
		d.reply.CountText(delta)
	}
}

func (d *decoder) noteCall(item jsonedit.Value) {
	call, isCall := clientCall(item.Get("type").Text(), item)
	d.reply.CallsTool = d.reply.CallsTool || isCall && !ranUpstream(d.request, call)
}

// member returns the object that an event carries. If it has none, the reply fails.
func (d *decoder) member(e sse.Event, name string) jsonedit.Value {
	data, err := jsonedit.Parse(e.Data)
	if err != nil || !data.Get(name).IsObject() {
		d.reply.Fail(dialect.ErrBroken)
		return ""
	}
	return data.Get(name)
}

// identify notes what a response says of itself from its first event on.
func (d *decoder) identify(response jsonedit.Object) {
	d.reply.Identify(response)
	// A server that stores nothing leaves the field out.
	asked := d.request.Get("store")
	d.reply.Stored = asked != "false" && cmp.Or(response.Get("store"), asked) == "true"
}

// readResponse reads a response that has ended. Some servers leave the output
// or the status out of a stream's last event; the earlier events and this one's
// name stand in.
func (d *decoder) readResponse(response jsonedit.Object, status string) {
	reply := d.reply
	d.identify(response)
	reply.SetUsage(response.Get("usage"))
	if status == "completed" {
		status = cmp.Or(response.Get("status").Text(), status)
	}
	items := response.Get("output")
	reply.Generated = reply.Generated || items.HasElements()
	switch {
	case dialect.ReportsError(response):
		reply.Fail(dialect.ReadProblem(response.String()))
		return
	case status == "failed":
		d.awaitsError = reply.Err == nil // Azure says why in the next event
		reply.Fail(&dialect.Problem{})
		return
	case !items.IsArray() && !d.hasStreamed:
		return
	}
	out := output{answered: map[string]bool{}}
	for _, item := range items.Elements() {
		out.read(item)
	}
	if !items.HasElements() && d.hasStreamed { // rare, so the items were not kept as they came
		reply.Reread(d.FinalOffset, func(e sse.Event) {
			if kindOf(e) == "output_item.done" {
				out.read(d.member(e, "item"))
			}
		})
	}
	sample := out.sample(d.request, reply.Keep)
	switch {
	case response.Get("incomplete_details").Get("reason").Text() == "content_filter":
		sample.Ending = dialect.Refused
	case status != "completed", d.reachedLimit():
		sample.Ending = dialect.CutOff
	}
	reply.Samples = []dialect.Sample{sample}
}

// reachedLimit spots a token limit on servers such as llama.cpp and Ollama,
// which call every response completed.
func (d *decoder) reachedLimit() bool {
	limit := int64(d.request.MaxOutputTokens)
	return limit > 0 && d.reply.Usage.Tokens().Output >= limit
}

func (d *decoder) Finish() {}
