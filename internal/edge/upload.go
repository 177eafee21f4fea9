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
// has returned, no Read touches the stream or the connection. The zero value is
// a body that has ended.
type upload struct {
	conn       *conn
	unfinished atomic.Bool // some of it is unread
	closed     atomic.Bool
	closing    sync.Once

	reading sync.Mutex // also gives its holder the connection's read-ahead
	stream  io.Reader
	left    int64 // negative if chunked
	pace    pace
	failure error // the client's fault
}

func (u *upload) Read(p []byte) (int, error) {
	u.reading.Lock()
	defer u.reading.Unlock()
	switch {
	case !u.unfinished.Load():
		return 0, io.EOF
	case u.failure != nil:
		return 0, u.failure
	case u.closed.Load():
		return 0, http.ErrBodyReadAfterClose
	}

	u.conn.ahead.stop()
	start := time.Now()
	_ = u.conn.SetReadDeadline(start.Add(u.pace.left))
	if u.closed.Load() { // that deadline may have undone Close's interruption
		return 0, http.ErrBodyReadAfterClose
	}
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
		u.unfinished.Store(false)
	case u.closed.Load():
		err = http.ErrBodyReadAfterClose
	default:
		u.failure = err
		u.conn.cancel()
	}
	return n, err
}

// Close interrupts a Read in progress, and waits for it. It must be called before
// fasthttp uses the stream again.
func (u *upload) Close() error {
	u.closing.Do(func() {
		if u.closed.Store(true); !u.unfinished.Load() {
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
