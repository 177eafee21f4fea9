package dialect_test

import (
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

func TestVary(t *testing.T) {
	think := dialect.Variation{Instruction: "<Think>"}
	hint := dialect.Variation{Hint: "H"}
	for _, c := range []struct {
		name       string
		api        dialect.Dialect
		v          dialect.Variation
		body, want string
	}{
		{"keeps other bytes", chatAPI, dialect.Variation{Model: "b", Temperature: "0.7"}, ` { "x" : 1.50, "model" : "a" } `, ` { "x" : 1.50, "model" : "b","temperature":0.7 } `},
		{"drop beats set", chatAPI, dialect.Variation{Temperature: "1", Drop: []string{"temperature", "top_p"}}, `{"top_p":1, "temperature":0, "x":1}`, `{"x":1}`},
		{"large seed", chatAPI, dialect.Variation{SeedOffset: 2}, `{"seed":9007199254740993}`, `{"seed":9007199254740995}`},
		{"largest seed", chatAPI, dialect.Variation{SeedOffset: 1}, `{"seed":9223372036854775807}`, `{"seed":-9223372036854775808}`},
		{"no seed", chatAPI, dialect.Variation{SeedOffset: 2}, `{"seed":null}`, `{"seed":null}`},
		{"Mistral's seed", chatAPI, dialect.Variation{SeedOffset: 2}, `{"random_seed":1}`, `{"random_seed":3}`},
		{"random seed", chatAPI, dialect.Variation{SeedOffset: 2}, `{"seed":-1}`, `{"seed":-1}`},
		{"request id", chatAPI, dialect.Variation{IDSuffix: "-2"}, `{"request_id":"r"}`, `{"request_id":"r-2"}`},
		{"cache", responsesAPI, dialect.Variation{Cache: true}, `{"prompt_cache_key":"k"}`, `{"prompt_cache_key":"k"}`},
		{"hint before a prefill", chatAPI, hint, `{"messages":[{"role":"user","content":"Q"}, {"role":"assistant","content":"A"}]}`, `{"messages":[{"role":"user","content":"Q\n\nH"}, {"role":"assistant","content":"A"}]}`},
		{"hint in a tool result", chatAPI, hint, `{"messages":[{"role":"user","content":"R"},{"role":"tool","content":"R"}]}`, `{"messages":[{"role":"user","content":"R"},{"role":"tool","content":"R\n\nH"}]}`},
		{"hint and instruction", chatAPI, dialect.Variation{Hint: "H", Instruction: "I"}, `{"messages":[{"content":"Q"}]}`, `{"messages":[{"role":"system","content":"I"},{"content":"Q\n\nH"}]}`},
		{"hint with only a system message", chatAPI, dialect.Variation{Hint: "H", Instruction: "I"}, `{"messages":[{"role":"system","content":"S"}]}`, `{"messages":[{"role":"system","content":"S\n\nI\n\nH"}]}`},
		{"hint in plain input", responsesAPI, hint, `{"input":"Q"}`, `{"input":"Q\n\nH"}`},
		{"hint in a call's output", responsesAPI, hint, `{"input":[{"type":"function_call_output","output":[{}]}]}`, `{"input":[{"type":"function_call_output","output":[{},{"type":"input_text","text":"\n\nH"}]}]}`},
		{"hint without input", responsesAPI, hint, `{}`, `{"instructions":"H"}`},
		{"hint in a user's turn", messagesAPI, hint, `{"messages":[{"role":"user","content":"Q"},{"role":"assistant"}]}`, `{"messages":[{"role":"user","content":"Q\n\nH"},{"role":"assistant"}]}`},
		{"new system", messagesAPI, think, `{}`, `{"system":"<Think>"}`},
		{"system blocks", messagesAPI, think, `{"system":[{}]}`, `{"system":[{},{"type":"text","text":"\n\n<Think>"}]}`},
		{"n", chatAPI, dialect.Variation{N: 3}, `{}`, `{"n":3}`},
		{"usage", chatAPI, dialect.Variation{Usage: true}, `{"stream":true}`, `{"stream":true,"stream_options":{"include_usage":true}}`},
		{"usage among options", chatAPI, dialect.Variation{Usage: true}, `{"stream":true,"stream_options":{"x":1}}`, `{"stream":true,"stream_options":{"x":1,"include_usage":true}}`},
		{"usage of no stream", chatAPI, dialect.Variation{Usage: true}, `{}`, `{}`},
		{"new instructions", responsesAPI, think, `{"instructions":null}`, `{"instructions":"<Think>"}`},
		{"own instructions", responsesAPI, think, `{"instructions":"A\\"}`, `{"instructions":"A\\\n\n<Think>"}`},
		{"malformed instructions", responsesAPI, think, `{"instructions":["A"]}`, `{"instructions":["A"]}`},
		{"new system message", chatAPI, think, `{"messages":[{"role":"user"}]}`, `{"messages":[{"role":"system","content":"<Think>"},{"role":"user"}]}`},
		{"own system message", chatAPI, think, `{"messages":[ {"content":"A","role":"developer"},{}]}`, `{"messages":[ {"content":"A\n\n<Think>","role":"developer"},{}]}`},
		{"system parts", chatAPI, think, `{"messages":[{"role":"system","content":[{}]}]}`, `{"messages":[{"role":"system","content":[{},{"type":"text","text":"\n\n<Think>"}]}]}`},
		{"malformed messages", chatAPI, think, `{"":1,"messages":[]}`, `{"":1,"messages":[]}`},
	} {
		t.Run(c.name, func(t *testing.T) { same(t, mustParse(t, c.api, c.body).Vary(c.v).String(), c.want) })
	}
}

func TestEffects(t *testing.T) {
	v := dialect.Variation{SeedOffset: 1, IDSuffix: "-1", Cache: true}
	same(t, mustParse(t, chatAPI, `{"random_seed":1,"request_id":"r"}`).Effects(v), dialect.Effects{Seed: true, RequestID: true})
	same(t, mustParse(t, chatAPI, `{"seed":-1}`).Effects(v), dialect.Effects{})
}

func TestPrewarm(t *testing.T) {
	r := mustParse(t, responsesAPI, `{"model":"gpt-5.6-sol","input":"Q","prompt_cache_options":{"ttl":"30m"}}`)
	v, ok := r.Prewarm(dialect.Variation{Instruction: "I", Hint: "H"})
	same(t, []any{r.Vary(v).String(), ok},
		[]any{`{"model":"gpt-5.6-sol","input":"Q","prompt_cache_options":{"ttl":"30m","prewarm":true},"store":false,"instructions":"I"}`, true})
	for model, want := range map[string]bool{"gpt-5.5": false, "gpt-4o": false, "gpt-35-turbo": false, "openai/gpt-6.1-sol": true} {
		_, ok = r.Prewarm(dialect.Variation{Model: model})
		same(t, ok, want)
	}
	_, ok = mustParse(t, chatAPI, r.Body()).Prewarm(dialect.Variation{})
	same(t, ok, false)
	_, ok = mustParse(t, responsesAPI, `{"model":"gpt-5.6","prompt_cache_options":{"mode":"explicit"}}`).Prewarm(dialect.Variation{})
	same(t, ok, false)
}

func TestSends(t *testing.T) {
	r := mustParse(t, chatAPI, `{"top_p":1}`)
	same(t, r.Sends(dialect.Variation{}, "top_p"), true)
	same(t, r.Sends(dialect.Variation{}, "temperature"), false)
	same(t, r.Sends(dialect.Variation{Temperature: "1"}, "temperature"), true)
	same(t, r.Sends(dialect.Variation{Drop: []string{"top_p"}}, "top_p"), false)
}

func TestSamplesNeverCopyThePrompt(t *testing.T) {
	prompt := jsonedit.Quote(strings.Repeat("A line with an escape.\n", 200_000))
	for api, body := range map[dialect.Dialect]string{
		responsesAPI: `{"instructions":` + prompt + `,"input":` + prompt + `}`,
		chatAPI:      `{"messages":[{"role":"system","content":` + prompt + `}]}`,
	} {
		spent := allocated(func() {
			mustParse(t, api, body).Vary(dialect.Variation{Temperature: "1", Instruction: "Think.", Hint: "Look."}).Reader()
		})
		if spent > len(prompt)/10 {
			t.Errorf("%s: allocated %d bytes for a prompt of %d", api.Name(), spent, len(prompt))
		}
	}
}
