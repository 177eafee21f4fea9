package proxy_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/scproxy/scproxy/internal/redistest"
	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/limits"
	"github.com/scproxy/scproxy/proxy"
)

func redisTOML(url string) string { return "[store]\nurl = '" + url + "'\n" }

func TestTheDefaultStoreIsOpenedOnlyForABudgetAndOutlivesTheProxy(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	cfg := proxy.DefaultConfig()
	cfg.SetUpstream(startModel(t, sim.Answers("4")).URL)
	startProxy(t, cfg).Stop()
	cfg.Budgets = []proxy.BudgetConfig{{Samples: new(int64(10)), Per: "month"}}
	startProxy(t, cfg, proxy.WithStore(limits.NewMemory())).Vote(chatPath, "9", chatBody).mustSucceed(t, "Budget-Remaining", "1")
	if files, _ := os.ReadDir(state); len(files) > 0 {
		t.Errorf("%v was made with no need", files)
	}

	for _, left := range []string{"7", "4"} {
		r := startProxy(t, cfg)
		r.Vote(chatPath, "3", chatBody).mustSucceed(t, "Budget-Remaining", left)
		if _, err := proxy.New(cfg); err == nil {
			t.Fatal("two proxies opened one store")
		}
		r.Stop()
	}
	stored, err := os.ReadFile(filepath.Join(state, "scproxy", "budgets.db"))
	if err != nil {
		t.Fatal(err)
	}
	mustLack(t, string(stored), callerKey)
}

func TestReplicasShareABudget(t *testing.T) {
	m := startModel(t, sim.Answers("4"))
	cfg := configFrom(t, monthly("samples = 40")+redisTOML(redistest.Start(t).URL))
	cfg.SetUpstream(m.URL)
	replicas := []*testProxy{startProxy(t, cfg), startProxy(t, cfg)}
	statuses := statusesOf(20, func(i int) result { return replicas[i%2].Vote(chatPath, "5", chatBody) })
	same(t, "votes refused", statuses[429], 12)
	same(t, "samples drawn", m.Samples(), 40)
	same(t, "spent", replicas[1].Spent("key", "samples"), 40)
}

func TestOnlyBudgetedCallsFailWhileTheStoreIsDown(t *testing.T) {
	redis := redistest.Start(t)
	r := start(t, sim.Answers("4"), "[[upstream]]\nurl = '$MODEL'\nmax_concurrent = 50\n"+redisTOML(redis.URL)+tenantTOML("free")+
		tenantTOML("samples", "budget = [{ samples = 9, per = 'month', "+degrades+" }]")+
		tenantTOML("tokens", "budget = [{ tokens = 9000, per = 'month' }]"))
	r.Vote(chatPath, "2", chatBody, withKey("key-samples")...).mustSucceed(t)
	mustContain(t, r.AdminGet("/metrics"), "scproxy_rate_limits_unshared 0", "scproxy_budget_store_up 1")

	redis.Stop()
	r.Vote(chatPath, "2", chatBody, withKey("key-samples")...).mustBeRefused(t, 503, "budget_store_unavailable")
	r.Vote(chatPath, "off", chatBody, withKey("key-tokens")...).mustBeRefused(t, 503, "budget_store_unavailable")
	same(t, "samples drawn", r.Model.Samples(), 2)
	r.Vote(chatPath, "off", chatBody, withKey("key-samples")...).mustSucceed(t)
	r.Vote(chatPath, "2", chatBody, withKey("key-free")...).mustSucceed(t)
	r.Call("GET", "/v1/models", "", withKey("key-tokens")...).mustSucceed(t)
	mustContain(t, r.AdminGet("/metrics"), "scproxy_rate_limits_unshared 1", "scproxy_budget_store_up 0")

	redis.Restart()
	r.AwaitMetric("scproxy_budget_store_up 1")
	r.Vote(chatPath, "2", chatBody, withKey("key-samples")...).mustSucceed(t, "Samples", "2")
}

func TestMetricsDoNotSearchTheStore(t *testing.T) {
	redis := redistest.Start(t, "--rename-command", "SCAN", "")
	r := start(t, sim.Answers("4"), monthly("samples = 9", "scope = 'total'")+redisTOML(redis.URL))
	r.Vote(chatPath, "2", chatBody).mustSucceed(t)
	mustContain(t, r.AdminGet("/metrics"), "scproxy_budget_store_up 1", `scope="total",tenant="",unit="samples"} 2`)
}

func TestAStoresPasswordIsUsedAndNeverShown(t *testing.T) {
	redis := redistest.Start(t, "--requirepass", "right-password")
	r := start(t, sim.Answers("4"), monthly("samples = 9")+redisTOML("redis://:right-password@"+redis.Addr))
	r.Vote(chatPath, "2", chatBody).mustSucceed(t, "Budget-Remaining", "7")

	logs, logged := newLogBook()
	r = start(t, sim.Answers("4"), monthly("samples = 9")+redisTOML("redis://:wrong-password@"+redis.Addr), logged)
	refused := r.Vote(chatPath, "2", chatBody)
	refused.mustBeRefused(t, 503, "budget_store_unavailable")
	mustContain(t, logs.String(), "WRONGPASS")
	mustContain(t, r.AdminGet("/metrics"), "scproxy_budget_store_up 0")
	mustLack(t, refused.Body+logs.String()+r.AdminGet("/budgets"), "wrong-password")
}
