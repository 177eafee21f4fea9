package proxy_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestEveryChangeIsReported(t *testing.T) {
	for _, c := range []struct{ header, members, toml, path, sent, adjusted string }{
		{"2", `"model":"m"`, "", "@this", `{"model":"m"} {"model":"m"}`, ""},
		{"2", `"temperature":0`, "", "temperature", "0 0.7", "temperature=0.7"},
		{"1", `"temperature":0`, "", "temperature", "0", ""},
		{"2", `"temperature":0.2`, "", "temperature", "0.2 0.2", ""},
		{"2; temperature=0.8", `"temperature":0`, "", "temperature", "0.8 0.8", "temperature=0.8"},
		{"2", `"model":"o3","temperature":0,"top_p":0.5`, "", "temperature", "", "temperature=dropped, top_p=dropped"},
		{"2", `"model":"gpt-5.1","temperature":1`, "", "temperature", "1 1", ""},
		{"2", `"model":"gpt-5.1","temperature":1,"reasoning":{"effort":"low"}`, "", "temperature", "", "temperature=dropped"},
		{"2", `"model":"mine","top_k":1`, "[[model]]\nmatch = 'mi*'\ndrop = ['top_k', 'top_p']", "top_k", "", "top_k=dropped"},
		{"3", `"seed":7`, "", "seed", "7 8 9", "seed=varied"},
		{`3; models="a, o3"; temperature=1`, `"model":"a"`, "", "[model,temperature]", `["a",1] ["a",1] ["o3"]`, "model=varied, temperature=1, temperature=dropped"},
		{"9; tiebreak=11", `"x":1`, "vote.max_samples = 2", "x", "1 1", "samples=2, tiebreak=2"},
		{"9", `"x":1`, "vote.max_samples = 5\n[[budget]]\nsamples = 2\nper = 'month'\nwhen_spent = 'degrade'", "x", "1 1", "samples=2"},
	} {
		for _, path := range []string{responsesPath, chatPath} {
			t.Run(c.header+" "+c.members+" "+path, func(t *testing.T) {
				r := start(t, sim.Answers("4"), c.toml)
				same(t, "adjusted", r.Vote(path, c.header, "{"+c.members+"}").Verdict("Adjusted"), c.adjusted)
				same(t, "sent", sent(r.Model, c.path), c.sent)
			})
		}
	}
}

func TestInstructAddsToTheInstructionsAndVaryToTheQuestion(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, sim.Answers("4"), "vote.instruction = 'Tag it.'\nvote.hints = ['Forwards.', 'Backwards.']")
		same(t, "adjusted", a.ask(r, "3; instruct; vary").adjusted(), "instruct, seed=varied, vary")
		questions := map[int64]string{}
		for _, c := range r.Model.Seen() {
			questions[gjson.GetBytes(c.Body, "seed").Int()] = c.Text
			same(t, "instructions", c.System, "Tag it.")
		}
		const asked = "What is 2+2?\n\n"
		same(t, "questions", questions, map[int64]string{0: asked + "Forwards.", 1: asked + "Backwards.", 2: asked + "Forwards. (Attempt 3.)"})
	})
}

func TestNoTwoCallsShareAnIdempotencyKey(t *testing.T) {
	r := start(t, bySeed(tagged("5", "4", "2")...), "")
	got := responsesAPI.ask(r, "2; judge=pick", option.WithHeader("Idempotency-Key", "k"), option.WithHeader("X-Client-Request-Id", "id"))
	same(t, "adjusted", got.adjusted(), "idempotency-key=varied, seed=varied, x-client-request-id=varied")
	values := map[string]bool{}
	for _, c := range r.Model.Seen() {
		values[c.Header.Get("Idempotency-Key")], values[c.Header.Get("X-Client-Request-Id")] = true, true
	}
	same(t, "distinct values", len(values), 6)
}

func TestARefusedParameterIsLearned(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
			switch temperature := gjson.GetBytes(c.Body, "temperature"); {
			case temperature.Num > 2:
				return sim.Error(http.StatusBadRequest, "decimal_above_max_value", "Invalid 'temperature': above maximum value.")
			case temperature.Exists():
				return sim.Error(http.StatusBadRequest, "", "Unsupported parameter: 'temperature' is not supported with this model.")
			}
			return sim.Answer("4")
		}, "")
		same(t, "the caller's mistake", a.ask(r, "2", option.WithJSONSet("temperature", 9)).code(), "decimal_above_max_value")
		callsOfAVote := func() int {
			before := r.Model.Calls()
			got := a.ask(r, "2", option.WithJSONSet("temperature", 0)).is(t, "200 unanimous 4 [2]/2")
			same(t, "adjusted", got.adjusted(), "seed=varied, temperature=dropped")
			return r.Model.Calls() - before
		}
		// A sample that starts late may already profit from the other's refusal.
		if calls := callsOfAVote(); calls != 3 && calls != 4 {
			t.Errorf("the first vote made %d calls, want one or two refused and two answered", calls)
		}
		same(t, "calls once it is learned", callsOfAVote(), 2)
	})
}

func TestATokenBudgetReadsUsageThatTheClientDoesNotSee(t *testing.T) {
	r := start(t, sim.Answers("4"), "[[budget]]\ntokens = 9000\nper = 'month'")
	got := r.Vote(chatPath, "2", `{"model":"m","stream":true,"messages":[]}`)
	same(t, "adjusted", got.Verdict("Adjusted"), "include_usage")
	same(t, "sent", sent(r.Model, "stream_options.include_usage"), "true true")
	if strings.Contains(got.Body, "total_tokens") || !strings.Contains(got.Body, "self_consistency") {
		t.Errorf("got %v", got)
	}
}

func TestAServerThatCannotReportUsageIsNotAskedAgain(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		if gjson.GetBytes(c.Body, "stream_options").Exists() {
			return sim.Error(http.StatusBadRequest, "", "Unrecognized request argument supplied: stream_options")
		}
		return sim.Answer("4")
	}, monthly("tokens = 9000"))
	same(t, "the caller's own options", r.Vote(chatPath, "1", `{"model":"m","stream":true,"stream_options":{"x":1}}`).Status, http.StatusBadRequest)
	for _, calls := range []int{3, 4} {
		r.Vote(chatPath, "1", streamedBody).mustSucceed(t, "Adjusted", "stream_options=dropped")
		same(t, "calls so far", r.Model.Calls(), calls)
	}
	same(t, "tokens are estimated", r.Spent("key", "tokens") > 0, true)
}

func TestAConversationCannotSpanUpstreams(t *testing.T) {
	other := startModel(t, sim.Answers("4"))
	r := start(t, sim.Answers("4"), "[[upstream]]\nurl = '"+other.URL+"'\nmodels = ['b']\n[[upstream]]\nurl = '$MODEL'")
	id := responsesAPI.ask(r, `4; models="a,b"`).is(t, "200 unanimous 4 [4]/4").ID
	same(t, "code", responsesAPI.ask(r, `4; models="a,b"`, option.WithJSONSet("previous_response_id", id)).code(), "cannot_fan_out")
	same(t, "models", []string{sent(r.Model, "model"), sent(other, "model")}, []string{`"a" "a"`, `"b" "b"`})
}
