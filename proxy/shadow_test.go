package proxy_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

// shadowed makes a call under a header, and waits for its shadow vote. It must run in a bubble.
func shadowed(r *testProxy, header, body string) result {
	got := r.Vote(chatPath, header, body)
	time.Sleep(time.Hour) // on synctest's clock
	return got
}

func TestAShadowVoteLeavesTheCallAlone(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		script := bySeed(sim.Answer("5"), delayed(time.Minute, sim.Answer("4")), delayed(time.Minute, sim.Answer("4")))
		body := fmt.Sprintf(`{ "model": "m", "seed": 0, "temperature": 0, "store": true, "stream": %t }`, a.stream)
		reviews := filepath.Join(t.TempDir(), "review.jsonl")
		r := startInBubble(t, script, "review.path = '"+reviews+"'\n"+monthly("samples = 9"))
		began := time.Now()
		got := r.Vote(a.path(), "3; shadow; instruct; min-agreement=1", body)
		same(t, "wait", time.Since(began), 0)
		got.mustSucceed(t, "Outcome", "shadow", "Agreement", "", "Budget-Remaining", "")
		same(t, "response", got.Body, startInBubble(t, script, "").Call("POST", a.path(), body).Body)
		same(t, "request", string(r.Model.Seen()[0].Body), body)

		time.Sleep(time.Hour) // on synctest's clock
		wantMetrics(t, r, `scproxy_shadow_votes_total{outcome="majority"} 1`, "scproxy_shadow_overruled_total 1", "scproxy_votes_overruled_total 0", "scproxy_held_bytes 0")
		same(t, "samples charged", r.Spent("key", "samples"), 2)
		if !a.chat {
			same(t, "responses kept and deleted", []int{r.Model.Stored(), r.Model.Deleted()}, []int{1, 2})
		}
		row, err := os.ReadFile(reviews)
		same(t, "error", err, nil)
		same(t, "review", gjson.GetBytes(row, "[vote_id,shadow,overruled,body.model]").Raw, `["`+got.Verdict("Id")+`",true,true,"m"]`)
	})
}

func TestAShadowVoteIsDroppedRatherThanFailTheCall(t *testing.T) {
	for name, c := range map[string]struct{ toml, body string }{
		"no budget":           {monthly("samples = 1"), chatBody},
		"a degraded budget":   {monthly("samples = 1", degrades), chatBody},
		"too few tokens left": {monthly("tokens = 40"), chatBody},
		"no memory":           {"vote.max_memory_mb = 1", withMembers(chatBody, `"x":"`+strings.Repeat("a", 2<<20)+`"`)},
		"no free slot":        {"[[upstream]]\nmax_concurrent = 1", chatBody},
		"side effects":        {"", withMembers(chatBody, `"tools":[{"type":"mcp"}]`)},
		"a repeated key":      {"", withMembers(chatBody, `"model":"m"`)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startInBubble(t, sim.Answers("4"), c.toml)
				shadowed(r, "3; shadow", c.body).mustSucceed(t, "Outcome", "shadow")
				same(t, "calls and samples charged", []int{r.Model.Calls(), r.Spent("key", "samples")}, []int{1, 0})
				wantMetrics(t, r, `scproxy_shadow_votes_total{outcome="dropped"} 1`, "scproxy_held_bytes 0")
			})
		})
	}
}

func TestAShadowVoteThatCouldNotHaveDifferedIsNotCounted(t *testing.T) {
	for _, header := range []string{"3; shadow", `3; shadow; models="a,b"`} {
		synctest.Test(t, func(t *testing.T) {
			r := startInBubble(t, bySeed(sim.Answer("4"), rejectedReply, rejectedReply), "")
			shadowed(r, header, withMembers(chatBody, `"seed":0`)).mustSucceed(t)
			wantMetrics(t, r, `scproxy_shadow_votes_total{outcome="dropped"} 1`)
		})
	}
}

func TestAShadowVoteOfOneSampleEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Answers("4"), "vote.max_samples = 1")
		shadowed(r, "3; shadow", chatBody).mustSucceed(t)
		wantMetrics(t, r, "scproxy_votes_in_flight 0", "scproxy_held_bytes 0")
	})
}

func TestAFailedCallHasNoShadowVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Cycle(rejectedReply), "")
		same(t, "status and calls", []int{shadowed(r, "3; shadow", chatBody).Status, r.Model.Calls()}, []int{400, 1})
		wantMetrics(t, r, "scproxy_held_bytes 0")
	})
}

func TestClosingDoesNotWaitForAShadowVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, bySeed(sim.Answer("4"), delayed(forever, sim.Answer("4"))), "")
		r.Vote(chatPath, "2; shadow", withMembers(chatBody, `"seed":0`)).mustSucceed(t)
		synctest.Wait()
		began := time.Now()
		r.Stop()
		same(t, "wait and calls", []any{time.Since(began), r.Model.Calls()}, []any{time.Duration(0), 2})
		wantMetrics(t, r, `scproxy_shadow_votes_total{outcome="dropped"} 1`)
	})
}

func TestAShadowVoteOutlivesAServersRequest(t *testing.T) {
	samples := make(chan string, 2)
	r := start(t, func(_ context.Context, c sim.Call) sim.Reply {
		if c.Seed > 0 {
			samples <- c.Header.Get("X-Team")
		}
		return sim.Answer("4")
	}, "")
	r.Vote(responsesPath, "3; shadow", withMembers(responsesBody, `"seed":0`), "X-Team", "search")
	r.Call("GET", "/v1/models", "", "X-Team", "others") // on the same connection
	same(t, "the samples' headers", []string{<-samples, <-samples}, []string{"search", "search"})
}

func TestAShareOfCallsIsVotedOn(t *testing.T) {
	for share, want := range map[string][2]int{"0": {0, 0}, "0.5": {50, 150}, "1": {200, 200}} {
		r, voted := start(t, sim.Answers("4"), "vote.default = '2; share="+share+"'"), 0
		for range 200 {
			if r.Call("POST", chatPath, chatBody).Verdict("Id") != "" {
				voted++
			}
		}
		if voted < want[0] || voted > want[1] || r.Model.Calls() != 200+voted {
			t.Errorf("share=%s: %d votes and %d calls", share, voted, r.Model.Calls())
		}
	}
}

func TestAModelsDefaultCanShadowAStreamUnderABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Answers("4"), "[[model]]\nmatch = 'm'\ndefault = '3; shadow'\n"+monthly("tokens = 9999"))
		mustLack(t, r.Call("POST", chatPath, streamedBody).Body, "total_tokens")
		time.Sleep(time.Hour) // on synctest's clock
		wantMetrics(t, r, `scproxy_shadow_votes_total{outcome="unanimous"} 1`)
		same(t, "tokens", r.Spent("key", "tokens"), r.Model.Tokens())
	})
}
