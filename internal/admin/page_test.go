package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/admin"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/limits/budget"
)

func TestThePageFollowsTheProxy(t *testing.T) {
	const markup = `<img src=x onerror="alert(1)">`
	o := observe.New(nil)
	server := serve(t, admin.Options{Observer: o, Version: "v1.2.3", Budgets: listing(
		admin.BudgetUse{Scope: "tenant", Name: "search", Budget: daily(budget.Samples, 500), Spent: 450, Resets: time.Now().Add(5 * time.Hour)},
	)})
	b := openBrowser(t, server.URL)
	b.shows("Live", "v1.2.3", "No votes yet", "No votes in this period", "450 of 500 samples per day", "90%", "resets in 5 h")

	o.Record(&observe.Record{Model: markup, Vote: observe.Vote{Outcome: "tie", Tie: true, Agreement: 0.5, Votes: []int{1, 1}, Asked: 2, Used: 2}})
	o.Record(&observe.Record{Model: strings.Repeat("long", 500), Vote: observe.Vote{Outcome: "unanimous", Agreement: 1, Votes: []int{3}, Asked: 5, Used: 3, Stopped: "decided"}})
	b.shows("of 2 requests", "75%", "1 tie", "of 7 asked for, 29%\u00a0saved", markup)
	b.until(`document.images.length === 0 && !document.body.innerText.includes("No votes")`)
	b.until(`["rect[data-series=tie]", "rect[data-series=saved]", "circle"].every(s => document.querySelector(s)?.getBBox().height > 0)`)

	b.click("#range label:last-child")
	b.shows("per 30 min")

	server.Close()
	b.shows("Disconnected", "These figures are from", "of 7 asked for, 29%\u00a0saved")
}

// repeat records r n times.
func repeat(n int, record func(*observe.Record), r observe.Record) {
	for range n {
		record(&r)
	}
}

func unanimous() observe.Record {
	return observe.Record{Status: 200, Vote: observe.Vote{ID: "vote_steady", Outcome: "unanimous", Agreement: 1, Asked: 5, Used: 5}}
}

func TestThePageSaysWhatVotingChangesAndCosts(t *testing.T) {
	o := observe.New(nil)
	b := openBrowser(t, serve(t, admin.Options{Observer: o, Budgets: listing(
		admin.BudgetUse{Scope: "total", Budget: budget.Budget{Unit: budget.USD, Per: budget.Month, Limit: 50e9}, Spent: 12.5e9},
	)}).URL)
	b.shows("5; shadow; share=0.05", "no call has been priced", "$12.50 of $50.00 per month", "25%")

	shadow, live := unanimous(), unanimous()
	shadow.Cost, shadow.Priced, shadow.Vote.FirstCost = 4e6, true, 1e6
	live.InputTokens, live.Vote.FirstTokens = 600, 200
	repeat(10, o.RecordShadow, shadow)
	repeat(1000, o.Record, live)
	b.shows("Voting would have changed 0% of answers", "likely 0% to 28%", "Collect more votes",
		"Voting changed 0% of answers", "It adds 400K tokens per 1,000 calls, for 3.0 times", "at most about 0.38 points, so voting pays here only if")

	repeat(358, o.RecordShadow, shadow)
	shadow.Vote.Overruled = true
	repeat(32, o.RecordShadow, shadow)
	repeat(7, o.RecordShadow, observe.Record{Vote: observe.Vote{ID: "v", Outcome: "dropped"}})
	b.shows("Voting would have changed 8% of answers", "32 of 400 votes", "likely 5.7% to 11%", "Left out: 7",
		"It would add $4.00 per 1,000 calls, for 5.0 times", "$0.05 per changed answer ($0.036 to $0.07)", "run scproxy eval",
		"$1.60", "leaving out 1,000 unpriced requests")
}

func TestThePageDrawsNoConclusionFromVotesThatComparedNothing(t *testing.T) {
	o := observe.New(nil)
	repeat(600, o.RecordShadow, observe.Record{Status: 200, Vote: observe.Vote{Outcome: "no-answer"}})
	repeat(400, o.RecordShadow, observe.Record{Status: 200, Vote: observe.Vote{Outcome: "tie", Tie: true, Votes: []int{1, 1}}})
	o.RecordShadow(&observe.Record{Status: 200, Vote: observe.Vote{Outcome: "judged", Uncounted: true, Asked: 3, Used: 4}})
	b := openBrowser(t, serve(t, admin.Options{Observer: o}).URL)
	b.shows("1,000 of these votes were tied or found no answer", "judge=group", "3 + 1 more", "votes 1 : 1")
	b.lacks("voting pays here")
}

func TestWithoutUsageTheExtraCostIsInSamples(t *testing.T) {
	o := observe.New(nil)
	repeat(10, o.RecordShadow, unanimous())
	openBrowser(t, serve(t, admin.Options{Observer: o}).URL).shows("It would add 4K samples per 1,000 calls, for 5.0 times the samples")
}

func TestRareVotesStayFindableAtAnyWidth(t *testing.T) {
	o, long := observe.New(nil), strings.Repeat("long", 500)
	o.Record(&observe.Record{
		Status: 422, Code: "vote_uncertain", Tenant: "search", Model: long, Cost: 123456, Priced: true,
		Vote: observe.Vote{ID: "vote_7QK2M4XRB6TJ3WZC5NDA", Mode: "adaptive", Outcome: "tie", Tie: true, Agreement: 0.5, Votes: slices.Repeat([]int{1}, 40), Disputed: 3},
	})
	o.Record(&observe.Record{Status: 200, Tenant: long, Vote: observe.Vote{ID: "vote_weak", Outcome: "plurality", Agreement: 0.4}})
	o.Record(&observe.Record{Status: 503, Code: "budget_store_unavailable", Caller: "3f9a1c2e", Model: "a-model-with-a-date-20270104", Vote: observe.Vote{ID: "v"}})
	repeat(100, o.Record, unanimous())
	b := openBrowser(t, serve(t, admin.Options{Observer: o}).URL)
	b.shows("vote_steady")
	b.lacks("vote_weak")

	b.click("#list label:has([value=weak])")
	for _, width := range []int64{1280, 1151, 800, 320} {
		b.fits(width)
		b.shows("vote_weak", "vote_7QK2M4XRB6TJ3WZC5NDA", "search", "422", "3 fields disputed", "$0.00012")
	}
	b.click("#list label:has([value=tied])")
	b.lacks("vote_weak")
	b.shows("vote_7QK2M4XRB6TJ3WZC5NDA")
	b.click("#list label:has([value=failed])")
	b.shows("key 3f9a1c2e")
	b.fits(1151)
	b.click("#list label:has([value=overruled])")
	b.shows("No vote has overruled")
}

func TestErrorsAreShownAndSaveNothing(t *testing.T) {
	o := observe.New(nil)
	repeat(4, o.Record, observe.Record{Status: 401, Vote: observe.Vote{ID: "v", Outcome: "no-answer", Asked: 10, Used: 1, Failed: 1}})
	o.Record(&observe.Record{Status: 429, Code: "budget_exceeded"})
	o.Record(&observe.Record{Status: 499, Vote: observe.Vote{ID: "v", Asked: 5, Used: 3}})
	b := openBrowser(t, serve(t, admin.Options{Observer: o}).URL)
	b.shows("5 of 6 requests ended in an error", "401 from the upstream", "4 times", "429 from the proxy: budget_exceeded",
		"failed 4", "abandoned 1", "used 7", "No vote has reached a verdict", "No answers were counted")
	b.lacks("No votes in this period")
	b.lacks("saved")
}

func TestThePageSaysWhenItIsPausedOrTheProxyIsShuttingDown(t *testing.T) {
	var draining atomic.Bool
	o := observe.New(nil)
	repeat(1, o.Record, unanimous())
	server := serve(t, admin.Options{Observer: o, Load: readyUnless(&draining)})
	b := openBrowser(t, server.URL)
	b.shows("Live")

	b.run(`getSelection().selectAllChildren(document.querySelector("td.id"))`)
	b.shows("Paused", "while text is selected")
	b.run(`getSelection().empty()`)
	b.shows("Live")

	b.click("#pause")
	b.shows("Paused", "These figures are from")
	repeat(1, o.Record, unanimous())
	draining.Store(true)
	b.shows("Shutting down", "of 1 request,") // the page has fetched the second request, and holds it back
	b.click("#pause")
	b.shows("of 2 requests")

	server.Close()
	b.shows("Disconnected", "The proxy was shutting down")
}

func TestABrowserCanSignIn(t *testing.T) {
	server := serve(t, admin.Options{Token: func() string { return "secret" }})
	openBrowser(t, strings.Replace(server.URL, "//", "//anyone:secret@", 1)).shows("Live", "No budget is in use")
}

func TestAnotherSiteInTheBrowserIsRefused(t *testing.T) {
	handler, statuses := newHandler(admin.Options{}), make(chan int, 10)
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
