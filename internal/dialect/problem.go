package dialect

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// A Problem is an error as an upstream reports it.
type Problem struct {
	// Message may quote the prompt or the key, so it is kept out of Error.
	Message           string
	Type, Code, Param string
	// RetryAfter is the wait that the body asks for, as Gemini's does, or 0.
	RetryAfter time.Duration
	status     int
}

func (p *Problem) Error() string { return "the upstream reported an error in a successful response" }

// ReadProblem reads an error body in any provider's shape, because gateways
// relay one API's errors on another's routes. The result does not refer to body.
func ReadProblem(body string) *Problem {
	root := jsonedit.Value(jsonedit.TrimStart(strings.TrimPrefix(strings.Clone(body), jsonedit.ByteOrderMark)))
	if root.IsArray() {
		root = root.First()
	}
	detail := root.Get("error")
	message := detail.Text()
	if !detail.IsObject() {
		detail = root
	}
	code, details := detail.Get("code"), detail.Get("details")
	p := &Problem{
		Message: cmp.Or(detail.Get("message").TextOrJSON(), detail.Get("detail").TextOrJSON(), message),
		Type:    detail.Get("type").Text(),
		Code:    cmp.Or(code.Text(), details.Get("error_code").Text()),
		Param:   detail.Get("param").Text(),
		status:  cmp.Or(detail.Get("status_code").Count(), jsonedit.Value(code.TextOrJSON()).Count(), detail.Get("status").Count()),
	}
	if inner := detail.Get("metadata").Get("raw").TextOrJSON(); inner != "" { // a router quotes the provider's message here
		p.Message += ": " + inner
	}
	for _, item := range details.Elements() {
		if wait, err := time.ParseDuration(item.Get("retryDelay").Text()); err == nil {
			p.RetryAfter = max(p.RetryAfter, wait)
		}
	}
	return p
}

// ReportsError reports whether an object in a successful response is an error,
// or has one.
func ReportsError(o jsonedit.Object) bool {
	return IsError(o.Get("error")) || o.Get("object") == `"error"` || o.Get("type") == `"error"`
}

// IsError reports whether an error member says anything. Some gateways always
// send an empty one.
func IsError(v jsonedit.Value) bool {
	says := func(v jsonedit.Value) bool { return !v.IsNull() && v != `""` && v != "false" && v != "0" }
	for _, member := range v.Members() {
		if says(member) {
			return true
		}
	}
	return !v.IsObject() && says(v)
}

// Status returns the HTTP status that the problem would have had if it had not
// come inside a 200.
func (p *Problem) Status() int {
	kind := strings.ToLower(p.Type + " " + p.Code)
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	switch {
	case p.status >= 400 && p.status < 600:
		return p.status
	case mentions("rate_limit", "ratelimit", "too_many_requests", "slow_down", "quota"):
		return http.StatusTooManyRequests
	case mentions("server", "internal", "overloaded", "unavailable", "timeout", "api_error", "upstream"):
		return http.StatusInternalServerError
	case p.Code == "" && p.Param == "" && (p.Type == "" || p.Type == "error"): // nothing blames the request
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

// OutOfQuota reports whether the account has no money or quota left, so that a
// retry would fail too.
func (p *Problem) OutOfQuota() bool {
	return p.Type == "insufficient_quota" || p.Type == "billing_error" ||
		slices.Contains([]string{"insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached"}, p.Code) ||
		strings.HasSuffix(p.Code, "_usage_limit_exceeded") || strings.HasSuffix(p.Code, "_spend_limit_exceeded")
}

// TooLarge reports whether the call asked for more tokens than the provider's
// rate limit ever allows at once.
func (p *Problem) TooLarge() bool { return strings.HasPrefix(p.Message, "Request too large for") }
