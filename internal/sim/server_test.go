package sim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/scproxy/scproxy/internal/sim"
)

func start(t *testing.T, script sim.Script) (*sim.Server, openai.Client) {
	t.Helper()
	model := sim.New(script)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return model, openai.NewClient(option.WithBaseURL(server.URL+"/any/prefix"), option.WithAPIKey("sk-test"), option.WithMaxRetries(0))
}

func input(text string) responses.ResponseNewParams {
	return responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(text)}}
}

func messages(text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

func everyKindOfReply() []sim.Reply {
	return []sim.Reply{
		{Text: "naïve \"quotes\"\n<answer>₹5</answer>", Reasoning: "Thinking.", Pieces: 100},
		{Refusal: "No."},
		{Text: "Calling.", Tools: []sim.ToolCall{{Name: "a", Arguments: `{"x":1}`}, {Name: "b", Arguments: `{}`}}},
		{Text: "Half of", CutOff: true},
	}
}

func TestChatChoicesReadTheSameStreamedOrNot(t *testing.T) {
	replies := everyKindOfReply()
	model, client := start(t, sim.Cycle(replies...))
	params := messages("hello")
	params.N = openai.Int(4)
	whole, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	var joined openai.ChatCompletionAccumulator
	for stream.Next() {
		if !joined.AddChunk(stream.Current()) {
			t.Fatalf("the SDK refused the chunk %s", stream.Current().RawJSON())
		}
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	for _, got := range []*openai.ChatCompletion{whole, &joined.ChatCompletion} {
		for i, finish := range []string{"stop", "stop", "tool_calls", "length"} {
			m, want := got.Choices[i].Message, replies[i]
			if m.Content != want.Text || m.Refusal != want.Refusal || len(m.ToolCalls) != len(want.Tools) || got.Choices[i].FinishReason != finish {
				t.Errorf("choice %d = %+v, want %+v", i, got.Choices[i], want)
			}
		}
		if call := got.Choices[2].Message.ToolCalls[0].Function; call.Name != "a" || call.Arguments != `{"x":1}` {
			t.Errorf("tool call = %+v", call)
		}
	}
	if billed := int(whole.Usage.TotalTokens + joined.Usage.TotalTokens); model.Tokens() != billed || model.Samples() != 8 || model.Calls() != 2 {
		t.Errorf("counted %d tokens, %d samples and %d calls, want %d, 8 and 2", model.Tokens(), model.Samples(), model.Calls(), billed)
	}
}

func TestResponsesStreamAddsUpToItsLastEvent(t *testing.T) {
	for _, reply := range everyKindOfReply() {
		_, client := start(t, sim.Cycle(reply))
		stream := client.Responses.NewStreaming(t.Context(), input("hello"))
		var deltas strings.Builder
		var last responses.ResponseStreamEventUnion
		for i := int64(0); stream.Next(); i++ {
			if last = stream.Current(); last.SequenceNumber != i {
				t.Fatalf("event %d has the number %d", i, last.SequenceNumber)
			}
			deltas.WriteString(last.Delta)
		}
		want := reply.Reasoning + reply.Text + reply.Refusal
		for _, tool := range reply.Tools {
			want += tool.Arguments
		}
		if stream.Err() != nil || deltas.String() != want {
			t.Errorf("deltas = %q, %v, want %q", deltas.String(), stream.Err(), want)
		}
		if last.Response.OutputText() != reply.Text || (last.Type == "response.incomplete") != reply.CutOff {
			t.Errorf("last event = %s, want %+v", last.RawJSON(), reply)
		}
	}
}

func TestStoredResponsesCanBeFetchedContinuedAndDeleted(t *testing.T) {
	model, client := start(t, func(_ context.Context, c sim.Call) sim.Reply { return sim.Reply{Text: c.Previous + c.System + c.Text} })
	first, err := client.Responses.New(t.Context(), input("one"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := client.Responses.Get(t.Context(), first.ID, responses.ResponseGetParams{}); err != nil || got.RawJSON() != first.RawJSON() {
		t.Errorf("Get = %v, %v", got, err)
	}
	next := input("three")
	next.PreviousResponseID, next.Instructions, next.Store = openai.String(first.ID), openai.String("two"), openai.Bool(false)
	if got, err := client.Responses.New(t.Context(), next); err != nil || got.OutputText() != "onetwothree" {
		t.Errorf("continued = %v, %v", got, err)
	}
	if err := client.Responses.Delete(t.Context(), first.ID); err != nil || model.Stored() != 0 || model.Deleted() != 1 {
		t.Errorf("Delete = %v, leaving %d stored and %d deleted", err, model.Stored(), model.Deleted())
	}
	if _, err := client.Responses.New(t.Context(), next); err == nil {
		t.Error("continued from a deleted response")
	}
}

func TestLiteralErrorsAreNotBilled(t *testing.T) {
	reply := sim.Error(http.StatusTooManyRequests, "slow_down", "Too fast.")
	reply.Header = http.Header{"retry-after": {"7"}}
	model, client := start(t, sim.Cycle(reply))
	_, err := client.Responses.New(t.Context(), input("hello"))
	got, ok := errors.AsType[*openai.Error](err)
	if !ok || got.Code != "slow_down" || got.Response.Header.Get("Retry-After") != "7" || model.Tokens() != 0 {
		t.Errorf("got %v with %d tokens billed", err, model.Tokens())
	}
}

func TestDroppedConnectionsReachTheClient(t *testing.T) {
	for _, drop := range []sim.Drop{sim.DropBefore, sim.DropMidway} {
		_, client := start(t, sim.Cycle(sim.Reply{Text: "some text", Drop: drop}))
		if _, err := client.Responses.New(t.Context(), input("hello")); err == nil {
			t.Errorf("drop %d: the call succeeded", drop)
		}
		stream, chunks := client.Chat.Completions.NewStreaming(t.Context(), messages("hello")), 0
		for stream.Next() {
			chunks++
		}
		if stream.Err() == nil || (chunks > 0) != (drop == sim.DropMidway) {
			t.Errorf("drop %d: %d chunks, then %v", drop, chunks, stream.Err())
		}
	}
}

func TestListsItsModel(t *testing.T) {
	_, client := start(t, sim.Answers("1"))
	if page, err := client.Models.List(t.Context()); err != nil || page.Data[0].ID != sim.ModelName {
		t.Errorf("List = %v, %v", page, err)
	}
}

func post(model http.Handler, path, body string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	r.Header.Set("Anthropic-Version", "2026-10-21")
	model.ServeHTTP(w, r)
	return w
}

func TestWaitsForTheSlowestChoice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		post(sim.New(sim.Cycle(sim.Reply{Delay: time.Second}, sim.Reply{Delay: time.Minute})), "/chat/completions", `{"n":2}`)
		if took := time.Since(began); took != time.Minute {
			t.Errorf("took %v on the test's clock", took)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"n":2,"messages":[{"role":"user","content":[{"text":"17 * 23"}]}]}`)
	f.Add(`{"input":"hi","stream":true,"n":-1}`)
	f.Add(`{"max_tokens":1,"messages":[{"role":"user","content":[{"type":"tool_result","content":"{}"},{"type":"thinking"}]}]}`)
	f.Add(`{"input":"{\"candidates\":[{\"number\":1}]}"}`)
	model := sim.Provider{PromptCache: true}.New(sim.Model{}.Script())
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{"/responses", "/chat/completions", "/v1/messages"} {
			if code := post(model, path, body).Code; code != http.StatusOK && code != http.StatusBadRequest {
				t.Errorf("status %d", code)
			}
		}
	})
}

func BenchmarkServer(b *testing.B) {
	model := sim.New(sim.Answers("5818"))
	body := strings.NewReader("")
	req := httptest.NewRequest(http.MethodPost, "/v1/responses", nil)
	req.Body = io.NopCloser(body)
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(`{"model":"m","input":"How many?"}`)
		model.ServeHTTP(httptest.NewRecorder(), req)
	}
}
