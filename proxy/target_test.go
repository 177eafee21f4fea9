package proxy_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

const limitedUpstream = "[[upstream]]\nurl = 'https://model.test/v1'\n"

func TestSamplesAndTheJudgeKeepToTheConcurrencyLimit(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		replies := tagged("4", "5", "4", "5", "2")
		for i := range replies {
			replies[i].Delay = time.Second
		}
		r, began := startInBubble(t, bySeed(replies...), limitedUpstream+"max_concurrent = 2"), time.Now()
		a.ask(r, `4; models="a,b"; judge=pick`).is(t, "200 judged 5 [2 2]/4 tied")
		same(t, "wait", time.Since(began), 3*time.Second)
	})
}

func TestAVoteWithNoRoomToWaitIsRefusedAtNoCost(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		r := startInBubble(t, sim.Cycle(delayed(time.Second, sim.Answer("4"))),
			limitedUpstream+"max_concurrent = 1\nmax_waiting = 1\n[[budget]]\nsamples = 100\nper = 'month'")
		done := make(chan result)
		for range 2 {
			go func() { done <- r.Vote(chatPath, "1", chatBody) }()
			synctest.Wait()
		}
		got := a.ask(r, "3")
		same(t, "refusal", []any{got.Status, got.code()}, []any{http.StatusTooManyRequests, "overloaded"})
		same(t, "the others", []int{(<-done).Status, (<-done).Status}, []int{http.StatusOK, http.StatusOK})
		same(t, "budget", a.ask(r, "1").Verdict.BudgetRemaining, new(int64(97)))
	})
}

func TestASpentAllowanceHoldsBackOnlyItsDeployment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spent := sim.Reply{Text: "4", Header: http.Header{"x-ratelimit-remaining-requests": {"0"}, "x-ratelimit-reset-requests": {"10s"}}}
		r, began := startInBubble(t, sim.Cycle(spent, sim.Answer("4"), sim.Answer("4")), ""), time.Now()
		r.Vote("/openai/deployments/a/chat/completions", "1", chatBody)
		r.Vote("/openai/deployments/b/chat/completions", "1", chatBody)
		same(t, "another deployment's wait", time.Since(began), 0)
		same(t, "status", r.Vote("/openai/deployments/a/chat/completions", "1", chatBody).Status, http.StatusOK)
		same(t, "the same deployment waited", time.Since(began) > 0, true)
	})
}

func TestAnotherModelIsAnotherDeployment(t *testing.T) {
	const path = "/openai/deployments/own/chat/completions"
	r := start(t, bySeed(tagged("5", "4", "2")...), "judge.model = 'wise'")
	r.Vote(path, `2; models="m,b"; judge=pick`, `{"model":"m","seed":0}`).mustSucceed(t, "Outcome", "judged")
	deployments := map[string]string{}
	for _, c := range r.Model.Seen() {
		deployments[c.Model] = strings.TrimSuffix(strings.TrimPrefix(c.Path, "/v1/openai/deployments/"), "/chat/completions")
	}
	same(t, "each model's deployment", deployments, map[string]string{"m": "own", "b": "b", "wise": "wise"})
}

func TestAModelsNameOpensNoOtherRoute(t *testing.T) {
	t.Setenv("HELD_KEY", "sk-held")
	// With no tenants, a guard in front of the proxy may be all that checks the path.
	for _, toml := range []string{"", "[[upstream]]\nurl = '$MODEL'\napi_key_env = 'HELD_KEY'\n" + tenantTOML("a")} {
		r := start(t, sim.Answers("4"), toml)
		for _, name := range []string{"..", "x/files", "x/../../files?", `..\x`} {
			got := r.Vote("/openai/deployments/own/chat/completions", `1; models="`+name+`"`, chatBody, withKey("key-a")...)
			got.mustBeRefused(t, http.StatusForbidden, "route_not_allowed")
		}
		same(t, "calls", r.Model.Calls(), 0)
	}
}
