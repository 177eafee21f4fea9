package jsonedit

import (
	"io"
	"strings"
	"unsafe"
)

// joinBelow is the size under which copying a body costs less than the extra
// system calls of sending it in pieces.
const joinBelow = 32 << 10

// A Body is an HTTP body in pieces, most of them slices of another body.
type Body []string

// Len returns the body's size in bytes.
func (b Body) Len() int {
	size := 0
	for _, piece := range b {
		size += len(piece)
	}
	return size
}

func (b Body) String() string { return strings.Join(b, "") }

// Reader returns a new reader of the whole body.
func (b Body) Reader() io.Reader {
	if len(b) == 1 || b.Len() < joinBelow {
		return strings.NewReader(b.String())
	}
	readers := make([]io.Reader, len(b))
	for i, piece := range b {
		readers[i] = strings.NewReader(piece)
	}
	return io.MultiReader(readers...)
}

// A Splicer builds an edited copy of Source from left to right.
type Splicer struct {
	Source string
	done   int
	body   Body
}

// Replace puts pieces in the place of Source[from:to].
func (s *Splicer) Replace(from, to int, pieces ...string) {
	if from > s.done {
		s.body = append(s.body, s.Source[s.done:from])
	}
	s.body = append(s.body, pieces...)
	s.done = to
}

// Finish returns the edited copy.
func (s *Splicer) Finish() Body { return append(s.body, s.Source[s.done:]) }

// View returns bytes as a string without copying them. The string is valid only
// until the bytes change.
func View(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }
