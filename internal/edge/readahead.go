package edge

import (
	"bufio"
	"errors"
	"math"
	"net"
	"os"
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
	*bufio.Reader // of conn, and not to be read between start and stop
	conn          net.Conn
	onDisconnect  func()

	started bool
	timer   *time.Timer
	running sync.WaitGroup
}

func newReadAhead(conn net.Conn, onDisconnect func()) *readAhead {
	a := &readAhead{Reader: bufio.NewReaderSize(conn, firstReadBytes), conn: conn, onDisconnect: onDisconnect}
	a.timer = time.AfterFunc(math.MaxInt64, a.run)
	a.timer.Stop()
	return a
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

// run waits until the buffer is full. Only a client that fills the small one gets a large one.
func (a *readAhead) run() {
	defer a.running.Done()
	_, err := a.Peek(a.Size())
	if err == nil {
		a.Reader = bufio.NewReaderSize(a.Reader, maxAheadBytes)
		_, err = a.Peek(maxAheadBytes)
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		a.onDisconnect()
	}
}
