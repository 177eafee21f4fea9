package observe

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	flushDelay   = 10 * time.Millisecond
	closeTimeout = 2 * time.Second
	maxBacklog   = 8 << 20
	maxSpare     = 1 << 20 // a larger buffer, left by a stall, is not reused
)

// LogWriter batches log lines, so that a busy proxy pays one system call every
// 10 ms rather than one per request. It never blocks: when the reader falls
// 8 MiB behind, further lines are dropped and counted. While idle it has no
// timer or goroutine. It is safe for concurrent use.
type LogWriter struct {
	w       io.Writer
	dropped atomic.Int64
	// spare holds the buffer for the next backlog. A flush takes it until it has
	// written, so flushes never overlap, and lines stay in order.
	spare chan []byte

	mu      sync.Mutex
	backlog []byte
}

// NewLogWriter returns a LogWriter that writes to w.
func NewLogWriter(w io.Writer) *LogWriter {
	l := &LogWriter{w: w, spare: make(chan []byte, 1)}
	l.spare <- nil
	return l
}

// Logger returns a logger that writes JSON lines to l.
func (l *LogWriter) Logger(level slog.Level) *slog.Logger {
	return slog.New(batchedHandler{slog.NewJSONHandler(l, &slog.HandlerOptions{Level: level}), l})
}

// A batchedHandler lets [New] find the writer behind a logger, so that the
// proxy's public API needs no option for it.
type batchedHandler struct {
	slog.Handler
	out *LogWriter
}

// Write queues p, which must be whole lines. It never fails.
func (l *LogWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.backlog)+len(p) > maxBacklog {
		l.drop(p)
		return len(p), nil
	}
	if len(l.backlog) == 0 {
		time.AfterFunc(flushDelay, l.flush)
	}
	l.backlog = append(l.backlog, p...)
	return len(p), nil
}

func (l *LogWriter) flush() {
	batch := <-l.spare
	l.mu.Lock()
	batch, l.backlog = l.backlog, batch
	l.mu.Unlock()
	if len(batch) > 0 {
		if n, err := l.w.Write(batch); err != nil {
			l.drop(batch[n:])
		}
	}
	if cap(batch) > maxSpare {
		batch = nil
	}
	l.spare <- batch[:0]
}

func (l *LogWriter) drop(lines []byte) { l.dropped.Add(int64(bytes.Count(lines, []byte{'\n'}))) }

// Dropped returns how many lines were lost to a stuck or broken reader.
func (l *LogWriter) Dropped() int64 { return l.dropped.Load() }

// Close writes out what is queued, waiting two seconds at most. It does not
// close the underlying writer, and lines written later are still passed on.
func (l *LogWriter) Close() error {
	flushed := make(chan struct{})
	go func() {
		l.flush()
		close(flushed)
	}()
	select {
	case <-flushed:
		return nil
	case <-time.After(closeTimeout):
		return errors.New("the last log lines are unwritten: the log's reader is stuck")
	}
}
