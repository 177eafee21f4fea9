package proxy_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

const (
	reportsHundred = `{"id":"r","usage":{"input_tokens":40,"output_tokens":60}}`
	oneSlot        = "[[upstream]]\nurl = '$MODEL'\nmax_concurrent = 1\n"
)

func withMembers(body, members string) string { return "{" + members + "," + body[1:] }

func TestTokensAreChargedAsTheUpstreamBilledThem(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("tokens = 100000"))
	for _, vote := range []string{"off", "3", "2; judge=pick; usage=winner"} {
		for _, call := range [][2]string{
			{chatPath, chatBody}, {responsesPath, responsesBody}, {responsesPath, withMembers(responsesBody, `"stream":true`)},
			{chatPath, withMembers(chatBody, `"stream":true,"stream_options":{"include_usage":true}`)},
		} {
			r.Vote(call[0], vote, call[1]).mustSucceed(t)
			same(t, vote+" "+call[1], r.Spent("key", "tokens"), r.Model.Tokens())
		}
	}
	voted := r.Vote(chatPath, "3", withMembers(chatBody, `"stream":true`))
	same(t, "a voted stream that hides its usage", r.Spent("key", "tokens"), r.Model.Tokens())
	mustLack(t, voted.Body, "prompt_tokens")
}

func TestAnUnvotedStreamIsChargedItsRealUsage(t *testing.T) {
	script, body := sim.Cycle(sim.Reply{Text: "Short.", Reasoning: strings.Repeat("hm ", 800)}), withMembers(chatBody, `"stream":true`)
	r := start(t, script, monthly("tokens = 100000"))
	same(t, "the events", r.Call("POST", chatPath, body).Body, start(t, script, "").Call("POST", chatPath, body).Body)
	same(t, "tokens", r.Spent("key", "tokens"), r.Model.Tokens())
}

func TestAnUnvotedStreamGoesAsItCameWhereUsageIsRefused(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		if strings.Contains(string(c.Body), "stream_options") {
			return sim.Error(http.StatusBadRequest, "", "No.")
		}
		return sim.Reply{Text: strings.Repeat("word ", 800), Pieces: 100}
	}, "[[upstream]]\nurl = '$MODEL'\nmax_concurrent = 1\n"+monthly("tokens = 100000"))
	body := withMembers(chatBody, `"stream":true`)
	for _, calls := range []int{2, 3} {
		r.Call("POST", chatPath, body).mustSucceed(t)
		same(t, "calls so far", r.Model.Calls(), calls)
		same(t, "the body sent", string(lastCall(r.Model).Body), body)
	}
	if spent, billed := r.Spent("key", "tokens"), r.Model.Tokens(); spent < billed*8/10 || spent > billed*13/10 {
		t.Errorf("charged %d tokens for %d billed", spent, billed)
	}
}

func TestCompressedCallsAreCountedAndUnchanged(t *testing.T) {
	r, up := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, gzipOf(reportsHundred))
	}), monthly("tokens = 1000"))
	got := r.Call("POST", responsesPath, gzipOf(responsesBody), "Content-Encoding", "gzip", "Accept-Encoding", "gzip")
	same(t, "the response", got.Body, gzipOf(reportsHundred))
	same(t, "the request", up.Take()[0].Body, gzipOf(responsesBody))
	same(t, "spent", r.Spent("key", "tokens"), 100)
	r.Stop()
	mustContain(t, r.AdminGet("/metrics"), "scproxy_held_bytes 0")
}

func TestACompressedResponseThatLacksItsEndIsCountedByWhatArrived(t *testing.T) {
	r, _ := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzipOf(reportsHundred)
		_, _ = io.WriteString(w, packed[:len(packed)-4])
	}), monthly("tokens = 1000"))
	r.Call("POST", responsesPath, responsesBody, "Accept-Encoding", "gzip")
	same(t, "spent", r.Spent("key", "tokens"), 100)
}

func TestNoSpellingOfThePathGetsRoundATokenBudget(t *testing.T) {
	r, up := startBefore(t, always(200, reportsHundred), monthly("tokens = 100"))
	r.Call("POST", responsesPath, responsesBody).mustSucceed(t)
	up.Take()
	for _, path := range []string{
		responsesPath, "/responses", "/v1/responses/", "/v1//responses", "/v1/RESPONSES", "/v1/%72esponses", "/v1/responses?beta=true",
		"/v1/responses/x/..", "/v1/responses;a=b", "/v1;a/chat;b/completions", "/v1/responses%20", "/v1%5Cresponses",
		"/v1/chat%2Fcompletions", "/openai/deployments/d/chat/completions", "/v1/completions", "/v1/responses/compact",
	} {
		t.Run(path, func(t *testing.T) {
			r.Call("POST", path, responsesBody).mustBeRefused(t, 429, "budget_exceeded", "100 tokens")
		})
	}
	r.Call("GET", responsesPath, "", "Connection", "Upgrade", "Upgrade", "websocket").mustBeRefused(t, 403, "route_not_allowed", "WebSocket")
	same(t, "calls that got through", len(up.Take()), 0)
	for _, call := range [][2]string{{"GET", "/v1/models"}, {"GET", "/v1/responses/r"}, {"POST", "/v1/responses/r/cancel"}, {"POST", "/v1/embeddings"}} {
		r.Call(call[0], call[1], "{}").mustSucceed(t)
	}
	same(t, "spent", r.Spent("key", "tokens"), 100)
}

func TestCallsThatReportNoUsage(t *testing.T) {
	const queued = `{"status":"queued","usage":null}`
	for name, c := range map[string]struct {
		upstream    http.Handler
		body        string
		least, most int
	}{
		"an error costs nothing":           {always(500, reportsHundred), responsesBody, 0, 0},
		"background costs its limit":       {always(200, queued), withMembers(responsesBody, `"background":true,"max_output_tokens":700`), 700, 730},
		"background with a wild limit":     {always(200, queued), withMembers(responsesBody, `"background":true,"max_output_tokens":99999999`), 128000, 128030},
		"background without a limit":       {always(200, queued), withMembers(responsesBody, `"background":true`), 4096, 4126},
		"background in a body with a flaw": {always(200, queued), "\ufeff" + withMembers(responsesBody, `"background":true`), 4096, 4126},
		"a body that is no JSON":           {always(200, "{}"), strings.Repeat("x", 400), 100, 101},
		"a lost call costs its prompt":     {sim.New(sim.Cycle(sim.Reply{Drop: sim.DropBefore})), responsesBody, 5, 15},
	} {
		t.Run(name, func(t *testing.T) {
			r, up := startBefore(t, c.upstream, monthly("tokens = 100000"))
			r.Call("POST", responsesPath, c.body)
			same(t, "the body sent", up.Take()[0].Body, c.body)
			if spent := r.Spent("key", "tokens"); spent < c.least || spent > c.most {
				t.Errorf("charged %d tokens, want %d to %d", spent, c.least, c.most)
			}
		})
	}
}

func TestAnAbandonedStreamPaysForWhatItGot(t *testing.T) {
	r := start(t, func(ctx context.Context, _ sim.Call) sim.Reply {
		return sim.Reply{Text: strings.Repeat("word ", 800), Pieces: 2, Pause: func() { <-ctx.Done() }}
	}, monthly("tokens = 400"))
	resp, err := r.HTTP.Do(r.Request("POST", chatPath, withMembers(chatBody, `"stream":true`)))
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), "word"); {
		if !lines.Scan() {
			t.Fatal("the stream ended before its first words")
		}
	}
	resp.Body.Close()
	for r.Spent("key", "tokens") == 0 { // until the proxy has noticed that the client left
		runtime.Gosched()
	}
	r.Call("POST", chatPath, chatBody).mustBeRefused(t, 429, "budget_exceeded")
}

func TestCallsThatWaitedSeeWhatWasSpentMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Cycle(delayed(time.Second, sim.Answer("4"))), limitedUpstream+"max_concurrent = 1\n"+monthly("tokens = 5"))
		statuses := statusesOf(10, func(int) result { return r.Call("POST", chatPath, chatBody) })
		same(t, "statuses", statuses, map[int]int{200: 1, 429: 9})
	})
}

func TestVotesThatWaitedSeeWhatWasSpentMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Cycle(delayed(time.Second, sim.Answer("4"))), "[[upstream]]\nurl = 'https://model.test'\nmax_concurrent = 1\n"+monthly("tokens = 5"))
		statuses := statusesOf(10, func(int) result { return r.Vote(chatPath, "3", chatBody) })
		// A slot is freed just before its tokens are charged, so one more call can slip in.
		if r.Model.Samples() > 2 || statuses[200]+statuses[429] != 10 || statuses[429] < 8 {
			t.Errorf("%d samples were drawn, for statuses %v", r.Model.Samples(), statuses)
		}
	})
}

// AwaitMetric returns once /metrics has the given line.
func (r *testProxy) AwaitMetric(line string) {
	for r.t.Context().Err() == nil && !strings.Contains(r.AdminGet("/metrics"), line+"\n") {
		runtime.Gosched()
	}
}
