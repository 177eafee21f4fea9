package engine

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// A response is what a vote answers the client with.
type response struct {
	status int
	header http.Header
	body   io.Reader
	length int // -1 if unknown

	// The rest is for a stream that has begun, and can no longer use the status or header.
	streamed    bool   // the body is a sample's events
	verdictJSON string // empty if the vote came to none
}

func (r response) send(x *exchange.Exchange) *http.Response {
	return x.Send(r.status, r.header, r.length, r.body)
}

// upstreamResponse answers with a call's status and headers.
func upstreamResponse(c *call, body dialect.Content) response {
	upstream.RemoveBodyHeaders(c.Header)
	return response{status: c.Status, header: c.Header, body: body.Reader(), length: body.Len()}
}

// asPlainCall removes from a sample's events what a plain call would not have had.
func (r response) asPlainCall(c *call) response {
	if asker, ok := c.job.Request.Dialect.(dialect.UsageAsker); ok && r.streamed && c.job.Variation.Usage {
		r.body, r.length = asker.HideUsage(r.body), -1
	}
	return r
}

// respond returns the client's response, and the call that it came from, if any.
func (v *voteRun) respond(d *decision, result *verdict.Verdict) (r response, returned *call) {
	verdictJSON := result.JSON()
	switch {
	case v.plan.Shadow, v.live.began():
		return response{status: http.StatusOK}, nil // the client has its response
	case d.winner == nil:
		r, returned = v.failureResponse(d, verdictJSON)
	case d.rejectReason != "":
		r = v.errorResponse(apierror.New(http.StatusUnprocessableEntity, "vote_uncertain", "%s", d.rejectReason), verdictJSON)
	case d.skipped:
		returned = d.winner.call
		r = upstreamResponse(returned, returned.Reply.Raw())
		r.streamed = returned.Reply.Streamed
		r = r.asPlainCall(returned)
	default:
		returned = d.winner.call
		w := dialect.Winner{Sample: d.winner.choice, Verdict: verdictJSON, HideUsage: returned.job.Variation.Usage}
		if !v.plan.WinnerUsage {
			w.Usage = d.totalUsage(v.calls.spending.ended())
		}
		r = upstreamResponse(returned, returned.Reply.Response(w))
		r.streamed = returned.Reply.Streamed
	}
	r.verdictJSON = verdictJSON
	result.WriteHeaders(r.header)
	return r, returned
}

// failureResponse answers a vote in which no call succeeded.
func (v *voteRun) failureResponse(d *decision, verdictJSON string) (r response, returned *call) {
	switch c := d.bestFailure(); {
	case c == nil, c.Err != nil && errors.Is(c.cut, context.DeadlineExceeded):
		r = v.errorResponse(context.DeadlineExceeded, verdictJSON)
	case c.Err != nil:
		r = v.errorResponse(c.Err, verdictJSON)
	case c.Reply != nil:
		r, returned = upstreamResponse(c, c.Reply.Raw()), c
	default:
		r, returned = upstreamResponse(c, dialect.TextContent(c.Body)), c
	}
	// An SDK's retries would multiply the calls already made.
	if d.Stopped == vote.StopTimeout || v.record.Vote.Retries > 0 {
		r.header.Set("X-Should-Retry", "false")
	}
	return r, returned
}

// errorResponse answers with an error of the proxy's own.
func (v *voteRun) errorResponse(err error, verdictJSON string) response {
	e := apierror.From(err)
	v.record.Code, v.record.Cause = e.Code, e.Cause
	header, body := e.Response(v.request.Dialect, verdictJSON)
	v.calls.cors.copyTo(header)
	return response{status: e.Status, header: header, body: strings.NewReader(body), length: len(body)}
}

// pendingResponse begins a stream whose verdict will be in its last event.
func (v *voteRun) pendingResponse() response {
	header := http.Header{
		"Content-Type": {"text/event-stream; charset=utf-8"}, "Cache-Control": {"no-cache"},
		"X-Accel-Buffering": {"no"}, // or nginx would hold the comments back
	}
	v.calls.cors.copyTo(header)
	(&verdict.Verdict{ID: v.id, Outcome: verdict.Pending}).WriteHeaders(header)
	return response{status: http.StatusOK, header: header}
}

// liveResponse begins a stream with a probe that is still arriving.
func (v *voteRun) liveResponse(c *call, resp *http.Response, body io.Reader) response {
	header := resp.Header.Clone()
	upstream.RemoveBodyHeaders(header)
	v.calls.adjusted.addCall(v.Spec, c)
	(&verdict.Verdict{ID: v.id, Outcome: verdict.Skipped, Adjusted: v.calls.adjusted.list()}).WriteHeaders(header)
	return response{status: resp.StatusCode, header: header, body: body, streamed: true}.asPlainCall(c)
}
