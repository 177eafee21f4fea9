package admin_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/observe"
)

func serve(t *testing.T, o admin.Options) *httptest.Server {
	if o.Observer == nil {
		o.Observer = observe.New(nil, observe.Gauges{})
	}
	server := httptest.NewServer(admin.New(o))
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

func listing(budgets ...observe.BudgetUse) func(context.Context) ([]observe.BudgetUse, error) {
	return func(context.Context) ([]observe.BudgetUse, error) { return budgets, nil }
}

func readyUnless(draining *atomic.Bool) func() error {
	return func() error {
		if draining.Load() {
			return errors.New("shutting down")
		}
		return nil
	}
}

func TestADrainingProxyIsHealthyButNotReady(t *testing.T) {
	var draining atomic.Bool
	url := serve(t, admin.Options{Ready: readyUnless(&draining)}).URL
	get(t, url+"/readyz", 200)
	draining.Store(true)
	get(t, url+"/healthz", 200)
	if body := get(t, url+"/readyz", 503); !strings.Contains(body, "shutting down") {
		t.Errorf("got %q", body)
	}
}

func TestOnlyAnObserverIsNeeded(t *testing.T) {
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
	budgets := []observe.BudgetUse{
		{Scope: "tenant", Name: "idle", Limit: 1000, Spent: 20},
		{Scope: "tenant", Name: "busy", Unit: "samples", Per: "day", Limit: 10, Spent: 9, Resets: time.Unix(0, 0).UTC()},
	}
	for i := range 100 {
		budgets = append(budgets, observe.BudgetUse{Scope: "key", Name: strconv.Itoa(i), Limit: 100, Spent: int64(i)})
	}
	url := serve(t, admin.Options{Budgets: listing(append(budgets, observe.BudgetUse{Scope: "total", Limit: 5})...)}).URL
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
	url := serve(t, admin.Options{Budgets: func(context.Context) ([]observe.BudgetUse, error) {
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
	o := observe.New(nil, observe.Gauges{StoreUp: func(context.Context) error { return errors.New("disk full") }})
	url := serve(t, admin.Options{Observer: o, Budgets: listing(observe.BudgetUse{Scope: "total"})}).URL
	if got := gjson.Get(get(t, url+"/status.json", 200), "[store_down,budgets.#]").Raw; got != "[true,1]" {
		t.Errorf("got %s", got)
	}
}

func TestMoneyIsListedInDollars(t *testing.T) {
	url := serve(t, admin.Options{Budgets: listing(
		observe.BudgetUse{Scope: "total", Unit: "usd", Limit: 50e9, Spent: 150},
		observe.BudgetUse{Scope: "tenant", Unit: "tokens", Limit: math.MaxInt64, Spent: 150},
	)}).URL
	if got := gjson.Get(get(t, url+"/budgets", 200), "budgets.#.[limit,spent]").Raw; got != "[[50,0.00000015],[9223372036854775807,150]]" {
		t.Errorf("got %s", got)
	}
}
