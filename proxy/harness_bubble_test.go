package proxy_test

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// forever is longer than any test's vote waits.
const forever = 24 * time.Hour

// eachAPIInBubble is eachAPI on a fake clock.
func eachAPIInBubble(t *testing.T, test func(*testing.T, api), only ...api) {
	eachAPI(t, func(t *testing.T, a api) { synctest.Test(t, func(t *testing.T) { test(t, a) }) }, only...)
}

// startInBubble is start for a synctest bubble: the proxy is middleware, and
// reaches the model over pipes.
func startInBubble(t *testing.T, script sim.Script, toml string, options ...proxy.Option) *testProxy {
	t.Helper()
	p, err := proxy.New(configFrom(t, toml), options...)
	if err != nil {
		t.Fatal(err)
	}
	r := &testProxy{Proxy: p, Model: newModel(script), URL: "https://model.test", t: t}
	r.HTTP = &http.Client{Transport: p.Transport(overPipes(t, r.Model))}
	r.Client = newClient(r.URL, r.HTTP)
	r.Stop = sync.OnceFunc(func() {
		if err := p.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	t.Cleanup(r.Stop)
	return r
}

// overPipes serves a handler in memory, and returns a transport that takes every https URL there.
func overPipes(t *testing.T, handler http.Handler) *http.Transport {
	network := pipeNetwork{make(chan net.Conn), make(chan struct{})}
	server, transport := &http.Server{Handler: handler}, &http.Transport{DialTLSContext: network.dial}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(network) })
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		server.Close()
		serving.Wait()
	})
	return transport
}

// A pipeNetwork is a listener that is dialled in memory.
type pipeNetwork struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (n pipeNetwork) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case n.conns <- far:
		return near, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n pipeNetwork) Accept() (net.Conn, error) {
	select {
	case conn := <-n.conns:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n pipeNetwork) Close() error {
	close(n.closed)
	return nil
}

func (pipeNetwork) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// delayed returns a reply that takes so long to begin.
func delayed(d time.Duration, reply sim.Reply) sim.Reply {
	reply.Delay = d
	return reply
}
