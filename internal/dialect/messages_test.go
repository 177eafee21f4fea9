package dialect_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

func namedEvent(kind, members string) string {
	return "event: " + kind + "\n" + stream(`{"type":"`+kind+`"`+members+"}")
}

func blockStart(index int, block string) string {
	return namedEvent("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, index, block))
}

func blockDelta(index int, member, piece string) string {
	return namedEvent("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{%q:%s}`, index, member, jsonedit.Quote(piece)))
}

var messageStart = namedEvent("message_start", `,"message":{"id":"m1","model":"c","content":[],`+
	`"usage":{"input_tokens":5,"cache_read_input_tokens":20,"output_tokens":1,"service_tier":"priority"}}`)

func messageStream(reason string, events ...string) string {
	return messageStart + strings.Join(events, "") +
		namedEvent("message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"input_tokens":null,"output_tokens":9}`) + namedEvent("message_stop", "")
}

func textBlock(text string) string { return `{"type":"text","text":` + jsonedit.Quote(text) + "}" }

func wholeMessage(reason string, blocks ...string) string {
	return `{"content":[` + strings.Join(blocks, ",") + `],"stop_reason":"` + reason + `"}`
}

func TestReadMessages(t *testing.T) {
	const (
		use    = `{"type":"tool_use","name":"f","input":{"a":1}}`
		search = `{"type":"server_tool_use","name":"web_search","input":{}}`
	)
	var cases []readCase
	for _, c := range []struct {
		name, reason string
		blocks       []string
		want         sample
	}{
		{"text split by citations", "end_turn", []string{textBlock("4"), textBlock("2")}, says("42")},
		{"thinking", "stop_sequence", []string{`{"type":"thinking","thinking":"Hm"}`, `{"type":"redacted_thinking"}`, textBlock("4")}, says("4").after("Hm")},
		{"tools", "tool_use", []string{use, use}, calls("f", `{"a":1}`, "f", `{"a":1}`)},
		{"a server's tool", "end_turn", []string{textBlock("7?"), search, `{"type":"web_search_tool_result"}`, textBlock("4")}, says("4").after("7?")},
		{"an MCP tool", "end_turn", []string{`{"type":"mcp_tool_use","name":"f"}`, textBlock("4")}, says("4")},
		{"refusal", "refusal", nil, says("").ended(dialect.Refused)},
		{"token limit", "max_tokens", []string{textBlock("4")}, says("4").ended(dialect.CutOff)},
		{"paused", "pause_turn", []string{search}, says("").ended(dialect.CutOff)},
		{"schema not met", "schema_enforcement_failed", []string{use}, calls("f", `{"a":1}`).ended(dialect.CutOff)},
	} {
		var events []string
		for i, block := range c.blocks {
			events = append(events, blockStart(i, block))
		}
		cases = append(cases, readCase{c.name, wholeMessage(c.reason, c.blocks...), c.want}, readCase{c.name + ", streamed", messageStream(c.reason, events...), c.want})
	}
	empty := `{"type":"tool_use","name":"f","input":{}}`
	testReads(t, messagesAPI, append(cases,
		readCase{"deltas", messageStream("end_turn",
			blockStart(0, `{"type":"thinking"}`), blockDelta(0, "thinking", "H"), blockDelta(0, "thinking", "m"), blockDelta(0, "signature", "s"), messagesAPI.KeepAlive(),
			blockStart(1, textBlock("")), blockDelta(1, "text", "4\n"), blockDelta(1, "text", `"`)), says("4\n\"").after("Hm")},
		readCase{"input in pieces", messageStream("tool_use",
			blockStart(0, search), blockDelta(0, "partial_json", "[]"), blockStart(1, empty), blockDelta(1, "partial_json", `{"a"`), blockDelta(1, "partial_json", ":1}"),
			blockStart(2, empty), blockDelta(2, "partial_json", "")), calls("f", `{"a":1}`, "f", "{}")},
	))
}

func TestAReplyContinuesItsPrefill(t *testing.T) {
	r := mustParse(t, messagesAPI, `{"messages":[{"role":"user","content":"Sum?"},{"role":"assistant","content":"{\"sum\":"}]}`)
	for text, want := range map[string]string{"4}": `{"sum":4}`, `{"sum":4}`: `{"sum":4}`, "": ""} {
		same(t, r.Read(wholeMessage("end_turn", textBlock(text))).Samples[0].Text, want)
	}
}

func TestClaudeNeverRepeatsItsPrefill(t *testing.T) {
	r := mustParse(t, messagesAPI, `{"messages":[{"role":"assistant","content":"["}]}`)
	same(t, r.Read(`{"model":"claude-haiku-4-5","content":[` + textBlock("[1],[2]]") + "]}").Samples[0].Text, "[[1],[2]]")
}

func TestMessageDeltaGetsTheUsageAndTheVerdict(t *testing.T) {
	body := messageStream("end_turn", blockStart(0, `{"type":"thinking"}`), blockDelta(0, "signature", "a/b="))
	reply := mustParse(t, messagesAPI, "{}").Read(body)
	same(t, []any{reply.ID, reply.Model, reply.ServiceTier, reply.Usage.Tokens()}, []any{"m1", "c", "priority", dialect.Tokens{Input: 25, Output: 9, CachedInput: 20}})
	same(t, reply.Response(dialect.Winner{Usage: dialect.SumUsage(reply.Usage, reply.Usage), Verdict: "{}"}).String(),
		strings.Replace(body, `{"input_tokens":null,"output_tokens":9}`,
			`{"input_tokens":10,"cache_read_input_tokens":40,"output_tokens":18,"service_tier":"priority"},"self_consistency":{}`, 1))
}

func TestCheckRepeatableMessages(t *testing.T) {
	for members, want := range map[string]string{
		`"tools":[{"name":"f"},{"type":"bash_20250124"},{"type":"code_execution_20260120"}],"container":{"skills":[]}`: "",
		`"tools":[{"type":"allowed"}],"mcp_servers":[]`:                                                                "",
		`"tools":[{"type":"mail_20270101"}]`:                                                                           `"mail_20270101"`,
		`"tools":[{"type":"mcp_toolset"}]`:                                                                             `"mcp"`,
		`"mcp_servers":[{}]`:                                                                                           `"mcp"`,
		`"container":"c1"`:                                                                                             "container",
		`"container":{"id":"c1"}`:                                                                                      "container",
		`"max_tokens":0`:                                                                                               "no output",
		`"thread":{}`:                                                                                                  "thread",
	} {
		mentions(t, mustParse(t, messagesAPI, "{"+members+"}").CheckRepeatable([]string{"allowed"}), want)
	}
}

func TestPromptsWithSignedThinkingAreNotEdited(t *testing.T) {
	const refused = "signed thinking"
	for _, c := range []struct{ model, members, want string }{
		{"claude-sonnet-4-5", "", ""},
		{"claude-sonnet-5-20260630", "", ""},
		{"claude-opus-5-5", "", refused},
		{"anthropic/claude-fable-5.1", "", refused},
		{"claude-opus-5-5", `"thinking":{"type":"disabled"}`, ""},
		{"alias", `"thinking":{"type":"adaptive"}`, refused},
		{"alias", `"messages":[{"role":"assistant","content":[{"type":"redacted_thinking"}]}]`, refused},
		{"claude-opus-5-5", `"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}`, ""},
	} {
		mentions(t, mustParse(t, messagesAPI, "{"+c.members+"}").CheckPromptEdit(c.model), c.want)
	}
}

func TestUnsupportedParametersFollowTheVersion(t *testing.T) {
	for _, c := range []struct{ version, body, want string }{
		{"2023-06-01", "{}", ""},
		{"2023-06-01", `{"thinking":{"type":"enabled"}}`, "temperature"},
		{"2026-10-21", "{}", "temperature top_p top_k"},
		{"", "{}", ""},
	} {
		got := mustParse(t, messagesAPI, c.body).Unsupported("claude-haiku-4-5", http.Header{"Anthropic-Version": {c.version}})
		same(t, strings.Join(got, " "), c.want)
	}
}

func TestCacheControlComesBeforeTheHint(t *testing.T) {
	const (
		control = `"cache_control":{"type":"ephemeral"}`
		own     = `"cache_control":{"ttl":"1h"}`
		hint    = `{"type":"text","text":"\n\nH"}`
	)
	asks := func(content string) string { return `"messages":[{"role":"user","content":` + content + "}]" }
	for _, c := range []struct {
		name, hint, members, want string
		added                     bool
	}{
		{"no hint", "", asks(`"Q"`), asks(`"Q"`) + "," + control, true},
		{"named in the text", "", asks(jsonedit.Quote(control)), asks(jsonedit.Quote(control)) + "," + control, true},
		{"already on a block", "", asks(`[{` + own + `}]`), asks(`[{` + own + `}]`), false},
		{"text", "H", asks(`"Q"`), asks(`[{"type":"text","text":"Q",` + control + "}," + hint + "]"), true},
		{"tool result", "H", asks(`[{"type":"tool_result"}]`), asks(`[{"type":"tool_result",` + control + "}," + hint + "]"), true},
		{"the caller's moves", "H", own + "," + asks(`[{}]`), asks("[{" + own + "}," + hint + "]"), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, v := mustParse(t, messagesAPI, "{"+c.members+"}"), dialect.Variation{Cache: true, Hint: c.hint}
			same(t, []any{r.Vary(v).String(), r.Effects(v).CacheControl}, []any{"{" + c.want + "}", c.added})
		})
	}
}
