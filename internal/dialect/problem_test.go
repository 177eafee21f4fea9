package dialect_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

func TestReadProblem(t *testing.T) {
	for body, want := range map[string][]any{ // message, code, param, status
		`{"error":{"message":"m","type":"invalid_request_error","param":"top_p","code":null}}`: {"m", "", "top_p", 400},
		`{"error":{"message":"m","code":503,"metadata":{"raw":"busy"}}}`:                       {"m: busy", "", "", 503},
		`{"error":{"message":"m","code":"429"}}`:                                               {"m", "429", "", 429},
		`{"error":{"code":"RateLimitReached"}}`:                                                {"", "RateLimitReached", "", 429},
		`{"error":{"code":"server_is_overloaded"}}`:                                            {"", "server_is_overloaded", "", 500},
		`{"error":{"code":"tool_use_failed","status_code":422}}`:                               {"", "tool_use_failed", "", 422},
		`{"error":"m","code":"bad argument"}`:                                                  {"m", "bad argument", "", 400},
		`{"error":"the runner stopped"}`:                                                       {"the runner stopped", "", "", 500},
		`{"type":"error","message":"m","code":null}`:                                           {"m", "", "", 500},
		` [{"error":{"message":"m","code":400}}]`:                                              {"m", "", "", 400},
		`{"detail":[{"loc":["top_p"]}]}`:                                                       {`[{"loc":["top_p"]}]`, "", "", 500},
		`<html>{"message":"m"}</html>`:                                                         {"", "", "", 500},
	} {
		p := dialect.ReadProblem(body)
		same(t, []any{p.Message, p.Code, p.Param, p.Status()}, want)
	}
}

func TestProblemSaysWhetherToRetry(t *testing.T) {
	same(t, dialect.ReadProblem(`[{"error":{"details":[{},{"retryDelay":"1.5s"}]}}]`).RetryAfter, 1500*time.Millisecond)
	same(t, dialect.ReadProblem(`{"error":{"message":"Request too large for m"}}`).TooLarge(), true)
	for detail, want := range map[string]bool{
		`"type":"insufficient_quota"`: true, `"details":{"error_code":"enforced_spend_limit_reached"}`: true, `"type":"rate_limit_error"`: false,
	} {
		same(t, dialect.ReadProblem(`{"error":{`+detail+"}}").OutOfQuota(), want)
	}
}

func TestProblemKeepsItsMessageOutOfLogs(t *testing.T) {
	same(t, strings.Contains(dialect.ReadProblem(`{"error":"bad key sk-1"}`).Error(), "sk-1"), false)
}

func TestErrorEvent(t *testing.T) {
	for body, want := range map[string]string{
		"{\n\"error\":{\"message\":\"m\",\"x\":1}}": `{ "error":{"message":"m","x":1}}`,
		`{"error":"m","code":"c"}`:                  `{"error":{"message":"m","type":"server_error","param":null,"code":"c"}}`,
		"<html>": `{"error":{"message":"The upstream answered with status 502 and no usable response.",` +
			`"type":"server_error","param":null,"code":null}}`,
	} {
		same(t, mustParse(t, chatAPI, "{}").ErrorEvent(502, body, ""), stream(want))
		same(t, mustParse(t, responsesAPI, "{}").ErrorEvent(502, body, ""), "event: error\n"+stream(want[:len(want)-1]+`,"type":"error","sequence_number":0}`))
	}
}

func FuzzProblem(f *testing.F) {
	f.Add(`[{"error":{"message":"a\nb","code":429,"metadata":{"raw":"x"}}}]`)
	f.Add("{\"error\":\r\n{\"type\":\"t\"}}")
	f.Fuzz(func(t *testing.T, body string) {
		if status := dialect.ReadProblem(body).Status(); status < 400 || status > 599 {
			t.Fatalf("status %d is no error", status)
		}
		for _, api := range allAPIs {
			all := slices.Collect(sse.Events(mustParse(t, api, "{}").ErrorEvent(500, body, "{}")))
			same(t, len(all), 1)
			_, raised := decode(t, all[0].Data)["error"].(map[string]any)
			same(t, raised, true)
		}
	})
}
