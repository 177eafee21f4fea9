// Package apierror turns failures into the proxy's own error responses.
package apierror

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// An Error is the proxy's own answer to a request that it cannot serve.
type Error struct {
	Status int
	Code   string
	// Message is for the client, and names the cause and the fix.
	Message string
	// Cause is for the log.
	Cause      error
	RetryAfter time.Duration
	// NoRetry tells SDKs not to repeat the request by themselves.
	NoRetry bool

	fallback *dialect.FallbackError // nil unless SDKs can work around the error
}

func (e *Error) Error() string { return e.Message }

// New returns an error with a formatted message.
func New(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadHeader blames the header that asks for a vote.
func BadHeader(err error) *Error {
	return New(http.StatusBadRequest, "invalid_self_consistency", "%s: %v.", verdict.Header, err)
}

// CodeCannotFanOut is the code of [CannotFanOut].
const CodeCannotFanOut = "cannot_fan_out"

// CannotFanOut refuses to vote on a request that must not be repeated.
func CannotFanOut(why error) *Error {
	e := New(http.StatusBadRequest, CodeCannotFanOut,
		"This request must not run several times: %v. Change that, or add unsafe=skip to the header to make one plain call.", why)
	e.fallback, _ = errors.AsType[*dialect.FallbackError](why)
	return e
}

// OutOfMemory ends a vote that has spent something and cannot go on.
func OutOfMemory() *Error {
	e := New(http.StatusServiceUnavailable, "out_of_memory",
		"The proxy ran out of memory for this vote's replies, and a count of the rest would favour short ones. "+
			"Draw fewer samples, or ask its operator to raise vote.max_memory_mb.")
	e.Cause, e.NoRetry = payload.ErrNoMemory, true
	return e
}

// ReplyTooLarge ends a vote that has a sample too large to hold.
func ReplyTooLarge() *Error {
	e := New(http.StatusBadGateway, "reply_too_large",
		"A sample is over 64 MiB, the most that the proxy holds in memory, and a count of the rest would favour short replies. Set a lower output limit.")
	e.Cause, e.NoRetry = payload.ErrTooLarge, true
	return e
}

// NoUpstream refuses a model that no upstream serves.
func NoUpstream(model string) *Error {
	call := "a call that names no model"
	if model != "" {
		call = fmt.Sprintf("the model %.100q", model)
	}
	return New(http.StatusBadRequest, "invalid_request",
		"No upstream is configured for %s. The proxy's operator can add one, or a catch-all.", call)
}

// ClosedRoute refuses a route that a tenant may not use on the proxy's key.
func ClosedRoute(method, path string) *Error {
	return New(http.StatusForbidden, "route_not_allowed",
		"Tenants share this proxy's upstream account, so %.20s %.100q is closed to them. Its operator can add it to your routes.",
		method, path)
}

// BadBody explains why a request's body could not be read or understood.
func BadBody(err error) error {
	switch {
	case errors.Is(err, payload.ErrNoMemory):
		return err
	case errors.Is(err, payload.ErrTooLarge):
		return New(http.StatusRequestEntityTooLarge, "request_too_large",
			"The body is over 64 MiB, the most that the proxy reads to vote on or route a call. Refer to large files by id or URL.")
	}
	return New(http.StatusBadRequest, "invalid_request", "Invalid request: %v.", err)
}

// From turns any error into what the client is told.
func From(err error) *Error {
	if r, ok := errors.AsType[*Error](err); ok {
		return r
	}
	if spent, ok := errors.AsType[*budget.SpentError](err); ok {
		return budgetExceeded(spent)
	}
	var r *Error
	netErr, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, budget.ErrStoreUnavailable):
		r = New(http.StatusServiceUnavailable, "budget_store_unavailable",
			"The proxy cannot reach its budget store, so it cannot pay for this call. Try again shortly.")
		r.RetryAfter = time.Second
	case errors.Is(err, ratelimit.ErrOverloaded), errors.Is(err, payload.ErrNoMemory):
		r = New(http.StatusTooManyRequests, "overloaded", "The proxy is overloaded: %v. Try again shortly.", err)
		r.RetryAfter = time.Second
	case errors.Is(err, context.DeadlineExceeded), netErr != nil && netErr.Timeout():
		r = New(http.StatusGatewayTimeout, "upstream_timeout",
			"The upstream did not answer in time. The proxy's limits are vote.timeout and timeouts.upstream.")
		r.NoRetry = true
	default:
		err = WithoutQuotes(err)
		r = New(http.StatusBadGateway, "upstream_unreachable", "The proxy got no usable response from the upstream: %v.", err)
	}
	r.Cause = err
	return r
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// WithoutQuotes blanks what an error quotes. HTTP parsers quote the bytes that
// they cannot parse, which from a broken upstream may be a key or another caller's reply.
func WithoutQuotes(err error) error {
	return errors.New(quoted.ReplaceAllString(err.Error(), `"..."`))
}

func budgetExceeded(spent *budget.SpentError) *Error {
	whose, b := "Your", spent.Budget
	if b.Owner == config.TotalOwner {
		whose = "The proxy's total"
	}
	fix := "Wait"
	if spent.Left > 0 {
		fix = "Draw fewer samples, wait"
	}
	r := New(http.StatusTooManyRequests, "budget_exceeded",
		"%s budget of %s %s per %s has %s left, too few for this call. %s until %s, or ask the proxy's operator for more.",
		whose, b.Unit.Text(b.Limit), b.Unit, b.Per, b.Unit.Text(spent.Left), fix, spent.Resets.UTC().Format(time.RFC3339))
	r.RetryAfter, r.NoRetry = max(time.Until(spent.Resets), time.Second), true
	return r
}

// Response returns the headers and body for the client. The verdict is JSON, or empty.
func (e *Error) Response(provider dialect.Provider, verdictJSON string) (http.Header, string) {
	header := http.Header{"Content-Type": {"application/json"}, "X-Content-Type-Options": {"nosniff"}}
	if e.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(e.RetryAfter.Seconds()))))
	}
	if e.NoRetry {
		header.Set("X-Should-Retry", "false")
	}
	body := dialect.WithVerdict(provider.ErrorBody(e.Status, e.Code, e.Message), verdictJSON)
	if e.fallback != nil {
		body = e.fallback.AddTo(body)
	}
	return header, body
}
