package engine

import (
	"context"
	"net/http"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// A response is what a vote answers the client with.
type response struct {
	status int
	header http.Header
	body   dialect.Body

	// The rest is for a stream that has begun, and can no longer use the status or header.
	streamed bool             // the body is a winner's events
	verdict  *verdict.Verdict // nil if the vote came to none
}

func (r response) send(x *exchange.Exchange) *http.Response {
	return x.Send(r.status, r.header, r.body.Len(), r.body.Reader())
}

// upstreamResponse answers with a call's status and headers.
func upstreamResponse(c *call, body dialect.Body) response {
	removeBodyHeaders(c.Header)
	return response{status: c.Status, header: c.Header, body: body}
}

// respond returns the client's response, and the upstream's reply in it if there is one.
func (v *voteRun) respond(d *decision, result *verdict.Verdict) (response, *dialect.Reply) {
	switch {
	case d.winner == nil:
		return v.failureResponse(d, result)
	case d.rejectReason != "":
		return v.errorResponse(apierror.New(http.StatusUnprocessableEntity, "vote_uncertain", "%s", d.rejectReason), result), nil
	}
	c := d.winner.call
	w := dialect.Winner{Sample: d.winner.choice, Verdict: result.JSON(), HideUsage: c.job.Variation.Usage}
	if !v.plan.WinnerUsage {
		w.Usage = d.totalUsage(v.calls.spending.ended())
	}
	r := upstreamResponse(c, c.Reply.Write(w))
	r.streamed = c.Reply.Streamed
	return r, c.Reply
}

// failureResponse answers a vote in which no call succeeded.
func (v *voteRun) failureResponse(d *decision, result *verdict.Verdict) (r response, returned *dialect.Reply) {
	switch c := d.bestFailure(); {
	case c == nil: // the time was up before the first round
		r = v.errorResponse(context.DeadlineExceeded, result)
	case c.Err != nil:
		r = v.errorResponse(c.Err, result)
	default:
		r, returned = upstreamResponse(c, dialect.Body{c.Body}), c.Reply
	}
	// An SDK's retries would multiply the calls already made.
	if d.Stopped == vote.StopTimeout || v.record.Vote.Retries > 0 {
		r.header.Set("X-Should-Retry", "false")
	}
	return r, returned
}

// errorResponse answers with an error of the proxy's own.
func (v *voteRun) errorResponse(err error, result *verdict.Verdict) response {
	e := apierror.From(err)
	v.record.Code, v.record.Cause = e.Code, e.Cause
	header, body := e.Response(result.JSON())
	v.calls.cors.copyTo(header)
	return response{status: e.Status, header: header, body: dialect.Body{body}}
}
