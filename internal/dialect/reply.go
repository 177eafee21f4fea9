package dialect

import (
	"errors"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// VerdictKey is the member that a verdict is added as.
const VerdictKey = "self_consistency"

// MaxCalls is the most tool calls that one reply may have.
const MaxCalls = 10_000

// ErrBroken is the failure of a reply that stops halfway or is not in the
// API's format.
var ErrBroken = errors.New("the upstream's reply is incomplete or not in the API's format")

// Ending says how a model ended a sample.
type Ending uint8

// The ways a model can end.
const (
	Finished Ending = iota
	Refused         // by the model or by a content filter
	CutOff          // by a token limit, or in any other abnormal way
)

// EndingOf reads a finish or stop reason. Servers have many names for abnormal
// endings and few for normal ones, so an unknown reason is abnormal.
func EndingOf(reason string) Ending {
	switch strings.ToLower(reason) {
	case "", "stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use", "eos", "eos_token", "complete":
		return Finished
	case "content_filter", "refusal":
		return Refused
	}
	return CutOff
}

// A Sample is one output of a model.
type Sample struct {
	extract.Reply
	Ending Ending
	// Reasoning is what the model said on its way to the reply.
	Reasoning string
}

func (s *Sample) size() int {
	size := len(s.Text) + len(s.Reasoning)
	for _, call := range s.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size
}

// Progress says how far a response has come.
type Progress struct {
	Streamed bool
	// Generated reports whether the model has begun its output. The prompt is
	// then in the provider's cache.
	Generated bool
	// TextBytes is about the size of the text that came before any tool call, reasoning apart.
	TextBytes int
	// CallsTool reports whether a call to a tool of the client's has begun.
	CallsTool bool
	// Ended reports whether a stream had its last event, after which nothing matters.
	Ended bool

	thinking bool // inside a <think> element
}

// CountText is for decoders. Some servers leave reasoning and tool calls in the
// text, behind tags. Each tag is one token, so it is never split between pieces.
func (p *Progress) CountText(piece string) {
	piece, _, callsTool := strings.Cut(piece, "<tool_call>")
	p.thinking = p.thinking || strings.Contains(piece, "<think>")
	if _, answer, ok := strings.Cut(piece, "</think>"); ok {
		p.thinking, piece = false, answer
	}
	if !p.thinking && !p.CallsTool {
		p.TextBytes += len(piece)
	}
	p.CallsTool = p.CallsTool || callsTool
}

// A Reply is the body of one successful HTTP response.
type Reply struct {
	// Err is nil, a *[Problem] that the upstream reported in the body,
	// [ErrBroken], or why the body could not be held. With an error, Samples is
	// empty and the rest is what arrived.
	Err error
	// Samples has one entry, or as many as the upstream gave for n.
	Samples                []Sample
	ID, Model, ServiceTier string
	Usage                  Usage
	// Stored reports whether the upstream keeps the response under ID.
	Stored bool
	// Choices is how many samples the body has begun, if it can have several.
	Choices int
	Progress

	decoder  Decoder
	body     store
	received outputEstimate
	kept     int // bytes of output that the decoder holds
}

// OutputTokens estimates the output that arrived, even if the reply was cut
// short. It cannot see hidden reasoning.
func (r *Reply) OutputTokens() int64 { return r.received.tokens() }

// A Winner says which sample of a reply goes to the client, and with what.
type Winner struct {
	Sample int
	// Usage, from [SumUsage], takes the place of the reply's own unless it is empty.
	Usage   Usage
	Verdict string // JSON on one line
	// HideUsage leaves out the chunk that [Variation.Usage] asked for.
	HideUsage bool
}

// Changes returns what a winner adds to the object that reports usage.
func (w Winner) Changes() []jsonedit.Change {
	verdict := jsonedit.Set(VerdictKey, w.Verdict)
	if w.Usage == "" {
		return []jsonedit.Change{verdict}
	}
	return []jsonedit.Change{jsonedit.Set("usage", string(w.Usage)), verdict}
}

// A FinalEvent is the event of a stream whose usage clients take as final. A
// [Decoder] embeds it if a winner's usage and verdict are all that it has to edit.
type FinalEvent struct {
	FinalOffset int
	UsageIn     string // the member that has the usage, unless that is the event's own data
}

// EditWhole implements [Decoder].
func (*FinalEvent) EditWhole(_ jsonedit.Object, w Winner) []jsonedit.Change { return w.Changes() }

// EditStream implements [Decoder].
func (f *FinalEvent) EditStream(w Winner) (int, func(sse.Event) (Body, bool)) {
	return f.FinalOffset, func(e sse.Event) (Body, bool) {
		if e.Start != f.FinalOffset {
			return nil, true
		}
		return f.edit(jsonedit.Index(jsonedit.Value(e.Data)), w), true
	}
}

func (f *FinalEvent) edit(data jsonedit.Object, w Winner) Body {
	if f.UsageIn == "" {
		return data.Edit(w.Changes()...)
	}
	return data.Edit(data.Within(f.UsageIn, w.Changes()...))
}

// Response returns the reply as the answer to the caller's request. The reply
// must have samples.
func (r *Reply) Response(w Winner) Content {
	if !r.Streamed {
		whole := jsonedit.Index(jsonedit.Value(r.Raw().String()))
		return Content{tail: whole.Edit(r.decoder.EditWhole(whole, w)...)}
	}
	from, edit := r.decoder.EditStream(w)
	return r.Raw().rewrite(from, func(part string, offset int) Body {
		return sse.Edit(part, func(e sse.Event) (Body, bool) {
			e.Start, e.End = e.Start+offset, e.End+offset
			return edit(e)
		})
	})
}

// Raw returns the body as it arrived. A finished body no longer changes, so it is not copied.
func (r *Reply) Raw() Content { return Content{r.body.blocks, Body{jsonedit.View(r.body.tail)}} }

// Redact replaces a secret that a failed reply quotes, in its body and its error.
func (r *Reply) Redact(secret, standIn string) {
	if p, ok := errors.AsType[*Problem](r.Err); ok {
		for _, text := range []*string{&p.Message, &p.Type, &p.Code, &p.Param} {
			*text = strings.ReplaceAll(*text, secret, standIn)
		}
	}
	redacted := r.Raw().rewrite(0, func(part string, _ int) Body { return Body{strings.ReplaceAll(part, secret, standIn)} })
	r.body.blocks, r.body.tail = redacted.blocks, []byte(redacted.tail.String())
}

// Fail is for decoders. It records an error, but keeps the first one that the
// upstream itself reported, unless that one was empty.
func (r *Reply) Fail(err error) {
	if known, ok := errors.AsType[*Problem](r.Err); !ok {
		r.Err = err
	} else if _, ok := errors.AsType[*Problem](err); ok && *known == (Problem{}) {
		r.Err = err // Azure says that a response failed, and only then why
	}
}

// Identify is for decoders. It notes the id, model and service tier that an
// object in the response names.
func (r *Reply) Identify(o jsonedit.Object) {
	set := func(field *string, name string) {
		if text := o.Get(name).Text(); text != "" && text != *field {
			*field = r.Keep(text)
		}
	}
	set(&r.ID, "id")
	set(&r.Model, "model")
	set(&r.ServiceTier, "service_tier")
}

// SetUsage is for decoders. It notes the usage if v is an object, and reports whether it is.
func (r *Reply) SetUsage(v jsonedit.Value) bool {
	if v.IsObject() {
		r.Usage = Usage(r.Keep(string(v)))
	}
	return v.IsObject()
}

// Keep is for decoders. It returns text from the response in a form that stays
// valid. It copies the text unless the body is small and unstreamed, since such
// a body is never overwritten or compressed.
func (r *Reply) Keep(text string) string {
	if r.Streamed || len(r.body.tail) >= compressAbove {
		return strings.Clone(text)
	}
	return text
}

// AddText is for decoders. It adds a piece of the reply's text to b, and counts it.
func (r *Reply) AddText(b *strings.Builder, piece string) {
	b.WriteString(piece)
	r.CountText(piece)
	r.Received(len(piece))
}

// AddReasoning is like [Reply.AddText], for reasoning.
func (r *Reply) AddReasoning(b *strings.Builder, piece string) {
	b.WriteString(piece)
	r.Received(len(piece))
}

// Received is for decoders. It notes a piece of output that the decoder keeps:
// text, reasoning or part of a tool call.
func (r *Reply) Received(bytes int) {
	r.Measured(bytes)
	r.kept += bytes
}

// Measured is like [Reply.Received], for output that the decoder does not keep.
func (r *Reply) Measured(bytes int) {
	r.received.add(bytes)
	r.Generated = r.Generated || bytes > 0
}

// Reread is for decoders. It reads again the stream's events before an offset.
func (r *Reply) Reread(end int, read func(sse.Event)) {
	readAll := func(events []byte) {
		for e := range sse.Events(jsonedit.View(events)) {
			read(e)
		}
	}
	for _, b := range r.body.blocks {
		readAll(b.appendTo(nil))
	}
	readAll(r.body.tail[:end-r.body.compressed])
}
