package edge

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// fasthttp keeps one clock for the Date header, for the life of the process.
	// Writing a header starts it, which must happen outside any synctest bubble.
	new(fasthttp.ResponseHeader).Header()
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
}

// testTimeout only turns a hang into a failure.
const testTimeout = 20 * time.Second

const get = "GET / HTTP/1.1\r\nHost: x\r\n\r\n"

type handlerFunc func(*http.Request) (*http.Response, error)

func (f handlerFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func reply(status int, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{},
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}
}

func streamed(body io.ReadCloser, length int64) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body, ContentLength: length}
}

// echo answers with the request's path and body.
func echo(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	return reply(http.StatusOK, r.URL.Path+string(body)), nil
}

// hold reports each request and waits for its context to end.
func hold(requests chan<- *http.Request) handlerFunc {
	return func(r *http.Request) (*http.Response, error) {
		requests <- r
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
}

// feed is a response body that a test writes to. Like a Transport's, it fails
// when the request's context ends.
type feed struct {
	*io.PipeWriter
	reader *io.PipeReader
	closed chan struct{}
}

func newFeed(t *testing.T) (*feed, func(*http.Request) io.ReadCloser) {
	r, w := io.Pipe()
	f := &feed{PipeWriter: w, reader: r, closed: make(chan struct{})}
	return f, func(request *http.Request) io.ReadCloser {
		ctx := request.Context()
		context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
		return closesOnce(t, r, f.closed)
	}
}

func (f *feed) send(text string) { _, _ = io.WriteString(f, text) }

type onceBody struct {
	io.Reader
	closes atomic.Int32
	closed chan struct{}
	t      *testing.T
}

func closesOnce(t *testing.T, r io.Reader, closed chan struct{}) io.ReadCloser {
	return &onceBody{Reader: r, closed: closed, t: t}
}

func (b *onceBody) Close() error {
	if b.closes.Add(1) > 1 {
		b.t.Error("the body was closed twice")
		return nil
	}
	close(b.closed)
	return nil
}

type running struct {
	*Server
	address string
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return observedListener{l}
}

type observedListener struct{ net.Listener }

func (l observedListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &observedConn{TCPConn: c.(*net.TCPConn)}, nil
}

// observedConn shows whether the server is waiting in a read.
type observedConn struct {
	*net.TCPConn
	reading atomic.Bool
}

func (c *observedConn) Read(p []byte) (int, error) {
	c.reading.Store(true)
	defer c.reading.Store(false)
	return c.TCPConn.Read(p)
}

func serve(t testing.TB, handler handlerFunc, o Options) running {
	return serveOn(t, listen(t), handler, o)
}

func serveOn(t testing.TB, l net.Listener, handler handlerFunc, o Options) running {
	s := New(handler, o)
	served := make(chan error, 1)
	go func() { served <- s.Serve(l) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), testTimeout)
		defer cancel()
		must(t, s.Shutdown(ctx))
		must(t, <-served)
	})
	return running{s, l.Addr().String()}
}

// forward starts an upstream and returns a handler that passes requests to it.
func forward(t *testing.T, http2 bool, handler http.HandlerFunc) handlerFunc {
	upstream := httptest.NewUnstartedServer(handler)
	upstream.EnableHTTP2 = http2
	upstream.StartTLS()
	t.Cleanup(upstream.Close)
	return func(r *http.Request) (*http.Response, error) {
		r.URL.Scheme, r.URL.Host = "https", upstream.Listener.Addr().String()
		return upstream.Client().Transport.RoundTrip(r)
	}
}

func eachProtocol(t *testing.T, test func(t *testing.T, http2 bool)) {
	t.Run("HTTP1", func(t *testing.T) { test(t, false) })
	t.Run("HTTP2", func(t *testing.T) { test(t, true) })
}

// client is a raw connection.
type client struct {
	net.Conn
	in *bufio.Reader
	t  testing.TB
}

func (s running) dial(t testing.TB) *client {
	c, err := net.Dial("tcp", s.address)
	must(t, err)
	return newClient(t, c)
}

// pipeTo connects a client to a new server in memory, for a synctest bubble.
func pipeTo(t *testing.T, handler handlerFunc) *client {
	s := New(handler, Options{})
	near, far := net.Pipe()
	s.start(near)
	t.Cleanup(func() { must(t, s.Shutdown(context.WithoutCancel(t.Context()))) })
	c := newClient(t, far)
	must(t, c.SetDeadline(time.Now().Add(24*time.Hour)))
	return c
}

func newClient(t testing.TB, c net.Conn) *client {
	t.Cleanup(func() { c.Close() })
	must(t, c.SetDeadline(time.Now().Add(testTimeout)))
	return &client{Conn: c, in: bufio.NewReader(c), t: t}
}

func (c *client) send(text string) *client {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	must(c.t, err)
	return c
}

// answer is a response whose body is still on the connection.
type answer struct {
	*http.Response
	t testing.TB
}

func (c *client) answer() answer {
	c.t.Helper()
	return c.answerTo(http.MethodGet)
}

func (c *client) answerTo(method string) answer {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, &http.Request{Method: method}) //nolint:bodyclose // the connection is closed
	must(c.t, err)
	return answer{response, c.t}
}

func (a answer) is(status int, body string) answer {
	a.t.Helper()
	got, err := io.ReadAll(a.Body)
	must(a.t, err)
	same(a.t, a.StatusCode, status)
	if string(got) != body {
		a.t.Fatalf("got %d bytes, %.80q; want %d, %.80q", len(got), got, len(body), body)
	}
	return a
}

func (a answer) isError(status int, code string) {
	a.t.Helper()
	var body struct {
		Error struct{ Code, Message string }
	}
	must(a.t, json.NewDecoder(a.Body).Decode(&body))
	same(a.t, a.StatusCode, status)
	same(a.t, body.Error.Code, code)
	same(a.t, a.Header.Get("Content-Type"), "application/json")
	same(a.t, a.Close, true)
}

func (c *client) expectEnd() {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	must(c.t, err)
	same(c.t, string(rest), "")
}

func expectText(t testing.TB, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(r, got)
	must(t, err)
	same(t, string(got), want)
}

func await[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(testTimeout):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}
