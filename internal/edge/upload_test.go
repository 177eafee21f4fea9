package edge

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	chunkedPost  = "POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
	gigabytePost = "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 1073741824\r\n\r\n"
)

func TestUploadsStreamBothWaysAtOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		c := serve(t, forward(t, http2, func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			_ = control.EnableFullDuplex()
			for part := make([]byte, 3); control.Flush() == nil; {
				if _, err := io.ReadFull(r.Body, part); err != nil {
					return
				}
				_, _ = w.Write(bytes.ToUpper(part))
			}
		}), Options{}).dial(t)
		a := c.send(chunkedPost + "3\r\none\r\n").answer()
		expectText(t, a.Body, "ONE")
		c.send("3\r\ntwo\r\n")
		expectText(t, a.Body, "TWO")
		c.send("0\r\n\r\n")
		a.is(http.StatusOK, "")
	})
}

func TestAChunkedUploadKeepsItsConnection(t *testing.T) {
	c := serve(t, func(r *http.Request) (*http.Response, error) {
		r.URL.Path = fmt.Sprint(r.ContentLength, r.GetBody == nil)
		return echo(r)
	}, Options{}).dial(t)
	c.send(chunkedPost + "3\r\none\r\n3;x=y\r\ntwo\r\n0\r\nSum: 1\r\n\r\n" + get)
	c.answer().is(http.StatusOK, "-1 trueonetwo")
	c.answer().is(http.StatusOK, "0 true")
}

func TestACutUploadIsNeverACleanEnd(t *testing.T) {
	s := serve(t, echo, Options{})
	cuts := []string{gigabytePost + "abc", strings.TrimSuffix(post("/", "small"), "l")}
	const chunks = "3\r\none\r\n0\r\nA: b\r\n\r\n"
	for n := range len(chunks) {
		cuts = append(cuts, chunkedPost+chunks[:n])
	}
	for _, raw := range cuts {
		t.Run("", func(t *testing.T) {
			t.Logf("%q", raw)
			c := s.dial(t).send(raw)
			must(t, c.Conn.(*net.TCPConn).CloseWrite())
			c.answer().isError(http.StatusBadRequest, "invalid_request")
		})
	}
}

func TestStalledRequestsTimeOut(t *testing.T) {
	for raw, after := range map[string]time.Duration{
		"GET / HTTP/1.1\r\nHo": headerTimeout,
		gigabytePost:           defaultStallTimeout,
		gigabytePost + "abc":   defaultStallTimeout,
		chunkedPost:            defaultStallTimeout,
		chunkedPost + "0\r\n":  defaultStallTimeout,
		strings.TrimSuffix(post("/", "small"), "l"): defaultStallTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			pipeTo(t, echo).send(raw).answer().isError(http.StatusRequestTimeout, "request_timeout")
			same(t, time.Since(start), after)
		})
	}
}

func TestSilentConnectionsAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		pipeTo(t, echo).expectEnd()
		same(t, time.Since(start), headerTimeout)

		c := pipeTo(t, echo)
		c.send(get).answer().is(http.StatusOK, "/")
		start = time.Now()
		c.expectEnd()
		same(t, time.Since(start), idleTimeout)
	})
}

func TestAnAnswerThatIgnoresTheUploadArrives(t *testing.T) {
	s := serve(t, func(*http.Request) (*http.Response, error) {
		return reply(http.StatusRequestEntityTooLarge, "too large"), nil
	}, Options{})
	// The longest is a client that reads nothing until it has sent everything.
	for _, raw := range []string{gigabytePost + "{", chunkedPost, post("/", strings.Repeat("a", 16<<20))} {
		c := s.dial(t).send(raw)
		same(t, c.answer().is(http.StatusRequestEntityTooLarge, "too large").Close, true)
		c.expectEnd()
	}
}

func TestAnUploadIsRejectedAtItsFirstByteAfter100Continue(t *testing.T) {
	c := serve(t, func(*http.Request) (*http.Response, error) {
		return reply(http.StatusRequestEntityTooLarge, "too large"), nil
	}, Options{}).dial(t)
	c.send(strings.Replace(gigabytePost, "Host", "Expect: 100-continue\r\nHost", 1)).answer().is(http.StatusContinue, "")
	c.send("{").answer().is(http.StatusRequestEntityTooLarge, "too large")
	c.expectEnd()
}

func TestAnUpstreamRejectsAnUploadEarly(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		s := serve(t, forward(t, http2, func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			_ = control.EnableFullDuplex()
			w.Header().Set("Content-Length", "2")
			if r.ProtoMajor == 2 && r.ContentLength < 0 {
				w.Header().Del("Content-Length")
			}
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, "no")
			_ = control.Flush()
			if r.ProtoMajor == 1 {
				_, _ = io.Copy(io.Discard, r.Body)
			}
		}), Options{})
		for i := range 16 {
			head, piece := gigabytePost, strings.Repeat("a", 0x2000)
			if i%2 == 0 {
				head, piece = chunkedPost, "2000\r\n"+piece+"\r\n"
			}
			c := s.dial(t).send(head + piece)
			go func() {
				for stalled := i%4 < 2; !stalled; {
					_, err := io.WriteString(c, piece)
					stalled = err != nil
				}
			}()
			c.answer().is(http.StatusUnauthorized, "no")
			c.expectEnd()
			c.Close()
		}
	})
}

func TestAnOldUploadCannotTouchTheNextRequest(t *testing.T) {
	var old io.ReadCloser
	c := serve(t, func(r *http.Request) (*http.Response, error) {
		if old != nil {
			stolen, _ := io.ReadAll(old)
			old.Close()
			r.URL.Path += string(stolen)
		}
		old = r.Body
		return echo(r)
	}, Options{}).dial(t)
	for range 3 {
		c.send(chunkedPost+"2\r\nhi\r\n0\r\n\r\n").answer().is(http.StatusOK, "/hi")
	}
}
