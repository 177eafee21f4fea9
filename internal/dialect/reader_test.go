package dialect_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
)

// readInPieces overwrites each piece once it is written, as a network read does.
func readInPieces(r *dialect.Request, body string, size int) *dialect.Reply {
	reader := r.NewReader(func(int) error { return nil })
	for piece := range slices.Chunk([]byte(body), size) {
		_, _ = reader.Write(piece)
		clear(piece)
	}
	return reader.Finish()
}

// outcome is all that a reply says.
func outcome(r *dialect.Reply) []any {
	return []any{r.Err, r.Samples, r.ID, r.Model, r.ServiceTier, r.Usage, r.Progress, r.OutputTokens()}
}

// memory grants claims up to a limit.
type memory struct{ held, limit int }

var errFull = errors.New("full")

func (m *memory) claim(bytes int) error {
	if m.held+bytes > m.limit {
		return errFull
	}
	m.held += bytes
	return nil
}

func longStreams(tokens int) map[dialect.Dialect]string {
	return map[dialect.Dialect]string{chatAPI: benchChatStream(tokens), responsesAPI: benchResponsesStream(tokens), messagesAPI: benchMessagesStream(tokens)}
}

func TestLongStreamsAreHeldCompactlyAndComeBackWhole(t *testing.T) {
	// One caller's 500 votes of 5 share three quarters of a GiB, and each call has buffers too.
	const tokens, room = 16_000, (1<<30)/4*3/2500 - 24<<10
	for api, body := range longStreams(tokens) {
		t.Run(api.Name(), func(t *testing.T) {
			r, m := mustParse(t, api, "{}"), memory{limit: room}
			reader := r.NewReader(m.claim)
			_, err := reader.WriteString(body)
			mentions(t, err, "")
			reply := reader.Finish()
			same(t, outcome(reply), outcome(readInPieces(r, body, 1000)))
			same(t, reply.Raw().String() == body, true)

			response := reply.Response(dialect.Winner{Verdict: "{}"})
			got, err := io.ReadAll(iotest.HalfReader(response.Reader()))
			mentions(t, err, "")
			same(t, []any{len(got), strings.Replace(string(got), `,"self_consistency":{}`, "", 1) == body}, []any{response.Len(), true})
			same(t, len(got) > len(body), true)
		})
	}
}

func TestTextThatAStreamRepeatsIsHeldOnce(t *testing.T) {
	var text strings.Builder
	for _, padding := range benchTokens(10_000) {
		text.WriteString(padding)
	}
	held := func(copies int) int {
		body := benchChatStream(500) + strings.Repeat(stream(`{"text":"`+text.String()+`"}`), copies)
		body = strings.Replace(body, stream(endOfStream), "", 1)
		m := memory{limit: 1 << 20}
		reader := mustParse(t, chatAPI, "{}").NewReader(m.claim)
		_, _ = reader.WriteString(body)
		same(t, reader.Raw().String() == body, true)
		return m.held
	}
	if once, often := held(1), held(4); often > once+text.Len()/2 {
		t.Errorf("held %d bytes for one copy, and %d for four", once, often)
	}
}

// The reader reuses its buffer, so a decoder that kept a piece of an event would lose it.
func TestWhatWasDecodedOutlivesItsEvent(t *testing.T) {
	filler := strings.Repeat(": "+strings.Repeat("x", 1000)+"\n\n", 100)
	for api, body := range map[dialect.Dialect]string{
		chatAPI: stream(`{"id":"r","model":"m","usage":{"total_tokens":1}}`, delta(0, `{"content":"a","tool_calls":[{"id":"c","function":{"name":"f"}}]}`),
			delta(0, `{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}`), stop(0, "tool_calls"), endOfStream),
		responsesAPI: terminal("created", `{"id":"r","model":"m"}`) + stream(`{"type":"response.output_item.done","item":`+message("a")+"}",
			`{"type":"response.output_item.done","item":{"type":"function_call","name":"f","arguments":"{}"}}`) + terminal("completed", response()),
		messagesAPI: messageStream("tool_use", blockStart(0, textBlock("a")), blockStart(1, textBlock("b")), blockStart(2, `{"type":"tool_use","name":"f","input":{}}`)),
	} {
		r := mustParse(t, api, "{}")
		spread := filler + filler + strings.ReplaceAll(body, "\n\n", "\n\n"+filler)
		same(t, outcome(readInPieces(r, spread, 500)), outcome(r.Read(body)))
	}
}

func TestALongStreamsItemsStandInForAMissingOutput(t *testing.T) {
	item := func(text string) string {
		return stream(`{"type":"response.output_item.done","item":` + message(text) + "}")
	}
	filler := strings.Repeat(": "+strings.Repeat("x", 1000)+"\n\n", 200)
	body := item("a") + filler + item("b") + terminal("completed", response()) + item("late")
	same(t, mustParse(t, responsesAPI, "{}").Read(body).Samples[0].Text, "a\n\nb")
}

func TestOneChoiceOfALongStreamIsReturned(t *testing.T) {
	a, b := delta(0, `{"content":"a"}`), delta(1, `{"content":"b"}`)
	body := strings.Repeat(stream(a, b), 3000) + stream(stop(1, "stop")) + strings.Repeat(stream(a), 3000) + stream(stop(0, "stop"), endOfStream)
	got := mustParse(t, chatAPI, "{}").Read(body).Response(dialect.Winner{Sample: 1, Verdict: "{}"})
	want := strings.Repeat(stream(delta(0, `{"content":"b"}`)), 3000) + stream(strings.TrimSuffix(stop(0, "stop"), "}")+`,"self_consistency":{}}`, endOfStream)
	same(t, []any{got.Len(), got.String() == want}, []any{len(want), true})
}

func TestAReplyThatDoesNotFitFailsButIsCounted(t *testing.T) {
	for api, body := range longStreams(16_000) {
		m := memory{limit: 170 << 10}
		reader := mustParse(t, api, "{}").NewReader(m.claim)
		_, err := reader.WriteString(body)
		reply := reader.Finish()
		same(t, []any{err, reply.Err, len(reply.Samples), reply.OutputTokens() > 400}, []any{errFull, errFull, 0, true})
	}
	same(t, mustParse(t, chatAPI, "{}").Read("{"+strings.Repeat(" ", payload.MaxSize)).Err, payload.ErrTooLarge)
}

func TestProgress(t *testing.T) {
	added := func(item string) string {
		return stream(`{"type":"response.output_item.added","item":{"type":"` + item + `"}}`)
	}
	// Each stream has an opening, first output, text, a call and an end.
	for api, steps := range map[dialect.Dialect][]string{
		chatAPI: {
			stream(delta(0, `{"role":"assistant","content":""}`)), stream(delta(0, `{"reasoning":"Hm"}`)), stream(delta(0, `{"content":"abc"}`)),
			stream(delta(0, `{"tool_calls":[{}]}`), stop(0, "stop")), stream(endOfStream),
		},
		responsesAPI: {
			terminal("created", "{}"), added("web_search_call"), stream(`{"type":"response.output_text.delta", "delta": "abc"}`),
			added("function_call"), terminal("completed", response()),
		},
		messagesAPI: {
			messagesAPI.KeepAlive(), messageStart, blockDelta(0, "text", "abc"),
			blockStart(1, `{"type":"tool_use"}`), namedEvent("message_stop", ""),
		},
	} {
		reader := mustParse(t, api, "{}").NewReader(func(int) error { return nil })
		for i, step := range steps {
			_, _ = reader.WriteString(step)
			want := dialect.Progress{Streamed: true, Generated: i >= 1, CallsTool: i >= 3, Ended: i >= 4}
			if i >= 2 {
				want.TextBytes = len("abc")
			}
			same(t, reader.Progress(), want)
		}
	}
}

func TestRawIsASnapshot(t *testing.T) {
	body := benchChatStream(2000)
	reader := mustParse(t, chatAPI, "{}").NewReader(func(int) error { return nil })
	_, _ = reader.WriteString(body[:len(body)/2])
	raw := reader.Raw()
	_, _ = reader.WriteString(body[len(body)/2:])
	same(t, raw.String() == body[:len(body)/2], true)
}

func TestHalfAnEventAfterTheLastIsDropped(t *testing.T) {
	body := terminal("completed", response())
	same(t, mustParse(t, responsesAPI, "{}").Read(body+"data: [DO").Raw().String(), body)
}

func TestAnErrorEndsAStreamButItsUsageIsStillRead(t *testing.T) {
	const problem = `{"type":"error","error":{"message":"No."}}`
	for api, usage := range map[dialect.Dialect]string{
		chatAPI:      stream(`{"choices":[],"usage":{"completion_tokens":7}}`),
		responsesAPI: terminal("failed", `{"usage":{"output_tokens":7}}`),
	} {
		reader := mustParse(t, api, "{}").NewReader(func(int) error { return nil })
		_, _ = reader.WriteString(stream(problem))
		ended := reader.Progress().Ended
		_, _ = reader.WriteString(usage)
		reply := reader.Finish()
		same(t, []any{ended, reply.Ended, reply.Usage.Tokens().Output}, []any{true, true, int64(7)})
	}
}

func TestEachChoiceOfAStreamHasItsOwnSizeLimit(t *testing.T) {
	filler := ": " + strings.Repeat("x", 1000) + "\n\n"
	filler = strings.Repeat(filler, payload.MaxSize/len(filler)+1)
	for opening, want := range map[string]error{stream(stop(0, "stop")): payload.ErrTooLarge, stream(stop(0, "stop"), stop(1, "stop")): nil} {
		same(t, mustParse(t, chatAPI, "{}").Read(opening+filler).Err, want)
	}
}

func TestAWholeReplyIsClaimedWithItsText(t *testing.T) {
	for _, c := range []struct{ lines, mostPercent int }{{1000, 210}, {50_000, 110}} {
		text := strings.Repeat("One more step. ", c.lines)
		body, m := " "+response(message(text))+"\n", memory{limit: 1 << 30}
		reader := mustParse(t, responsesAPI, "{}").NewReader(m.claim)
		_, _ = reader.WriteString(body)
		reply := reader.Finish()
		if m.held < len(text)+min(len(text), 100) || m.held > len(text)*c.mostPercent/100+4<<10 {
			t.Errorf("claimed %d bytes for a text of %d", m.held, len(text))
		}
		got := reply.Response(dialect.Winner{Verdict: "{}"}).String()
		same(t, []any{reply.Samples[0].Text == text, reply.Raw().String() == body}, []any{true, true})
		same(t, []any{len(got) > len(body), strings.Replace(got, `,"self_consistency":{}`, "", 1) == body}, []any{true, true})
	}
	body, m := response(message(strings.Repeat("x", 50_000))), memory{limit: 75_000}
	reader := mustParse(t, responsesAPI, "{}").NewReader(m.claim)
	_, err := reader.WriteString(body)
	same(t, []any{err, reader.Finish().Err}, []any{nil, errFull})
}

func TestRedact(t *testing.T) {
	problem := stream(`{"error":{"message":"sk-1 is wrong"}}`)
	body := problem + benchChatStream(1000) + problem
	reply := mustParse(t, chatAPI, "{}").Read(body)
	reply.Redact("sk-1", "[key]")
	p, _ := errors.AsType[*dialect.Problem](reply.Err)
	same(t, []any{p.Message, reply.Raw().String() == strings.ReplaceAll(body, "sk-1", "[key]")}, []any{"[key] is wrong", true})
}
