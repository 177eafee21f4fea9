package dialect_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// numbered repeats a format with commas between, filling in 0, 1, 2 and so on.
func numbered(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for body, want := range map[string]string{
		" \n":                                 "empty",
		"\ufeff{}":                            "byte-order mark",
		"[]":                                  "does not start with {",
		`{"a":`:                               "not valid JSON",
		"{} {}":                               "more follows",
		`{"n":1,"\u006e":9}`:                  `"n" twice`,
		`{"Stream":true}`:                     `read as "stream"`,
		`{"MAX_TOKENS":9}`:                    `read as "max_tokens"`,
		`{"ſeed":9}`:                          `read as "seed"`,
		nested(jsonedit.MaxDepth):             "",
		nested(jsonedit.MaxDepth + 1):         "512 levels",
		`{"a":` + strings.Repeat("[", 10<<20): "512 levels",
		`{"a":"\"` + strings.Repeat("[", 600) + `"}`:          "",
		"{" + numbered(`"%d":0`, jsonedit.MaxMembers) + "}":   "",
		"{" + numbered(`"%d":0`, jsonedit.MaxMembers+1) + "}": "1000 top-level keys",
		`{"model":"` + strings.Repeat("m", 513) + `"}`:        "longer than 512",
	} {
		_, err := dialect.Parse(chatAPI, body)
		mentions(t, err, want)
	}
}

func TestParseDescribesTheRequest(t *testing.T) {
	r := mustParse(t, responsesAPI, `{"model":"a\/b","stream":true,"reasoning":{"effort":"low"},"max_output_tokens":1e30,
		"temperature":0.0,"tools":[ ],"previous_response_id":"r1","top_p":null}`)
	same(t, []any{r.Model, r.Stream, r.Effort, r.MaxOutputTokens, r.TakesN, r.HidesUsage}, []any{"a/b", true, "low", math.MaxInt32, false, false})
	same(t, []any{r.Greedy(), r.HasTools(), r.Follows, r.Has("top_p")}, []any{true, false, "r1", false})

	r = mustParse(t, chatAPI, `{"reasoning_effort":"high","max_completion_tokens":-1,"max_tokens":7,"functions":[{}]}`)
	same(t, []any{r.Effort, r.MaxOutputTokens, r.TakesN, r.Greedy(), r.HasTools()}, []any{"high", 7, true, false, true})

	for options, want := range map[string]bool{
		`null`: true, `{"include_usage":true}`: false, `{"include_usage":true,"include_usage":false}`: true,
	} {
		same(t, mustParse(t, chatAPI, `{"stream":true,"stream_options":`+options+"}").HidesUsage, want)
	}
}

func TestSummarizeReadsRepeatedKeysAsAServerWould(t *testing.T) {
	body := `{"model":"a","model":"b","max_tokens":5,"background":true}`
	got, err := dialect.Summarize(body)
	mentions(t, err, "")
	same(t, got, dialect.Summary{Model: "b", PromptTokens: dialect.EstimateTokens(len(body)), MaxOutputTokens: 5, Background: true})
	_, err = dialect.Summarize("model=a")
	mentions(t, err, "one JSON object")
}

func TestPromptTokensCountsFilesNotTheirBytes(t *testing.T) {
	file, prose := strings.Repeat("QUJD", 100_000), strings.Repeat("abc ", 100_000)
	for _, c := range []struct {
		members string
		want    int
	}{
		{`"input":"` + prose + `"`, 100_000},
		{`"input":"what is ;base64,` + prose + `"`, 100_000},
		{`"data":"` + prose + `"`, 100_000},
		{`"url":"data:image/png;base64,` + file + `"`, 1000},
		{`"file_data":"data:application/pdf;base64,` + file + `"`, 1000},
		{`"a":{"data": "` + file + `"},"b":{"data":"` + file + `"}`, 2000},
	} {
		if got := mustParse(t, chatAPI, "{"+c.members+"}").PromptTokens(); got < c.want || got > c.want+20 {
			t.Errorf("%.40s: got %d tokens, want about %d", c.members, got, c.want)
		}
	}
}

func TestCheckRepeatable(t *testing.T) {
	for members, want := range map[string]string{
		`"conversation":null,"background":false,"n":1.0`: "",
		`"conversation":{"id":"c"}`:                      "conversation",
		`"background":true`:                              "background",
		`"n":2`:                                          "several choices",
		`"n":"2"`:                                        "several choices",
		`"prompt_cache_options":{"prewarm":true}`:        "prewarm",
		`"agent_reference":{"name":"a"}`:                 "stored agent",
		`"agent":{}`:                                     "stored agent",
		`"prompt":{"id":"p"}`:                            "stored prompt",
		`"prompt":{"id":"p"},"tools":[]`:                 "",
		`"prompt":{"id":"p"},"tool_choice":"none"`:       "",
	} {
		mentions(t, mustParse(t, responsesAPI, "{"+members+"}").CheckRepeatable(nil), want)
	}
	for tool, want := range map[string]string{
		`"type":"function","name":"mcp"`:                              "",
		`"type":"web_search_preview_2025_03_11"`:                      "",
		`"type":"code_interpreter","container":{"type":"auto"}`:       "",
		`"type":"shell","environment":{"type":"local"}`:               "",
		`"type":"allowed"`:                                            "",
		`"type":"mcp"`:                                                `"mcp"`,
		`"type":"invented"`:                                           `"invented"`,
		`"type":"function","type":"mcp"`:                              `"mcp"`,
		numbered(`"%d":0`, 2000) + `,"type":"mcp"`:                    `"mcp"`,
		`"type":"code_interpreter","container":"cntr_1"`:              "code_interpreter",
		`"type":"shell","environment":{"type":"container_reference"}`: "shell",
		`"type":"shell","environment":{"type":"container_auto","network_policy":{"type":"allowlist"}}`: "shell",
	} {
		for _, body := range []string{
			`{"tools":[{"type":"custom"},{%s}]}`,
			`{"input":[{"role":"user"},{"type":"additional_tools","tools":[{%s}]}]}`,
			`{"input":[{"tools":[{%s}],"type":"tool_search_output"}]}`,
		} {
			r := mustParse(t, responsesAPI, strings.Replace(body, "%s", tool, 1))
			mentions(t, r.CheckRepeatable([]string{"allowed"}), want)
			same(t, r.HasTools(), true)
		}
	}
}

func TestAnApprovedMCPCallIsNotRepeatable(t *testing.T) {
	for item, want := range map[string]string{
		`"type":"mcp_approval_response","approve":true`:    `"mcp"`,
		`"type":"mcp_approval_response","approve":false`:   "",
		`"type":"mcp_list_tools","tools":[{"type":"odd"}]`: "",
	} {
		r := mustParse(t, responsesAPI, `{"input":[{`+item+"}]}")
		mentions(t, r.CheckRepeatable(nil), want)
		mentions(t, r.CheckRepeatable([]string{"mcp"}), "")
	}
}

func TestPrompt(t *testing.T) {
	const messages = `[{"role":"developer","content":"Be brief."},{"role":"user","content":"Old?"},
		{"role":"user","content":[{"text":"New"},{"type":"image_url"},{"text":"?"}]},{"role":"assistant","content":"Hm"}]`
	same(t, mustParse(t, chatAPI, `{"messages":`+messages+"}").Prompt(), dialect.Prompt{System: "Be brief.", Question: "New?"})
	same(t, mustParse(t, responsesAPI, `{"instructions":"Hi.","input":`+messages+"}").Prompt(), dialect.Prompt{System: "Hi.\n\nBe brief.", Question: "New?"})
	same(t, mustParse(t, responsesAPI, `{"input":"Why?"}`).Prompt(), dialect.Prompt{Question: "Why?"})
}

func TestAskKeepsOnlyTheModelAndStreaming(t *testing.T) {
	for _, d := range allAPIs {
		want := dialect.Prompt{System: `Say "which".`, Question: "<a>\n<b>"}
		r := mustParse(t, d, `{"model":"m","stream":true,"tools":[{}],"store":true}`).Ask(want)
		r = mustParse(t, d, r.Vary(dialect.Variation{}).String())
		same(t, []any{r.Prompt(), r.Model, r.Stream, r.HasTools(), r.Get("store") == "true"}, []any{want, "m", true, false, false})
	}
}

func TestAskKeepsPrivacySettings(t *testing.T) {
	const private = `"provider":{"only":["a"]},"store":false,"safety_identifier":"s","cache_salt":"c","inference_geo":"us"`
	for _, d := range allAPIs {
		asked := decode(t, mustParse(t, d, "{"+private+"}").Ask(dialect.Prompt{}).Body())
		for name, want := range decode(t, "{"+private+"}") {
			same(t, asked[name], want)
		}
	}
}

func TestPromptHasToolCallsWithTheirResults(t *testing.T) {
	const question = `{"role":"user","content":"Q"},`
	for d, body := range map[dialect.Dialect]string{
		chatAPI: `{"messages":[` + question + `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"a","content":"R"},{"role":"tool","tool_call_id":"b","content":"S"}]}`,
		responsesAPI: `{"input":[` + question + `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
			{"type":"function_call_output","call_id":"a","output":"R"},{"type":"function_call_output","call_id":"b","output":[{"text":"S"}]}]}`,
		messagesAPI: `{"messages":[` + question + `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"a","content":"R"},{"type":"tool_result","tool_use_id":"b","content":[{"text":"S"}]}]}]}`,
	} {
		same(t, mustParse(t, d, body).Prompt(), dialect.Prompt{Question: "Q", Tools: []dialect.ToolUse{{Name: "f", Arguments: "{}", Result: "R"}, {Result: "S"}}})
	}
}

func TestPromptKeepsOnlyTheLatestToolResults(t *testing.T) {
	results := numbered(`{"role":"tool","content":"%d`+strings.Repeat("é", 20_000)+`"}`, 10)
	var starts string
	for _, use := range mustParse(t, chatAPI, `{"messages":[`+results+"]}").Prompt().Tools {
		starts += use.Result[:1]
		same(t, strings.HasSuffix(use.Result, "é [cut]"), true)
	}
	same(t, starts, "789")
}

func TestModerationRulesOutN(t *testing.T) {
	same(t, mustParse(t, chatAPI, `{"moderation":{}}`).TakesN, false)
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"model":"m","seed":1,"stream":true,"stream_options":{},"messages":[ {"role":"system","content":[{"text":"a"}]}]}`)
	f.Add(`{"top_p":1 , "instructions":"\\","input":[{"role":"user","content":"x"}],"tools":[{"type":"shell"}]}`)
	f.Add(`{"system":[{}],"cache_control":{},"messages":[{"role":"user","content":[{"type":"tool_result"}]},{"role":"assistant"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, d := range allAPIs {
			r, err := dialect.Parse(d, body)
			if err != nil {
				return
			}
			same(t, json.Valid([]byte(body)), true)
			same(t, r.Vary(dialect.Variation{}).String(), body)
			_, _ = r.CheckRepeatable(nil), r.CheckPromptEdit(r.Model)
			decode(t, r.Ask(r.Prompt()).Vary(dialect.Variation{}).String())
			v := dialect.Variation{Model: "other", Temperature: "1", Instruction: `"`, Hint: `\`, Cache: true, IDSuffix: "-1", SeedOffset: 1, N: 2, Usage: true, Drop: []string{"top_p"}}
			varied := decode(t, r.Vary(v).String())
			same(t, []any{varied["model"], varied["top_p"]}, []any{"other", nil})
		}
	})
}
