package edge

import (
	"errors"
	"io"
	"sync"
)

const copyBufferBytes = 16 << 10

type copyBuffer [copyBufferBytes]byte

var buffers = sync.Pool{New: func() any { return new(copyBuffer) }}

var errLength = errors.New("edge: the response's body does not have its declared length")

// A checkedBody reads a handler's body. It fails if that panics, or is longer or
// shorter than declared.
type checkedBody struct {
	source io.Reader
	server *Server
	length int64 // negative if unknown
	read   int64
}

func (b *checkedBody) Read(p []byte) (n int, err error) {
	defer b.server.recoverTo(&err)
	n, err = b.source.Read(p)
	switch b.read += int64(n); {
	case b.length >= 0 && b.read > b.length:
		return 0, errLength
	case err == io.EOF && b.read < b.length: // a wrapped EOF is a failure already
		return n, errLength
	}
	return n, err
}

// bodyStream is a response body that fasthttp sends after flushing the headers.
// An error from it makes fasthttp drop the connection, so the client sees the cut.
type bodyStream struct {
	checkedBody
	exchange *exchange
	chunked  bool // without chunks or a length, closing the connection ends the body
}

// SupportsBodyWriteTo makes fasthttp call WriteTo instead of Read.
func (b *bodyStream) SupportsBodyWriteTo() bool { return true }

// WriteTo sends each read at once, and returns the length that fasthttp expects of it.
// fasthttp's writer flushes only chunks, so other bodies go straight to the connection.
func (b *bodyStream) WriteTo(chunks io.Writer) (int64, error) {
	c := b.exchange.conn
	to := io.Writer(c)
	if b.chunked {
		to = chunks
	}
	buffer := buffers.Get().(*copyBuffer)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(to, &b.checkedBody, buffer[:])
	b.exchange.complete = err == nil
	if err != nil && b.length < 0 && !b.chunked {
		c.reset()
	}
	return max(b.length, 0), err
}

// Close is called by fasthttp before it returns to the request's stream.
func (b *bodyStream) Close() error { return b.exchange.upload.Close() }
