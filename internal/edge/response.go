package edge

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/valyala/fasthttp"
)

// respond tells fasthttp what to send.
func (x *exchange) respond(fast *fasthttp.RequestCtx, response *http.Response) error {
	x.body = response.Body
	if x.body == nil {
		x.body = http.NoBody
	}
	status, length := response.StatusCode, bodyLength(response)
	fast.SetStatusCode(status)
	copyHeader(&fast.Response.Header, response.Header)

	switch {
	case status == http.StatusSwitchingProtocols:
		return x.switchProtocols(fast, response.Header["Upgrade"])
	case fast.IsHead() || status == http.StatusNoContent || status == http.StatusNotModified:
		if length > 0 {
			fast.Response.Header.SetContentLength(int(length))
		}
		x.complete = true
	case length >= 0 && length < copyBufferBytes && !isEventStream(response.Header):
		x.sendWhole(fast, length)
	default:
		x.sendStream(fast, x.body, length)
	}
	return nil
}

// bodyLength is -1 if the length is unknown. As in an [http.Request], a zero
// beside a body means unknown too.
func bodyLength(r *http.Response) int64 {
	if r.ContentLength == 0 && r.Body != nil && r.Body != http.NoBody && r.Header["Content-Length"] == nil {
		return -1
	}
	return r.ContentLength
}

func isEventStream(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/event-stream")
}

// sendWhole reads a small body first, so that it is sent in one write with the headers.
func (x *exchange) sendWhole(fast *fasthttp.RequestCtx, length int64) {
	x.buffer = buffers.Get().(*copyBuffer)
	// The spare byte makes the read reach the end, or shows a body that is too long.
	n, _ := io.ReadFull(x.body, x.buffer[:length+1])
	content := x.buffer[:n]
	if int64(n) != length {
		x.sendStream(fast, bytes.NewReader(content), length) // so that the client sees it cut
		return
	}
	fast.Response.SetBodyRaw(content)
	x.complete = true
}

// sendStream has the headers sent at once and the body as it arrives.
func (x *exchange) sendStream(fast *fasthttp.RequestCtx, body io.Reader, length int64) {
	stream := &bodyStream{checkedBody: checkedBody{source: body, server: x.conn.server, length: length}, exchange: x}
	fast.Response.ImmediateHeaderFlush = true
	switch {
	case length >= 0:
		fast.SetBodyStream(stream, int(length))
	case fast.Request.Header.IsHTTP11():
		stream.chunked = true
		fast.SetBodyStream(stream, -1)
	default:
		// fasthttp would send chunks, which HTTP/1.0 does not have.
		fast.SetBodyStream(stream, 0)
		fast.Response.Header.Del("Content-Length")
		fast.SetConnectionClose()
	}
}
