package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestWhatIsLearnedFromOneCallerLeavesOthersAlone(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		if c.N > 4 || gjson.GetBytes(c.Body, "stop").Str == "bad" {
			return sim.Error(http.StatusBadRequest, "", "That n or stop is not supported.")
		}
		return sim.Answer("4")
	}, nativeN)
	r.Vote(chatPath, "1", withMembers(chatBody, `"stop":"bad"`)).mustSucceed(t, "Adjusted", "stop=dropped")
	r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Samples", "5", "Adjusted", "")
	r.Vote(chatPath, "4", chatBody).mustSucceed(t, "Adjusted", "native_n")
	r.Vote(chatPath, "2", withMembers(chatBody, `"stop":"end"`), withKey("other")...).mustSucceed(t, "Adjusted", "native_n")
}

func TestAServerThatRejectsNWithA500IsLearned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, func(_ context.Context, c sim.Call) sim.Reply {
			if c.N > 1 {
				return sim.Error(http.StatusInternalServerError, "", "Only one completion choice is allowed")
			}
			return sim.Answer("4")
		}, "[[upstream]]\nnative_n = true")
		for _, calls := range []int{6, 9} {
			r.Vote(chatPath, "3", chatBody).mustSucceed(t, "Votes", "3")
			same(t, "calls so far", r.Model.Calls(), calls)
		}
	})
}

func TestAJudgeIsAsPrivateAsTheRequestAndSeesItsEvidence(t *testing.T) {
	r := start(t, bySeed(tagged("5", "4", "2")...), "")
	r.Vote(chatPath, "2; judge=pick", `{"seed":0,"provider":{"zdr":true},"messages":[{"role":"user","content":"When?"},`+
		`{"role":"tool","tool_call_id":"1","content":"The ferry leaves at 4."}]}`).mustSucceed(t, "Outcome", "judged")
	same(t, "privacy", sent(r.Model, "provider.zdr"), "true true true")
	mustContain(t, lastCall(r.Model).Text, "The ferry leaves at 4.")
}

func TestAWaitInAnErrorsBodyIsHeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := sim.Reply{Status: http.StatusTooManyRequests, Body: `[{"error":{"code":429,"details":[{"retryDelay":"20s"}]}}]`}
		r, began := startInBubble(t, sim.Cycle(busy, sim.Answer("4")), ""), time.Now()
		r.Vote(chatPath, "1", chatBody).mustSucceed(t)
		same(t, "waited", time.Since(began) >= 20*time.Second, true)
	})
}

func TestARouteThatCannotBeVotedOnSaysSo(t *testing.T) {
	r, up := startBefore(t, always(http.StatusOK, "{}"), "")
	for _, path := range []string{"/v1/completions", "/v1beta/models/g:streamGenerateContent", "/api/chat"} {
		r.Vote(path, "3", "{}").mustSucceed(t, "Outcome", "skipped")
		r.Vote(path, "off", "{}").mustSucceed(t, "Outcome", "")
		for _, guard := range []string{"tie=error", "min-agreement=0.5", "expect=4; unsafe=skip"} {
			r.Vote(path, "3; "+guard, "{}").mustBeRefused(t, 400, "cannot_fan_out")
		}
		same(t, "calls to "+path, len(up.Take()), 2)
	}
}

func TestMessagesAreVotedOnAndCountedByCaller(t *testing.T) {
	for _, stream := range []bool{false, true} {
		r := start(t, sim.Answers("5", "4", "4"), monthly("tokens = 1"))
		send := func(key string) result {
			return r.Vote("/v1/messages", "3; mode=fast", withMembers(chatBody, fmt.Sprintf(`"max_tokens":99,"stream":%t`, stream)), "X-Api-Key", key, versionHeader, anthropicVersion)
		}
		r.Call("POST", "/v1/messages", withMembers(chatBody, `"max_tokens":99`), "X-Api-Key", "spent", versionHeader, anthropicVersion).mustSucceed(t)
		refused := send("spent")
		same(t, "Anthropic's error shape", []any{refused.Status, refused.Get("type").Str, refused.Get("error.type").Str}, []any{429, "error", "rate_limit_error"})
		got := send("another")
		same(t, "status", got.Status, http.StatusOK)
		mustContain(t, got.Body, `"self_consistency":{"vote_id":"`+got.Verdict("Id"))
	}
}

func TestOptionsThatWouldBreakSignedThinkingAreRefused(t *testing.T) {
	r := start(t, sim.Answers("4"), "")
	const body = `{"model":"claude-opus-5-5","max_tokens":99,"thinking":{"type":"adaptive"},"messages":[{"role":"user","content":"?"}]}`
	for _, option := range []string{"vary", "judge=merge", "instruct; share=0.999999999"} {
		got := r.Vote("/v1/messages", "2; "+option, body, versionHeader, anthropicVersion)
		same(t, option, got.Status, http.StatusBadRequest)
		mustContain(t, got.Get("error.message").Str, "thinking")
	}
	r.Vote("/v1/messages", "2; instruct; judge=pick", body, versionHeader, anthropicVersion).mustSucceed(t)
}
