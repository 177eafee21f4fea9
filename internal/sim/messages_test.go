package sim_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

const messagesPath = "/v1/messages"

func TestAMessagesStreamAddsUpToTheWholeMessage(t *testing.T) {
	for i, stop := range []string{"end_turn", "refusal", "tool_use", "max_tokens"} {
		model := sim.New(sim.Cycle(everyKindOfReply()[i]))
		const request = `{"max_tokens":9,"stream":%t,"messages":[{"role":"user","content":"hello"}]}`
		whole := gjson.Parse(post(model, messagesPath, fmt.Sprintf(request, false)).Body.String())
		var want, got strings.Builder
		for _, block := range whole.Get("content").Array() {
			want.WriteString(block.Get("type").Str + block.Get("text").Str + block.Get("thinking").Str + block.Get("signature").Str + block.Get("input").Raw)
		}
		want.WriteString(stop + whole.Get("usage").Raw)

		for event := range strings.SplitSeq(strings.TrimSpace(post(model, messagesPath, fmt.Sprintf(request, true)).Body.String()), "\n\n") {
			name, data, _ := strings.Cut(event, "\ndata: ")
			if !gjson.Valid(data) || name != "event: "+gjson.Get(data, "type").Str {
				t.Fatalf("bad event %q", event)
			}
			for _, path := range []string{"content_block.type", "delta.text", "delta.thinking", "delta.signature", "delta.partial_json", "delta.stop_reason", "usage"} {
				got.WriteString(gjson.Get(data, path).String())
			}
		}
		if got.String() != want.String() || whole.Get("stop_reason").Str != stop {
			t.Errorf("the stream gave %s, want %s from %s", &got, &want, whole.Raw)
		}
	}
}

func TestThinkingMustComeBackAsItWasSigned(t *testing.T) {
	const request = `{"max_tokens":9,"thinking":{"type":"adaptive"},"system":%q,"messages":[{"role":"user","content":"hello"}%s]}`
	for _, bound := range []bool{false, true} {
		model := sim.Provider{BindThinking: bound}.New(sim.Answers("1"))
		content := gjson.Get(post(model, messagesPath, fmt.Sprintf(request, "Be brief.", "")).Body.String(), "content").Raw
		accepted := func(system, content string) bool {
			turns := `,{"role":"assistant","content":` + content + `},{"role":"user","content":"and?"}`
			return post(model, messagesPath, fmt.Sprintf(request, system, turns)).Code == http.StatusOK
		}
		if !accepted("Be brief.", content) || accepted("Be brief.", strings.Replace(content, "Let me", "Let us", 1)) || accepted("Be long.", content) == bound {
			t.Errorf("bound %t: the wrong replays of %s were accepted", bound, content)
		}
	}
}

func TestMessagesErrorsHaveAnthropicsShape(t *testing.T) {
	model := sim.New(sim.Cycle(sim.Error(529, "busy", "Overloaded.")))
	for body, want := range map[string]string{
		`{"max_tokens":9}`:                 "overloaded_error Overloaded.",
		`{}`:                               "invalid_request_error max_tokens",
		`{"max_tokens":9,"seed":1}`:        "invalid_request_error seed",
		`{"max_tokens":9,"temperature":1}`: "invalid_request_error temperature",
	} {
		got := gjson.Parse(post(model, messagesPath, body).Body.String())
		if got.Get("type").Str != "error" || !strings.HasPrefix(got.Get("error.type").Str+" "+got.Get("error.message").Str, want) {
			t.Errorf("%s: got %s, want %s", body, got.Raw, want)
		}
	}
}
