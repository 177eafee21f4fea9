// Package sse reads and edits streams of server-sent events in place.
package sse

import (
	"iter"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// An Event is one server-sent event, with its place in the stream.
type Event struct {
	Name, Data string
	Start, End int // End is past the blank line
}

// Events yields the events that have data. The last one need not be followed
// by a blank line.
func Events(stream string) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var e Event
		var moreData []string
		for line := range strings.Lines(stream) {
			e.End += len(line)
			name, text := field(line)
			if name == "error" { // from older llama.cpp servers
				e.Name, name = name, "data"
			}
			switch {
			case name == "event":
				e.Name = text
			case name != "data" || text == "":
			case e.Data == "":
				e.Data = text
			default:
				moreData = append(moreData, text)
			}
			if !blank(line) && e.End < len(stream) {
				continue
			}
			if moreData != nil {
				e.Data += "\n" + strings.Join(moreData, "\n")
			}
			if e.Data != "" && !yield(e) {
				return
			}
			e, moreData = Event{Start: e.End, End: e.End}, nil
		}
	}
}

const space = " \r\n"

func field(line string) (name, text string) {
	name, text, _ = strings.Cut(line, ":")
	return name, strings.Trim(text, space)
}

func blank(line string) bool { return line == "\n" || line == "\r\n" }

// Complete returns the end of the last blank line in a stream that is still
// arriving, or 0 if none ends after the offset from.
func Complete(stream string, from int) int {
	for end := len(stream); ; end-- {
		end = from + strings.LastIndexByte(stream[from:end], '\n') + 1
		switch {
		case end == from:
			return 0
		case strings.HasSuffix(stream[:end], "\n\n"), strings.HasSuffix(stream[:end], "\n\r\n"):
			return end
		}
	}
}

// Edit returns a stream with some events changed. For each event, edit returns
// new data, nil to leave the event as it is, or false to remove it.
func Edit(stream string, edit func(Event) (data jsonedit.Body, keep bool)) jsonedit.Body {
	out := jsonedit.Splicer{Source: stream}
	for e := range Events(stream) {
		if data, keep := edit(e); !keep {
			out.Replace(e.Start, e.End)
		} else if data != nil {
			replaceData(&out, e, data)
		}
	}
	return out.Finish()
}

// replaceData gives an event other data, on one line, and keeps its other lines.
func replaceData(out *jsonedit.Splicer, e Event, data jsonedit.Body) {
	at, line := e.Start, ""
	for line = range strings.Lines(out.Source[e.Start:e.End]) {
		name, text := field(line)
		switch {
		case name != "data":
		case data == nil || text == "":
			out.Replace(at, at+len(line))
		default:
			start := at + len(strings.TrimRight(line, space)) - len(text)
			for _, piece := range data {
				out.Replace(start, start+len(text), jsonedit.OneLine(piece))
			}
			data = nil
		}
		at += len(line)
	}
	if !blank(line) { // clients drop an event that is left open
		out.Replace(e.End, e.End, "\n\n")
	}
}
