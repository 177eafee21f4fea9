package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const benchUsage = `{"input_tokens":100,"input_tokens_details":{"cached_tokens":20},` +
	`"output_tokens":50,"output_tokens_details":{"reasoning_tokens":10},"total_tokens":150}`

// settings are the members with which OpenAI repeats a request in its response.
const settings = `"background":false,"billing":{"payer":"developer"},"completed_at":1800000002,"frequency_penalty":0.0,` +
	`"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"moderation":null,"presence_penalty":0.0,` +
	`"previous_response_id":null,"prompt_cache_key":null,"prompt_cache_retention":null,"reasoning":{"effort":null,"summary":null},` +
	`"safety_identifier":null,"service_tier":"default","temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},` +
	`"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null,"metadata":{},`

func benchResponse(more string) string {
	text := strings.Repeat("The next step takes 7 from what is left of the batch, which gives 893 so far. ", 13)
	return `{"id":"resp_1","object":"response","created_at":1800000000,"error":null,"status":"completed","incomplete_details":null,` +
		`"model":"m","output":[{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"output_text","text":"` + text +
		`<answer>1,234</answer>","annotations":[],"logprobs":[]}],"status":"completed"}],"store":false,` + more +
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":` + benchUsage + `}`
}

func benchChatStream(events int) string {
	const head = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1800000000,"model":"gpt-4o-mini","choices":`
	return strings.Repeat(head+`[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}],"usage":null}`+"\n\n", events-2) +
		head + `[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" + head + `[],"usage":` + benchUsage + "}\n\ndata: [DONE]\n\n"
}

func benchResponsesStream(events int) string {
	const delta = "event: response.output_text.delta\n" +
		`data: {"type":"response.output_text.delta","sequence_number":4,"item_id":"msg_1","output_index":0,"content_index":0,"delta":" word"}` + "\n\n"
	return strings.Repeat(delta, events-1) + "event: response.completed\n" +
		`data: {"type":"response.completed","response":` + benchResponse(settings) + "}\n\n"
}

// eachReply runs a benchmark on replies of every shape.
func eachReply(b *testing.B, run func(b *testing.B, r *dialect.Request, body string)) {
	for _, c := range []struct {
		name string
		api  dialect.Dialect
		body string
	}{
		{"responses/small", responsesAPI, benchResponse("")},
		{"responses/openai", responsesAPI, benchResponse(settings)},
		{"responses/10 events", responsesAPI, benchResponsesStream(10)},
		{"responses/10000 events", responsesAPI, benchResponsesStream(10000)},
		{"chat/10 events", chatAPI, benchChatStream(10)},
		{"chat/10000 events", chatAPI, benchChatStream(10000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, _ := dialect.Parse(c.api, `{"model":"m"}`)
			b.ReportAllocs()
			run(b, r, c.body)
		})
	}
}

func BenchmarkRead(b *testing.B) {
	eachReply(b, func(b *testing.B, r *dialect.Request, body string) {
		for b.Loop() {
			if err := r.Read(body).Err; err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	eachReply(b, func(b *testing.B, r *dialect.Request, body string) {
		reply := r.Read(body)
		for b.Loop() {
			reply.Write(dialect.Winner{Usage: benchUsage, Verdict: "{}"})
		}
	})
}

func BenchmarkMeter(b *testing.B) {
	eachReply(b, func(b *testing.B, _ *dialect.Request, body string) {
		bytes := []byte(body)
		for b.Loop() {
			var m dialect.Meter
			_, _ = m.Write(bytes)
			if _, reported := m.Tokens(); !reported {
				b.Fatal("no usage found")
			}
		}
	})
}

func BenchmarkSumUsage(b *testing.B) {
	usages := slices.Repeat([]dialect.Usage{benchUsage}, 5)
	b.ReportAllocs()
	for b.Loop() {
		dialect.SumUsage(usages...)
	}
}

func BenchmarkParseAndVary(b *testing.B) {
	for _, size := range []int{1 << 10, 20 << 20} {
		prompt := jsonedit.Quote(strings.Repeat("A line of the prompt, as usual.\n", size/32))
		for api, body := range map[dialect.Dialect]string{
			responsesAPI: `{"model":"m","input":` + prompt + `,"temperature":0}`,
			chatAPI:      `{"model":"m","messages":[{"role":"user","content":` + prompt + `}],"temperature":0}`,
		} {
			b.Run(fmt.Sprintf("%s/%d KB", api.Name(), size>>10), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					r, _ := dialect.Parse(api, body)
					for range 5 {
						r.Vary(dialect.Variation{Temperature: "0.7", Instruction: "Think first."})
					}
				}
			})
		}
	}
}
