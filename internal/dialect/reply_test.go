package dialect_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

func TestBrokenReplies(t *testing.T) {
	text := delta(0, `{"content":"4"}`)
	for api, bodies := range map[dialect.Dialect][]string{
		chatAPI: {
			`{"choices":[]}`, `{"choices":[null]}`, completed("{}", "error"), stream(text), stream(endOfStream),
			stream(text, `{"choi`, endOfStream), stream(text) + "event: message\n" + stream("{", endOfStream),
			stream(stop(0, "stop"), delta(1, "{}")), stream(stop(1000, "stop")),
			stream(`{"choices":[{"delta":{"content":"a`+"\ndata: "+`b"}}]}`, endOfStream),
		},
		messagesAPI: {
			`{"content":null}`, messageStart, messageStart + namedEvent("message_stop", ""), messageStream("end_turn", stream("{")),
			messageStart + namedEvent("message_delta", `,"delta":{}`),
		},
		responsesAPI: {
			`{"status":"completed"}`, terminal("created", response()), strings.TrimSuffix(terminal("completed", response()), "}\n\n"),
			stream(`{"type":"response.output_item.done","item":{`) + terminal("completed", response()),
		},
	} {
		for _, body := range append(bodies, "", "<html>Bad gateway</html>", "{", "{}", "[]") {
			if reply := mustParse(t, api, "{}").Read(body); !errors.Is(reply.Err, dialect.ErrBroken) || reply.Samples != nil {
				t.Errorf("%s %q: got %v and %v", api.Name(), body, reply.Err, reply.Samples)
			}
		}
	}
}

func TestErrorsInsideSuccessfulReplies(t *testing.T) {
	const detail = `{"message":"Slow down.","code":"rate_limit_exceeded"}`
	const problem = `{"error":` + detail + "}"
	text := stream(delta(0, `{"content":"4"}`))
	for _, c := range []struct {
		name      string
		api       dialect.Dialect
		body      string
		generated bool
	}{
		{"whole", chatAPI, problem, false},
		{"flat", chatAPI, `{"object":"error","message":"Slow down.","code":429}`, false},
		{"in a choice", chatAPI, `{"choices":[{"message":{"content":"4"},"error":` + detail + `}]}`, true},
		{"after the finish", chatAPI, text + stream(stop(0, "stop"), problem, endOfStream), true},
		{"flat chunk", chatAPI, text + stream(`{"object":"error","message":"Slow down.","code":429}`, endOfStream), true},
		{"named event", chatAPI, "event: error\n" + stream(detail), false},
		{"error field", chatAPI, text + "error: " + detail + "\n\n" + stream(endOfStream), true},
		{"before junk", chatAPI, stream(problem, `{"choices":[1]}`, `{"error":"later"}`), false},
		{"whole", messagesAPI, problem, false},
		{"after the start", messagesAPI, messageStart + namedEvent("error", `,"error":`+detail), true},
		{"whole", responsesAPI, problem, false},
		{"failed", responsesAPI, terminal("failed", `{"output":[{}],"error":`+detail+"}"), true},
		{"failed, then why", responsesAPI, terminal("failed", `{"error":null}`) + stream(`{"type":"error","error":`+detail+"}"), false},
		{"why, then failed", responsesAPI, "event: error\n" + stream(detail) + terminal("failed", "{}"), false},
		{"untyped", responsesAPI, stream(`{"type":"response.output_text.delta"}`, problem) + terminal("completed", response()), true},
	} {
		t.Run(c.api.Name()+" "+c.name, func(t *testing.T) {
			reply := mustParse(t, c.api, "{}").Read(c.body)
			p, ok := errors.AsType[*dialect.Problem](reply.Err)
			if !ok {
				t.Fatalf("got %v, want a Problem", reply.Err)
			}
			same(t, []any{p.Message, p.Status(), reply.Generated, len(reply.Samples)}, []any{"Slow down.", 429, c.generated, 0})
		})
	}
}

func TestFailedStreamKeepsItsUsage(t *testing.T) {
	body := stream(`{"type":"error","message":"x"}`) + terminal("failed", `{"usage":{"input_tokens":3}}`)
	same(t, mustParse(t, responsesAPI, "{}").Read(body).Usage.Tokens(), dialect.Tokens{Input: 3})
}

// At these sizes, work that grew with the square of the input would outlast the test's time limit.
func TestHugeReplies(t *testing.T) {
	const many = 200_000
	repeat := func(element string) string { return strings.Repeat(element+",", many) + element }
	for _, c := range []struct {
		name    string
		api     dialect.Dialect
		body    string
		samples int
	}{
		{"events", chatAPI, strings.Repeat(stream(delta(0, `{"content":"a"}`)), many/4) + stream(stop(999, "stop"), endOfStream), 2},
		{"data lines", chatAPI, "data: {\"choices\":[{}],\"x\":[\n" + strings.Repeat("data: 0,\n", many) + stream("0]}", endOfStream), 1},
		{"choices", chatAPI, `{"choices":[` + repeat("{}") + "]}", 0},
		{"one choice often", chatAPI, stream(`{"choices":[`+repeat(`{"index":0}`)+`,{"index":1}]}`, endOfStream), 2},
		{"calls", chatAPI, completed(`{"tool_calls":[`+repeat("{}")+"]}", "stop"), 0},
		{"fragments", chatAPI, stream(delta(0, `{"tool_calls":[`+numbered(`{"index":%d}`, dialect.MaxCalls)+","+repeat(`{"index":0}`)+"]}"), endOfStream), 1},
		{"members", chatAPI, `{"choices":[{}],` + numbered(`"%d":0`, many) + "}", 0},
		{"usage", chatAPI, `{"choices":[{}],"usage":{` + numbered(`"%d":0`, many) + "}}", 1},
		{"depth", chatAPI, stream(`{"choices":`+strings.Repeat("[", 10<<20), endOfStream), 0},
		{"depth", responsesAPI, terminal("completed", nested(2<<20)), 0},
		{"items", responsesAPI, response(numbered(`{"type":"shell_call","call_id":"%d"}`, many/4), repeat(`{"type":"shell_call_output"}`)), 1},
	} {
		t.Run(c.api.Name()+" "+c.name, func(t *testing.T) {
			reply := mustParse(t, c.api, "{}").Read(c.body)
			if same(t, len(reply.Samples), c.samples); c.samples > 0 {
				written := reply.Response(dialect.Winner{Usage: dialect.SumUsage(reply.Usage, reply.Usage), Verdict: "{}"}).String()
				same(t, strings.Count(written, dialect.VerdictKey), 1)
			}
		})
	}
}

func drawSample(t *rapid.T) sample {
	s := says(anyText.Draw(t, "text")).after(anyText.Draw(t, "reasoning")).ended(rapid.SampledFrom([]dialect.Ending{dialect.Finished, dialect.CutOff}).Draw(t, "ending"))
	for range rapid.IntRange(0, 2).Draw(t, "calls") {
		s.Calls = append(s.Calls, calls("f", anyText.Draw(t, "arguments")).Calls...)
	}
	return s
}

// pieces cuts text in two, as JSON strings.
func pieces(t *rapid.T, text string) []string {
	runes := []rune(text)
	at := rapid.IntRange(0, len(runes)).Draw(t, "cut")
	return []string{jsonedit.Quote(string(runes[:at])), jsonedit.Quote(string(runes[at:]))}
}

// asChat writes samples as a whole reply, and as a stream that interleaves them.
func asChat(t *rapid.T, samples []sample) (whole, streamed string) {
	var choices, data []string
	var queues [][]string
	for i, s := range samples {
		var queue, toolCalls []string
		add := func(format, text string) {
			for _, piece := range pieces(t, text) {
				queue = append(queue, delta(i, fmt.Sprintf(format, piece)))
			}
		}
		add(`{"reasoning":%s}`, s.Reasoning)
		add(`{"content":%s}`, s.Text)
		for k, call := range s.Calls {
			toolCalls = append(toolCalls, `{"function":{"name":"f","arguments":`+jsonedit.Quote(call.Arguments)+"}}")
			add(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"name":"f","arguments":%%s}}]}`, k), call.Arguments)
		}
		reason := map[dialect.Ending]string{dialect.Finished: "stop", dialect.CutOff: "length"}[s.Ending]
		queues = append(queues, append(queue, stop(i, reason)))
		choices = append(choices, fmt.Sprintf(`{"index":%d,"finish_reason":%q,"message":{"content":%s,"reasoning":%s,"tool_calls":[%s]}}`,
			i, reason, jsonedit.Quote(s.Text), jsonedit.Quote(s.Reasoning), strings.Join(toolCalls, ",")))
	}
	for len(queues) > 0 {
		i := rapid.IntRange(0, len(queues)-1).Draw(t, "turn")
		if data, queues[i] = append(data, queues[i][0]), queues[i][1:]; len(queues[i]) == 0 {
			queues = append(queues[:i], queues[i+1:]...)
		}
	}
	const rest = `"id":"r1","usage":` + benchUsage + "}"
	return `{"choices":[` + strings.Join(choices, ",") + "]," + rest, stream(append(data, `{"choices":[],`+rest, endOfStream)...)
}

func asResponses(t *rapid.T, s sample) (whole, streamed string) {
	items := []string{`{"type":"reasoning","summary":[{"text":` + jsonedit.Quote(s.Reasoning) + "}]}", message(s.Text)}
	for _, call := range s.Calls {
		items = append(items, `{"type":"function_call","name":"f","arguments":`+jsonedit.Quote(call.Arguments)+"}")
	}
	for _, item := range items {
		streamed += stream(`{"type":"response.output_item.done","item":` + item + "}")
	}
	status, output := map[dialect.Ending]string{dialect.Finished: "completed", dialect.CutOff: "incomplete"}[s.Ending], strings.Join(items, ",")
	const format = `{"id":"r1","status":%q,"output":[%s],"usage":` + benchUsage + "}"
	last := fmt.Sprintf(format, status, rapid.SampledFrom([]string{output, ""}).Draw(t, "last output"))
	return fmt.Sprintf(format, status, output), streamed + terminal(status, last)
}

func TestStreamedAndWholeRepliesReadAndWriteAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		api := responsesAPI
		samples := []sample{drawSample(t)}
		whole, streamed := asResponses(t, samples[0])
		if rapid.Bool().Draw(t, "chat") {
			for range rapid.IntRange(0, 3).Draw(t, "more") {
				samples = append(samples, drawSample(t))
			}
			api = chatAPI
			whole, streamed = asChat(t, samples)
		}
		r := mustParse(t, api, "{}")
		w := dialect.Winner{Sample: rapid.IntRange(0, len(samples)-1).Draw(t, "winner"), Usage: `{"total_tokens":7}`, Verdict: `{"tie":false}`}
		for _, body := range []string{whole, streamed, strings.ReplaceAll(streamed, "\n", "\r\n")} {
			reply := r.Read(body)
			same(t, []any{samplesOf(reply), reply.ID, reply.Usage}, []any{samples, "r1", dialect.Usage(benchUsage)})

			written := reply.Response(w).String()
			reply = r.Read(written)
			same(t, []any{samplesOf(reply), reply.ID, reply.Usage}, []any{[]sample{samples[w.Sample]}, "r1", w.Usage})
			same(t, strings.Count(written, `"self_consistency":{"tie":false}`), 1)
			for e := range sse.Events(written) {
				if e.Data != endOfStream {
					decode(t, e.Data)
				}
			}
		}
	})
}

// checkReply checks that whatever reads without an error is written as its winner, with the verdict.
func checkReply(t *testing.T, body string) {
	for _, api := range allAPIs {
		r := mustParse(t, api, `{"stream":true}`)
		reply := r.Read(body)
		same(t, reply.Err == nil, len(reply.Samples) > 0)
		same(t, outcome(readInPieces(r, body, 1+len(body)%7)), outcome(reply))
		for i, want := range reply.Samples[:min(len(reply.Samples), 3)] {
			written := reply.Response(dialect.Winner{Sample: i, Usage: dialect.SumUsage(reply.Usage, reply.Usage), Verdict: `"verdict"`, HideUsage: true}).String()
			again := r.Read(written)
			mentions(t, again.Err, "")
			same(t, len(again.Samples), 1)
			same(t, again.Samples[0], want)
			same(t, strings.Contains(written, `"verdict"`), true)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(wholeMessage("end_turn", textBlock("4"), `{"type":"tool_use","name":"f","input":{}}`))
	f.Add(response(message("4"), `{"type":"function_call","name":"f","arguments":"{}"}`))
	f.Add(`{"choices":[{"message":{"content":"a"}},{"index":1,"message":{"tool_calls":[{"function":{"name":"f"}}]}}],"usage":{"a":{"b":0.5}}}`)
	f.Fuzz(checkReply)
}

func FuzzStream(f *testing.F) {
	f.Add(terminal("created", "{}") + stream(`{"type":"response.output_item.done","item":`+message("4")+"}") + terminal("completed", response()))
	f.Add(stream(delta(1, `{"content":"a"}`), stop(0, "stop"), `{"choices":[],"usage":{"a":1}}`, endOfStream))
	f.Add(benchChatStream(5))
	f.Add(messageStream("tool_use", blockStart(0, `{"type":"tool_use"}`), blockDelta(0, "partial_json", "{"), blockDelta(0, "partial_json", "}")))
	f.Add(": hi\r\ndata:{\r\ndata: " + stop(0, "stop")[1:])
	f.Fuzz(checkReply)
}
