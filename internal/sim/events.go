package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"
)

const defaultPieces = 3

// events writes a server-sent event stream, delivered as the reply asks.
type events struct {
	w     http.ResponseWriter
	reply Reply
}

func (e events) write(name, data string) {
	if name != "" {
		fmt.Fprintf(e.w, "event: %s\n", name)
	}
	fmt.Fprintf(e.w, "data: %s\n\n", data)
}

// deltas cuts text into pieces and has emit write each one, given as a JSON string.
func (e events) deltas(text string, emit func(piece string)) {
	pieces := cmp.Or(e.reply.Pieces, defaultPieces)
	for rest := []rune(text); len(rest) > 0; pieces-- {
		size := (len(rest) + pieces - 1) / pieces
		emit(quote(string(rest[:size])))
		rest = rest[size:]
		flush(e.w)
		if e.reply.Pause != nil {
			e.reply.Pause()
		}
		e.dropIfAsked()
	}
}

func (e events) dropIfAsked() {
	if e.reply.Drop == DropMidway {
		flush(e.w)
		panic(http.ErrAbortHandler)
	}
}

func flush(w http.ResponseWriter) {
	_ = http.NewResponseController(w).Flush() // a client that left needs no more
}

// wait lets time pass, and abandons the request if the client leaves meanwhile.
func wait(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}
