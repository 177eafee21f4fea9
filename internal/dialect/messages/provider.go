package messages

import (
	"cmp"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// VersionHeader names the version of the API that a request is written for.
const VersionHeader = "Anthropic-Version"

// CallerKey implements [dialect.Provider]. Anthropic prefers x-api-key when a
// request has both kinds of key.
func (Dialect) CallerKey(h http.Header) string {
	return dialect.FirstKey(h, "X-Api-Key", "Authorization", "Api-Key")
}

// KeyHeader implements [dialect.Provider].
func (Dialect) KeyHeader() string { return "X-Api-Key" }

// RateLimits implements [dialect.Provider]. The headers for tokens describe the
// tightest limit in effect; without them, the limit on input stands in.
func (Dialect) RateLimits(h http.Header) dialect.RateLimits {
	read := func(unit string) dialect.Allowance {
		prefix := "Anthropic-Ratelimit-" + unit
		return dialect.ParseAllowance(h.Get(prefix+"-Remaining"), h.Get(prefix+"-Limit"), h.Get(prefix+"-Reset"))
	}
	return dialect.RateLimits{Requests: read("Requests"), Tokens: cmp.Or(read("Tokens"), read("Input-Tokens"))}
}

// ErrorBody implements [dialect.Provider]. Anthropic's errors have no code. The
// proxy adds its own, so that a client can tell its errors apart.
func (Dialect) ErrorBody(status int, code, message, verdict string) string {
	body := `{"type":"error","error":{"type":"` + errorType(status) + `","message":` + jsonedit.Quote(message)
	if code != "" {
		body += `,"code":` + jsonedit.Quote(code)
	}
	return dialect.WithVerdict(body+"}}", verdict)
}

func errorType(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case http.StatusGatewayTimeout:
		return "timeout_error"
	}
	if status >= http.StatusInternalServerError {
		return "api_error"
	}
	return "invalid_request_error"
}
