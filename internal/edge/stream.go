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

// bodyStream is a response body that fasthttp sends after flushing the headers.
// An error from it makes fasthttp drop the connection, so the client sees the cut.
type bodyStream struct {
	io.Reader
	exchange *exchange
	length   int64 // negative if unknown
	chunked  bool  // without chunks or a length, closing the connection ends the body
}

// SupportsBodyWriteTo makes fasthttp call WriteTo instead of Read.
func (b *bodyStream) SupportsBodyWriteTo() bool { return true }

// WriteTo sends the body, and returns the length that fasthttp expects of it.
// fasthttp's writer flushes only chunks, so other bodies go straight to the connection.
func (b *bodyStream) WriteTo(chunks io.Writer) (int64, error) {
	c := b.exchange.conn
	to := io.Writer(c)
	if b.chunked {
		to = chunks
	}
	err := b.copyTo(to)
	b.exchange.complete = err == nil
	if err != nil && b.length < 0 && !b.chunked {
		c.reset()
	}
	return max(b.length, 0), err
}

// copyTo writes each read at once, and fails if the body is longer or shorter than declared.
func (b *bodyStream) copyTo(to io.Writer) (err error) {
	defer b.exchange.conn.server.recoverTo(&err)
	buffer := buffers.Get().(*copyBuffer)
	defer buffers.Put(buffer)

	for total := int64(0); ; {
		n, readErr := b.Read(buffer[:])
		if total += int64(n); b.length >= 0 && total > b.length {
			return errLength
		}
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		ended := readErr == io.EOF //nolint:errorlint // a wrapped EOF is a failure
		switch {
		case ended && total < b.length:
			return errLength
		case ended:
			return nil
		case readErr != nil:
			return readErr
		}
	}
}

// Close is called by fasthttp before it returns to the request's stream.
func (b *bodyStream) Close() error {
	b.exchange.stopUpload()
	return nil
}
