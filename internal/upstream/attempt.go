package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// longestWait is the longest Retry-After that is waited out rather than passed on.
const longestWait = time.Minute

// keptStart is how much is kept of a response that there is no room for.
const keptStart = 64 << 10

// uniqueHeaders must differ between calls, or a gateway may replay one answer.
var uniqueHeaders = []string{"Idempotency-Key", "X-Idempotency-Key", "X-Client-Request-Id"}

// UniqueHeaders returns the headers of h that each call will have its own value of.
func UniqueHeaders(h http.Header) []string {
	var present []string
	for _, name := range uniqueHeaders {
		if h[name] != nil {
			present = append(present, name)
		}
	}
	return present
}

// An Attempt is one HTTP call of a job.
type Attempt struct {
	// Err is set if no whole response arrived.
	Err    error
	Status int
	Header http.Header
	Body   string
	// Reply is the body as read, whole or not, if the status was a success.
	Reply *dialect.Reply
	// Tokens is the usage that the reply reported.
	Tokens dialect.Tokens
	// Sent is false if the request never left.
	Sent bool
}

// Samples returns what the model produced, if the call succeeded.
func (a *Attempt) Samples() []dialect.Sample {
	if a.Err != nil || a.Reply == nil {
		return nil
	}
	return a.Reply.Samples
}

// problem returns the error that the upstream answered with, if it did, and
// that error's status.
func (a *Attempt) problem() (*dialect.Problem, int) {
	if a.Reply == nil {
		if a.Status == 0 {
			return nil, 0
		}
		return dialect.ReadProblem(a.Body), a.Status
	}
	if problem, ok := errors.AsType[*dialect.Problem](a.Reply.Err); ok {
		return problem, problem.Status()
	}
	return nil, 0
}

// Billable reports whether the upstream may charge for the call: it was sent,
// and was not answered with an error before the model had begun.
func (a *Attempt) Billable() bool {
	if a.Reply == nil {
		return a.Sent && a.Status == 0
	}
	problem, _ := a.problem()
	return problem == nil || a.Reply.Generated
}

// Rejected reports whether the upstream found fault with the request itself.
func (a *Attempt) Rejected() bool {
	_, status := a.problem()
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

// Oversized reports whether the call asked for more tokens than the upstream's
// rate limit ever allows at once.
func (a *Attempt) Oversized() bool {
	problem, _ := a.problem()
	return problem != nil && strings.HasPrefix(problem.Message, "Request too large for")
}

// FailedPermanently reports whether the upstream answered with an error that the same
// call would soon meet again.
func (a *Attempt) FailedPermanently() bool {
	return a.Status >= http.StatusBadRequest && !a.temporary()
}

// temporary reports whether the same call might succeed soon.
func (a *Attempt) temporary() bool {
	problem, status := a.problem()
	switch {
	case len(a.Samples()) > 0, doesNotFit(a.Err):
		return false
	case problem == nil:
		return true
	case first(a.Header, "X-Should-Retry") == "false", retryAfter(a.Header) > longestWait:
		return false
	case status == http.StatusTooManyRequests:
		return !outOfQuota(problem) && !a.Oversized()
	}
	return status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented
}

// outOfQuota spots the 429s that only money cures.
func outOfQuota(p *dialect.Problem) bool {
	return p.Type == "insufficient_quota" || p.Code == "insufficient_quota" || p.Code == "credit_balance_exhausted" ||
		strings.HasSuffix(p.Code, "_usage_limit_exceeded") || strings.HasSuffix(p.Code, "_spend_limit_exceeded")
}

// feedback returns what the call tells the rate limiter. After a 429, the other
// samples hold back for as long as this one will.
func (a *Attempt) feedback(backoff time.Duration) ratelimit.Feedback {
	s := allowances(a.Header)
	s.Unsent, s.UsedTokens = !a.Sent, int(a.Tokens.Total())
	if !a.Billable() {
		s.UsedTokens = 1 // next to none; 0 would leave the estimate standing
	}
	if _, status := a.problem(); status == http.StatusTooManyRequests && a.temporary() {
		s.Pause = max(retryAfter(a.Header), backoff)
	}
	return s
}

// attempt makes the job's call for the given time, counting from 0.
func (j *Job) attempt(ctx context.Context, try int) Attempt {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	resp, err := j.Model.Link.send(j.request(ctx, try))
	if err != nil {
		// Someone else's transport may not say what it has sent.
		_, own := j.Model.Link.transport.(*Transport)
		return Attempt{Err: err, Sent: sent.Load() || !own && MayHaveArrived(err)}
	}
	defer resp.Body.Close()
	j.OnHeader(resp.Header)
	a := Attempt{Status: resp.StatusCode, Header: resp.Header, Sent: true}
	a.Body, a.Err = j.readBody(resp)
	if a.Status/100 == 2 {
		a.Reply = j.Request.Read(a.Body)
		if key := j.Model.Link.Key; a.Reply.Err != nil && key != "" && strings.Contains(a.Body, key) {
			a.Body = strings.ReplaceAll(a.Body, key, hiddenKey) // an error inside a 200
			a.Reply = j.Request.Read(a.Body)
		}
		a.Tokens = a.Reply.Usage.Tokens()
		if a.Reply.Ended {
			a.Err = nil // a connection that breaks after the last event has lost nothing
		}
	}
	return a
}

// readBody claims the memory for a response and for the text in it. Of one that
// does not fit it keeps only the start, which names a stored response.
func (j *Job) readBody(resp *http.Response) (string, error) {
	body, err := payload.Read(resp.Body, resp.ContentLength, j.Memory.Grow)
	if err == nil {
		body, err = payload.Decode(body, first(resp.Header, "Content-Encoding"), j.Memory.Grow)
	}
	// Unescaping a text copies it twice. A stream's text is a small part of its events.
	if err == nil && len(body) > keptStart && !j.Request.Stream && strings.Contains(body, `\`) {
		err = j.Memory.Grow(2 * len(body))
	}
	if doesNotFit(err) {
		body = strings.Clone(body[:min(len(body), keptStart)])
	}
	return body, err
}

func doesNotFit(err error) bool {
	return errors.Is(err, payload.ErrTooLarge) || errors.Is(err, payload.ErrNoMemory)
}

// MayHaveArrived reports whether a call that failed could have reached the upstream.
func MayHaveArrived(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && (!ok || op.Op != "dial" && op.Op != "proxyconnect")
}

func (j *Job) request(ctx context.Context, try int) *http.Request {
	req := j.Model.Link.Request.WithContext(ctx)
	if j.Header != nil {
		req.Header = j.Header
	}
	if names := UniqueHeaders(req.Header); names != nil && j.Number+try > 0 {
		req.Header = req.Header.Clone()
		for _, name := range names {
			const room = 490 // OpenAI takes 512 characters
			own := req.Header.Get(name)
			req.Header.Set(name, own[:min(len(own), room)]+"-"+strconv.Itoa(j.Number)+"-"+strconv.Itoa(try))
		}
	}
	body := j.Request.Vary(j.Variation)
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil }
	req.Body, req.ContentLength = io.NopCloser(body.Reader()), int64(body.Len())
	return req
}
