package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
	"github.com/scproxy/scproxy/internal/payload"
)

// A Reader makes a [Reply] of a response's body as that is written to it,
// streamed or whole. It is not safe for concurrent use.
type Reader struct {
	reply   *Reply
	err     error // why the body could not be held
	size    int
	started bool // the body is known to be streamed or whole
	// These are offsets in the store's tail.
	decoded  int // where the next event starts
	searched int // how far the search for that event's end has come
}

// Write takes the next bytes of the body, after any Content-Encoding is undone.
// It fails with the claim's error or [payload.ErrTooLarge], and then stays failed.
func (r *Reader) Write(p []byte) (int, error) { return r.WriteString(jsonedit.View(p)) }

// WriteString is like [Reader.Write].
func (r *Reader) WriteString(text string) (int, error) {
	written := 0
	for r.err == nil && written < len(text) {
		part := text[written:]
		if !r.started || r.reply.Streamed {
			part = part[:min(len(part), partSize)]
		}
		r.err = r.take(part)
		written += len(part)
	}
	if r.err != nil {
		return 0, r.err
	}
	return written, nil
}

func (r *Reader) take(part string) error {
	body := &r.reply.body
	if r.size += len(part); r.size/max(r.reply.Choices, 1) > payload.MaxSize {
		return payload.ErrTooLarge
	}
	if err := body.append(part); err != nil {
		return err
	}
	if !r.started {
		r.detectFormat()
	}
	if !r.reply.Streamed {
		return nil
	}
	longest := r.decode(sse.Complete(jsonedit.View(body.tail), r.searched))
	// A Responses stream ends with several long events that each repeat all its text.
	r.decoded -= body.compress(r.decoded, longest > blockSize/2)
	r.searched = len(body.tail)
	return body.updateClaim(r.reply.kept * 9 / 8) // text is decoded into buffers with room to grow
}

// detectFormat looks for the body's first character.
func (r *Reader) detectFormat() {
	body := &r.reply.body
	if r.size == len(body.tail) { // nothing has been removed yet
		if !utf8.FullRune(body.tail) {
			return
		}
		body.tail = bytes.TrimPrefix(body.tail, []byte(jsonedit.ByteOrderMark))
	}
	rest := jsonedit.TrimStart(jsonedit.View(body.tail)[r.searched:])
	if r.searched = len(body.tail) - len(rest); rest != "" {
		r.started, r.reply.Streamed = true, rest[0] != '{'
	}
}

// decode reads the events that are in the tail before end, and returns the
// size of the longest.
func (r *Reader) decode(end int) (longest int) {
	if end <= r.decoded {
		return 0
	}
	offset := r.reply.body.compressed + r.decoded
	for e := range sse.Events(jsonedit.View(r.reply.body.tail[r.decoded:end])) {
		if r.reply.Ended {
			break
		}
		e.Start, e.End = e.Start+offset, e.End+offset
		r.reply.decoder.ReadEvent(e)
		longest = max(longest, len(e.Data))
	}
	r.decoded = end
	return longest
}

// Progress says how far a stream has come.
func (r *Reader) Progress() Progress {
	progress := r.reply.Progress
	// An error ends the stream for the caller. Decoding goes on, because usage or a cause may follow.
	_, failed := errors.AsType[*Problem](r.reply.Err)
	progress.Ended = progress.Ended || failed && progress.Streamed
	return progress
}

// Raw returns the bytes written so far, less any byte-order mark. Later writes
// do not change the result.
func (r *Reader) Raw() Content {
	return Content{slices.Clone(r.reply.body.blocks), Body{string(r.reply.body.tail)}}
}

// Finish returns the reply, however little of it has come. The reader must not
// be used afterwards.
func (r *Reader) Finish() *Reply {
	reply := r.reply
	switch {
	case r.err != nil && !reply.Streamed:
		reply.received.add(r.size)
	case reply.Streamed:
		r.finishStream()
	default:
		r.finishWhole()
	}
	reply.decoder.Finish()
	decoded := 0
	for i := range reply.Samples {
		decoded += reply.Samples[i].size()
	}
	reply.received.bytes = max(reply.received.bytes, decoded)
	reply.Progress = r.Progress()
	if r.err == nil {
		reply.body.seal()
		r.err = reply.body.updateClaim(decoded)
	}
	switch {
	case r.err != nil:
		reply.Err = r.err
	case reply.Err == nil && len(reply.Samples) == 0:
		reply.Err = ErrBroken
	}
	if reply.Err != nil {
		reply.Samples = nil
	}
	return reply
}

func (r *Reader) finishStream() {
	body := &r.reply.body
	if r.reply.Ended && !strings.HasSuffix(jsonedit.View(body.tail), "\n") {
		body.tail = body.tail[:r.decoded] // reading stopped inside whatever follows the last event
	}
	r.decode(len(body.tail))
}

var indexes = sync.Pool{New: func() any { return new(jsonedit.Object) }}

func (r *Reader) finishWhole() {
	reply := r.reply
	whole := indexes.Get().(*jsonedit.Object)
	defer func() {
		whole.Clear()
		indexes.Put(whole)
	}()
	if err := whole.Parse(jsonedit.View(reply.body.tail)); err != nil {
		reply.Err = fmt.Errorf("%w: %w", ErrBroken, err)
		reply.received.add(r.size)
		return
	}
	reply.decoder.ReadWhole(*whole)
}
