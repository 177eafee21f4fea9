package dialect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

type reading struct {
	dialect.Tokens
	reported bool
}

// meter writes a body in pieces of at most size bytes.
func meter(t tester, body string, size int) (r reading) {
	var m dialect.Meter
	for piece := range slices.Chunk([]byte(body), size) {
		n, err := m.Write(piece)
		same(t, []any{n, err}, []any{len(piece), nil})
	}
	used, reported := m.Used()
	r.Tokens, r.reported = used.Tokens, reported
	return r
}

func TestMeter(t *testing.T) {
	const (
		usage = `"usage" : {"input_tokens":30,"details":{"x":"}"},"output_tokens":40}`
		decoy = `"tools":[{"parameters":{"default":{"usage":{"total_tokens":1}}}}],"metadata":{"usage":{"total_tokens":1}}`
	)
	reported, word := reading{dialect.Tokens{Input: 30, Output: 40}, true}, delta(0, `{"role":"assistant","content":"12345678"}`)
	estimated := func(tokens int64) reading { return reading{Tokens: dialect.Tokens{Output: tokens}} }
	for _, c := range []struct {
		name, body string
		want       reading
	}{
		{"empty", "", estimated(0)},
		{"whole", "\ufeff\n {\n\n" + usage + "}", reported},
		{"whole, with decoys", "{" + decoy + "," + usage + "," + decoy + "}", reported},
		{"whole, with escapes", `{"a":"\\","b":"\\\"",` + usage + `,"c":` + jsonedit.Quote(`","usage":{"total_tokens":1}`) + "}", reported},
		{"whole, without usage", `{"usage":null,"x":"12"}`, estimated(6)},
		{"responses stream", terminal("created", `{"usage":null}`) + terminal("completed", "{"+usage+","+decoy+"}"), reported},
		{"responses stream, cut", terminal("created", "{"+decoy+"}") + stream(`{"delta":"12345678"}`, `{"text":"12345678"}`), estimated(2)},
		{"chat stream", stream(word, `{"usage":{"total_tokens":1}}`, "{"+usage+"}", `{"usage":{"total_tokens":0}}`, endOfStream), reported},
		{"chat stream, without usage", stream(word, word, stop(0, "stop"), endOfStream), estimated(4)},
		{"chat stream, of calls", stream(delta(0, `{"tool_calls":[{"function":{"arguments":"12345678"}}]}`)), estimated(2)},
		{"output after an early report", stream("{"+usage+"}", word), reading{dialect.Tokens{Input: 30, Output: 42}, true}},
		{"in Groq's envelope", stream(`{"x_groq":{` + usage + "}}"), reported},
		{"in a choice", stream(`{"choices":[{` + usage + `,"delta":{"content":"a"}}]}`), reported},
		{"comments, CRLF and several lines", ": \"{\r\n\r\ndata:{\"usage\":{\r\ndata: \"input_tokens\":30,\r\ndata: \"output_tokens\":40}}", reported},
		{"messages stream", messageStream("end_turn", blockDelta(0, "text", "a")), reading{dialect.Tokens{Input: 25, Output: 9, CachedInput: 20}, true}},
		{"messages stream, cut", messageStart + blockDelta(0, "thinking", "12345678"), reading{dialect.Tokens{Input: 25, Output: 3, CachedInput: 20}, true}},
		{"Gemini's array", `[{"usageMetadata":{"promptTokenCount":30}},{"usageMetadata":{"candidatesTokenCount":5,"totalTokenCount":70}}]`, reported},
		{"Ollama's lines", `{"response":"a"}` + "\n" + `{"prompt_eval_count":30,"eval_count":40}`, reported},
		{"Ollama's lines, cut", strings.Repeat(`{"model":"m","message":{"content":"a"}}`+"\n", 3), estimated(3)},
		{"Bedrock", `{"usage":{"inputTokens":30,"outputTokens":40}}`, reported},
		{"after a broken event", stream(`{"a":["`, "{"+usage+"}"), reported},
	} {
		t.Run(c.name, func(t *testing.T) {
			for size := 1; size <= len(c.body)+1; size++ {
				same(t, meter(t, c.body, size), c.want)
			}
		})
	}
}

func TestMeterReportsNothingOfAUsageThatWasCut(t *testing.T) {
	for _, body := range []string{benchResponse(""), benchChatStream(3), benchResponsesStream(3)} {
		end := strings.Index(body, benchUsage) + len(benchUsage)
		for cut := range len(body) + 1 {
			got := meter(t, body[:cut], 100)
			if same(t, got.reported, cut >= end); got.reported {
				same(t, got.Tokens, dialect.Tokens{Input: 100, Output: 50, CachedInput: 20})
			}
		}
	}
}

func TestMeterReadsWhatPricesACall(t *testing.T) {
	var m dialect.Meter
	_, _ = m.Write([]byte(terminal("created", `{"model":"m","service_tier":"auto"}`) +
		terminal("completed", `{"service_tier":"flex","tools":[{"model":"x"}],"usage":{"total_tokens":1,"cost":2}}`)))
	used, _ := m.Used()
	same(t, []any{used.Model, used.ServiceTier, used.ReportedCost, used.Reported}, []any{"m", "flex", int64(2e9), true})
}

func TestMeterKeepsLittleOfAHugeResponse(t *testing.T) {
	huge := jsonedit.Quote(strings.Repeat("x", 4<<20))
	var m dialect.Meter
	body := []byte(`{"output":` + huge + `,"usage":{"output_tokens":5,"x":` + huge + `},"instructions":` + huge + "}")
	spent := allocated(func() {
		_, _ = m.Write(body)
	})
	used, _ := m.Used()
	same(t, []any{used.Tokens, spent < 1<<20}, []any{dialect.Tokens{Output: 5}, true})
}

func FuzzMeter(f *testing.F) {
	f.Add(benchChatStream(5), uint8(0))
	f.Add(benchMessagesStream(6), uint8(9))
	f.Add(`{"a":"\\\"","usage":{"total_tokens":3}}`, uint8(2))
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		got := meter(t, body, int(size)+1)
		same(t, got, meter(t, body, len(body)+1))
		if o, err := jsonedit.Parse(body); err == nil && strings.Count(body, `"usage"`) == 1 && !strings.Contains(body, `\u`) && len(body) < 64<<10 {
			if want := dialect.Usage(o.Get("usage")).Tokens(); want.Total() > 0 {
				same(t, got, reading{want, true})
			}
		}
	})
}
