package edge

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// minRate is the bytes a second that a client must average while it is waited for.
const minRate = 512

// A pace is how much longer a client may keep one direction of its connection
// waiting. Waiting uses the time up, and each byte earns some back. So a stalled
// or trickling client runs out, and a slow but steady one does not. Only time
// spent waiting for the client counts, and not the gaps between a stream's events.
type pace struct {
	left, most time.Duration
}

func newPace(stallTimeout time.Duration) pace { return pace{stallTimeout, stallTimeout} }

// record notes that n bytes moved during a wait that began at start.
func (p *pace) record(n int, start time.Time) {
	p.left = min(p.left-time.Since(start)+time.Duration(n)*(time.Second/minRate), p.most)
}

// A pacedSocket fails a write that the client takes too slowly. It lies below
// TLS, which cannot resume a write after a deadline.
type pacedSocket struct {
	net.Conn
	pace pace

	mu      sync.Mutex
	readBy  time.Time
	reading bool
}

// SetReadDeadline leaves the deadline for the next Read to set, unless one is
// under way. A request moves its deadline five times, and usually reads once.
func (s *pacedSocket) SetReadDeadline(t time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readBy = t; s.reading {
		return s.Conn.SetReadDeadline(t)
	}
	return nil
}

func (s *pacedSocket) Read(p []byte) (int, error) {
	s.mu.Lock()
	s.reading = true
	_ = s.Conn.SetReadDeadline(s.readBy) // on a closed socket, the read fails too
	s.mu.Unlock()
	n, err := s.Conn.Read(p)
	s.mu.Lock()
	s.reading = false
	s.mu.Unlock()
	return n, err
}

func (s *pacedSocket) Write(p []byte) (written int, err error) {
	// The kernel wakes a writer only when much of its buffer is free, so a slow
	// reader's progress shows only on trying again.
	const tries = 8
	for s.pace.left > 0 {
		start := time.Now()
		_ = s.SetWriteDeadline(start.Add(s.pace.most / tries))
		n, err := s.Conn.Write(p[written:])
		written += n
		if s.pace.record(n, start); !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
	return written, os.ErrDeadlineExceeded
}

// CloseWrite ends the sending side, if the socket can.
func (s *pacedSocket) CloseWrite() error {
	if half, ok := s.Conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

type halfCloser interface{ CloseWrite() error }
