package dialect_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

func TestCallerKey(t *testing.T) {
	both := http.Header{"Authorization": {" bearer\ta "}, "X-Api-Key": {"x"}}
	same(t, []string{chatAPI.CallerKey(both), messagesAPI.CallerKey(both)}, []string{"a", "x"})
	for _, api := range allAPIs {
		for _, h := range []http.Header{{"Authorization": {"Bearer k"}}, {"Authorization": {"Bearer"}, "Api-Key": {"k"}}, {"X-Api-Key": {"k"}}} {
			same(t, api.CallerKey(h), "k")
		}
	}
}

func TestErrorBody(t *testing.T) {
	same(t, chatAPI.ErrorBody(429, "busy", `"a"`), `{"error":{"message":"\"a\"","type":"rate_limit_error","param":null,"code":"busy"}}`)
	same(t, dialect.WithVerdict(messagesAPI.ErrorBody(422, "unsure", "m"), "{}"),
		`{"type":"error","error":{"type":"invalid_request_error","message":"m","code":"unsure"},"self_consistency":{}}`)
}

func TestRateLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(requests, tokens ratelimit.Quota) {
			same(t, requests, ratelimit.Quota{Known: true, Remaining: 4, Limit: 5, Reset: time.Minute})
			same(t, tokens, ratelimit.Quota{Known: true})
		}
		for _, reset := range []string{"1m0s", "60"} {
			check(chatAPI.RateLimits(http.Header{
				"X-Ratelimit-Remaining-Requests": {"4"}, "X-Ratelimit-Limit-Requests": {"5"}, "X-Ratelimit-Reset-Requests": {reset},
				"X-Ratelimit-Remaining-Tokens": {"0"}, "X-Ratelimit-Reset-Tokens": {"NaN"},
			}))
		}
		check(messagesAPI.RateLimits(http.Header{
			"Anthropic-Ratelimit-Requests-Remaining": {"4"}, "Anthropic-Ratelimit-Requests-Limit": {"5"},
			"Anthropic-Ratelimit-Requests-Reset":         {time.Now().Add(time.Minute).Format(time.RFC3339)},
			"Anthropic-Ratelimit-Input-Tokens-Remaining": {"0"},
		}))
	})
}
