package admin_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/limits/budget"
)

// newHandler fills in what o leaves out, as for an idle proxy with no token or budgets.
func newHandler(o admin.Options) http.Handler {
	if o.Observer == nil {
		o.Observer = observe.New(nil)
	}
	if o.Token == nil {
		o.Token = func() string { return "" }
	}
	if o.Load == nil {
		o.Load = func() admin.Load { return admin.Load{} }
	}
	if o.Budgets == nil {
		o.Budgets = listing()
	}
	if o.PingStore == nil {
		o.PingStore = func(context.Context) error { return nil }
	}
	return admin.New(o)
}

func serve(t *testing.T, o admin.Options) *httptest.Server {
	server := httptest.NewServer(newHandler(o))
	t.Cleanup(server.Close)
	return server
}

func get(t *testing.T, url string, wantStatus int) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != wantStatus {
		t.Fatalf("%s: status %d, want %d: %s (%v)", url, response.StatusCode, wantStatus, body, err)
	}
	return string(body)
}

func daily(unit budget.Unit, limit int64) budget.Budget {
	return budget.Budget{Unit: unit, Per: budget.Day, Limit: limit}
}

func listing(budgets ...admin.BudgetUse) func(context.Context, bool) ([]admin.BudgetUse, error) {
	return func(_ context.Context, withKeys bool) ([]admin.BudgetUse, error) {
		return slices.DeleteFunc(slices.Clone(budgets), func(b admin.BudgetUse) bool { return b.Scope == "key" && !withKeys }), nil
	}
}

func readyUnless(draining *atomic.Bool) func() admin.Load {
	return func() admin.Load {
		if draining.Load() {
			return admin.Load{NotReady: "shutting down"}
		}
		return admin.Load{}
	}
}

func TestADrainingProxyIsHealthyButNotReady(t *testing.T) {
	var draining atomic.Bool
	url := serve(t, admin.Options{Load: readyUnless(&draining)}).URL
	get(t, url+"/readyz", 200)
	draining.Store(true)
	get(t, url+"/healthz", 200)
	if body := get(t, url+"/readyz", 503); !strings.Contains(body, "shutting down") {
		t.Errorf("got %q", body)
	}
}

func TestAnIdleProxyServesEveryPath(t *testing.T) {
	url := serve(t, admin.Options{}).URL
	for path, want := range map[string]string{
		"/readyz": "ok", "/metrics": `scproxy_votes_total{outcome="tie"} 0`, "/budgets": `{"budgets":[]}`,
		"/status.json": `"all":[]`, "/": "<title>scproxy",
	} {
		if body := get(t, url+path, 200); !strings.Contains(body, want) {
			t.Errorf("%s lacks %s", path, want)
		}
	}
	get(t, url+"/v1/models", 404)
}

func TestBudgetsAreListedByScopeAndFullestFirst(t *testing.T) {
	budgets := []admin.BudgetUse{
		{Scope: "tenant", Name: "idle", Budget: daily(budget.Samples, 1000), Spent: 20},
		{Scope: "tenant", Name: "busy", Budget: daily(budget.Samples, 10), Spent: 9, Resets: time.Unix(0, 0).UTC()},
	}
	for i := range 100 {
		budgets = append(budgets, admin.BudgetUse{Scope: "key", Name: strconv.Itoa(i), Budget: daily(budget.Samples, 100), Spent: int64(i)})
	}
	url := serve(t, admin.Options{Budgets: listing(append(budgets, admin.BudgetUse{Scope: "total", Budget: daily(budget.Samples, 5)})...)}).URL
	got := gjson.Get(get(t, url+"/budgets", 200), `[budgets.#,budgets.0.scope,budgets.1,budgets.2.name,budgets.3.name]`).Raw
	want := `[103,"total",{"scope":"tenant","name":"busy","unit":"samples","per":"day","limit":10,"spent":9,"resets":"1970-01-01T00:00:00Z"},"idle","99"]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := gjson.Get(get(t, url+"/status.json", 200), `[budgets.#,more_budgets]`).Raw; got != "[50,53]" {
		t.Errorf("budgets on and off the page: %s", got)
	}
}

func TestThePageOutlivesTheStore(t *testing.T) {
	url := serve(t, admin.Options{Budgets: func(context.Context, bool) ([]admin.BudgetUse, error) {
		return nil, errors.New("connection refused")
	}}).URL
	if body := get(t, url+"/budgets", 503); !strings.Contains(body, "connection refused") {
		t.Errorf("got %q", body)
	}
	if !gjson.Get(get(t, url+"/status.json", 200), "store_down").Bool() {
		t.Error("the page is not told that the store is down")
	}
}

func TestAStoreThatCanOnlyBeReadIsDown(t *testing.T) {
	full := func(context.Context) error { return errors.New("disk full") }
	url := serve(t, admin.Options{PingStore: full, Budgets: listing(admin.BudgetUse{Scope: "total"})}).URL
	if got := gjson.Get(get(t, url+"/status.json", 200), "[store_down,budgets.#]").Raw; got != "[true,1]" {
		t.Errorf("got %s", got)
	}
}

func TestMoneyIsListedInDollars(t *testing.T) {
	url := serve(t, admin.Options{Budgets: listing(
		admin.BudgetUse{Scope: "total", Budget: daily(budget.USD, 50e9), Spent: 150},
		admin.BudgetUse{Scope: "tenant", Budget: daily(budget.Tokens, math.MaxInt64), Spent: 150},
	)}).URL
	if got := gjson.Get(get(t, url+"/budgets", 200), "budgets.#.[limit,spent]").Raw; got != "[[50,0.00000015],[9223372036854775807,150]]" {
		t.Errorf("got %s", got)
	}
}
