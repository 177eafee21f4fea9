// Package edge serves an [http.RoundTripper] over HTTP/1 with fasthttp.
//
// Each request is copied into a new [http.Request] that the handler owns: it
// may edit it in place and give it to an [http.Transport]. The request has no
// hop-by-hop headers, scheme or host, and its context ends when the client
// leaves or the exchange fails. After a success it lasts as long as the connection.
//
// The response is sent on as it arrives, and its body is closed exactly once,
// after the last byte has been written or the transfer has failed. A read of
// that body must return once the request's context has ended. If the handler
// returns an error, the connection is closed with no answer.
package edge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/scproxy/scproxy/internal/panics"
)

const (
	maxHeaderBytes = 64 << 10

	headerTimeout       = 10 * time.Second // to send a request's headers
	idleTimeout         = 11 * time.Minute // between requests; a load balancer should be the first to close
	defaultStallTimeout = time.Minute

	acceptPause  = 100 * time.Millisecond
	shutdownPoll = 5 * time.Millisecond
	handlerGrace = 2 * time.Second // for cancelled handlers to return
)

var errPanic = errors.New("edge: recovered from a panic")

// Options configure a [Server]. The zero value is ready to use. Nothing limits
// the wait for the handler or the total time of a stream.
type Options struct {
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Logger is told of panics and accept errors, never of a request's content.
	// The default discards them.
	Logger *slog.Logger
	// StallTimeout limits how far a client may fall behind 512 bytes a second in
	// sending a body or reading a response. Default 60 s.
	StallTimeout time.Duration
}

// Server serves one handler on any number of listeners.
type Server struct {
	handler  http.RoundTripper
	options  Options
	fast     *fasthttp.Server
	draining atomic.Bool

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*conn]struct{}
}

// New returns a server that answers each request with handler's response.
func New(handler http.RoundTripper, o Options) *Server {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.StallTimeout = cmp.Or(o.StallTimeout, defaultStallTimeout)
	if o.TLS != nil {
		o.TLS = o.TLS.Clone()
		o.TLS.NextProtos = []string{"http/1.1"}
	}
	return &Server{handler: handler, options: o, fast: newFastServer(o), conns: make(map[*conn]struct{})}
}

// newFastServer returns a server that passes each event to the [conn] it concerns.
func newFastServer(o Options) *fasthttp.Server {
	return &fasthttp.Server{
		Handler:      func(fast *fasthttp.RequestCtx) { fast.Conn().(*conn).handle(fast) },
		ErrorHandler: func(fast *fasthttp.RequestCtx, err error) { writeError(fast, readError(err)) },
		ConnState:    func(c net.Conn, state fasthttp.ConnState) { c.(*conn).stateChanged(state) },

		ReadTimeout: headerTimeout,
		IdleTimeout: idleTimeout,
		HeaderReceived: func(*fasthttp.RequestHeader) fasthttp.RequestConfig {
			return fasthttp.RequestConfig{ReadTimeout: o.StallTimeout}
		},

		ReadBufferSize:  maxHeaderBytes,
		WriteBufferSize: copyBufferBytes + 4<<10, // a full buffer and its headers or framing, in one write
		// This also stops a response from waiting for the next pipelined one.
		ReduceMemoryUsage: true,
		StreamRequestBody: true,
		// With streaming, this only limits how much is read before the handler runs.
		MaxRequestBodySize: 1,
		KeepHijackedConns:  true,

		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,

		// fasthttp's messages can quote a request, with its key and prompt.
		Logger:                log.New(io.Discard, "", 0),
		SecureErrorLogMessage: true,
	}
}

// Serve accepts connections until l fails, and closes l. It returns nil as soon
// as [Server.Shutdown] has begun.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	s.mu.Lock()
	s.listeners = append(s.listeners, l)
	s.mu.Unlock()

	// fasthttp's own accept loop ends for good when descriptors run out.
	for !s.draining.Load() {
		socket, err := l.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case s.draining.Load():
		case isTemporary(err):
			s.options.Logger.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		default:
			return err
		}
	}
	return nil
}

func isTemporary(err error) bool {
	var e interface{ Temporary() bool }
	return errors.As(err, &e) && e.Temporary()
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Load() {
		socket.Close()
		return
	}
	c := newConn(s, socket)
	s.conns[c] = struct{}{}
	go func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	}()
}

// Shutdown stops accepting, closes idle connections and waits for the requests
// in progress, streams included. When they are done, or ctx ends, it cancels and
// closes all that is left, such as upgraded connections, and waits briefly for
// the handlers to return. The error is ctx's, if requests were cut short.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.draining.Store(true)
	for _, l := range s.listeners {
		l.Close()
	}
	s.mu.Unlock()

	err := s.waitForConns(ctx, (*conn).closeIfIdle)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), handlerGrace)
	defer cancel()
	return cmp.Or(err, s.waitForConns(grace, func(c *conn) bool {
		c.abort()
		return true
	}))
}

// waitForConns calls visit on every connection, repeatedly, until none is busy.
func (s *Server) waitForConns(ctx context.Context, visit func(*conn) (busy bool)) error {
	for {
		busy := false
		s.mu.Lock()
		for c := range s.conns {
			busy = visit(c) || busy
		}
		s.mu.Unlock()
		if !busy {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(shutdownPoll):
		}
	}
}

// recoverTo, when deferred, logs a panic and sets *err, if err is not nil.
func (s *Server) recoverTo(err *error) {
	value := recover()
	if value == nil {
		return
	}
	panics.Log(s.options.Logger, "panic while serving a request", value)
	if err != nil {
		*err = errPanic
	}
}
