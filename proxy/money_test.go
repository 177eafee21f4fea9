package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// dollarAToken prices the model m so that dollars and tokens are equal.
const dollarAToken = "[[model]]\nmatch = 'm'\nprice = { input = 1e6, output = 1e6 }\n"

func TestAVoteSaysWhatEveryCallCost(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(tagged("5", "4", "2")...), dollarAToken+monthly("usd = 9999"))
		got := a.ask(r, "2; judge=pick; detail").is(t, "200 judged 4 [1 1]/2 tied")
		same(t, "cost", got.Verdict.Cost, new(float64(r.Model.Tokens())))
		same(t, "a ballot's cost", got.Verdict.Ballots[0].Cost, new(gjson.GetBytes(got.Verdict.Ballots[0].Usage, "total_tokens").Num))
		voted := r.Model.Tokens()
		r.Call("POST", a.path(), streamedBody).mustSucceed(t)
		r.Stop()
		wantMetrics(t, r, fmt.Sprint(`scproxy_cost_usd_total{voted="true"} `, voted), fmt.Sprint(`scproxy_cost_usd_total{voted="false"} `, r.Model.Tokens()-voted))
	})
}

func TestCostIsLeftOutUnlessEveryCallHasAPrice(t *testing.T) {
	r := start(t, sim.Answers("4"), dollarAToken)
	r.Vote(chatPath, `2; models="m,other"`, chatBody).mustSucceed(t, "Cost", "")
}

func TestEachCallIsPricedByItsOwnResponse(t *testing.T) {
	const rules = "[[model]]\nmatch = 'm'\nprice = { input = 10, cached_input = 1, cache_write = 20, output = 100 }\n" +
		"[[model]]\nmatch = 'dearer'\nprice = { input = 1000, output = 1000 }\n"
	const usage = `"usage":{"prompt_tokens":1000,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":700,"cache_write_tokens":200}`
	for members, want := range map[string]string{
		usage + "}":                       "0.0067",
		`"model":"dearer",` + usage + "}": "1.01",
		usage + `,"cost":0.000000123}`:    "0.000000123",
	} {
		r := start(t, sim.Cycle(sim.Reply{Status: http.StatusOK, Body: `{"choices":[{"message":{"content":"4"}}],` + members + "}"}), rules)
		r.Vote(chatPath, "1", chatBody).mustSucceed(t, "Cost", want)
	}
}

func TestABudgetInDollarsSendsNothingThatItCannotPrice(t *testing.T) {
	r := start(t, sim.Answers("4"), "judge.model = 'wise'\n"+dollarAToken+monthly("usd = 20"))
	r.Call("POST", chatPath, `{"model":"other"}`).mustBeRefused(t, 400, "unpriced_model", "other")
	r.Call("POST", "/v1beta/models/gem:generateContent", `{}`).mustBeRefused(t, 400, "unpriced_model", "gem")
	r.Vote(chatPath, `2; models="m,other"`, chatBody).mustBeRefused(t, 400, "unpriced_model", "other")
	r.Vote(chatPath, "2; judge=pick", chatBody).mustBeRefused(t, 400, "unpriced_model", "wise")
	same(t, "calls", r.Model.Calls(), 0)
	r.Vote(chatPath, "3", chatBody).mustSucceed(t)
	r.Call("POST", chatPath, chatBody).mustBeRefused(t, 429, "budget_exceeded", "20 usd")
	same(t, "dollars", r.Spent("key", "usd"), r.Model.Tokens())
}

func TestASpentBudgetThatDegradesLeavesPlainCalls(t *testing.T) {
	for _, limit := range []string{"usd = 1", "tokens = 1"} {
		r := start(t, sim.Answers("4"), dollarAToken+monthly(limit, degrades))
		r.Vote(chatPath, "1", chatBody).mustSucceed(t, "Outcome", "unanimous")
		r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Outcome", "skipped")
		r.Call("POST", chatPath, chatBody).mustSucceed(t)
		same(t, "calls and spending", []int{r.Model.Calls(), r.Spent("key", limit[:strings.IndexByte(limit, ' ')])}, []int{3, r.Model.Tokens()})
	}
}

func TestAGoCallerCanGiveAKeyAsAValue(t *testing.T) {
	m, cfg := startModel(t, sim.Answers("4")), proxy.DefaultConfig()
	cfg.Upstreams = []proxy.UpstreamConfig{{URL: m.URL, APIKey: "held"}}
	p, err := proxy.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	r := &testProxy{t: t, URL: "http://proxy.invalid", HTTP: &http.Client{Transport: p}}
	r.Vote(chatPath, "1", chatBody).mustSucceed(t)
	r.Vote("/v1/messages", "1", withMembers(chatBody, `"max_tokens":99`), "Anthropic-Workspace-Id", "other", versionHeader, anthropicVersion).mustSucceed(t)
	chat, messages := m.Seen()[0].Header, m.Seen()[1].Header
	same(t, "credentials", []string{chat.Get("Authorization"), messages.Get("X-Api-Key"), messages.Get("Authorization"), messages.Get("Anthropic-Workspace-Id")},
		[]string{"Bearer held", "held", "", ""})
}

func TestAReportedCostIsCountedWithoutAnyPrices(t *testing.T) {
	r, _ := startBefore(t, always(http.StatusOK, `{"usage":{"prompt_tokens":1,"cost":0.25}}`), "")
	for range 3 {
		r.Call("POST", chatPath, chatBody).mustSucceed(t)
	}
	wantMetrics(t, r, `scproxy_cost_usd_total{voted="false"} 0.75`)
}
