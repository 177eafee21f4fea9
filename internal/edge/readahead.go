package edge

import (
	"bufio"
	"errors"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	readAheadDelay = 50 * time.Millisecond // so that a quick request needs no goroutine
	maxAheadBytes  = 64 << 10
	// fasthttp reads a request's first byte alone. With a small buffer, one system call serves that read and the next.
	firstReadBytes = 2 << 10
)

// readAhead notices a client disconnecting, which fasthttp does not. While a
// request is being answered it reads the connection, and keeps any pipelined
// bytes for later. A client that closes only its sending side counts as gone.
//
// One goroutine uses it at a time: an unfinished upload's, or else the connection's.
type readAhead struct {
	conn         net.Conn
	buffered     *bufio.Reader // reads conn
	onDisconnect func()
	pending      []byte

	started bool
	timer   *time.Timer
	running sync.WaitGroup
}

func newReadAhead(conn net.Conn, onDisconnect func()) *readAhead {
	a := &readAhead{conn: conn, buffered: bufio.NewReaderSize(conn, firstReadBytes), onDisconnect: onDisconnect}
	a.timer = time.AfterFunc(math.MaxInt64, a.run)
	a.timer.Stop()
	return a
}

// Read must not be called between start and stop.
func (a *readAhead) Read(p []byte) (int, error) {
	if len(a.pending) == 0 {
		return a.buffered.Read(p)
	}
	n := copy(p, a.pending)
	if a.pending = a.pending[n:]; len(a.pending) == 0 {
		a.pending = nil
	}
	return n, nil
}

// start begins reading ahead after readAheadDelay, unless it is started already.
func (a *readAhead) start() {
	if !a.started {
		_ = a.conn.SetReadDeadline(time.Time{})
		a.started = true
		a.running.Add(1)
		a.timer.Reset(readAheadDelay)
	}
}

// stop ends the reading ahead. The caller must set a read deadline before it reads.
func (a *readAhead) stop() {
	switch {
	case !a.started:
	case a.timer.Stop():
		a.running.Done()
	default:
		interruptRead(a.conn)
		a.running.Wait()
	}
	a.started = false
}

func (a *readAhead) run() {
	defer a.running.Done()
	for len(a.pending) < maxAheadBytes {
		a.pending = slices.Grow(a.pending, 1)
		n, err := a.buffered.Read(a.pending[len(a.pending):cap(a.pending)])
		a.pending = a.pending[:len(a.pending)+n]
		if err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				a.onDisconnect()
			}
			return
		}
	}
}
