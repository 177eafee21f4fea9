package edge

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// eachPipe runs a test in a synctest bubble, in plain text and over TLS.
func eachPipe(t *testing.T, test func(t *testing.T, connect func(handlerFunc) *client)) {
	server, trust := certificates()
	server.SessionTicketsDisabled, trust.ServerName = true, "example.com"
	for name, secure := range map[string]*tls.Config{"plain": nil, "TLS": server} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(handler handlerFunc) *client {
					s := New(handler, Options{TLS: secure})
					near, far := net.Pipe()
					s.start(near)
					t.Cleanup(func() { must(t, s.Shutdown(context.WithoutCancel(t.Context()))) })
					if secure != nil {
						far = tls.Client(far, trust)
					}
					c := newClient(t, far)
					must(t, c.SetDeadline(time.Now().Add(24*time.Hour)))
					return c
				})
			})
		})
	}
}

func TestNoKindOfSuccessCancelsTheNextRequest(t *testing.T) {
	eachPipe(t, func(_ *testing.T, connect func(handlerFunc) *client) {
		c := connect(func(r *http.Request) (*http.Response, error) {
			response, err := echo(r)
			if err != nil {
				return nil, err
			}
			time.Sleep(2 * readAheadDelay)
			switch query := r.URL.RawQuery; query {
			case "events":
				response.Header.Set("Content-Type", "text/event-stream")
			case "chunks":
				response.ContentLength = -1
			case "nothing":
				response = reply(http.StatusOK, "")
				response.Header = http.Header{"Content-Length": {"0"}, "Content-Type": {"text/event-stream"}}
			default:
				response.StatusCode, _ = strconv.Atoi(query)
			}
			return response, r.Context().Err()
		})
		large := strings.Repeat("a", 2*maxSmallBody)
		for query, status := range map[string]int{"events": 200, "chunks": 200, "nothing": 200, "200": 200, "204": 204, "304": 304, "502": 502} {
			for _, body := range []string{"", "small", large} {
				want := "/" + body
				if query == "nothing" || status == 204 || status == 304 {
					want = ""
				}
				c.send(post("/?"+query, body)).answer().is(status, want)
			}
		}
		c.send("HEAD /?200 HTTP/1.1\r\nHost: x\r\n\r\n").answerTo(http.MethodHead).is(http.StatusOK, "")
		c.send(post("/?200", "")).answer().is(http.StatusOK, "/")
	})
}

func TestALaterRequestHasItsOwnDeadlines(t *testing.T) {
	slow := func(r *http.Request) (*http.Response, error) {
		time.Sleep(2 * readAheadDelay)
		return echo(r)
	}
	for raw, after := range map[string]time.Duration{
		"":                     idleTimeout,
		"GET / HTTP/1.1\r\nHo": headerTimeout,
		gigabytePost + "abc":   2*readAheadDelay + defaultStallTimeout,
	} {
		eachPipe(t, func(t *testing.T, connect func(handlerFunc) *client) {
			c := connect(slow)
			c.send(get).answer().is(http.StatusOK, "/")
			start := time.Now()
			if raw == "" {
				c.expectEnd()
			} else {
				c.send(raw).answer().isError(http.StatusRequestTimeout, "request_timeout")
			}
			same(t, time.Since(start), after)
			c.expectEnd()
		})
	}
}

func TestAQuietTunnelHasNoDeadline(t *testing.T) {
	eachPipe(t, func(t *testing.T, connect func(handlerFunc) *client) {
		handler, upstream := switching(t)
		c := connect(func(r *http.Request) (*http.Response, error) {
			time.Sleep(2 * readAheadDelay)
			return handler(r)
		})
		c.send(upgrade).answer()
		time.Sleep(2 * idleTimeout)
		c.send("still here")
		expectText(t, upstream, "still here")
		upstream.Close()
		_, err := c.in.ReadByte()
		same(t, err, io.EOF)
	})
}

func TestARequestBehindACancelledOneIsNotServed(t *testing.T) {
	var served atomic.Int32
	c := serve(t, func(r *http.Request) (*http.Response, error) {
		served.Add(1)
		<-r.Context().Done()
		return reply(http.StatusOK, "just in time"), nil
	}, Options{}).dial(t).send(get + get)
	must(t, c.Conn.(*net.TCPConn).CloseWrite())
	c.answer().is(http.StatusOK, "just in time")
	c.expectEnd()
	same(t, served.Load(), 1)
}

func TestARequestThatArrivesDuringAnAbortGetsNoAnswer(t *testing.T) {
	near, far := net.Pipe()
	aborting := newConn(New(handlerFunc(echo), Options{}), near)
	aborting.enter(aborted) // its socket is about to be closed
	go aborting.serve()
	c := newClient(t, far)
	c.send(get).expectEnd()
}
