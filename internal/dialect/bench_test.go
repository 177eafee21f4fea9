package dialect_test

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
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

// benchTokens yields words and random padding like OpenAI's, which is what
// limits how well a stream compresses.
func benchTokens(count int) iter.Seq2[string, string] {
	return func(yield func(word, padding string) bool) {
		const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		random := rand.New(rand.NewPCG(1, 2))
		for range count {
			word, padding := " "+strconv.Itoa(random.IntN(2000)), make([]byte, random.IntN(16))
			for i := range padding {
				padding[i] = letters[random.IntN(len(letters))]
			}
			if !yield(word, string(padding)) {
				return
			}
		}
	}
}

func benchChatStream(events int) string {
	const head = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1800000000,` +
		`"model":"gpt-4o-mini","service_tier":"default","system_fingerprint":"fp_0123456789","choices":`
	var out strings.Builder
	for word, padding := range benchTokens(events - 2) {
		fmt.Fprintf(&out, head+`[{"index":0,"delta":{"content":%q},"logprobs":null,"finish_reason":null}],"usage":null,"obfuscation":%q}`+"\n\n", word, padding)
	}
	return out.String() + head + `[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" + head + `[],"usage":` + benchUsage + "}\n\ndata: [DONE]\n\n"
}

func benchResponsesStream(events int) string {
	var out, text strings.Builder
	number := 0
	for word, padding := range benchTokens(events - 1) {
		number++
		text.WriteString(word)
		fmt.Fprintf(&out, "event: response.output_text.delta\n"+`data: {"type":"response.output_text.delta","content_index":0,"delta":%q,`+
			`"item_id":"msg_0123456789abcdef0123456789abcdef0123456789abcdef01","logprobs":[],"obfuscation":%q,"output_index":0,"sequence_number":%d}`+"\n\n", word, padding, number)
	}
	item := message(text.String())
	return out.String() + stream(`{"type":"response.output_text.done","text":"`+text.String()+`"}`,
		`{"type":"response.content_part.done","part":{"text":"`+text.String()+`"}}`, `{"type":"response.output_item.done","item":`+item+"}") +
		terminal("completed", `{"id":"resp_1",`+settings+`"output":[`+item+`],"usage":`+benchUsage+"}")
}

func benchMessagesStream(events int) string {
	var out strings.Builder
	for word, padding := range benchTokens(events - 4) {
		fmt.Fprintf(&out, "event: content_block_delta\n"+
			`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}%*s}`+"\n\n", word, len(padding), "")
	}
	return messageStream("end_turn", blockStart(0, `{"type":"text","text":""}`), out.String())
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
		{"messages/10 events", messagesAPI, benchMessagesStream(10)},
		{"messages/10000 events", messagesAPI, benchMessagesStream(10000)},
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
		var held int
		events := strings.SplitAfter(body, "\n\n") // as they arrive from a model
		for b.Loop() {
			held = 0
			reader := r.NewReader(func(bytes int) error { held += bytes; return nil })
			for _, event := range events {
				_, _ = reader.WriteString(event)
			}
			if err := reader.Finish().Err; err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(held), "held-B")
	})
}

func BenchmarkResponse(b *testing.B) {
	eachReply(b, func(b *testing.B, r *dialect.Request, body string) {
		reply := r.Read(body)
		for b.Loop() {
			_, _ = io.Copy(io.Discard, reply.Response(dialect.Winner{Usage: benchUsage, Verdict: "{}"}).Reader())
		}
	})
}

func BenchmarkMeter(b *testing.B) {
	eachReply(b, func(b *testing.B, _ *dialect.Request, body string) {
		bytes := []byte(body)
		for b.Loop() {
			var m dialect.Meter
			_, _ = m.Write(bytes)
			if _, reported := m.Used(); !reported {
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
