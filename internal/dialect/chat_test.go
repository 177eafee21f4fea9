package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

func TestReadChat(t *testing.T) {
	const call = `{"index":0,"id":"x","function":{"name":"f","arguments":"{}"}}`
	testReads(t, chatAPI, []readCase{
		{"text", completed(`{"content":"caf\u00e9\n","refusal":null,"tool_calls":null}`, "stop"), says("café\n")},
		{"leading space", "\ufeff\n \n" + completed(`{"content":"4"}`, "stop"), says("4")},
		{"no finish reason", completed(`{"content":"4","refusal":"","function_call":{"name":"","arguments":""}}`, ""), says("4")},
		{"empty error", `{"error":{"message":"","code":null},"choices":[{"message":{"content":"4"}}]}`, says("4")},
		{"cut off", completed(`{"content":"4"}`, "length"), says("4").ended(dialect.CutOff)},
		{"unknown ending", completed(`{"content":"4"}`, "looping"), says("4").ended(dialect.CutOff)},
		{"ending in capitals", completed(`{"content":"4"}`, "EOS"), says("4")},
		{"refusal", completed(`{"content":null,"refusal":"No."}`, "stop"), says("No.").ended(dialect.Refused)},
		{"filtered", `{"choices":[{"finish_reason":"content_filter"}]}`, says("").ended(dialect.Refused)},
		{"reasoning twice", completed(`{"content":"4","reasoning":"Hm","reasoning_content":"Hm"}`, "stop"), says("4").after("Hm")},
		{"parts", completed(`{"content":[{"type":"thinking","thinking":[{"text":"Hm"}]},{"type":"text","text":"4"}]}`, "stop"), says("4").after("Hm")},
		{"audio", completed(`{"audio":{"transcript":"4"}}`, "stop"), says("4")},
		{"calls with one index and id", completed(`{"tool_calls":[`+call+","+call+`]}`, "tool_calls"), calls("f", "{}", "f", "{}")},
		{"arguments as an object", completed(`{"tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}]}`, "stop"), calls("f", `{"a":1}`)},
		{"custom tool", completed(`{"tool_calls":[{"custom":{"name":"sql","input":"select 1"}}]}`, "stop"), calls("sql", "select 1").custom()},
		{"legacy call", completed(`{"function_call":{"name":"f","arguments":"{}"}}`, "function_call"), calls("f", "{}")},
	})
}

func TestReadChatStream(t *testing.T) {
	a, b, end := delta(0, `{"content":"4"}`), delta(0, `{"content":"2"}`), stop(0, "stop")
	testReads(t, chatAPI, []readCase{
		{"text", stream(a, b, end, endOfStream), says("42")},
		{"CRLF", strings.ReplaceAll(stream(a, b, end), "\n", "\r\n"), says("42")},
		{"byte-order mark", "\ufeff" + stream(a, end), says("4")},
		{"no space, no last line break", "data:" + a + "\n\ndata:" + end, says("4")},
		{"comments and pings", ": hello\n\nevent: ping\ndata: pong\n\nid: 1\n" + stream(a, `{"type":"ping"}`, end), says("4")},
		{"data on several lines", "data: {\"choices\":\ndata:\n: aside\ndata: [{\"delta\":{\"content\":\"4\"}}]}\n\n" + stream(end), says("4")},
		{"opening without choices", stream(`{"id":"","choices":[]}`, a, end), says("4")},
		{"no finish reason", stream(a, endOfStream), says("4")},
		{"more after the end", stream(a, end, endOfStream, b, "junk"), says("4")},
		{"chunk after the finish", stream(a, stop(0, "length"), delta(0, "{}")), says("4").ended(dialect.CutOff)},
		{"refusal", stream(delta(0, `{"refusal":"N"}`), delta(0, `{"refusal":"o"}`), end), says("No").ended(dialect.Refused)},
		{"legacy call", stream(delta(0, `{"function_call":{"name":"f"}}`), delta(0, `{"function_call":{"arguments":"{}"}}`), end), calls("f", "{}")},
	})
}

func TestToolCallFragments(t *testing.T) {
	// Each fragment is an index, id, name and arguments, with nothing for those left out.
	fragments := func(specs ...string) string {
		var data []string
		for _, spec := range specs {
			f := strings.Split(spec, "|")
			index := ""
			if f[0] != "" {
				index = `"index":` + f[0] + ","
			}
			data = append(data, delta(0, `{"tool_calls":[{`+index+`"id":"`+f[1]+`","function":{"name":"`+f[2]+`","arguments":"`+f[3]+`"}}]}`))
		}
		return stream(append(data, stop(0, "tool_calls"))...)
	}
	testReads(t, chatAPI, []readCase{
		{"by index", fragments("0|a|f|", "1|b|g|[", "0|||{}", "1|||]"), calls("f", "{}", "g", "[]")},
		{"by id", fragments("0|a|f|{", "0|b|g|[", "0|a||}", "0|b||]"), calls("f", "{}", "g", "[]")},
		{"one index", fragments("0|a|f|{", "0|||}", "0|b|f|[", "0|||]"), calls("f", "{}", "f", "[]")},
		{"late id", fragments("0||f|{", "0|a||}", "0|b|g|[]"), calls("f", "{}", "g", "[]")},
		{"new id each time", fragments("0|a|f|{", "0|b||}"), calls("f", "{}")},
		{"neither index nor id", fragments("||f|{}", "||f|{}", "||g|{", "|||}"), calls("f", "{}", "f", "{}", "g", "{}")},
		{"repeated name", fragments("0|a|f|{", "0|a|f|}"), calls("f", "{}")},
		{"split name", fragments("0|a|get_|", "0||time|{}"), calls("get_time", "{}")},
	})
}

func TestChoicesOfAWholeReplyNeverMerge(t *testing.T) {
	reply := mustParse(t, chatAPI, "{}").Read(`{"choices":[{"index":0,"message":{"content":"a"}},{"index":0,"message":{"content":"b"}}]}`)
	same(t, samplesOf(reply), []sample{says("a"), says("b")})
	same(t, reply.Response(dialect.Winner{Sample: 1, Verdict: "{}"}).String(), `{"choices":[{"index":0,"message":{"content":"b"}}],"self_consistency":{}}`)
}

func TestUsageOfAStreamWithSeveralChoices(t *testing.T) {
	const alone, beside = `{"choices":[],"usage":{"total_tokens":3}}`, `{"choices":[{"index":1}],"usage":{"total_tokens":2}}`
	for body, want := range map[string]int64{
		stream(stop(0, "stop"), alone, stop(1, "stop"), alone):  6, // one report for each choice
		stream(beside, stop(0, "stop"), stop(1, "stop"), alone): 3, // a running total
	} {
		same(t, mustParse(t, chatAPI, "{}").Read(body).Usage.Tokens().Total(), want)
	}
}

func TestUsageOutsideItsUsualPlace(t *testing.T) {
	const usage = `"usage":{"total_tokens":3}`
	for _, chunk := range []string{`{"choices":[{` + usage + `}]}`, `{"choices":[{}],"x_groq":{` + usage + "}}"} {
		same(t, mustParse(t, chatAPI, "{}").Read(stream(chunk, endOfStream)).Usage.Tokens().Total(), 3)
	}
}

// Chunks that repeat an earlier one are matched rather than parsed. Numbering
// them makes each one different.
func TestRepeatedChunksReadAsParsedOnesDo(t *testing.T) {
	deltas := []string{
		`{"content":%s}`, `{"role":"assistant","content":"","reasoning":%s}`, `{"reasoning":%[1]s,"reasoning_content":%[1]s}`,
		`{"reasoning":"","reasoning_content":%s}`, `{"content":%[1]s,"refusal":%[1]s}`, `{"content":[{"text":%s}]}`,
		`{"tool_calls":[{"index":1,"function":{"arguments":%s}}]}`, `{"tool_calls":[{"index":1,"id":%[1]s,"function":{"name":"f","arguments":%[1]s}}]}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		var plain, distinct []string
		for range rapid.IntRange(1, 6).Draw(t, "runs") {
			index, format := rapid.IntRange(0, 1).Draw(t, "choice"), rapid.SampledFrom(deltas).Draw(t, "delta")
			for _, text := range rapid.SliceOfN(anyText, 1, 4).Draw(t, "texts") {
				chunk := delta(index, fmt.Sprintf(format, jsonedit.Quote(text)))
				plain, distinct = append(plain, chunk), append(distinct, fmt.Sprintf(`{"number":%d,%s`, len(plain), chunk[1:]))
			}
		}
		r := mustParse(t, chatAPI, "{}")
		same(t, outcome(r.Read(stream(append(plain, endOfStream)...))), outcome(r.Read(stream(append(distinct, endOfStream)...))))
	})
}

func TestWriteChatStream(t *testing.T) {
	const (
		shown, hidden = `{"stream":true,"stream_options":{"include_usage":true}}`, `{"stream":true}`
		added         = `{"stream":true,"user":"the proxy asks for usage"}`
		own, total    = `"usage":{"total_tokens":1}`, `"usage":{"total_tokens":5}`
		verdict       = `"self_consistency":{}`
		none          = `{"choices":[]}`
	)
	with := func(object string, members ...string) string {
		return object[:len(object)-1] + "," + strings.Join(members, ",") + "}"
	}
	a, b, end := delta(0, `{"content":"a"}`), delta(1, `{"content":"b"}`), stop(0, "stop")
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, c := range []struct {
		name, request string
		sample        int
		body, want    string
	}{
		{"usage chunk", shown, 0, stream(a, end, with(none, own), endOfStream), stream(a, end, with(none, total, verdict), endOfStream)},
		{"hidden usage chunk", added, 0, stream(a, end, with(none, own), endOfStream), stream(a, with(end, verdict), endOfStream)},
		{"unprompted usage chunk", hidden, 0, stream(a, end, with(none, own)), stream(a, end, with(none, total, verdict))},
		{"unprompted usage with the loser", hidden, 0, stream(end, with(stop(1, "stop"), own)), stream(with(end, verdict))},
		{"hidden usage throughout", added, 0, stream(with(none, own), a, with(none, own), end), stream(a, with(end, verdict))},
		{"usage beside a choice", hidden, 0, stream(with(a, own), with(end, own)), stream(with(a, own), with(end, total, verdict))},
		{"usage before the last chunk", shown, 0, stream(with(end, own), none), stream(with(end, total), with(none, verdict))},
		{"no usage", hidden, 0, stream(a, end), stream(a, with(end, verdict))},
		{"trailing ping", hidden, 0, stream(end, `{"type":"ping"}`, endOfStream, a), stream(with(end, verdict), `{"type":"ping"}`, endOfStream, a)},
		{"CRLF", hidden, 0, crlf(": hi\nid: 7\n" + stream(end)), crlf(": hi\nid: 7\n" + stream(with(end, verdict)))},
		{"left open", hidden, 0, "data:" + end, "data:" + with(end, verdict) + "\n\n"},
		{"several lines", hidden, 0, "data: {\nid: 7\ndata: " + end[1:] + "\n\n", "data: { " + with(end, verdict)[1:] + "\nid: 7\n\n"},
		{"first of two", hidden, 0, stream(a, b, end, stop(1, "stop"), endOfStream), stream(a, with(end, verdict), endOfStream)},
		{
			"second of two, usage with the loser", shown, 1, stream(a, b, stop(1, "stop"), with(end, own)),
			stream(delta(0, `{"content":"b"}`), end, with(none, total, verdict)),
		},
		{
			"two in one chunk", hidden, 1, stream(`{"choices":[{"index":1,"x":1},{"index":0,"x":0}]}`, endOfStream),
			stream(with(`{"choices":[{"index":0,"x":1}]}`, verdict), endOfStream),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			reply := mustParse(t, chatAPI, c.request).Read(c.body)
			mentions(t, reply.Err, "")
			same(t, reply.Response(dialect.Winner{Sample: c.sample, Usage: `{"total_tokens":5}`, Verdict: "{}", HideUsage: c.request == added}).String(), c.want)
		})
	}
}
