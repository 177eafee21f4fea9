package edge

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

var errBadSwitch = errors.New("edge: a 101 response that was not asked for, or cannot be written to")

// switchProtocols has fasthttp send a 101 response and give up the connection.
func (x *exchange) switchProtocols(fast *fasthttp.RequestCtx, protocols []string) error {
	if _, writable := x.body.(io.Writer); !writable || !x.upgrading {
		return errBadSwitch
	}
	fast.Response.Header.Set("Connection", "Upgrade")
	for _, protocol := range protocols {
		fast.Response.Header.Add("Upgrade", protocol)
	}
	x.hijacked = make(chan net.Conn, 1)
	fast.Hijack(func(client net.Conn) { x.hijacked <- client })
	return nil
}

// tunnel copies both ways until either side ends.
func (x *exchange) tunnel() {
	c, upstream := x.conn, x.body.(io.ReadWriter)
	client := <-x.hijacked // reading this yields first what fasthttp had buffered
	c.ahead.stop()
	_ = c.SetReadDeadline(time.Time{})

	var copies sync.WaitGroup
	start := func(to io.Writer, from io.Reader) {
		copies.Go(func() {
			defer c.cancel()
			defer c.server.recoverTo(nil)
			_, _ = io.Copy(to, from) // however it ends, the tunnel is over
		})
	}
	start(upstream, client)
	start(c, upstream)

	<-c.ctx.Done()
	c.endExchange()
	interruptRead(c)
	copies.Wait()
}
