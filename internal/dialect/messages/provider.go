package messages

import (
	"cmp"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// VersionHeader names the version of the API that a request is written for.
const VersionHeader = "Anthropic-Version"

// API is Anthropic as a [dialect.Provider].
type API struct{}

// Vendor implements [dialect.Provider].
func (API) Vendor() string { return "anthropic" }

// CallerKey implements [dialect.Provider]. Anthropic prefers x-api-key when a
// request has both kinds of key.
func (API) CallerKey(h http.Header) string {
	return dialect.FirstKey(h, "X-Api-Key", "Authorization", "Api-Key")
}

// KeyHeader implements [dialect.Provider].
func (API) KeyHeader() string { return "X-Api-Key" }

// RateLimits implements [dialect.Provider]. The headers for tokens describe the
// tightest limit in effect; without them, the limit on input stands in.
func (API) RateLimits(h http.Header) (requests, tokens ratelimit.Quota) {
	read := func(unit string) ratelimit.Quota {
		prefix := "Anthropic-Ratelimit-" + unit
		return dialect.ReadQuota(h, prefix+"-Remaining", prefix+"-Limit", prefix+"-Reset")
	}
	return read("Requests"), cmp.Or(read("Tokens"), read("Input-Tokens"))
}

// ErrorBody implements [dialect.Provider]. Anthropic's errors have no code. The
// proxy adds its own, so that a client can tell its errors apart.
func (API) ErrorBody(status int, code, message string) string {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	body := `{"type":"error","error":{"type":"` + cmp.Or(errorTypes[status], kind) + `","message":` + jsonedit.Quote(message)
	if code != "" {
		body += `,"code":` + jsonedit.Quote(code)
	}
	return body + "}}"
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusGatewayTimeout:        "timeout_error",
}
