package edge

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// certificates returns matching configurations for a server and a client.
func certificates() (server, client *tls.Config) {
	source := httptest.NewTLSServer(nil)
	defer source.Close()
	return source.TLS, source.Client().Transport.(*http.Transport).TLSClientConfig
}

// eachSecurity runs a test in plain text and over TLS.
func eachSecurity(t *testing.T, test func(t *testing.T, start func(handlerFunc, Options) (running, *client))) {
	t.Run("plain", func(t *testing.T) {
		test(t, func(h handlerFunc, o Options) (running, *client) {
			s := serve(t, h, o)
			return s, s.dial(t)
		})
	})
	t.Run("TLS", func(t *testing.T) {
		test(t, func(h handlerFunc, o Options) (running, *client) {
			var trust *tls.Config
			o.TLS, trust = certificates()
			s := serve(t, h, o)
			c, err := tls.Dial("tcp", s.address, trust)
			must(t, err)
			return s, newClient(t, c)
		})
	})
}

// awaitReadAhead returns once the read-ahead of every connection is reading.
func (s running) awaitReadAhead(t testing.TB) {
	must(t, s.waitForConns(t.Context(), func(c *conn) bool { return !c.socket.(*observedConn).reading.Load() }))
}

func TestALeavingClientCancelsItsRequest(t *testing.T) {
	eachSecurity(t, func(t *testing.T, start func(handlerFunc, Options) (running, *client)) {
		for _, test := range []struct {
			raw, later string
			read       bool
		}{
			{raw: get},
			{raw: post("/", "small")},
			{raw: get, later: get},
			{raw: padded(9000)},
			{raw: chunkedPost + "1\r\na\r\n"},
			{raw: chunkedPost + "1\r\na\r\n0\r\n\r\n", read: true},
			{raw: post("/", strings.Repeat("a", 1<<20)), read: true},
		} {
			requests := make(chan *http.Request, 2)
			_, c := start(func(r *http.Request) (*http.Response, error) {
				if test.read {
					_, _ = io.Copy(io.Discard, r.Body)
				}
				return hold(requests)(r)
			}, Options{})
			c.send(test.raw)
			r := await(t, requests)
			must(t, r.Context().Err())
			c.send(test.later).Close()
			await(t, r.Context().Done())
		}
	})
}

func TestLeavingAQuietStreamReachesTheUpstream(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		left := make(chan struct{})
		c := serve(t, forward(t, http2, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			close(left)
		}), Options{}).dial(t)
		c.send(get).answer()
		c.Close()
		await(t, left)
	})
}

func TestPipeliningSurvivesTheReadAhead(t *testing.T) {
	eachSecurity(t, func(t *testing.T, start func(handlerFunc, Options) (running, *client)) {
		arrived, release := make(chan struct{}), make(chan struct{})
		s, c := start(func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/slow" {
				arrived <- struct{}{}
				<-release
			}
			return echo(r)
		}, Options{})
		for _, size := range []int{1, maxAheadBytes + 5000, 3} {
			// The first answer must not wait for the second.
			c.send(get+post("/slow", "")).answer().is(http.StatusOK, "/")
			await(t, arrived)
			s.awaitReadAhead(t)
			body := strings.Repeat("b", size)
			c.send(post("/next", body))
			release <- struct{}{}
			c.answer().is(http.StatusOK, "/slow")
			c.answer().is(http.StatusOK, "/next"+body)
		}
	})
}

func TestTimeoutsDoNotLimitTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := make(chan *http.Request, 1)
		c := pipeTo(t, func(r *http.Request) (*http.Response, error) {
			select {
			case <-r.Context().Done():
				return nil, r.Context().Err()
			case <-time.After(time.Hour):
			}
			if r.URL.Path == "/hold" {
				return hold(requests)(r)
			}
			return echo(r)
		})
		c.send(get).answer().is(http.StatusOK, "/")
		c.send(post("/hold", ""))
		r := <-requests
		c.Close()
		await(t, r.Context().Done())
	})
}

func TestConcurrentClientsGetTheirOwnAnswers(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		s := serve(t, forward(t, http2, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}), Options{})
		var clients sync.WaitGroup
		for i := range 8 {
			clients.Go(func() {
				t.Run("", func(t *testing.T) {
					c := s.dial(t)
					for j := range 16 {
						body := strings.Repeat(fmt.Sprintf("%d.%d ", i, j), 1<<(j%16))
						c.send(post("/", body))
						runtime.Gosched()
						if j%7 == i {
							c.Close()
							c = s.dial(t)
							continue
						}
						c.answer().is(http.StatusOK, body)
					}
				})
			})
		}
		clients.Wait()
	})
}
