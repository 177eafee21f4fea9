package upstream

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// longestWait is the longest Retry-After that is waited out rather than passed on.
const longestWait = time.Minute

// An Attempt is one HTTP call of a job.
type Attempt struct {
	// Err is set if no whole response arrived.
	Err    error
	Status int
	Header http.Header
	// Body is that of an error status.
	Body string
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
	return problem != nil && problem.TooLarge()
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
	case len(a.Samples()) > 0, errors.Is(a.Err, payload.ErrTooLarge), errors.Is(a.Err, payload.ErrNoMemory):
		return false
	case problem == nil:
		return true
	case a.Header.Get("X-Should-Retry") == "false", a.retryAfter() > longestWait:
		return false
	case status == http.StatusTooManyRequests:
		return !problem.OutOfQuota() && !a.Oversized()
	}
	return status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented
}

// feedback returns what the call tells the rate limiter. After a 429, the other
// samples hold back for as long as this one will.
func (a *Attempt) feedback(provider dialect.Provider, backoff time.Duration) ratelimit.Feedback {
	s := ratelimit.Feedback{Unsent: !a.Sent, UsedTokens: int(a.Tokens.Total())}
	s.Requests, s.Tokens = provider.RateLimits(a.Header)
	if !a.Billable() {
		s.UsedTokens = 1 // next to none; 0 would leave the estimate standing
	}
	if _, status := a.problem(); status == http.StatusTooManyRequests && a.temporary() {
		s.Pause = max(a.retryAfter(), backoff)
	}
	return s
}

// MayHaveArrived reports whether a call that failed could have reached the upstream.
func MayHaveArrived(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && (!ok || op.Op != "dial" && op.Op != "proxyconnect")
}

// retryAfter returns the longest wait that the response asks for. Azure has
// sent retry-after: 1 together with retry-after-ms: 0.
func (a *Attempt) retryAfter() time.Duration {
	wait := max(dialect.ParseWait(a.Header.Get("Retry-After-Ms"), time.Millisecond), dialect.ParseWait(a.Header.Get("Retry-After"), time.Second))
	if problem, _ := a.problem(); problem != nil {
		wait = max(wait, problem.RetryAfter)
	}
	return wait
}
