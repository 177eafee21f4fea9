package proxy_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

const degrades = "when_spent = 'degrade'"

func TestASampleBudgetIsExactUnderConcurrency(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 52"))
	statuses := statusesOf(30, func(int) result { return r.Vote(chatPath, "5", chatBody) })
	same(t, "votes held", statuses[200], 10)
	same(t, "votes refused", statuses[429], 20)
	same(t, "samples drawn", r.Model.Samples(), 50)

	refused := r.Vote(chatPath, "3", chatBody)
	refused.mustBeRefused(t, 429, "budget_exceeded", "52 samples per month", "2 left")
	same(t, "x-should-retry", refused.Header.Get("X-Should-Retry"), "false")
	if wait, _ := strconv.Atoi(refused.Header.Get("Retry-After")); wait < 1 || wait > 31*24*3600 {
		t.Errorf("Retry-After is %d, want the rest of the month", wait)
	}
	r.Vote(chatPath, "2", chatBody).mustSucceed(t, "Budget-Remaining", "0")
	r.Call("POST", chatPath, chatBody).mustSucceed(t, "Outcome", "")
	r.Vote(chatPath, "2", chatBody, withKey("another")...).mustSucceed(t, "Budget-Remaining", "50")
}

func TestAKeyHasOneBudgetHoweverItIsSent(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 2"))
	r.Vote(chatPath, "2", chatBody, withKey("k")...).mustSucceed(t)
	for _, headers := range [][]string{
		{"Authorization", "bEARER \t k"}, {"Authorization", "k"}, {"Authorization", "", "api-key", "k"},
		{"Authorization", "Bearer", "api-key", "k"}, withKey("k", "api-key", "other"),
	} {
		r.Vote(chatPath, "1", chatBody, headers...).mustBeRefused(t, 429, "budget_exceeded")
	}
}

func TestEveryBudgetMustHaveRoom(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 10", "scope = 'total'")+monthly("samples = 4")+
		tenantTOML("own", "budget = [{ samples = 8, per = 'month' }, { tokens = 1000000, per = 'month' }]")+tenantTOML("usual"))

	r.Vote(chatPath, "5", chatBody, withKey("key-usual")...).mustBeRefused(t, 429, "budget_exceeded", "Your budget of 4")
	r.Vote(chatPath, "7", chatBody, withKey("key-own")...).mustSucceed(t, "Budget-Remaining", "1")
	r.Vote(chatPath, "4", chatBody, withKey("key-usual")...).mustBeRefused(t, 429, "budget_exceeded", "total budget of 10")
	r.Vote(chatPath, "3", chatBody, withKey("key-usual")...).mustSucceed(t, "Budget-Remaining", "0")
	same(t, "total", r.Spent("total", "samples"), 10)
	same(t, "tenants' samples", r.Spent("tenant", "samples"), 10)
	mustContain(t, r.AdminGet("/metrics"), `scproxy_budget_spent{per="month",scope="tenant",tenant="own",unit="samples"} 7`)
}

func TestDegradingGivesWhatIsLeftAndThenPlainCalls(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 7", degrades)+monthly("samples = 100"))
	r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Samples", "5", "Adjusted", "")
	r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Samples", "2", "Adjusted", "samples=2", "Budget-Remaining", "0")
	r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Outcome", "skipped", "Samples", "", "Budget-Remaining", "0")
	same(t, "samples drawn", r.Model.Samples(), 8)
	same(t, "the plain call's body", string(r.Model.Seen()[7].Body), chatBody)
}

func TestABudgetThatRejectsBeatsOneThatDegrades(t *testing.T) {
	for name, toml := range map[string]string{
		"in samples": monthly("samples = 2", degrades) + monthly("samples = 3", "scope = 'total'"),
		"in tokens":  monthly("samples = 2", degrades) + monthly("tokens = 0"),
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, sim.Answers("4"), toml)
			r.Vote(chatPath, "5", chatBody).mustBeRefused(t, 429, "budget_exceeded")
			same(t, "samples drawn", r.Model.Samples(), 0)
		})
	}
}

func TestOnlyWhatMayBeBilledIsCharged(t *testing.T) {
	four, busy := sim.Answer("4"), sim.Error(503, "busy", "Busy.")
	for name, c := range map[string]struct {
		vote    string
		script  sim.Script
		charged int
	}{
		"samples never started":     {"5; mode=cheap", sim.Cycle(four), 3},
		"tie-breaks":                {"2; tiebreak=9", sim.Answers("1", "2", "1", "1"), 4},
		"a judge":                   {"2; judge=pick", sim.Answers("1", "2", "1"), 3},
		"an error":                  {"3", sim.Cycle(sim.Error(400, "bad", "No."), four, four), 2},
		"a retry after an error":    {"1", sim.Cycle(busy, four), 1},
		"a retry after a lost call": {"1", sim.Cycle(sim.Reply{Drop: sim.DropBefore}, four), 2},
		"a reply that was cut off":  {"2", sim.Cycle(sim.Reply{Text: "So", CutOff: true}, four), 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, c.script, monthly("samples = 20"))
			r.Vote(chatPath, c.vote, chatBody).mustSucceed(t, "Budget-Remaining", strconv.Itoa(20-c.charged))
			same(t, "spent", r.Spent("key", "samples"), c.charged)
		})
	}
}

func TestNothingGoesBeyondTheBudget(t *testing.T) {
	t.Run("tie-breaks and the judge", func(t *testing.T) {
		r := start(t, sim.Answers("1", "2", "3", "4", "5"), monthly("samples = 4"))
		r.Vote(chatPath, "2; tiebreak=9; judge=pick", chatBody).mustSucceed(t, "Outcome", "tie", "Stopped", "budget")
		same(t, "samples drawn", r.Model.Samples(), 4)
	})
	t.Run("retries", func(t *testing.T) {
		r := start(t, sim.Cycle(sim.Reply{Drop: sim.DropBefore}), monthly("samples = 2"))
		r.Vote(chatPath, "2", chatBody).mustBeRefused(t, 502, "upstream_unreachable")
		same(t, "samples drawn", r.Model.Samples(), 2)
	})
}

func TestKeysThatTheUpstreamRejectsSpendNothing(t *testing.T) {
	r := start(t, sim.Cycle(sim.Error(401, "invalid_api_key", "Unknown key.")),
		monthly("samples = 6", "tokens = 10", "scope = 'total'")+monthly("samples = 6", "tokens = 10"))
	for i, vote := range []string{"5", "5; mode=fast", "off", "auto", "2; judge=pick"} {
		same(t, vote, r.Vote(chatPath, vote, chatBody, withKey("outsider-"+strconv.Itoa(i))...).Status, 401)
	}
	same(t, "spent", r.Spent("total", "samples")+r.Spent("total", "tokens"), 0)
	mustLack(t, r.AdminGet("/budgets"), `"key"`)
}

func TestAnUnreachableUpstreamSpendsNothing(t *testing.T) {
	cfg := configFrom(t, monthly("samples = 5", "tokens = 10", "scope = 'total'"))
	cfg.SetUpstream("http://" + closedAddress(t))
	r := startProxy(t, cfg)
	for _, vote := range []string{"off", "3"} {
		r.Vote(chatPath, vote, chatBody).mustBeRefused(t, http.StatusBadGateway, "upstream_unreachable")
	}
	same(t, "spent", r.Spent("total", "samples")+r.Spent("total", "tokens"), 0)
}

func TestBudgetsListsUnusedTenantsAndNoKey(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 9")+tenantTOML("idle"))
	mustContain(t, r.AdminGet("/budgets"), `"scope":"tenant","name":"idle","unit":"samples","per":"month","limit":9,"spent":0`)

	r = start(t, sim.Answers("4"), monthly("samples = 9", "tokens = 9000"))
	r.Vote(chatPath, "2", chatBody).mustSucceed(t)
	listed := r.AdminGet("/budgets")
	same(t, "entries", gjson.Get(listed, "budgets.#").Int(), 2)
	mustLack(t, listed, strings.TrimPrefix(callerKey, "sk-"))
}
