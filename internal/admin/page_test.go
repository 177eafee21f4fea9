package admin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/observe"
)

// tab drives one page of a headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T, url string) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("chromium is not installed")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(timeLeft(t)))
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return b
}

// timeLeft is nearly all the time that go test allows, leaving enough to report a failure.
func timeLeft(t *testing.T) time.Duration {
	if deadline, ok := t.Deadline(); ok {
		return time.Until(deadline) * 9 / 10
	}
	return 24 * time.Hour
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for a JavaScript condition to hold.
func (b tab) until(condition string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, timeLeft(b.t))
	defer cancel()
	// chromedp.Poll builds a function from text, which the page's policy forbids.
	wait := fmt.Sprintf(`new Promise(done => { const look = () => (%s) ? done() : setTimeout(look, 20); look() })`, condition)
	if err := chromedp.Do(ctx, chromedp.Evaluate[chromedp.Void](wait, chromedp.EvalAwaitPromise)); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
		b.t.Fatalf("waiting for %s: %v\nThe page says:\n%s", condition, err, text)
	}
}

func (b tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
	}
}

func TestThePageFollowsTheProxy(t *testing.T) {
	const markup = `<img src=x onerror="alert(1)">`
	o := observe.New(nil, observe.Gauges{})
	server := serve(t, admin.Options{Observer: o, Version: "v1.2.3", Budgets: listing(
		observe.BudgetUse{Scope: "tenant", Name: "search", Unit: "samples", Per: "day", Limit: 500, Spent: 450, Resets: time.Now().Add(5 * time.Hour)},
	)})
	b := openBrowser(t, server.URL)
	b.shows("Live", "v1.2.3", "No votes yet", "No votes in this period", "450 of 500 samples per day", "90%", "resets in 5 h")

	o.Record(&observe.Record{Model: markup, Vote: observe.Vote{Outcome: "tie", Tie: true, Agreement: 0.5, Votes: []int{1, 1}, Asked: 2, Used: 2}})
	o.Record(&observe.Record{Model: strings.Repeat("long", 500), Vote: observe.Vote{Outcome: "unanimous", Agreement: 1, Votes: []int{3}, Asked: 5, Used: 3, Stopped: "decided"}})
	b.shows("of 2 requests", "75%", "1 tie", "2 of 7 asked for", markup)
	b.until(`document.images.length === 0 && !document.body.innerText.includes("No votes")`)
	b.until(`["rect[data-series=tie]", "rect[data-series=saved]", "circle"].every(s => document.querySelector(s)?.getBBox().height > 0)`)

	b.do(chromedp.Click(chromedp.CSS("#range label:last-child")))
	b.shows("per 30 min")

	b.do(chromedp.EmulateViewport(360, 740))
	b.until(`innerWidth === 360 && [document.documentElement, document.querySelector(".scroll")].every(e => e.scrollWidth <= e.clientWidth)`)

	server.Close()
	b.shows("Disconnected", "These figures are from", "2 of 7 asked for")
}

func TestABrowserCanSignIn(t *testing.T) {
	server := serve(t, admin.Options{Token: func() string { return "secret" }})
	openBrowser(t, strings.Replace(server.URL, "//", "//anyone:secret@", 1)).shows("Live", "No budget is in use")
}

func TestAnotherSiteInTheBrowserIsRefused(t *testing.T) {
	handler, statuses := admin.New(admin.Options{Observer: observe.New(nil, observe.Gauges{})}), make(chan int, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, r)
		statuses <- w.Code
	}))
	defer server.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src="%[1]s/"></iframe><script src="%[1]s/status.json"></script>
			<script>fetch("%[1]s/budgets").catch(() => {}).then(() => document.body.append("done"))</script>`, server.URL)
	}))
	defer site.Close()
	openBrowser(t, site.URL).shows("done")
	for range 3 {
		if status := <-statuses; status != http.StatusForbidden {
			t.Errorf("a request from another site got %d", status)
		}
	}
}
