package observe_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/observe"
)

func scrape(t *testing.T, o *observe.Observer) string {
	t.Helper()
	w := httptest.NewRecorder()
	promhttp.HandlerFor(o.Gatherer(), promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusOK {
		t.Fatalf("the scrape failed: %s", w.Body)
	}
	return w.Body.String()
}

func expectSeries(t *testing.T, o *observe.Observer, want ...string) {
	t.Helper()
	lines := strings.Split(scrape(t, o), "\n")
	for _, series := range want {
		if !slices.Contains(lines, series) {
			t.Errorf("the metrics lack %s", series)
		}
	}
}

func TestVotesAreCounted(t *testing.T) {
	o := observe.New(nil)
	o.Record(votedCall())
	o.Record(&observe.Record{Vote: observe.Vote{Outcome: "judged", Tie: true, Agreement: 0.5, Asked: 2, Used: 3}})
	o.Record(&observe.Record{Route: "chat", Status: 200, Vote: observe.Vote{Outcome: "skipped", Asked: 5, Used: 1}})
	expectSeries(t, o,
		`scproxy_votes_total{outcome="majority"} 1`, `scproxy_votes_total{outcome="skipped"} 1`, `scproxy_votes_total{outcome="tie"} 0`,
		`scproxy_vote_agreement_ratio_sum 1.25`, `scproxy_vote_agreement_ratio_count 2`,
		`scproxy_votes_tied_total 1`, `scproxy_votes_overruled_total 1`,
		`scproxy_samples_asked_total 11`, `scproxy_samples_used_total 8`, `scproxy_samples_saved_total 4`,
		`scproxy_samples_failed_total 2`, `scproxy_samples_cancelled_total 1`, `scproxy_retries_total 3`,
		`scproxy_tokens_total{direction="input",voted="true"} 100`, `scproxy_tokens_total{direction="output",voted="true"} 40`,
		`scproxy_requests_total{route="chat",status="2xx",voted="true"} 1`,
		`scproxy_requests_total{route="chat",status="2xx",voted="false"} 1`,
		`scproxy_request_duration_seconds_sum{route="chat",voted="true"} 1.5`,
		`scproxy_rate_limit_wait_seconds_sum 0.25`, `scproxy_rate_limit_wait_seconds_count 1`)
}

func TestAnAbandonedVoteCountsItsCallsButSavesNone(t *testing.T) {
	o := observe.New(nil)
	o.Record(&observe.Record{Route: "chat", Status: 499, InputTokens: 30, Vote: observe.Vote{ID: "v1", Asked: 5, Used: 3}})
	expectSeries(t, o,
		`scproxy_requests_total{route="chat",status="499",voted="true"} 1`, `scproxy_tokens_total{direction="input",voted="true"} 30`,
		`scproxy_samples_used_total 3`, `scproxy_vote_agreement_ratio_count 0`, `scproxy_votes_total{outcome="abandoned"} 1`,
		`scproxy_samples_saved_total 0`)
}

func TestOnlyAnEarlyVerdictSavesSamples(t *testing.T) {
	o := observe.New(nil)
	for status, stopped := range map[int]string{200: "lead", 201: "budget", 202: "timeout", 401: "decided"} {
		o.Record(&observe.Record{Status: status, Vote: observe.Vote{Outcome: "no-answer", Stopped: stopped, Asked: 10, Used: 3}})
	}
	expectSeries(t, o, `scproxy_samples_saved_total 7`, `scproxy_samples_used_total 12`,
		`scproxy_votes_total{outcome="failed"} 1`, `scproxy_vote_agreement_ratio_count 3`)
}

func TestAJudgedVoteWithNoCountHasNoAgreement(t *testing.T) {
	o, judged := observe.New(nil), &observe.Record{Vote: observe.Vote{Outcome: "judged", Uncounted: true}}
	o.Record(votedCall())
	o.Record(judged)
	expectSeries(t, o, `scproxy_votes_total{outcome="judged"} 1`, `scproxy_vote_agreement_ratio_count 1`)
	if s := o.Status(); s.Total.Votes != 2 || s.Total.Counted != 1 || len(s.Verdicts["weak"]) > 0 || s.Verdicts["all"][0].Agreement != nil {
		t.Errorf("got %+v and %+v", s.Total, s.Verdicts)
	}
	if line := logLine(judged, slog.LevelInfo); strings.Contains(line, "agreement") {
		t.Errorf("got %s", line)
	}
}

func TestAShadowVoteIsCountedApartAndIsNoRequest(t *testing.T) {
	var log strings.Builder
	o, plain, shadow := observe.New(slog.New(slog.NewJSONHandler(&log, nil))), plainCall(), votedCall()
	plain.Route, plain.Cost, plain.Vote, shadow.Cost = "messages", 25e7, observe.Vote{ID: "v1", Outcome: "shadow"}, 1e9
	o.Record(plain)
	o.RecordShadow(shadow)
	o.RecordShadow(&observe.Record{Vote: observe.Vote{ID: "v2", Outcome: "dropped"}})
	expectSeries(t, o,
		`scproxy_shadow_votes_total{outcome="majority"} 1`, `scproxy_shadow_votes_total{outcome="dropped"} 1`, `scproxy_shadow_overruled_total 1`,
		`scproxy_votes_total{outcome="majority"} 0`, `scproxy_votes_total{outcome="other"} 0`, `scproxy_votes_overruled_total 0`,
		`scproxy_cost_usd_total{voted="false"} 0.25`, `scproxy_cost_usd_total{voted="shadow"} 1`, `scproxy_tokens_total{direction="input",voted="shadow"} 100`,
		`scproxy_requests_total{route="messages",status="2xx",voted="false"} 1`, `scproxy_requests_total{route="chat",status="2xx",voted="true"} 0`)
	const want = `[["request","v1","shadow"],["shadow vote","v1","majority"],["shadow vote","v2","dropped"]]`
	if got := gjson.Get(log.String(), "..#.[msg,vote_id,outcome]").Raw; got != want || o.Status().Requests != 1 {
		t.Errorf("got %d requests and the lines %s", o.Status().Requests, got)
	}
}

func TestAWaitUnderAMillisecondIsNotCounted(t *testing.T) {
	o := observe.New(nil)
	o.Record(&observe.Record{Waited: 3 * time.Microsecond})
	expectSeries(t, o, `scproxy_rate_limit_wait_seconds_count 0`)
}

func TestFailuresAreCounted(t *testing.T) {
	o := observe.New(nil)
	o.Record(&observe.Record{Route: "responses", Status: 429, Code: "overloaded"})
	o.Record(&observe.Record{Route: "responses", Status: 499, InputTokens: -7})
	o.Record(&observe.Record{Route: "responses", Status: 503})
	o.Deletion("dropped")
	o.Reloaded(false)
	expectSeries(t, o,
		`scproxy_requests_total{route="responses",status="429",voted="false"} 1`,
		`scproxy_requests_total{route="responses",status="499",voted="false"} 1`,
		`scproxy_requests_total{route="responses",status="5xx",voted="false"} 1`,
		`scproxy_tokens_total{direction="input",voted="false"} 0`,
		`scproxy_errors_total{code="overloaded"} 1`, `scproxy_deletions_total{outcome="dropped"} 1`,
		`scproxy_config_reloads_total{outcome="failed"} 1`, `scproxy_config_last_reload_successful 0`)
	o.Reloaded(true)
	expectSeries(t, o, `scproxy_config_reloads_total{outcome="ok"} 1`, `scproxy_config_last_reload_successful 1`)
}

// A query cannot see the first event of a series that did not exist before it.
func TestEveryDocumentedErrorCodeStartsAtZero(t *testing.T) {
	rows := regexp.MustCompile(`(?m)^\| [45]\d\d[, \d]* .(\w+). \|`).FindAllStringSubmatch(string(must(os.ReadFile("../../docs/verdict.md"))), -1)
	if len(rows) == 0 {
		t.Fatal("the manual lists no error codes")
	}
	o := observe.New(nil)
	for _, row := range rows {
		expectSeries(t, o, `scproxy_errors_total{code="`+row[1]+`"} 0`)
	}
}

func TestCallersCannotAddSeries(t *testing.T) {
	o := observe.New(nil)
	before := strings.Count(scrape(t, o), "\nscproxy_")
	for i := range 1000 {
		text := fmt.Sprint("\xff", i)
		o.Record(&observe.Record{Method: text, Path: text, Route: text, Status: i, Caller: text, Model: text, Vote: observe.Vote{Mode: text, Outcome: text}})
	}
	if after := strings.Count(scrape(t, o), "\nscproxy_"); after != before {
		t.Errorf("%d series became %d", before, after)
	}
}
