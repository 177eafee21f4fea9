package chat

import (
	"bytes"
	"io"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// maxFiltered is the longest event that a usageFilter holds back. A usage chunk
// is far shorter.
const maxFiltered = 64 << 10

func hidesUsage(body jsonedit.Object) bool {
	return body.Get("stream") == "true" && body.Get(dialect.StreamOptions).Get("include_usage") != "true"
}

func includeUsage(body jsonedit.Object) jsonedit.Change {
	return body.Within(dialect.StreamOptions, jsonedit.Set("include_usage", "true"))
}

// AskForUsage implements [dialect.UsageAsker].
func (Dialect) AskForUsage(body string) (dialect.Body, bool) {
	o, err := jsonedit.Parse(body)
	if err != nil || !hidesUsage(o) || o.Has(dialect.StreamOptions) && !o.Get(dialect.StreamOptions).IsObject() {
		return nil, false
	}
	return o.Edit(includeUsage(o)), true
}

// HideUsage implements [dialect.UsageAsker].
func (Dialect) HideUsage(stream io.Reader) io.Reader { return &usageFilter{source: stream} }

type usageFilter struct {
	source  io.Reader
	err     error        // from source
	pending []byte       // the start of an event
	ready   bytes.Buffer // filtered, and not yet read
}

func (f *usageFilter) Read(p []byte) (int, error) {
	for f.ready.Len() == 0 && f.err == nil && len(p) > 0 {
		var n int
		n, f.err = f.source.Read(p)
		f.take(p[:n])
	}
	n, _ := f.ready.Read(p)
	if f.ready.Len() > 0 {
		return n, nil
	}
	return n, f.err
}

func (f *usageFilter) take(p []byte) {
	searched := len(f.pending)
	f.pending = append(f.pending, p...)
	end := sse.Complete(jsonedit.View(f.pending), searched)
	if f.err != nil {
		end = len(f.pending)
	}
	f.filter(jsonedit.View(f.pending[:end]))
	if len(f.pending)-end > maxFiltered {
		const blankLine = len("\n\r") // held back, so that the event's end is still found
		f.ready.Write(f.pending[end : len(f.pending)-blankLine])
		end = len(f.pending) - blankLine
	}
	f.pending = append(f.pending[:0], f.pending[end:]...)
}

func (f *usageFilter) filter(events string) {
	done := 0
	for e := range sse.Events(events) {
		if from, to := addedByUsage(events[e.Start:e.End], e.Data); from < to {
			f.ready.WriteString(events[done : e.Start+from])
			done = e.Start + to
		}
	}
	f.ready.WriteString(events[done:])
}

// addedByUsage returns the part of an event that asking for usage added: all of
// a usage chunk, or a null usage that follows the choices.
func addedByUsage(event, data string) (from, to int) {
	const key = `"usage":`
	afterChoices := strings.LastIndexByte(event, ']') + 1
	if before, after, found := strings.Cut(event[afterChoices:], key); found {
		rest, isNull := strings.CutPrefix(jsonedit.TrimStart(after), "null")
		before, hasComma := strings.CutSuffix(strings.TrimRight(before, " "), ",")
		if isNull && hasComma && strings.Count(rest, "}") == 1 {
			return afterChoices + len(before), len(event) - len(rest)
		}
	}
	if !strings.Contains(data, key) {
		return 0, 0
	}
	chunk, err := jsonedit.Parse(data)
	if err == nil && chunk.Get("usage").IsObject() && !chunk.Get("choices").HasElements() && !dialect.ReportsError(chunk) {
		return 0, len(event)
	}
	return 0, 0
}
