package edge

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// upload is a request body as it arrives from the client. After an early response
// net/http may go on reading one, while fasthttp reuses its stream. So once Close
// has returned, no Read touches the stream or the connection.
type upload struct {
	conn    *conn
	ended   atomic.Bool // read to its end
	closing sync.Once

	deadline sync.Mutex // stops Read from moving the deadline after Close has interrupted it
	closed   bool

	reading sync.Mutex
	stream  io.Reader
	left    int64 // negative if chunked
	pace    pace
	failure error // the client's fault
}

func (u *upload) Read(p []byte) (int, error) {
	u.reading.Lock()
	defer u.reading.Unlock()
	switch {
	case u.ended.Load():
		return 0, io.EOF
	case u.failure != nil:
		return 0, u.failure
	case !u.prepareRead():
		return 0, http.ErrBodyReadAfterClose
	}

	start := time.Now()
	n, err := u.stream.Read(p)
	u.pace.record(n, start)
	u.left -= int64(n)
	// fasthttp reports a cut body of fixed length as a clean end.
	if errors.Is(err, io.EOF) && u.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	switch {
	case err == nil:
	case err == io.EOF: // a wrapped EOF is a cut chunk
		u.conn.ahead.start()
		u.ended.Store(true)
	case !u.prepareRead():
		err = http.ErrBodyReadAfterClose
	default:
		u.failure = err
		u.conn.cancel()
	}
	return n, err
}

// prepareRead stops the read-ahead and sets the deadline for a read. It reports
// false if the upload is closed.
func (u *upload) prepareRead() bool {
	u.deadline.Lock()
	defer u.deadline.Unlock()
	if !u.closed {
		u.conn.ahead.stop()
		_ = u.conn.SetReadDeadline(time.Now().Add(u.pace.left))
	}
	return !u.closed
}

// Close interrupts a Read in progress, and waits for it.
func (u *upload) Close() error {
	u.closing.Do(func() {
		u.deadline.Lock()
		u.closed = true
		u.deadline.Unlock()
		if u.ended.Load() {
			return
		}
		interruptRead(u.conn)
		u.reading.Lock()
		defer u.reading.Unlock()
		// The interruption may have ended the read-ahead.
		u.conn.ahead.stop()
		u.conn.ahead.start()
	})
	return nil
}

// unfinished reports whether there is an upload and some of it is unread.
func (u *upload) unfinished() bool {
	return u != nil && !u.ended.Load()
}
