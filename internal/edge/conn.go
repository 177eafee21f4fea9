package edge

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	lingerQuiet = time.Second      // a closing connection's wait for the client's next bytes
	lingerTotal = 10 * time.Second // and for all of them
)

// The states of a [conn].
const (
	fresh    int32 = iota // no request yet
	busy                  // reading a request, or answering it
	idle                  // between requests
	upgraded              // carrying another protocol
	aborted
)

// conn is a client's connection, as fasthttp is given it.
type conn struct {
	net.Conn          // decrypted
	socket   net.Conn // below TLS, so closing it never blocks
	server   *Server
	ahead    *readAhead
	exchange *exchange // the one in progress
	state    atomic.Int32

	// ctx is that of every request. Whatever cancels one also ends the connection.
	ctx    context.Context
	cancel context.CancelFunc
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{socket: socket, server: s}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.Conn = &pacedSocket{Conn: socket, pace: newPace(s.options.StallTimeout)}
	if s.options.TLS != nil {
		c.Conn = tls.Server(c.Conn, s.options.TLS)
	}
	c.ahead = newReadAhead(c.Conn, c.cancel)
	return c
}

// serve runs the connection from its first request to its close.
func (c *conn) serve() {
	defer c.closeGracefully()
	defer c.cancel()
	defer c.endExchange()
	defer c.server.recoverTo(nil)

	// ServeConn's errors are the client's doing, and have been answered.
	_ = c.server.fast.ServeConn(c)
	if c.is(upgraded) {
		c.exchange.tunnel()
	}
}

// handle answers one request. fasthttp writes the response after it returns.
func (c *conn) handle(fast *fasthttp.RequestCtx) {
	c.exchange = &exchange{conn: c}
	if c.is(aborted) || c.ctx.Err() != nil {
		fast.SetConnectionClose()
		c.abort() // or fasthttp could still send an empty 200
		return
	}
	c.exchange.run(fast)
}

// stateChanged follows fasthttp's view of the connection.
func (c *conn) stateChanged(state fasthttp.ConnState) {
	switch state {
	case fasthttp.StateActive:
		c.enter(busy)
	case fasthttp.StateIdle:
		c.endExchange()
		c.enter(idle)
	case fasthttp.StateHijacked:
		c.enter(upgraded)
	}
}

func (c *conn) endExchange() {
	if x := c.exchange; x != nil {
		c.exchange = nil
		x.close()
	}
}

func (c *conn) Read(p []byte) (int, error) { return c.ahead.Read(p) }

// Write cancels the request if the client has gone, or reads too slowly.
func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.cancel()
	}
	return n, err
}

// Close does nothing, so that fasthttp leaves the closing to closeGracefully.
func (c *conn) Close() error { return nil }

// closeGracefully discards what the client is still sending, and then closes.
// Closing with unread data would reset the connection and lose the response,
// since many clients read nothing until their upload is through.
func (c *conn) closeGracefully() {
	defer c.Conn.Close()
	if !c.is(busy) && !c.is(upgraded) || c.Conn.(halfCloser).CloseWrite() != nil {
		return
	}
	buffer := buffers.Get().(*copyBuffer)
	defer buffers.Put(buffer)
	for start := time.Now(); time.Since(start) < lingerTotal; {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerQuiet))
		if _, err := c.socket.Read(buffer[:]); err != nil {
			return
		}
	}
}

// reset aborts with a TCP reset, which a client cannot mistake for the end of a body.
func (c *conn) reset() {
	if tcp, ok := c.socket.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	c.abort()
}

// abort cancels the request in progress and closes the connection at once.
func (c *conn) abort() {
	c.state.Store(aborted)
	c.cancel()
	c.socket.Close()
}

// closeIfIdle closes a connection that is between requests, and reports whether one is in progress.
func (c *conn) closeIfIdle() (isBusy bool) {
	if c.state.CompareAndSwap(idle, aborted) {
		c.socket.Close()
	}
	return c.is(busy)
}

// enter changes the state, unless it is aborted, which is the only one that other goroutines set.
func (c *conn) enter(state int32) {
	if old := c.state.Load(); old != aborted {
		c.state.CompareAndSwap(old, state)
	}
}

func (c *conn) is(state int32) bool { return c.state.Load() == state }

// interruptRead makes a blocked Read return, and later ones fail until the next
// deadline is set.
func interruptRead(c net.Conn) {
	_ = c.SetReadDeadline(time.Unix(1, 0))
}
