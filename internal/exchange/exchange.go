// Package exchange holds what is known about one request, from its arrival
// until its response is closed. Voted and unvoted calls share it.
package exchange

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/payload"
)

// An Exchange is one request. It owns its Request, and ends with one log record.
type Exchange struct {
	Request *http.Request
	Access
	Body     Body
	Memory   *payload.Claim
	Observer *observe.Observer
	Record   observe.Record
	Span     observe.VoteSpan
}

// New starts an exchange.
func New(req *http.Request, access Access, memory *payload.Memory, observer *observe.Observer) *Exchange {
	x := &Exchange{Request: req, Access: access, Memory: memory.NewClaim(access.Caller.Owner), Observer: observer}
	x.Body = Body{request: req, memory: x.Memory}
	x.Record = observe.Record{Start: time.Now(), Method: req.Method, Path: req.URL.Path, Route: x.Route.Name(), Tenant: x.Caller.Name}
	if x.Caller.Name == "" {
		x.Record.Caller = config.Fingerprint(x.Caller.Owner)
	}
	return x
}

// Explain returns what the client is told of an error, and notes it for the log.
func (x *Exchange) Explain(err error) *apierror.Error {
	e := apierror.From(err)
	x.Record.Code, x.Record.Cause = e.Code, e.Cause
	return e
}

// Fail finishes the exchange with an error response.
func (x *Exchange) Fail(err error) *http.Response {
	e := x.Explain(err)
	header, body := e.Response(x.Route.Provider, "")
	return x.Send(e.Status, header, len(body), strings.NewReader(body))
}

// Send finishes the exchange with a whole response. Its memory stays claimed
// until the client has it.
func (x *Exchange) Send(status int, header http.Header, length int, body io.Reader) *http.Response {
	x.Finish(status)
	return x.Response(status, header, length, claimedBody{body, x.Memory})
}

// Response builds a response to the request. Its length is -1 if unknown.
func (x *Exchange) Response(status int, header http.Header, length int, body io.ReadCloser) *http.Response {
	return &http.Response{
		StatusCode: status, Status: strconv.Itoa(status) + " " + http.StatusText(status),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: int64(length), Body: body, Request: x.Request,
	}
}

// Finish logs and counts the exchange. It must be called exactly once.
func (x *Exchange) Finish(status int) {
	x.Record.Status, x.Record.Duration = status, time.Since(x.Record.Start)
	x.Span.End(&x.Record)
	x.Observer.Record(&x.Record)
}

type claimedBody struct {
	io.Reader
	memory *payload.Claim
}

func (b claimedBody) Close() error {
	b.memory.Release()
	return nil
}
