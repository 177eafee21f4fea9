package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/vote"
)

// An api is one of the four ways to ask a model.
type api struct{ chat, stream bool }

var (
	responsesAPI       = api{}
	responsesStreamAPI = api{stream: true}
	chatAPI            = api{chat: true}
	chatStreamAPI      = api{chat: true, stream: true}
)

// eachAPI runs a test for each of the given ways, or for all four.
func eachAPI(t *testing.T, test func(*testing.T, api), only ...api) {
	if only == nil {
		only = []api{responsesAPI, responsesStreamAPI, chatAPI, chatStreamAPI}
	}
	for _, a := range only {
		t.Run(fmt.Sprintf("chat=%t,stream=%t", a.chat, a.stream), func(t *testing.T) { test(t, a) })
	}
}

// An sdkReply is what the official client makes of a response.
type sdkReply struct {
	ID, Text string
	Tools    []string // each as name(arguments)
	Tokens   int
	Verdict  proxy.Verdict // the body's, or else the headers'
	Status   int
	Header   http.Header
	Err      error
	Raw      string // the body, or the last event
}

// ask holds a vote through the official client, and checks that the headers
// agree with the body. Its seed is 0, so a sample's seed is its index.
func (a api) ask(r *testProxy, header string, options ...option.RequestOption) sdkReply {
	r.t.Helper()
	return a.askUntil(r.t.Context(), r, header, options...)
}

func (a api) askUntil(ctx context.Context, r *testProxy, header string, options ...option.RequestOption) sdkReply {
	r.t.Helper()
	var got sdkReply
	options = append([]option.RequestOption{
		option.WithHeader(proxy.Header, header), option.WithJSONSet("seed", 0), option.WithMiddleware(got.watch),
	}, options...)
	if a.chat {
		got.readChat(a.completion(ctx, r.Client, &got, options))
	} else {
		got.readResponse(a.response(ctx, r.Client, &got, options))
	}
	inBody, found := proxy.VerdictOf(got.Raw)
	inHeaders, _ := proxy.VerdictOfHeader(got.Header)
	got.Verdict = inBody
	inBody.Ballots, inBody.Fields, inBody.Consensus = nil, nil, nil // only the body has these
	switch {
	case !found && got.Err == nil && inHeaders.Outcome != proxy.Skipped:
		r.t.Errorf("no verdict in the body: %s", got.Raw)
	case !found:
		got.Verdict = inHeaders
	case inHeaders.Outcome != proxy.Pending && !reflect.DeepEqual(inBody, inHeaders):
		r.t.Errorf("the body says %+v, and the headers %+v", inBody, inHeaders)
	}
	return got
}

// watch keeps the status and headers, and all of an error's body.
func (got *sdkReply) watch(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	resp, err := next(req)
	if err != nil {
		return nil, err
	}
	if got.Status, got.Header = resp.StatusCode, resp.Header; got.Status != http.StatusOK {
		body, err := io.ReadAll(resp.Body)
		got.Raw = string(body)
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			return nil, err
		}
		resp.Body = io.NopCloser(strings.NewReader(got.Raw))
	}
	return resp, nil
}

func (a api) response(ctx context.Context, client openai.Client, got *sdkReply, options []option.RequestOption) (*responses.Response, error) {
	params := responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("What is 2+2?")}}
	if !a.stream {
		return client.Responses.New(ctx, params, options...)
	}
	stream := client.Responses.NewStreaming(ctx, params, options...)
	defer stream.Close()
	var last responses.Response
	var text strings.Builder
	for stream.Next() {
		if last = stream.Current().Response; stream.Current().Type == "response.output_text.delta" {
			text.WriteString(stream.Current().Delta)
		}
	}
	if got.Text = text.String(); stream.Err() == nil && got.Text != last.OutputText() {
		return nil, fmt.Errorf("the deltas spell %q, and the last event %q", got.Text, last.OutputText())
	}
	return &last, stream.Err()
}

func (got *sdkReply) readResponse(r *responses.Response, err error) {
	if got.Err = err; err != nil {
		return
	}
	got.ID, got.Text, got.Tokens, got.Raw = r.ID, r.OutputText(), int(r.Usage.TotalTokens), r.RawJSON()
	for _, item := range r.Output {
		if call := item.AsFunctionCall(); item.Type == "function_call" {
			got.Tools = append(got.Tools, call.Name+"("+call.Arguments+")")
		}
	}
}

func (a api) completion(ctx context.Context, client openai.Client, got *sdkReply, options []option.RequestOption) (*openai.ChatCompletion, error) {
	params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("What is 2+2?")}}
	if !a.stream {
		completion, err := client.Chat.Completions.New(ctx, params, options...)
		if err == nil {
			got.Raw = completion.RawJSON()
		}
		return completion, err
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.Chat.Completions.NewStreaming(ctx, params, options...)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		if got.Raw = stream.Current().RawJSON(); !whole.AddChunk(stream.Current()) {
			return nil, fmt.Errorf("the accumulator refused %s", got.Raw)
		}
	}
	return &whole.ChatCompletion, stream.Err()
}

func (got *sdkReply) readChat(c *openai.ChatCompletion, err error) {
	if err == nil && len(c.Choices) != 1 {
		err = fmt.Errorf("%d choices", len(c.Choices))
	}
	if got.Err = err; err != nil {
		return
	}
	got.ID, got.Text, got.Tokens = c.ID, c.Choices[0].Message.Content, int(c.Usage.TotalTokens)
	for _, call := range c.Choices[0].Message.ToolCalls {
		got.Tools = append(got.Tools, call.Function.Name+"("+call.Function.Arguments+")")
	}
}

// summary puts a status and verdict in one line, such as "200 majority 4 [2 1]/3 failed=1".
func (got sdkReply) summary() string {
	v := got.Verdict
	words := []any{got.Status, v.Outcome}
	add := func(wanted bool, word string) {
		if wanted {
			words = append(words, word)
		}
	}
	add(v.Answer != "", v.Answer)
	add(v.Samples > 0, fmt.Sprintf("%v/%d", v.Votes, v.Samples))
	add(v.Tie && v.Outcome != vote.Tie, "tied")
	add(v.Failed > 0, fmt.Sprint("failed=", v.Failed))
	add(v.Cancelled > 0, fmt.Sprint("cancelled=", v.Cancelled))
	add(v.Stopped != "", "stopped="+string(v.Stopped))
	return strings.TrimSpace(fmt.Sprintln(words...))
}

// is checks the summary, and that the client took a 200 with a reply as one.
func (got sdkReply) is(t testing.TB, want string) sdkReply {
	t.Helper()
	if got.summary() != want || got.Status == http.StatusOK && got.Err != nil {
		t.Errorf("got %q, want %q; error: %v", got.summary(), want, got.Err)
	}
	return got
}

func (got sdkReply) code() string { return gjson.Get(got.Raw, "error.code").Str }

func (got sdkReply) adjusted() string { return strings.Join(got.Verdict.Adjusted, ", ") }

// bySeed gives the sample with index i the reply with that index, whatever
// order they arrive in. A judge gets the last reply.
func bySeed(replies ...sim.Reply) sim.Script {
	return func(_ context.Context, c sim.Call) sim.Reply {
		if isJudge(c) {
			return replies[len(replies)-1]
		}
		return replies[int(gjson.GetBytes(c.Body, "seed").Int())%len(replies)]
	}
}

func isJudge(c sim.Call) bool { return strings.Contains(c.System+c.Text, `"candidates":`) }

// tagged returns a reply for each answer, in which the text differs too.
func tagged(answers ...string) []sim.Reply {
	replies := make([]sim.Reply, len(answers))
	for i, answer := range answers {
		replies[i].Text = fmt.Sprintf("Reasoning %d.\n<answer>%s</answer>", i, answer)
	}
	return replies
}

func toolReply(name, arguments string) sim.Reply {
	return sim.Reply{Tools: []sim.ToolCall{{Name: name, Arguments: arguments}}}
}

// sent lists one member of each request that a model saw, as JSON, sorted.
func sent(m *model, path string) string {
	var values []string
	for _, c := range m.Seen() {
		if value := gjson.GetBytes(c.Body, path); value.Exists() {
			values = append(values, value.Raw)
		}
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}
