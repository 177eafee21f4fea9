package payload

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// MaxSize is the largest body that is held, before and after decompression.
const MaxSize = 64 << 20

// ErrTooLarge means that a body is over MaxSize.
var ErrTooLarge = errors.New("the body is larger than 64 MiB")

// The bounds on one piece of a [Buffer].
const (
	smallestPiece = 4 << 10
	largestPiece  = 256 << 10
)

// Read reads r to its end, as [Buffer.Fill] does. On an error it also returns
// what it had read, unless memory has run out.
func Read(r io.Reader, declared int64, claim func(bytes int) error) (string, error) {
	b := Buffer{Claim: claim}
	err := b.Fill(r, declared)
	if errors.Is(err, ErrNoMemory) {
		return "", err
	}
	return b.String(), err
}

// A Buffer holds a body in pieces, each claimed just before it is allocated. It
// therefore claims little more than has arrived, whatever size was declared.
type Buffer struct {
	Claim func(bytes int) error

	full [][]byte
	last []byte // the piece that is being filled
	size int
}

// Fill reads r to its end. The declared size is -1 if unknown.
func (b *Buffer) Fill(r io.Reader, declared int64) error {
	if declared > MaxSize {
		return ErrTooLarge
	}
	for {
		room, err := b.room(int(declared))
		if err != nil {
			return err
		}
		n, err := r.Read(room)
		switch b.extend(n); {
		case b.size > MaxSize:
			return ErrTooLarge
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a cut connection
			return nil
		case err != nil:
			return err
		}
	}
}

// Write adds p to the body.
func (b *Buffer) Write(p []byte) (written int, err error) {
	if b.size+len(p) > MaxSize {
		return 0, ErrTooLarge
	}
	for written < len(p) {
		room, err := b.room(-1)
		if err != nil {
			return written, err
		}
		n := copy(room, p[written:])
		b.extend(n)
		written += n
	}
	return written, nil
}

// room returns the free end of the last piece, adding a piece if need be.
func (b *Buffer) room(declared int) ([]byte, error) {
	if len(b.last) < cap(b.last) {
		return b.last[len(b.last):cap(b.last)], nil
	}
	size := min(max(b.size/2, smallestPiece), largestPiece, MaxSize+1-b.size)
	if declared >= b.size {
		size = min(size, declared+1-b.size) // the spare byte lets a read see the end
	}
	if err := b.Claim(size); err != nil {
		return nil, err
	}
	if b.last != nil {
		b.full = append(b.full, b.last)
	}
	b.last = make([]byte, 0, size)
	return b.last[:size], nil
}

func (b *Buffer) extend(n int) { b.last, b.size = b.last[:len(b.last)+n], b.size+n }

// Len returns the bytes held.
func (b *Buffer) Len() int { return b.size }

// Reader returns a reader of the bytes held, without copying them.
func (b *Buffer) Reader() io.Reader { return new(net.Buffers(append(slices.Clone(b.full), b.last))) }

// String returns the bytes held. It need not copy them again, since bytes that have been written never change.
func (b *Buffer) String() string {
	if b.full == nil {
		return jsonedit.View(b.last)
	}
	return jsonedit.View(bytes.Join(append(b.full, b.last), nil))
}
