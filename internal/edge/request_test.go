package edge

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

// received sends raw requests on one connection, and returns what the handler got.
func received(t *testing.T, raws ...string) []*http.Request {
	requests := make(chan *http.Request, 1)
	c := serve(t, func(r *http.Request) (*http.Response, error) {
		requests <- r
		return reply(http.StatusOK, ""), nil
	}, Options{}).dial(t)
	var all []*http.Request
	for _, raw := range raws {
		c.send(raw).answer().is(http.StatusOK, "")
		all = append(all, <-requests)
	}
	return all
}

func post(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}

func TestTargetsAreNotNormalised(t *testing.T) {
	for target, want := range map[string]string{
		"/v1/models/org%2Fname": "", "/a/../b/./c": "", "//x/y": "", "/p?a=%2F&b": "", "/p?": "",
		"/%41%2f": "", "/a;b,c=d:e@f[0]": "", "/?%zz;": "", "/http://x/y": "",
		"/a%2Fb|é":                 "/a%2Fb%7C%C3%A9",
		"http://example.test/a?b":  "/a?b",
		"https://example.test:444": "/",
	} {
		if want == "" {
			want = target
		}
		r := received(t, "GET "+target+" HTTP/1.1\r\nHost: x\r\n\r\n")[0]
		same(t, r.URL.RequestURI(), want)
		same(t, r.URL.Scheme+r.URL.Host+r.Host+r.RequestURI, "")
	}
}

func TestMalformedRequestsAreRejected(t *testing.T) {
	s := serve(t, echo, Options{})
	for _, raw := range []string{
		"CONNECT example.test:443 HTTP/1.1\r\nHost: x\r\n\r\n",
		"CONNECT /a HTTP/1.1\r\nHost: x\r\n\r\n",
		"OPTIONS * HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET /100% HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET mailto:a HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET / HTTP/1.1\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nA: b\r\n\tc: d\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nA: b\r\n c: d\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nA b: c\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
		"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
		"nonsense\r\n\r\n",
	} {
		t.Run("", func(t *testing.T) {
			t.Log(raw)
			s.dial(t).send(raw).answer().isError(http.StatusBadRequest, "invalid_request")
		})
	}
}

func TestErrorsHaveTheShapeOfTheRequestsAPI(t *testing.T) {
	s := serve(t, echo, Options{})
	for path, want := range map[string]string{"/v1/messages?beta=true": `{"type":"error",`, "/v1/responses": `{"error":{`} {
		a := s.dial(t).send("POST " + path + " HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n").answer()
		expectText(t, a.Body, want)
	}
}

func TestOnlyEndToEndHeadersArrive(t *testing.T) {
	r := received(t, "GET / HTTP/1.1\r\nhost: x\r\nx-list: 1\r\nCookie: a=1;b;  c=\"d\"\r\nX-LIST:  2 \r\n"+
		"cookie: e=2\r\nUser-Agent: a\r\nUser-Agent: b\r\nEmpty:\r\nConnection: keep-alive, x-hop\r\nX-Hop: 1\r\n"+
		"Keep-Alive: 5\r\nTE: trailers\r\nProxy-Authorization: p\r\nUpgrade: websocket\r\nContent-Length: 0\r\n\r\n")[0]
	same(t, r.Header, http.Header{
		"X-List": {"1", "2"}, "Cookie": {`a=1;b;  c="d"`, "e=2"}, "User-Agent": {"a", "b"}, "Empty": {""},
	})
	same(t, r.Body, io.ReadCloser(http.NoBody))
	same(t, r.ContentLength, 0)
}

func TestUpgradeHeadersArriveExceptForH2C(t *testing.T) {
	r := received(t,
		"GET / HTTP/1.1\r\nHost: x\r\nConnection: keep-alive, upgrade\r\nUpgrade: websocket\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n\r\n")
	same(t, r[0].Header, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}})
	same(t, r[1].Header, http.Header{})
}

func TestARequestOutlivesTheNextOnItsConnection(t *testing.T) {
	r := received(t,
		"PUT /one?1 HTTP/1.1\r\nHost: x\r\nA: 1\r\nB: 1\r\nContent-Length: 3\r\n\r\none",
		"GET /two?2 HTTP/1.1\r\nHost: x\r\nC: 2\r\nD: 2\r\nContent-Length: 3\r\n\r\ntwo")[0]
	r.Header.Add("A", "more")
	same(t, r.Method+r.URL.String(), "PUT/one?1")
	same(t, r.Header, http.Header{"A": {"1", "more"}, "B": {"1"}})
	same(t, reflect.TypeOf(r.Body), reflect.TypeOf(io.NopCloser(strings.NewReader(""))))
	expectText(t, r.Body, "one")
	again, err := r.GetBody()
	must(t, err)
	expectText(t, again, "one")
}

func TestBodiesOfEverySize(t *testing.T) {
	c := serve(t, echo, Options{}).dial(t)
	for _, size := range []int{0, 1, 2, 4096, copyBufferBytes - 2, copyBufferBytes - 1, maxSmallBody, maxSmallBody + 1, 5 << 20} {
		body := strings.Repeat("0123456", size)[:size]
		same(t, c.send(post("/", body)).answer().is(http.StatusOK, "/"+body).Close, false)
	}
}

func TestExpectContinue(t *testing.T) {
	c := serve(t, func(r *http.Request) (*http.Response, error) {
		r.URL.Path = r.Header.Get("Expect")
		return echo(r)
	}, Options{}).dial(t)
	c.send("POST / HTTP/1.1\r\nHost: x\r\nexpect: 100-continue\r\nContent-Length: 2\r\n\r\n").answer().is(http.StatusContinue, "")
	c.send("hi").answer().is(http.StatusOK, "hi")
}

func padded(size int) string {
	head := "POST /big HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nPad: \r\n\r\n"
	return strings.Replace(head, "Pad: ", "Pad: "+strings.Repeat("abcdefg", size)[:size-len(head)], 1) + "hi"
}

func TestLargeHeaders(t *testing.T) {
	s := serve(t, func(r *http.Request) (*http.Response, error) {
		r.URL.Path += r.Header.Get("Pad")
		return echo(r)
	}, Options{})
	for _, size := range []int{4097, 12000, maxHeaderBytes} {
		_, pad, _ := strings.Cut(strings.TrimSuffix(padded(size), "\r\n\r\nhi"), "Pad: ")
		s.dial(t).send(padded(size)).answer().is(http.StatusOK, "/big"+pad+"hi")

		for _, before := range []string{"a", strings.Repeat("a", 5000)} {
			c := s.dial(t).send(post("/", before) + padded(size) + get)
			c.answer().is(http.StatusOK, "/"+before)
			c.answer().is(http.StatusOK, "/big"+pad+"hi")
			c.answer().is(http.StatusOK, "/")
		}
	}
	for _, size := range []int{maxHeaderBytes + 1, 1 << 20} {
		s.dial(t).send(padded(size)).answer().isError(http.StatusRequestHeaderFieldsTooLarge, "request_too_large")
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"/a%2Fb|?c", "//x", "http://h", "/é#x", "a:/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		u, err := parseTarget(target)
		if err != nil {
			return
		}
		same(t, u.Scheme+u.Host+u.Opaque, "")
		same(t, u.EscapedPath()[0], '/')
		if target[0] == '/' {
			path, query, _ := strings.Cut(target, "?")
			same(t, u.RawQuery, query)
			same(t, u.EscapedPath(), escapeIllegal(path))
			decoded, _ := url.PathUnescape(path)
			same(t, u.Path, decoded)
		}
	})
}

// FuzzConnection checks that whatever reaches the handler is a request that
// net/http can send on, and that every connection ends.
func FuzzConnection(f *testing.F) {
	f.Add(get + post("/a", "b"))
	f.Add("POST /?a HTTP/1.1\nhost: x\nTransfer-Encoding: chunked\nConnection: a\nA: b\r\n\r\n1\r\na\r\n0\r\nT: v\r\n\r\n")
	f.Fuzz(func(t *testing.T, raw string) {
		s := New(handlerFunc(func(r *http.Request) (*http.Response, error) {
			for name := range r.Header {
				if name != http.CanonicalHeaderKey(name) || name == "Transfer-Encoding" || name == "Content-Length" {
					t.Errorf("header %q reached the handler", name)
				}
			}
			return echo(r)
		}), Options{})
		near, far := net.Pipe()
		defer far.Close()
		c := newConn(s, scripted{near, strings.NewReader(raw)})
		c.serve()
		same(t, c.exchange, nil)
	})
}

// scripted is a connection that reads from a script and discards writes.
type scripted struct {
	net.Conn
	script io.Reader
}

func (s scripted) Read(p []byte) (int, error)  { return s.script.Read(p) }
func (s scripted) Write(p []byte) (int, error) { return len(p), nil }
