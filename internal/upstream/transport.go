package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// errStalled means that an upstream went quiet in the middle of a response.
var errStalled = fmt.Errorf("the upstream stopped sending: %w", os.ErrDeadlineExceeded)

// A Transport makes HTTP calls without changing them, and gives up on an
// upstream that makes no progress.
type Transport struct {
	// untimed is for calls whose own deadline comes before any stall timeout could.
	pooled, untimed, oneShot *http.Transport
	stallTimeout             time.Duration
	// oneShotHosts need a new connection for each call. Only configured hosts are called, so there are few.
	oneShotHosts sync.Map
}

// NewTransport returns a Transport that waits at most stallTimeout for an
// upstream to take more of a request, begin its response, or send more of it.
func NewTransport(stallTimeout time.Duration) *Transport {
	dialer := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}
	pooled := &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &writeTimeoutConn{Conn: conn, timeout: stallTimeout}, nil
		},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 15 * time.Second},
		DisableCompression:     true,
		MaxIdleConnsPerHost:    2048,
		IdleConnTimeout:        50 * time.Second, // under the 60 s of most load balancers
		TLSHandshakeTimeout:    10 * time.Second,
		ResponseHeaderTimeout:  stallTimeout,
		MaxResponseHeaderBytes: 256 << 10,
	}
	untimed, oneShot := pooled.Clone(), pooled.Clone()
	untimed.ResponseHeaderTimeout, oneShot.DisableKeepAlives = 0, true
	return &Transport{pooled: pooled, untimed: untimed, oneShot: oneShot, stallTimeout: stallTimeout}
}

// RoundTrip makes one call.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	deadline, limited := req.Context().Deadline()
	endsSooner := limited && time.Until(deadline) < t.stallTimeout
	transport := t.pooled
	if _, oneShot := t.oneShotHosts.Load(req.URL.Host); oneShot {
		transport = t.oneShot
	} else if endsSooner {
		transport = t.untimed
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// llama-server closes the connection after a stream without saying so, and
	// the next call on it would be lost.
	if resp.ContentLength < 0 && resp.ProtoMajor == 1 && resp.Header.Get("Server") == "llama.cpp" {
		t.oneShotHosts.Store(req.URL.Host, true)
	}
	if resp.StatusCode != http.StatusSwitchingProtocols && resp.Body != http.NoBody && !endsSooner {
		resp.Body = &readTimeoutBody{ReadCloser: resp.Body, timeout: t.stallTimeout}
	}
	return resp, nil
}

// CloseIdleConnections closes the connections that no call is using.
func (t *Transport) CloseIdleConnections() {
	t.pooled.CloseIdleConnections()
	t.untimed.CloseIdleConnections()
}

// A writeTimeoutConn fails a write that the other end does not take.
type writeTimeoutConn struct {
	net.Conn
	timeout time.Duration
	// deadline is set a little late, so that most writes need not move it.
	// net/http writes to a connection from one goroutine at a time.
	deadline time.Time
}

func (c *writeTimeoutConn) Write(p []byte) (int, error) {
	if time.Until(c.deadline) < c.timeout {
		c.deadline = time.Now().Add(c.timeout + c.timeout/64)
		if err := c.SetWriteDeadline(c.deadline); err != nil {
			return 0, err
		}
	}
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		// A server may reject an upload and hang up, and net/http would report this
		// error in place of the response. With the error hidden, its reader finds
		// the response, or reports that the connection ended without one.
		return len(p), nil
	}
	return n, err
}

// A readTimeoutBody fails a read that brings nothing. Only time spent in Read
// counts, so a slow client does not make the upstream time out.
type readTimeoutBody struct {
	io.ReadCloser
	timeout time.Duration
	timer   *time.Timer
	stalled atomic.Bool
}

func (b *readTimeoutBody) Read(p []byte) (int, error) {
	if b.timer == nil {
		b.timer = time.AfterFunc(b.timeout, func() {
			b.stalled.Store(true)
			b.Close()
		})
	} else {
		b.timer.Reset(b.timeout)
	}
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && b.stalled.Load() {
		err = errStalled
	}
	return n, err
}
