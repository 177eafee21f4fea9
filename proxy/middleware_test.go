package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

var (
	chatQuestion     = openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("2+2?")}}
	responseQuestion = responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("2+2?")}}
)

// newLibrary returns a Proxy that serves no port.
func newLibrary(t testing.TB, toml string, options ...proxy.Option) *proxy.Proxy {
	t.Helper()
	skipAtMonthEnd(t)
	p, err := proxy.New(configFrom(t, toml), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { same(t, "Close", p.Close(), nil) })
	return p
}

// A layer is a model behind one kind of middleware, with a client that retries as the SDK does.
type layer struct {
	*proxy.Proxy
	model  *model
	client openai.Client
}

// eachMiddleware runs on a fake clock, so no backoff or grace period takes real time or runs out.
func eachMiddleware(t *testing.T, script sim.Script, toml string, test func(*testing.T, layer)) {
	for _, kind := range []string{"Option", "Transport", "Handler"} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, p := newModel(script), newLibrary(t, toml)
				options := []option.RequestOption{option.WithBaseURL("https://model.test/v1"), option.WithAPIKey(callerKey)}
				var via http.RoundTripper
				switch kind {
				case "Option":
					via, options = overPipes(t, m), append(options, p.Option(""))
				case "Transport":
					via = p.Transport(overPipes(t, m))
				case "Handler":
					via = overPipes(t, p.Handler(m))
				}
				test(t, layer{p, m, openai.NewClient(append(options, option.WithHTTPClient(&http.Client{Transport: via}))...)})
			})
		})
	}
}

func voting(value string) option.RequestOption { return option.WithHeader(proxy.Header, value) }

func TestMiddlewareVotesAndDeletesTheLosers(t *testing.T) {
	eachMiddleware(t, sim.Answers("5", "4", "4"), "", func(t *testing.T, l layer) {
		var raw *http.Response
		resp, err := l.client.Responses.New(t.Context(), responseQuestion, voting("3"), option.WithResponseInto(&raw))
		if err != nil {
			t.Fatal(err)
		}
		mustContain(t, resp.OutputText(), "<answer>4</answer>")
		inBody, _ := proxy.VerdictOf(resp.RawJSON())
		inHeader, _ := proxy.VerdictOfHeader(raw.Header)
		same(t, "the body's verdict", fmt.Sprint(inBody.Outcome, inBody.Votes), "majority[2 1]")
		same(t, "the headers' verdict", inHeader.ID, inBody.ID)
		for _, call := range l.model.Seen() {
			same(t, "headers", call.Header.Get("Authorization")+call.Header.Get(proxy.Header), "Bearer "+callerKey)
		}
		<-l.model.Deletions // Close would wait only so long
		<-l.model.Deletions
		same(t, "Close", l.Close(), nil)
		same(t, "deleted", l.model.Deleted(), 2)
		if _, err := l.client.Responses.Get(t.Context(), resp.ID, responses.ResponseGetParams{}); err != nil {
			t.Errorf("the winner is gone: %v", err)
		}
	})
}

func TestMiddlewareStreamsTheWinner(t *testing.T) {
	slow := sim.Cycle(delayed(2*time.Second, sim.Answer("5")), sim.Answer("4"), sim.Answer("4"))
	for _, keepalive := range []string{"45s", "1s"} {
		eachMiddleware(t, slow, "vote.keepalive = '"+keepalive+"'", func(t *testing.T, l layer) {
			stream := l.client.Chat.Completions.NewStreaming(t.Context(), chatQuestion, voting("3"))
			defer stream.Close()
			var whole openai.ChatCompletionAccumulator
			var verdict proxy.Verdict
			for stream.Next() {
				whole.AddChunk(stream.Current())
				verdict, _ = proxy.VerdictOf(stream.Current().RawJSON())
			}
			if err := stream.Err(); err != nil {
				t.Fatal(err)
			}
			mustContain(t, whole.Choices[0].Message.Content, "<answer>4</answer>")
			same(t, "the last chunk's answer", verdict.Answer, "4")
		})
	}
}

func TestMiddlewarePassesAnUnvotedStreamOnAtOnce(t *testing.T) {
	stalls := func(ctx context.Context, _ sim.Call) sim.Reply {
		return sim.Reply{Text: "one two three", Pause: func() { <-ctx.Done() }}
	}
	eachMiddleware(t, stalls, "", func(t *testing.T, l layer) {
		stream := l.client.Chat.Completions.NewStreaming(t.Context(), chatQuestion)
		defer stream.Close()
		if !stream.Next() {
			t.Fatal(stream.Err())
		}
	})
}

func TestMiddlewareStopsEarlyAndCancelsTheRest(t *testing.T) {
	twoNeverEnd := func(ctx context.Context, c sim.Call) sim.Reply {
		if c.Index >= 3 {
			<-ctx.Done()
		}
		return sim.Answer("4")
	}
	eachMiddleware(t, twoNeverEnd, "", func(t *testing.T, l layer) {
		resp, err := l.client.Chat.Completions.New(t.Context(), chatQuestion, voting("5; mode=fast"))
		if err != nil {
			t.Fatal(err)
		}
		verdict, _ := proxy.VerdictOf(resp.RawJSON())
		same(t, "cancelled", verdict.Cancelled, 2)
	})
}

func TestMiddlewareCancelsTheSamplesOfACallerThatLeaves(t *testing.T) {
	var left atomic.Int64
	waits := func(ctx context.Context, _ sim.Call) sim.Reply {
		<-ctx.Done()
		left.Add(1)
		return sim.Reply{}
	}
	eachMiddleware(t, waits, "", func(t *testing.T, l layer) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := l.client.Chat.Completions.New(ctx, chatQuestion, voting("2")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		synctest.Wait()
		same(t, "samples cancelled", left.Swap(0), 2)
	})
}

func TestTheSDKDoesNotMultiplyAVoteByRetrying(t *testing.T) {
	eachMiddleware(t, sim.Cycle(sim.Error(500, "broken", "Broken.")), monthly("samples = 2"), func(t *testing.T, l layer) {
		for vote, code := range map[string]string{"2": "broken", "3": "budget_exceeded"} {
			_, err := l.client.Chat.Completions.New(t.Context(), chatQuestion, voting(vote))
			if failure, ok := errors.AsType[*openai.Error](err); !ok || failure.Code != code {
				t.Errorf("got %v, want %s", err, code)
			}
		}
		same(t, "calls, three for each sample", l.model.Calls(), 6)
	})
}

func TestTheSDKStillRetriesAnUnvotedCall(t *testing.T) {
	busy := sim.Error(503, "busy", "Busy.")
	busy.Header = http.Header{"Retry-After-Ms": {"1"}}
	eachMiddleware(t, sim.Cycle(busy, sim.Answer("4")), monthly("tokens = 1000"), func(t *testing.T, l layer) {
		if _, err := l.client.Chat.Completions.New(t.Context(), chatQuestion); err != nil {
			t.Fatal(err)
		}
		same(t, "the second body", string(l.model.Seen()[1].Body), string(l.model.Seen()[0].Body))
	})
}

func TestAnUncertainVoteIsAnErrorWithItsVerdict(t *testing.T) {
	eachMiddleware(t, sim.Answers("4", "5"), "", func(t *testing.T, l layer) {
		_, err := l.client.Chat.Completions.New(t.Context(), chatQuestion, voting("2; tie=error"))
		failure, ok := errors.AsType[*openai.Error](err)
		if !ok || failure.Code != "vote_uncertain" {
			t.Fatalf("got %v, want vote_uncertain", err)
		}
		verdict, _ := proxy.VerdictOfHeader(failure.Response.Header)
		same(t, "tie", verdict.Tie, true)
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// recording calls a handler with the request's own context.
func recording(h http.Handler) transportFunc {
	return func(req *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, req)
		return w.Result(), nil
	}
}

func newPost(t *testing.T, url, vote string) *http.Request {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(chatBody))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set(proxy.Header, vote)
	return req
}

func TestTransportLeavesTheRequestAloneAndAnUnvotedErrorAsItIs(t *testing.T) {
	req := newPost(t, "http://"+closedAddress(t)+chatPath, "off")
	_, err := newLibrary(t, "").Transport(nil).RoundTrip(req) //nolint:bodyclose // it fails
	if _, ok := err.(*net.OpError); !ok {                     //nolint:errorlint // it must not be wrapped
		t.Errorf("got %v, want the dialler's own error", err)
	}
	same(t, "the caller's header", req.Header.Get(proxy.Header), "off")
}

func TestAPanicBehindTheMiddlewareFailsOnlyThatCall(t *testing.T) {
	panicsOnce := func(_ context.Context, c sim.Call) sim.Reply {
		if c.Index == 0 {
			panic("a private prompt")
		}
		return sim.Answer("4")
	}
	logs, logged := newLogBook()
	p := newLibrary(t, "", logged)
	for _, via := range []http.RoundTripper{p.Transport(recording(newModel(panicsOnce))), recording(p.Handler(newModel(panicsOnce)))} {
		resp, err := via.RoundTrip(newPost(t, chatPath, "3"))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		same(t, "votes, with the retry", resp.Header.Get(proxy.Header+"-Votes"), "3")
	}
	same(t, "panics logged", strings.Count(logs.String(), `"stack":`), 2)
	same(t, "the panic's text is logged", strings.Contains(logs.String(), "private"), false)
}

func TestHandlerKeepsTheContextAndAnUnvotedResponse(t *testing.T) {
	type user struct{}
	inner := newLibrary(t, "").Handler(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Seen", fmt.Sprint(req.Context().Value(user{}), req.Header[proxy.Header], req.RequestURI))
		w.WriteHeader(http.StatusTeapot)
		if _, _ = io.Copy(w, req.Body); req.URL.RawQuery == "abort" {
			panic(http.ErrAbortHandler)
		}
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		inner.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), user{}, "someone")))
	}))
	defer server.Close()
	for _, path := range []string{chatPath, "/v1/files", chatPath + "?abort"} {
		resp, err := server.Client().Do(newPost(t, server.URL+path, "off"))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		same(t, path+" broke off", err != nil, strings.HasSuffix(path, "abort"))
		same(t, path, fmt.Sprint(resp.StatusCode, resp.Header.Get("Seen"), string(body)), "418someone[]"+path+chatBody)
	}
}

func TestRoundTripUsesTheConfiguredUpstreamAndItsKey(t *testing.T) {
	m := startModel(t, sim.Answers("4"))
	p := newLibrary(t, strings.ReplaceAll(holding(t), "$UP", m.URL))
	resp, err := p.RoundTrip(newPost(t, chatPath, "2"))
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	same(t, "the key", m.Seen()[1].Header.Get("Authorization"), "Bearer "+heldKey)
}
