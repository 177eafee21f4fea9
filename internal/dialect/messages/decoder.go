package messages

import (
	"cmp"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// A decoder gathers a message's blocks into a sample. In a stream no event has
// the whole message, so it joins the deltas.
type decoder struct {
	reply   *dialect.Reply
	prefill string // what the text continues

	text, reasoning strings.Builder
	previous        string // the type of the latest block
	calls           []*toolCall
	open            map[int]*toolCall // by the index of their blocks
	stopReason      string
	complete        bool

	event              jsonedit.Object // reused for each event
	dialect.FinalEvent                 // the last message_delta
}

type toolCall struct {
	name, input string
	streamed    strings.Builder // takes the place of input
}

func (d *decoder) ReadWhole(body jsonedit.Object) {
	d.readMessage(body)
	d.complete = body.Get("content").IsArray()
}

func (d *decoder) ReadEvent(e sse.Event) {
	if e.Name == "ping" {
		return
	}
	if err := d.event.Parse(e.Data); e.Name == "error" || err == nil && dialect.ReportsError(d.event) {
		d.reply.Fail(dialect.ReadProblem(e.Data))
		d.reply.Ended = true
		return
	} else if err != nil {
		if e.Data != "[DONE]" { // which gateways add
			d.reply.Fail(dialect.ErrBroken)
		}
		return
	}
	switch cmp.Or(d.event.Get("type").Text(), e.Name) {
	case "message_start":
		d.reply.Generated = true
		d.readMessage(jsonedit.Index(d.event.Get("message")))
	case "content_block_start":
		d.startBlock(d.event.Get("index").Count(), d.event.Get("content_block"))
	case "content_block_delta":
		d.readDelta()
	case "message_delta":
		d.stopReason = cmp.Or(strings.Clone(d.event.Get("delta").Get("stop_reason").Text()), d.stopReason)
		d.updateUsage(d.event.Get("usage"))
		d.FinalOffset, d.complete = e.Start, true
	case "message_stop":
		d.reply.Ended = true
	}
}

func (d *decoder) readMessage(message jsonedit.Object) {
	d.reply.Identify(message)
	if dialect.ReportsError(message) {
		d.reply.Fail(dialect.ReadProblem(message.String()))
	}
	d.reply.SetUsage(message.Get("usage"))
	d.stopReason = strings.Clone(message.Get("stop_reason").Text())
	for index, block := range message.Get("content").Elements() {
		d.startBlock(index, block)
	}
}

// updateUsage takes in running totals. They replace the earlier ones, but need
// not repeat them all.
func (d *decoder) updateUsage(totals jsonedit.Value) {
	const mostFields, mostBytes = 100, 16 << 10 // these keep merging cheap
	if len(d.reply.Usage) > mostBytes && totals.IsObject() {
		d.reply.Usage = ""
	}
	var changes []jsonedit.Change
	for name, v := range totals.Members() {
		// An edit writes a new member's name as it is, so it must need no escapes.
		if !v.IsNull() && len(changes) < mostFields && len(jsonedit.Quote(name)) == len(name)+len(`""`) {
			changes = append(changes, jsonedit.Set(name, string(v)))
		}
	}
	if changes != nil {
		d.reply.Usage = dialect.Usage(jsonedit.Value(d.reply.Usage).Edit(changes...).String())
	}
}

func (d *decoder) startBlock(index int, block jsonedit.Value) {
	d.reply.Generated = true
	kind := block.Get("type").Text()
	switch {
	case kind == "text":
		if d.previous != kind { // citations split one text into several blocks
			startParagraph(&d.text)
		}
		d.reply.AddText(&d.text, block.Get("text").Text())
	case kind == "thinking":
		startParagraph(&d.reasoning)
		d.reply.AddReasoning(&d.reasoning, block.Get("thinking").Text())
	case kind == "tool_use":
		d.startCall(index, block)
	case strings.HasSuffix(kind, "_tool_use"), strings.HasSuffix(kind, "_tool_result"):
		// The upstream ran a tool, so the text before it was commentary.
		if d.text.Len() > 0 {
			startParagraph(&d.reasoning)
			d.reasoning.WriteString(d.text.String())
		}
		d.text.Reset()
		d.prefill = ""
	}
	d.previous = strings.Clone(kind)
}

func startParagraph(b *strings.Builder) {
	if b.Len() > 0 {
		b.WriteString("\n\n")
	}
}

func (d *decoder) startCall(index int, block jsonedit.Value) {
	if len(d.calls) == dialect.MaxCalls {
		d.reply.Fail(dialect.ErrBroken)
		return
	}
	call := &toolCall{name: strings.Clone(block.Get("name").Text()), input: strings.Clone(block.Get("input").TextOrJSON())}
	d.calls, d.open[index] = append(d.calls, call), call
	d.reply.CallsTool = true
	d.reply.Received(len(call.name) + len(call.input))
}

func (d *decoder) readDelta() {
	for name, v := range d.event.Get("delta").Members() {
		switch piece := v.Text(); {
		case !v.IsString():
			continue
		case name == "text":
			d.reply.AddText(&d.text, piece)
		case name == "thinking":
			d.reply.AddReasoning(&d.reasoning, piece)
		case name == "partial_json":
			d.reply.Received(len(piece))
			if call := d.open[d.event.Get("index").Count()]; call != nil {
				call.streamed.WriteString(piece)
			}
		default:
			continue
		}
		return // a delta has one piece
	}
}

func (d *decoder) Finish() {
	reply := d.reply
	d.event = jsonedit.Object{}
	reply.ServiceTier = cmp.Or(reply.Usage.ServiceTier(), reply.ServiceTier)
	if !d.complete || reply.Streamed && !reply.Ended && d.stopReason == "" {
		return
	}
	sample := dialect.Sample{Ending: dialect.EndingOf(d.stopReason), Reasoning: d.reasoning.String()}
	// After a prefill such as {, the reply alone would not show its answer. Some
	// servers repeat the prefill themselves. Claude never does, even if its text starts the same way.
	sample.Text = d.text.String()
	repeated := strings.HasPrefix(sample.Text, d.prefill) && !strings.Contains(reply.Model, "claude")
	if sample.Text != "" && !repeated {
		sample.Text = d.prefill + sample.Text
	}
	for _, call := range d.calls {
		sample.Calls = append(sample.Calls, extract.Call{Name: call.name, Arguments: cmp.Or(call.streamed.String(), call.input)})
	}
	reply.Samples = []dialect.Sample{sample}
}
