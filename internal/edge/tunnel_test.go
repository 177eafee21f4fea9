package edge

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/coder/websocket"
)

const upgrade = "GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"

// switching answers with a 101, and returns the upstream's end of the tunnel.
func switching(t *testing.T) (handlerFunc, net.Conn) {
	near, far := net.Pipe()
	t.Cleanup(func() { far.Close() })
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusSwitchingProtocols, Header: http.Header{"Upgrade": {"echo"}}, Body: near}, nil
	}, far
}

func TestWebSocketsPassThrough(t *testing.T) {
	s := serve(t, forward(t, false, func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		for err == nil {
			var message []byte
			if _, message, err = socket.Read(r.Context()); err == nil {
				err = socket.Write(r.Context(), websocket.MessageText, message)
			}
		}
	}), Options{})
	socket, _, err := websocket.Dial(t.Context(), "ws://"+s.address, nil) //nolint:bodyclose // the socket owns it
	must(t, err)
	for _, size := range []int{5, 30000} {
		must(t, socket.Write(t.Context(), websocket.MessageText, make([]byte, size)))
		_, message, err := socket.Read(t.Context())
		must(t, err)
		same(t, len(message), size)
	}
	must(t, socket.Close(websocket.StatusNormalClosure, ""))
}

func TestATunnelKeepsEarlyBytesAndEndsWithItsUpstream(t *testing.T) {
	eachSecurity(t, func(t *testing.T, start func(handlerFunc, Options) (running, *client)) {
		handler, upstream := switching(t)
		release := make(chan struct{})
		arrived := make(chan struct{})
		s, c := start(func(r *http.Request) (*http.Response, error) {
			close(arrived)
			<-release
			return handler(r)
		}, Options{})
		c.send(upgrade + "buffered ")
		await(t, arrived)
		s.awaitReadAhead(t)
		c.send("watched ")
		close(release)
		a := c.answer()
		a.Header.Del("Date")
		same(t, a.Header, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}})
		c.send("later")
		expectText(t, upstream, "buffered watched later")
		_, err := io.WriteString(upstream, "bye")
		must(t, err)
		upstream.Close()
		expectText(t, c.in, "bye")
		c.expectEnd()
	})
}

func TestATunnelEndsWithItsClient(t *testing.T) {
	handler, upstream := switching(t)
	c := serve(t, handler, Options{}).dial(t)
	c.send(upgrade).answer()
	c.send("last").Close()
	rest, err := io.ReadAll(upstream)
	must(t, err)
	same(t, string(rest), "last")
}

func TestASwitchThatWasNotAskedForIsRefused(t *testing.T) {
	handler, upstream := switching(t)
	serve(t, handler, Options{}).dial(t).send(get).answer().isError(http.StatusInternalServerError, "internal_error")
	_, err := upstream.Read(make([]byte, 1))
	same(t, err, io.EOF)
}
