package proxy_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/sjson"

	"github.com/scproxy/scproxy/internal/sim"
)

const nativeN = "[[upstream]]\nurl = '$MODEL'\nnative_n = true\n"

func eachChatAPI(t *testing.T, test func(*testing.T, api)) { eachAPI(t, test, chatAPI, chatStreamAPI) }

func TestNativeNAsksForEachRoundInOneCall(t *testing.T) {
	for _, c := range []struct {
		header   string
		replies  []sim.Reply
		want     string
		calls    int
		returned int
	}{
		{"5", tagged("5", "5", "4", "4", "4"), "200 majority 4 [3 2]/5", 1, 2},
		{"3", []sim.Reply{cutOffReply, cutOffReply, sim.Answer("4")}, "200 plurality 4 [1]/3 failed=2", 1, 2},
		{"5; mode=cheap", tagged("5", "4", "4", "4"), "200 majority 4 [3 1]/4 stopped=decided", 2, 1},
		{"auto", tagged("5", "4", "4", "4", "4", "4", "4"), "200 majority 4 [6 1]/7 stopped=lead", 2, 1},
		{"2; tiebreak=9", tagged("5", "6", "4", "4"), "200 plurality 4 [2 1 1]/4", 2, 2},
		{"2; judge=pick", tagged("5", "4", "2"), "200 judged 4 [1 1]/2 tied", 2, 1},
		{"2; judge=merge", tagged("5", "4", "6"), "200 judged 6 [1 1]/2 tied", 2, 2},
	} {
		t.Run(c.header, func(t *testing.T) {
			eachChatAPI(t, func(t *testing.T, a api) {
				r := start(t, sim.Cycle(c.replies...), nativeN+"[[budget]]\nsamples = 100\nper = 'month'")
				got := a.ask(r, c.header).is(t, c.want)
				same(t, "text", got.Text, c.replies[c.returned].Text)
				same(t, "calls", r.Model.Calls(), c.calls)
				same(t, "tokens", got.Tokens, r.Model.Tokens())
				same(t, "budget", got.Verdict.BudgetRemaining, new(int64(100-len(c.replies))))
				same(t, "it is reported", strings.Contains(got.adjusted(), "native_n"), true)
			})
		})
	}
}

func TestNativeNIsOnlyForSamplesThatAreOneRequest(t *testing.T) {
	r := start(t, sim.Answers("4"), nativeN)
	for _, header := range []string{"3; mode=fast", "3; vary", "3; detail", "3; usage=winner", `3; models="a,b"`, "1"} {
		same(t, header, chatAPI.ask(r, header).Verdict.Answer, "4")
	}
	responsesAPI.ask(r, "3").is(t, "200 unanimous 4 [3]/3")
	chatAPI.ask(r, "3", option.WithJSONSet("store", true)).is(t, "200 unanimous 4 [3]/3")
	same(t, "n", sent(r.Model, "n"), "")
}

// startWithoutN runs a proxy that tries n on a model which ignores or rejects it.
func startWithoutN(t *testing.T, rejects bool, script sim.Script) (r *testProxy, tries chan http.Header) {
	m, tries := newModel(script), make(chan http.Header, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		plain, _ := sjson.DeleteBytes(body, "n")
		if len(plain) < len(body) {
			if tries <- req.Header; rejects {
				http.Error(w, `{"error":{"message":"'n' : number must be at most 1"}}`, http.StatusBadRequest)
				return
			}
		}
		req.Body = io.NopCloser(bytes.NewReader(plain))
		m.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	r = startProxy(t, configFrom(t, strings.Replace(nativeN, "$MODEL", server.URL, 1)+"[[budget]]\nsamples = 100\nper = 'month'"))
	r.Model = m
	return r, tries
}

func TestAServerWithoutNIsAskedOneByOneFromThenOn(t *testing.T) {
	for name, rejects := range map[string]bool{"ignores": false, "rejects": true} {
		t.Run(name, func(t *testing.T) {
			eachChatAPI(t, func(t *testing.T, a api) {
				r, tries := startWithoutN(t, rejects, bySeed(tagged("5", "4", "4")...))
				got := a.ask(r, "3", option.WithHeader("Idempotency-Key", "k")).is(t, "200 majority 4 [2 1]/3")
				same(t, "tokens", got.Tokens, r.Model.Tokens())
				same(t, "budget", got.Verdict.BudgetRemaining, new(int64(97)))
				keys := map[string]bool{(<-tries).Get("Idempotency-Key"): true}
				for _, c := range r.Model.Seen() {
					keys[c.Header.Get("Idempotency-Key")] = true
				}
				same(t, "distinct keys", len(keys), map[bool]int{false: 3, true: 4}[rejects])

				a.ask(r, "3").is(t, "200 majority 4 [2 1]/3")
				same(t, "further tries of n", len(tries), 0)
			})
		})
	}
}

func TestACallersMistakeIsNotBlamedOnN(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		if c.Index < 6 {
			return rejectedReply
		}
		return sim.Answer("4")
	}, nativeN+"[[budget]]\nsamples = 100\nper = 'month'")
	got := chatAPI.ask(r, "3").is(t, "400 no-answer []/3 failed=3")
	same(t, "body", got.Raw, rejectedReply.Body)
	same(t, "budget", got.Verdict.BudgetRemaining, new(int64(100)))
	same(t, "adjusted", chatAPI.ask(r, "3").adjusted(), "native_n")
}

func TestARoundTooLargeForTheRateLimitIsDrawnSingly(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusRequestEntityTooLarge} {
		r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
			if c.N > 2 {
				return sim.Error(status, "rate_limit_exceeded", "Request too large for m on tokens per min (TPM).")
			}
			return sim.Answer("4")
		}, nativeN+"[[budget]]\nsamples = 100\nper = 'month'")
		got := chatAPI.ask(r, "3").is(t, "200 unanimous 4 [3]/3")
		same(t, "adjusted", got.adjusted(), "seed=varied")
		same(t, "budget", got.Verdict.BudgetRemaining, new(int64(97)))
		same(t, "a smaller round afterwards", chatAPI.ask(r, "2").adjusted(), "native_n")
	}
}

func TestALaterRoundThatCannotBePaidForEndsTheVote(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(tagged("5", "4")...), "[[budget]]\nsamples = 3\nper = 'month'")
		got := a.ask(r, "2; tiebreak=9").is(t, "200 tie 5 [1 1]/2 stopped=budget")
		same(t, "budget", got.Verdict.BudgetRemaining, new(int64(1)))
	})
}

func TestAnAdaptiveVoteDoesNotRepeatALastingError(t *testing.T) {
	r := start(t, sim.Cycle(sim.Error(http.StatusTooManyRequests, "insufficient_quota", "No credit.")), "")
	got := responsesAPI.ask(r, "auto")
	same(t, "code and stop", got.code()+" "+string(got.Verdict.Stopped), "insufficient_quota errors")
	same(t, "calls", r.Model.Calls(), 4)
}

func TestLaterRoundsClaimMemory(t *testing.T) {
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		return sim.Reply{Text: strings.Repeat("so ", 8000) + []string{"<answer>4</answer>", "<answer>5</answer>"}[c.Index%2]}
	}, "vote.max_memory_mb = 1\nvote.max_samples = 100")
	same(t, "code", chatAPI.ask(r, "2; tiebreak=100").code(), "out_of_memory")
	if n := r.Model.Samples(); n > 50 || n < 10 {
		t.Errorf("1 MiB held %d samples", n)
	}
}
