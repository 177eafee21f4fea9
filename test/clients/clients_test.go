package clients

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

func TestPython(t *testing.T) {
	testSDK(t, startClient(t, ".venv/bin/python", "client.py", ".venv"))
}

func TestNode(t *testing.T) {
	testSDK(t, startClient(t, "node", "client.mjs", "node_modules"))
}

func testSDK(t *testing.T, do client) {
	for _, test := range []struct {
		name  string
		run   func(*testing.T, client, job)
		calls []string
	}{
		{"majority", testMajority, []string{"create", "stream", "helper"}},
		{"unvoted", testUnvoted, []string{"create", "stream", "helper"}},
		{"structured output", testStructuredOutput, []string{"parse"}},
		{"tool loop", testToolLoop, []string{"tools"}},
		{"pending", testPending, []string{"stream", "helper"}},
		{"late errors", testLateErrors, []string{"stream", "helper"}},
		{"uncertain", testUncertainIsNotRetried, []string{"create", "stream", "helper"}},
		{"budget", testSpentBudgetIsNotRetried, []string{"create", "stream"}},
	} {
		for _, api := range []string{"chat", "responses", "messages"} {
			for _, call := range test.calls {
				t.Run(test.name+"/"+api+"/"+call, func(t *testing.T) { test.run(t, do, job{API: api, Call: call, Vote: "3"}) })
			}
		}
	}
	t.Run("previous response", func(t *testing.T) {
		testPreviousResponse(t, do, job{API: "responses", Call: "create", Vote: "3"})
	})
	for _, call := range []string{"tools", "streamed_tools"} {
		t.Run("signed thinking/"+call, func(t *testing.T) {
			testSignedThinking(t, do, job{API: "messages", Call: call, Vote: "3", Thinking: true})
		})
	}
}

// The first sample loses, so that a call passed straight through would be noticed.
var (
	fortyTwo = sim.Answers("41", "42", "42")
	winner   = sim.Answer("42").Text
)

func testMajority(t *testing.T, do client, j job) {
	j.BaseURL = startProxy(t, sim.New(fortyTwo), proxy.DefaultConfig()).url
	got := do(t, j)
	wantTwoToOne(t, got, winner)
	wantHeader(t, j, got, "majority")
}

func testUnvoted(t *testing.T, do client, j job) {
	j.BaseURL, j.Vote = startProxy(t, sim.New(fortyTwo), proxy.DefaultConfig()).url, "off"
	if got := do(t, j); got.Text != sim.Answer("41").Text || got.Verdict.Outcome != "" || got.Header != "" {
		t.Errorf("got %+v, want the first sample and no verdict", got)
	}
}

func testStructuredOutput(t *testing.T, do client, j job) {
	model := sim.New(sim.Cycle(
		sim.Reply{Text: `{"city":"Lyon"}`}, sim.Reply{Text: `{"city":"Paris"}`}, sim.Reply{Text: `{ "city": "Paris" }`}))
	j.BaseURL = startProxy(t, model, proxy.DefaultConfig()).url
	wantTwoToOne(t, do(t, j), "Paris")
}

func weatherIn(city string) sim.Reply {
	return sim.Reply{Tools: []sim.ToolCall{{Name: "weather", Arguments: `{"city":"` + city + `"}`}}}
}

func testToolLoop(t *testing.T, do client, j job) {
	callTool := sim.Cycle(weatherIn("Lyon"), weatherIn("Paris"), weatherIn("Paris"))
	model := sim.New(func(ctx context.Context, c sim.Call) sim.Reply {
		switch {
		case c.Index < 3:
			return callTool(ctx, c)
		case bytes.Contains(c.Body, []byte("sunny in Paris")):
			return fortyTwo(ctx, c)
		}
		return sim.Answer("the winning call was not run")
	})
	j.BaseURL = startProxy(t, model, proxy.DefaultConfig()).url
	wantTwoToOne(t, do(t, j), winner)
}

// The simulated model refuses a turn if the thinking sent back, its signature, or
// the prompt that came before it has changed.
func testSignedThinking(t *testing.T, do client, j job) {
	const thought = "“Paris” & <Lyon> are both likely.\nParis it is."
	lyon, paris := weatherIn("Lyon"), weatherIn("Paris")
	lyon.Reasoning, paris.Reasoning = "Lyon it is.", thought
	callTool := sim.Cycle(lyon, paris, paris)
	model := sim.Provider{BindThinking: true}.New(func(ctx context.Context, c sim.Call) sim.Reply {
		switch {
		case c.Index < 3:
			return callTool(ctx, c)
		case gjson.GetBytes(c.Body, "messages.1.content.0.thinking").Str == thought:
			return fortyTwo(ctx, c)
		}
		return sim.Answer("the winner's thinking did not come back")
	})
	j.BaseURL = startProxy(t, model, proxy.DefaultConfig()).url
	wantTwoToOne(t, do(t, j), winner)

	s := startProxy(t, model, proxy.DefaultConfig())
	j.BaseURL, j.Call, j.Vote = s.url, "create", "3; vary" // its hints would break the signature on the next turn
	wantOneRefusal(t, s, do(t, j), http.StatusBadRequest, "invalid_self_consistency", "BadRequestError")
}

func testPreviousResponse(t *testing.T, do client, j job) {
	model := sim.New(func(ctx context.Context, c sim.Call) sim.Reply {
		if c.Index >= 3 && c.Previous != winner {
			return sim.Answer("the winner was not continued")
		}
		return fortyTwo(ctx, c)
	})
	deleted := make(chan struct{}, 6)
	j.BaseURL = startProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		model.ServeHTTP(w, r)
		if r.Method == http.MethodDelete {
			deleted <- struct{}{}
		}
	}), proxy.DefaultConfig()).url

	first := do(t, j)
	wantTwoToOne(t, first, winner)
	<-deleted
	<-deleted
	if model.Stored() != 1 {
		t.Errorf("the upstream keeps %d responses, want only the winner", model.Stored())
	}
	j.Previous = first.ID
	wantTwoToOne(t, do(t, j), winner)
}

func testPending(t *testing.T, do client, j job) {
	j.BaseURL = startSlowProxy(t, fortyTwo).url
	got := do(t, j)
	wantTwoToOne(t, got, winner)
	wantHeader(t, j, got, "pending")
}

// Once a stream has begun with 200, only an event can report an error.
func testLateErrors(t *testing.T, do client, j job) {
	j.Vote = "3; tie=error"
	notFound := "model_not_found"
	if j.API == "messages" {
		notFound = "not_found_error" // Anthropic's errors have a type and no code
	}
	for code, script := range map[string]sim.Script{
		"vote_uncertain": sim.Answers("1", "2", "3"),
		notFound:         sim.Cycle(sim.Error(http.StatusNotFound, "model_not_found", "No such model.")),
	} {
		j.BaseURL = startSlowProxy(t, script).url
		if got := do(t, j); got.Error != code || got.Status != 0 {
			t.Errorf("got %+v, want %s raised within the stream", got, code)
		}
	}
}

func testUncertainIsNotRetried(t *testing.T, do client, j job) {
	s := startProxy(t, sim.New(sim.Answers("1", "2", "3")), proxy.DefaultConfig())
	j.BaseURL, j.Vote = s.url, "3; tie=error"
	got := do(t, j)
	wantOneRefusal(t, s, got, http.StatusUnprocessableEntity, "vote_uncertain", "UnprocessableEntityError")
	wantHeader(t, j, got, "tie")
	// OpenAI's Node SDK keeps only the body's "error".
	if j.API == "messages" && !slices.Equal(got.Verdict.Votes, []int{1, 1, 1}) {
		t.Errorf("the error's verdict is %+v, want three single votes", got.Verdict)
	}
}

// SDKs retry a 429 unless they are told not to.
func testSpentBudgetIsNotRetried(t *testing.T, do client, j job) {
	cfg := proxy.DefaultConfig()
	cfg.Budgets = []proxy.BudgetConfig{{Samples: new(int64(2)), Per: "month"}}
	s := startProxy(t, sim.New(fortyTwo), cfg)
	j.BaseURL = s.url
	wantOneRefusal(t, s, do(t, j), http.StatusTooManyRequests, "budget_exceeded", "RateLimitError")
}

// startSlowProxy holds the samples back until the proxy has sent keep-alives.
func startSlowProxy(t *testing.T, script sim.Script) *server {
	t.Helper()
	cfg := proxy.DefaultConfig()
	cfg.Vote.KeepAlive.Duration = 10 * time.Millisecond
	var s *server
	s = startProxy(t, sim.New(func(ctx context.Context, c sim.Call) sim.Reply {
		select {
		case <-s.keptAlive:
		case <-ctx.Done():
		}
		return script(ctx, c)
	}), cfg)
	return s
}

func wantTwoToOne(t *testing.T, got result, text string) {
	t.Helper()
	if got.Text != text || got.Verdict.Outcome != "majority" || !slices.Equal(got.Verdict.Votes, []int{2, 1}) {
		t.Fatalf("got %+v, want %q by two votes to one", got, text)
	}
}

func wantHeader(t *testing.T, j job, got result, outcome string) {
	t.Helper()
	if j.Call != "helper" && got.Header != outcome {
		t.Errorf("the Outcome header is %q, want %q", got.Header, outcome)
	}
}

func wantOneRefusal(t *testing.T, s *server, got result, status int, code, class string) {
	t.Helper()
	if got.Status != status || got.Error != code || got.Class != class {
		t.Errorf("got %+v, want %d %s as a %s", got, status, code, class)
	}
	if requests := s.stop(t); requests != 1 {
		t.Errorf("the SDK made %d requests, want 1", requests)
	}
}
