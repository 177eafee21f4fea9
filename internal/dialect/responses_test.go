package dialect_test

import (
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
)

func TestReadResponses(t *testing.T) {
	const shell = `{"type":"shell_call","call_id":"s","action":{"commands":["ls"]}}`
	incomplete := func(reason string) string {
		return `{"status":"incomplete","incomplete_details":{"reason":"` + reason + `"},"output":[` + message("4") + `]}`
	}
	cases := []readCase{
		{"text", response(message("4"), `{"type":"compaction"}`), says("4")},
		{"two messages", response(message("4"), message(""), message("2")), says("4\n\n2")},
		{"parts", response(`{"content":[{"text":"4","refusal":null},{"text":"2"}],"type":"message"}`), says("42")},
		{"reasoning", response(`{"type":"reasoning","summary":[{"text":"a"}],"content":[{"text":"b"}]}`, message("4")), says("4").after("a\n\nb")},
		{"commentary", response(`{"type":"message","phase":"commentary","content":[{"text":"Hm"}]}`, message("4")), says("4").after("Hm")},
		{"refusal", response(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), says("No.").ended(dialect.Refused)},
		{"cut off", incomplete("max_output_tokens"), says("4").ended(dialect.CutOff)},
		{"filtered", incomplete("content_filter"), says("4").ended(dialect.Refused)},
		{"queued", `{"status":"queued","output":[]}`, says("").ended(dialect.CutOff)},
		{"function", response(`{"type":"function_call","namespace":"crm","name":"f","arguments":"{}"}`), calls("crm.f", "{}")},
		{"custom tool", response(`{"type":"custom_tool_call","name":"sql","input":"select 1"}`), calls("sql", "select 1").custom()},
		{"approval", response(`{"type":"mcp_approval_request","server_label":"s","name":"f","arguments":"{}"}`), calls("s.f", "{}")},
		{"tool search", response(`{"type":"tool_search_call","execution":"client","arguments":{}}`), calls("tool_search", "{}")},
		{"hosted calls", response(`{"type":"web_search_call"}`, `{"type":"tool_search_call","execution":"server"}`, message("4")), says("4")},
		{"a call with its output", response(`{"type":"function_call","call_id":"c"}`, `{"type":"function_call_output","call_id":"c"}`, message("4")), says("4")},
		{"xAI's search", response(`{"type":"custom_tool_call","name":"x_keyword_search"}`, message("4")), says("4")},
		{"local shell", response(shell), calls("shell", `{"commands":["ls"]}`)},
		{
			"hosted shell beside a function of that name",
			response(`{"type":"function_call","call_id":"f","name":"shell"}`, shell, `{"type":"shell_call_output","call_id":"s"}`), calls("shell", ""),
		},
	}
	for _, c := range cases {
		cases = append(cases, readCase{c.name + ", streamed", terminal("completed", c.body), c.want})
	}
	item := stream(`{"type":"response.output_item.done","item":` + message("4") + "}")
	testReads(t, responsesAPI, append(cases,
		readCase{"items only in their own events", item + terminal("completed", response()), says("4")},
		readCase{"items in both", item + terminal("completed", response(message("4"))) + stream(endOfStream), says("4")},
		readCase{"status only in the event's name", terminal("incomplete", `{"output":[]}`), says("").ended(dialect.CutOff)},
	))
}

func TestTokenLimitOnAServerThatCallsEverythingCompleted(t *testing.T) {
	r := mustParse(t, responsesAPI, `{"max_output_tokens":16}`)
	for members, want := range map[string]dialect.Ending{
		`"usage":{"output_tokens":15}`:                           dialect.Finished,
		`"usage":{"output_tokens":16}`:                           dialect.CutOff,
		`"usage":{"output_tokens":16},"incomplete_details":null`: dialect.CutOff,
	} {
		same(t, r.Read(`{"status":"completed","output":[],` + members + "}").Samples[0].Ending, want)
	}
}

func TestACallersToolMayShareItsNameWithAHostedOne(t *testing.T) {
	r := mustParse(t, responsesAPI, `{"tools":[{"type":"custom","name":"web_search"}]}`)
	same(t, samplesOf(r.Read(response(`{"type":"custom_tool_call","name":"web_search"}`))), []sample{calls("web_search", "").custom()})
}

func TestStored(t *testing.T) {
	for _, c := range []struct {
		api            dialect.Dialect
		request, reply string
		want           bool
	}{
		{responsesAPI, `{}`, `{"store":true}`, true},
		{responsesAPI, `{}`, `{}`, false},
		{responsesAPI, `{"store":true}`, `{"store":false}`, false},
		{responsesAPI, `{"store":false}`, `{"store":true}`, false},
		{chatAPI, `{"store":true}`, `{}`, true},
		{chatAPI, `{}`, `{}`, false},
	} {
		same(t, mustParse(t, c.api, c.request).Read(c.reply).Stored, c.want)
	}
}

func TestCutStreamKeepsWhatIsNeededToDeleteIt(t *testing.T) {
	body := terminal("created", `{"id":"r1","model":"m","store":true}`) + stream(`{"type":"response.output_item.added"}`) + "data: {"
	reply := mustParse(t, responsesAPI, "{}").Read(body)
	same(t, []any{reply.Err, reply.ID, reply.Model, reply.Stored, reply.Generated}, []any{dialect.ErrBroken, "r1", "m", true, true})
}

func TestWriteResponsesChangesOnlyUsageAndVerdict(t *testing.T) {
	const whole = `{ "id":"r\u0031", "usage" : {"total_tokens":1}, "output":[], "x":1.50 }`
	edit := strings.NewReplacer(`{"total_tokens":1}`, `{"total_tokens":5}`, "1.50", `1.50,"self_consistency":{}`).Replace
	r := mustParse(t, responsesAPI, "{}")
	for _, body := range []string{"\n" + whole + "\n", ": hi\n\n" + terminal("created", "{}") + terminal("completed", whole) + stream(endOfStream)} {
		same(t, r.Read(body).Response(dialect.Winner{Usage: `{"total_tokens":5}`, Verdict: "{}"}).String(), edit(body))
	}
	same(t, r.Read(whole).Response(dialect.Winner{Verdict: "{}"}).String(), strings.Replace(whole, "1.50", `1.50,"self_consistency":{}`, 1))
}
