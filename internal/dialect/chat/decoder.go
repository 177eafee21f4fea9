package chat

import (
	"cmp"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

const (
	endOfStream = "[DONE]"
	// maxChoices is the most that one reply may have.
	maxChoices = 1000
)

// A decoder gathers the choices of a reply. A whole reply is read as a stream of
// one chunk, whose delta is called "message".
type decoder struct {
	request *dialect.Request
	reply   *dialect.Reply

	choices []*choice // by index, with gaps
	indexes []int     // of the reply's samples
	calls   int
	reports []dialect.Usage // from chunks without choices
	eventOffsets

	chunk      jsonedit.Object // reused for each event
	at         int             // that event's offset
	repeats    []repeat        // by choice
	nextRepeat int             // servers send the choices in turn, so this one is tried first
}

type choice struct {
	text, reasoning strings.Builder
	calls           toolCalls
	refused         bool
	finish          string
	lastChunk       int // the offset of the last event that has this choice
}

func (d *decoder) ReadWhole(body jsonedit.Object) { d.readChunk(body) }

func (d *decoder) ReadEvent(e sse.Event) {
	switch {
	case e.Data == endOfStream:
		d.reply.Ended = true
	case e.Name == "error":
		d.reply.Fail(dialect.ReadProblem(e.Data))
	case d.readRepeat(e):
	case d.chunk.Parse(e.Data) == nil:
		d.at = e.Start
		d.readChunk(d.chunk)
		d.note(d.chunk, e.Start)
		d.learnRepeat(d.chunk)
	case e.Name == "" || e.Name == "message":
		d.reply.Fail(dialect.ErrBroken)
	}
}

func (d *decoder) readChunk(chunk jsonedit.Object) {
	d.reply.Identify(chunk)
	if dialect.ReportsError(chunk) {
		d.reply.Fail(dialect.ReadProblem(chunk.String()))
	}
	choices := chunk.Get("choices")
	for position, v := range choices.Elements() {
		if !d.readChoice(position, v) {
			d.reply.Fail(dialect.ErrBroken)
			break
		}
	}
	d.reply.SetUsage(chunk.Get("x_groq").Get("usage"))
	if d.reply.SetUsage(chunk.Get("usage")) && !choices.HasElements() && len(d.reports) <= maxChoices {
		d.reports = append(d.reports, d.reply.Usage)
	}
}

// readChoice reports whether v is a choice, and within the limits.
func (d *decoder) readChoice(position int, v jsonedit.Value) bool {
	members := jsonedit.Index(v)
	d.reply.SetUsage(members.Get("usage"))
	if dialect.IsError(members.Get("error")) {
		d.reply.Fail(dialect.ReadProblem(string(v)))
	}
	message := members.Get("message")
	if d.reply.Streamed {
		position, message = indexOr(members.Get("index"), position), members.Get("delta")
	}
	if !v.IsObject() || position >= maxChoices || d.calls > dialect.MaxCalls {
		return false
	}
	ch := d.choice(position)
	ch.finish, ch.lastChunk = cmp.Or(strings.Clone(members.Get("finish_reason").Text()), ch.finish), d.at
	d.readMessage(ch, message)
	return d.calls <= dialect.MaxCalls
}

// indexOr reads an index, which some servers leave out.
func indexOr(index jsonedit.Value, position int) int {
	if index.IsNull() {
		return position
	}
	return index.Count()
}

func (d *decoder) choice(index int) *choice {
	for len(d.choices) <= index {
		d.choices = append(d.choices, nil)
	}
	if d.choices[index] == nil {
		d.choices[index] = new(choice)
		d.reply.Choices++
	}
	return d.choices[index]
}

func (d *decoder) readMessage(ch *choice, message jsonedit.Value) {
	var reasoning string
	calls := len(ch.calls.list)
	for name, v := range message.Members() {
		switch name {
		case "content":
			d.readContent(ch, v)
		case "reasoning", "reasoning_content": // vLLM sends the same text as both
			reasoning = cmp.Or(reasoning, v.Text())
		case "refusal":
			refusal := v.Text()
			ch.refused = ch.refused || refusal != ""
			d.reply.AddText(&ch.text, refusal)
		case "audio":
			d.reply.AddText(&ch.text, v.Get("transcript").Text())
		case "function_call":
			d.reply.Received(ch.calls.readLegacy(v))
		case "tool_calls":
			d.reply.Received(ch.calls.read(v, d.reply.Streamed))
		}
	}
	d.reply.AddReasoning(&ch.reasoning, reasoning)
	if d.calls += len(ch.calls.list) - calls; d.calls > 0 {
		d.reply.Generated, d.reply.CallsTool = true, true
	}
}

func (d *decoder) readContent(ch *choice, content jsonedit.Value) {
	d.reply.AddText(&ch.text, content.Text())
	for _, part := range content.Elements() {
		if part.Get("type").Text() == "thinking" {
			d.reply.AddReasoning(&ch.reasoning, dialect.TextOf(part.Get("thinking")))
		} else {
			d.reply.AddText(&ch.text, part.Get("text").Text())
		}
	}
}

// Finish turns the choices into samples. In a stream that lacks its last event,
// each must have said why it ended.
func (d *decoder) Finish() {
	reply := d.reply
	reply.Stored = d.request.Get("store") == "true"
	for index, ch := range d.choices {
		if ch == nil {
			continue
		}
		if ch.finish == "error" || ch.finish == "" && reply.Streamed && !reply.Ended {
			reply.Fail(dialect.ErrBroken)
		}
		ending := dialect.EndingOf(ch.finish)
		if ch.refused {
			ending = dialect.Refused
		}
		d.indexes = append(d.indexes, index)
		reply.Samples = append(reply.Samples, dialect.Sample{
			Reply:     extract.Reply{Text: ch.text.String(), Calls: ch.calls.finish()},
			Ending:    ending,
			Reasoning: ch.reasoning.String(),
		})
	}
	if len(d.reports) > 1 && len(d.reports) == len(reply.Samples) {
		reply.Usage = dialect.SumUsage(d.reports...) // llama.cpp reports each choice by itself
	}
	d.chunk, d.repeats = jsonedit.Object{}, nil
}
