package edge

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

func TestResponseHeadersAreKept(t *testing.T) {
	want := http.Header{
		"Set-Cookie": {"a=1; Path=/", "a=2;path=/x"}, "X-List": {"1", "2"}, "Content-Length": {"2"},
		"X-Long": {strings.Repeat("h", 60000)},
	}
	a := serve(t, func(*http.Request) (*http.Response, error) {
		r := reply(http.StatusTeapot, "hi")
		r.Header = want.Clone()
		r.Header["Connection"] = []string{"close, x-hop"}
		r.Header["Content-Encoding"] = []string{"gzip", "br"}
		for _, name := range []string{"X-Hop", "Keep-Alive", "Transfer-Encoding", "Trailer", "Upgrade"} {
			r.Header.Set(name, "x")
		}
		return r, nil
	}, Options{}).dial(t).send(get).answer().is(http.StatusTeapot, "hi")
	same(t, a.Close, false)
	same(t, a.Header.Get("Content-Encoding"), "gzip, br")
	a.Header.Del("Content-Encoding")
	a.Header.Del("Date")
	same(t, a.Header, want)
}

func TestResponsesWithoutABody(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		c := serve(t, forward(t, http2, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/sized":
				w.Header().Set("Content-Length", "12345")
			case "/204":
				w.WriteHeader(http.StatusNoContent)
			case "/304":
				w.WriteHeader(http.StatusNotModified)
			}
		}), Options{}).dial(t)
		for _, test := range []struct {
			method, path string
			status       int
			length       string
		}{
			{"HEAD", "/sized", 200, "12345"}, {"HEAD", "/", 200, ""}, {"GET", "/204", 204, ""},
			{"GET", "/304", 304, ""}, {"GET", "/", 200, "0"},
		} {
			a := c.send(test.method+" "+test.path+" HTTP/1.1\r\nHost: x\r\n\r\n").answerTo(test.method).is(test.status, "")
			same(t, a.Header.Get("Content-Length"), test.length)
			same(t, a.Header.Get("Content-Type"), "")
			same(t, a.TransferEncoding, nil)
		}
	})
}

func TestStreamsAreNotHeldBack(t *testing.T) {
	for name, test := range map[string]struct {
		request, kind, rest string
		known               bool
	}{
		"unknown length": {request: get},
		"HTTP/1.0":       {request: "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"},
		"known events":   {request: get, kind: "Text/Event-Stream; charset=utf-8", known: true},
		"known large":    {request: get, rest: strings.Repeat("x", 100000), known: true},
	} {
		t.Run(name, func(t *testing.T) {
			f, body := newFeed(t)
			a := serve(t, func(r *http.Request) (*http.Response, error) {
				response := streamed(body(r), -1)
				response.Header.Set("Content-Type", test.kind)
				if test.known {
					response.ContentLength = int64(6 + len(test.rest))
				}
				return response, nil
			}, Options{}).dial(t).send(test.request).answer()
			same(t, a.ContentLength >= 0, test.known)
			for _, event := range []string{"one", "two"} {
				f.send(event)
				expectText(t, a.Body, event)
			}
			go func() { f.send(test.rest); f.Close() }()
			a.is(http.StatusOK, test.rest)
			await(t, f.closed)
		})
	}
}

func TestHTTP10KeepsAliveOnlyWhenAsked(t *testing.T) {
	c := serve(t, echo, Options{}).dial(t)
	c.send("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").answer().is(http.StatusOK, "/a")
	c.send("GET /b HTTP/1.0\r\n\r\n").answer().is(http.StatusOK, "/b")
	c.expectEnd()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestABrokenBodyLooksBroken(t *testing.T) {
	failing := iotest.ErrReader(io.ErrUnexpectedEOF)
	for name, test := range map[string]struct {
		request string
		length  int64
		then    io.Reader
	}{
		"chunked":   {get, -1, failing},
		"HTTP/1.0":  {"GET / HTTP/1.0\r\n\r\n", -1, failing},
		"small":     {get, 10, failing},
		"large":     {get, 1 << 20, failing},
		"too short": {get, 1 << 20, http.NoBody},
		"too long":  {get, 2, http.NoBody},
		"panic":     {get, -1, readerFunc(func([]byte) (int, error) { panic("broken") })},
	} {
		t.Run(name, func(t *testing.T) {
			closed := make(chan struct{})
			a := serve(t, func(*http.Request) (*http.Response, error) {
				return streamed(closesOnce(t, io.MultiReader(strings.NewReader("part"), test.then), closed), test.length), nil
			}, Options{}).dial(t).send(test.request).answer()
			if _, err := io.ReadAll(a.Body); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("the transfer ended with %v", err)
			}
			await(t, closed)
		})
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	closed := make(chan struct{})
	endless := readerFunc(func(p []byte) (int, error) { return len(p), nil })
	serve(t, func(*http.Request) (*http.Response, error) {
		return streamed(closesOnce(t, endless, closed), -1), nil
	}, Options{StallTimeout: 50 * time.Millisecond}).dial(t).send(get)
	await(t, closed)
}

// counting counts the writes to the connections it accepts.
type counting struct {
	net.Listener
	writes *atomic.Int32
}

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (l counting) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return countingConn{c, l.writes}, err
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

type hookedBody struct {
	io.Reader
	onClose func()
}

func (b hookedBody) Close() error { b.onClose(); return nil }

func TestASmallResponseIsOneWriteAndThenClosed(t *testing.T) {
	type moment struct {
		writes int32
		err    error
	}
	var writes atomic.Int32
	atClose := make(chan moment, 1)
	text := strings.Repeat("x", 7000)
	serveOn(t, counting{listen(t), &writes}, func(r *http.Request) (*http.Response, error) {
		return streamed(hookedBody{iotest.HalfReader(strings.NewReader(text)), func() {
			atClose <- moment{writes.Load(), r.Context().Err()}
		}}, int64(len(text))), nil
	}, Options{}).dial(t).send(get).answer().is(http.StatusOK, text)
	same(t, await(t, atClose), moment{writes: 1})
}

func TestPanicsAreContainedAndLogNoContent(t *testing.T) {
	var log bytes.Buffer
	closed := make(chan struct{})
	s := serve(t, func(r *http.Request) (*http.Response, error) {
		switch r.URL.Path {
		case "/handler":
			panic("sk-secret")
		case "/read":
			return streamed(closesOnce(t, readerFunc(func([]byte) (int, error) { panic("sk-secret") }), closed), 5), nil
		}
		return streamed(hookedBody{strings.NewReader("fine"), func() { panic("sk-secret") }}, 4), nil
	}, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, path := range []string{"/handler", "/read"} {
		c := s.dial(t).send(post(path, ""))
		c.answer().isError(http.StatusInternalServerError, "internal_error")
		c.Close()
	}
	await(t, closed)
	s.dial(t).send(get).answer().is(http.StatusOK, "fine")
	c := s.dial(t).send("GET /sk-secret HTTP/9\r\n\r\n")
	c.answer().isError(http.StatusBadRequest, "invalid_request")
	c.Close()

	must(t, s.Shutdown(t.Context()))
	same(t, strings.Count(log.String(), "\n"), 3)
	same(t, strings.Contains(log.String(), "sk-secret"), false)
}

func TestAHandlerErrorClosesTheConnection(t *testing.T) {
	serve(t, func(*http.Request) (*http.Response, error) { return nil, io.EOF }, Options{}).dial(t).send(get).expectEnd()
}
