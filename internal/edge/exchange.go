package edge

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/valyala/fasthttp"

	"github.com/scproxy/scproxy/internal/apierror"
)

// maxSmallBody is the largest request body that is read before the handler runs.
const maxSmallBody = 64 << 10

// exchange is one request and its response.
type exchange struct {
	conn *conn

	upload    upload
	upgrading bool // the client asked to switch protocols

	body     io.ReadCloser // the response's
	buffer   *copyBuffer   // holds a small response until it is written
	complete bool          // the response's body was read to its end
	hijacked chan net.Conn
}

// run reads the request, calls the handler and tells fasthttp what to send.
func (x *exchange) run(fast *fasthttp.RequestCtx) {
	request, err := newRequest(x.conn.ctx, &fast.Request.Header)
	if err == nil {
		x.upgrading = request.Header["Upgrade"] != nil
		err = x.attachBody(request, fast.RequestBodyStream(), int64(fast.Request.Header.ContentLength()))
	}
	if err != nil {
		writeError(fast, readError(err))
		return
	}
	if err := x.roundTrip(fast, request); err != nil {
		x.fail(fast, err)
	}
	if x.conn.server.draining.Load() || x.upload.unfinished.Load() {
		fast.SetConnectionClose()
	}
	// An upstream may answer while it still reads, so a streamed response keeps the upload open.
	if !fast.Response.IsBodyStream() {
		x.upload.Close()
	}
}

// attachBody gives the request its body, whose length is -1 if it is chunked.
func (x *exchange) attachBody(request *http.Request, stream io.Reader, length int64) error {
	if length > 0 || length == -1 {
		x.upload = upload{conn: x.conn, stream: stream, left: length, pace: newPace(x.conn.server.options.StallTimeout)}
		x.upload.unfinished.Store(true)
		request.Body, request.ContentLength = &x.upload, length
	}
	if length > 0 && length <= maxSmallBody {
		content := make([]byte, length)
		if _, err := io.ReadFull(&x.upload, content); err != nil {
			return err
		}
		// net/http can send a body in memory with the headers, and resend it on a stale connection.
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
		request.Body, _ = request.GetBody()
	}
	x.conn.ahead.start()
	return nil
}

func (x *exchange) roundTrip(fast *fasthttp.RequestCtx, request *http.Request) (err error) {
	defer x.conn.server.recoverTo(&err)
	response, err := x.conn.server.handler.RoundTrip(request) //nolint:bodyclose // close does
	if err != nil {
		return err
	}
	return x.respond(fast, response)
}

// fail ends an exchange that has no response to send.
func (x *exchange) fail(fast *fasthttp.RequestCtx, err error) {
	x.upload.Close()
	switch {
	case errors.Is(err, errPanic), errors.Is(err, errBadSwitch):
		writeError(fast, apierror.New(http.StatusInternalServerError, "internal_error", "scproxy failed while handling the request."))
	case x.upload.failure != nil:
		writeError(fast, readError(x.upload.failure))
	default:
		fast.SetConnectionClose()
		x.conn.abort()
	}
}

// close frees the exchange once its response is written or has failed.
func (x *exchange) close() {
	defer x.conn.server.recoverTo(nil)

	x.upload.Close()
	x.conn.ahead.stop()
	if x.buffer != nil {
		buffers.Put(x.buffer)
	}
	// Closing an HTTP/2 body waits for its stream to end, unless that is cancelled.
	if !x.complete || x.upload.unfinished.Load() {
		x.conn.cancel()
	}
	if x.body != nil {
		x.body.Close()
	}
}
