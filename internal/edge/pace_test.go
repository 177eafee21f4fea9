package edge

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A slowClient moves a burst at once, and then a step after each pause.
type slowClient struct {
	burst, step int
	pause       time.Duration
	dropped     bool
}

const slowBytes = 60 << 10

func eachSlowClient(t *testing.T, test func(near, far net.Conn, client slowClient) error) {
	for name, client := range map[string]slowClient{
		"a byte at a time":         {1, 1, time.Second, true},
		"a fast start buys little": {slowBytes - 1000, 1, time.Second, true},
		"a stall":                  {100, 1, time.Hour, true},
		"just fast enough":         {1, minRate, time.Second, false},
		"in fits and starts":       {1, 50 * minRate, 50 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				near, far := net.Pipe()
				start := time.Now()
				err := test(near, far, client)
				took := time.Since(start)
				near.Close()
				time.Sleep(client.pause) // until the client has noticed
				if !client.dropped {
					must(t, err)
				} else if !errors.Is(err, os.ErrDeadlineExceeded) || took < time.Minute || took > 80*time.Second {
					t.Errorf("got %v after %v, want a timeout after about a minute", err, took)
				}
			})
		})
	}
}

func (c slowClient) move(to io.Writer, from io.Reader) {
	for n := c.burst; ; n = c.step {
		if _, err := io.CopyN(to, from, int64(n)); err != nil {
			return
		}
		time.Sleep(c.pause)
	}
}

func TestABodyMustKeepPace(t *testing.T) {
	for name, length := range map[string]int64{"small": slowBytes, "streamed": -1} {
		t.Run(name, func(t *testing.T) {
			eachSlowClient(t, func(near, far net.Conn, client slowClient) error {
				go client.move(far, strings.NewReader(strings.Repeat("a", slowBytes)))
				c := newConn(&Server{options: Options{StallTimeout: time.Minute}}, near)
				defer c.ahead.stop()
				x, request := &exchange{conn: c}, new(http.Request)
				err := x.attachBody(request, io.LimitReader(c, slowBytes), length)
				if err == nil {
					_, err = io.ReadAll(request.Body)
				}
				return err
			})
		})
	}
}

func TestAReaderMustKeepPace(t *testing.T) {
	eachSlowClient(t, func(near, far net.Conn, client slowClient) error {
		go client.move(io.Discard, far)
		_, err := newConn(&Server{options: Options{StallTimeout: time.Minute}}, near).Write(make([]byte, slowBytes))
		return err
	})
}

func TestAReaderMustKeepPaceOverTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate
	donor.Close()
	trusting := donor.Client().Transport.(*http.Transport).TLSClientConfig
	trusting.ServerName = "example.com"
	o := Options{StallTimeout: time.Minute, TLS: &tls.Config{Certificates: donor.TLS.Certificates, SessionTicketsDisabled: true}}
	eachSlowClient(t, func(near, far net.Conn, client slowClient) error {
		go func() {
			if tls.Client(far, trusting).HandshakeContext(context.Background()) == nil {
				client.move(io.Discard, far)
			}
		}()
		_, err := newConn(&Server{options: o}, near).Write(make([]byte, slowBytes))
		return err
	})
}

func TestAQuietStreamIsNotASlowClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		c := newConn(&Server{options: Options{StallTimeout: time.Minute}}, near)
		for range 100 {
			time.Sleep(time.Hour)
			_, err := io.WriteString(c, "\n")
			must(t, err)
		}
	})
}
