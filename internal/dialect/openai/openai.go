// Package openai has what OpenAI's two generation APIs share. Its conventions
// also serve routes that belong to no dialect.
package openai

import (
	"cmp"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// API is OpenAI as a [dialect.Provider], with the methods of [dialect.Dialect]
// that chat and responses both embed.
type API struct{}

// Vendor implements [dialect.Provider].
func (API) Vendor() string { return "openai" }

// CallerKey implements [dialect.Provider].
func (API) CallerKey(h http.Header) string {
	return dialect.FirstKey(h, "Authorization", "Api-Key", "X-Api-Key")
}

// KeyHeader implements [dialect.Provider].
func (API) KeyHeader() string { return "Authorization" }

// RateLimits implements [dialect.Provider].
func (API) RateLimits(h http.Header) (requests, tokens ratelimit.Quota) {
	return dialect.ReadQuota(h, "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Limit-Requests", "X-Ratelimit-Reset-Requests"),
		dialect.ReadQuota(h, "X-Ratelimit-Remaining-Tokens", "X-Ratelimit-Limit-Tokens", "X-Ratelimit-Reset-Tokens")
}

// ErrorBody implements [dialect.Provider].
func (API) ErrorBody(status int, code, message string) string {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	} else if status == http.StatusTooManyRequests {
		kind = "rate_limit_error"
	}
	codeJSON := "null"
	if code != "" {
		codeJSON = jsonedit.Quote(code)
	}
	return `{"error":{"message":` + jsonedit.Quote(message) + `,"type":"` + kind + `","param":null,"code":` + codeJSON + "}}"
}

// Version implements [dialect.Dialect]. These APIs have no version header.
func (API) Version(http.Header) string { return "" }

var guarded = []string{
	"model", "stream", "stream_options", "n", "seed", "random_seed", "temperature", "store",
	"tools", "background", "conversation", "previous_response_id", "prompt_cache_options",
	"max_tokens", "max_completion_tokens", "max_output_tokens",
	"agent", "agent_reference", "prompt", "moderation",
}

// Guarded implements [dialect.Dialect].
func (API) Guarded() []string { return guarded }

// KeepAlive implements [dialect.Dialect]. It is a comment, because the SDKs
// fail on an event that comes before the response's first.
func (API) KeepAlive() string { return ": voting\n\n" }

// CheckPromptEdit implements [dialect.Dialect]. Any prompt may be edited.
func (API) CheckPromptEdit(jsonedit.Object, string) error { return nil }

// Unsupported implements [dialect.Dialect]. What is refused depends on the model alone.
func (API) Unsupported(jsonedit.Object, string, string) []string { return nil }

// Effort returns the reasoning effort that a request asks for. Gateways take
// either API's name for it on both.
func Effort(body jsonedit.Object) string {
	return cmp.Or(body.Get("reasoning_effort").Text(), body.Get("reasoning").Get("effort").Text())
}

// Ask completes the body of a judge's request with the model, the streaming and
// the privacy settings of the original.
func Ask(original jsonedit.Object, body string) dialect.Body {
	return jsonedit.Value(body).Edit(dialect.Inherit(original, "model", "stream", "stream_options")...)
}
