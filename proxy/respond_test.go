package proxy_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// failureInStream is a 200 stream that ends in an error before the model begins.
func failureInStream(a api, code string) sim.Reply {
	problem := `"error":{"code":"` + code + `","message":"It broke."}`
	body := "data: {" + problem + "}\n\n"
	if !a.chat {
		body = "event: response.failed\n" + `data: {"type":"response.failed","response":{"id":"resp_x","status":"failed",` + problem + "}}\n\n"
	}
	return sim.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body}
}

func withRetryAfter(seconds string, reply sim.Reply) sim.Reply {
	reply.Header = http.Header{"Retry-After": {seconds}}
	return reply
}

func TestTemporaryFailuresAreRetried(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		failures := []sim.Reply{
			sim.Error(http.StatusInternalServerError, "", "Oops."), sim.Error(http.StatusTooManyRequests, "slow_down", "Slower."),
			{Drop: sim.DropBefore}, {Status: http.StatusOK, Body: "<html>"},
		}
		if a.stream {
			failures = append(failures, failureInStream(a, "server_error"), failureInStream(a, "rate_limit_exceeded"))
		}
		for _, failure := range failures {
			r := startInBubble(t, sim.Cycle(failure, failure, sim.Answer("4")), "")
			got := a.ask(r, "1").is(t, "200 unanimous 4 [1]/1")
			same(t, "calls", r.Model.Calls(), 3)
			same(t, "tokens", got.Tokens, r.Model.Tokens())
		}
	})
}

func TestAStreamThatBreaksAfterItsLastEventIsWhole(t *testing.T) {
	const finished = `data: {"choices":[{"delta":{"content":"4"},"finish_reason":"stop"}]}` + "\n\n"
	for _, c := range []struct {
		path, events  string
		status, calls int
	}{
		{chatPath, finished + "data: [DONE]\n\n", http.StatusOK, 1},
		{chatPath, finished, http.StatusBadGateway, 3}, // its usage may be still to come
		{responsesPath, `data: {"type":"response.completed","response":{"output":[]}}` + "\n\n", http.StatusOK, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := startInBubble(t, sim.Cycle(sim.Reply{Status: http.StatusOK, Body: c.events + c.events, Drop: sim.DropMidway}), "")
			same(t, c.events, []int{r.Vote(c.path, "1", streamedBody).Status, r.Model.Calls()}, []int{c.status, c.calls})
		})
	}
}

func TestUsageCountsARetriedAttemptThatReportedAny(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		billed := sim.Reply{Status: http.StatusOK, Body: `{"status":"failed","error":{"code":"server_error"},"output":[{}],"usage":{"total_tokens":1000}}`}
		r := startInBubble(t, sim.Cycle(billed, sim.Answer("4")), "")
		same(t, "tokens", responsesAPI.ask(r, "1").Tokens-1000, r.Model.Tokens())
	})
}

func TestWhenEverySampleFailsTheUpstreamHasTheLastWord(t *testing.T) {
	for name, c := range map[string]struct {
		reply       sim.Reply
		calls       int
		shouldRetry string
	}{
		"a bad key":        {sim.Error(http.StatusUnauthorized, "invalid_api_key", "No."), 2, ""},
		"no quota":         {sim.Error(http.StatusTooManyRequests, "insufficient_quota", "Pay."), 2, ""},
		"a long wait":      {withRetryAfter("61", sim.Error(http.StatusTooManyRequests, "rate_limit_exceeded", "Wait.")), 2, ""},
		"a short wait":     {withRetryAfter("2", sim.Error(http.StatusTooManyRequests, "rate_limit_exceeded", "Wait.")), 6, "false"},
		"an outage":        {sim.Error(http.StatusServiceUnavailable, "server_is_overloaded", "Later."), 6, "false"},
		"a gateway's page": {sim.Reply{Status: http.StatusBadGateway, Body: "<html>Bad gateway</html>"}, 6, "false"},
	} {
		t.Run(name, func(t *testing.T) {
			eachAPIInBubble(t, func(t *testing.T, a api) {
				r := startInBubble(t, sim.Cycle(c.reply), "")
				got := a.ask(r, "2; tie=error; judge=pick")
				same(t, "response", []any{got.Status, got.Raw, got.Verdict.Failed}, []any{c.reply.Status, c.reply.Body, 2})
				same(t, "Retry-After", got.Header.Get("Retry-After"), c.reply.Header.Get("Retry-After"))
				same(t, "X-Should-Retry", got.Header.Get("X-Should-Retry"), c.shouldRetry)
				same(t, "calls", r.Model.Calls(), c.calls)
			})
		})
	}
}

func TestAnErrorSaysMoreThanABrokenConnection(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		r := startInBubble(t, bySeed(sim.Reply{Drop: sim.DropBefore}, rejectedReply), "")
		same(t, "body", a.ask(r, "2").Raw, rejectedReply.Body)
		got := a.ask(r, "1").is(t, "502 no-answer []/1 failed=1")
		same(t, "code and advice", got.code()+" "+got.Header.Get("X-Should-Retry"), "upstream_unreachable false")
	})
}

func TestRetryAfterHoldsBackThatKeyAndModelAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, func(_ context.Context, c sim.Call) sim.Reply {
			if c.Index == 0 {
				return withRetryAfter("20", sim.Error(http.StatusTooManyRequests, "rate_limit_exceeded", "Wait."))
			}
			return sim.Answer("4")
		}, "")
		began, first := time.Now(), make(chan time.Duration)
		go func() {
			r.Vote(chatPath, "1", chatBody)
			first <- time.Since(began)
		}()
		synctest.Wait()
		r.Vote(chatPath, `2; models="other"`, chatBody)
		r.Vote(chatPath, "2", chatBody, "Authorization", "Bearer sk-other")
		same(t, "the others' wait", time.Since(began), 0)
		r.Vote(chatPath, "2", chatBody)
		if second, first := time.Since(began), <-first; min(first, second) < 20*time.Second {
			t.Errorf("the votes waited %v and %v", first, second)
		}
	})
}

func TestCORSCoversTheVerdict(t *testing.T) {
	replies := tagged("5", "4")
	for i := range replies {
		replies[i].Header = http.Header{"Access-Control-Allow-Origin": {"https://app.test"}, "Access-Control-Expose-Headers": {"X-Request-Id"}}
	}
	r := start(t, bySeed(replies...), "")
	for header, also := range map[string][]string{"2": {"X-Request-Id"}, "2; tie=error": nil} {
		got := chatAPI.ask(r, header).Header
		same(t, "origin", got.Get("Access-Control-Allow-Origin"), "https://app.test")
		for name := range got {
			if strings.HasPrefix(name, proxy.Header) {
				also = append(also, name)
			}
		}
		exposed := strings.Split(got.Get("Access-Control-Expose-Headers"), ", ")
		same(t, "exposed", slices.Sorted(slices.Values(exposed)), slices.Sorted(slices.Values(also)))
	}
	same(t, "exposed without CORS", chatAPI.ask(start(t, sim.Answers("4"), ""), "2").Header.Get("Access-Control-Expose-Headers"), "")
}
