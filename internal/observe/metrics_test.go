package observe_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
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

// withEveryMetric returns an Observer that exports every metric.
func withEveryMetric() *observe.Observer {
	constant := func(n int64) func() int64 { return func() int64 { return n } }
	reader, broken := io.Pipe()
	reader.Close()
	logs := observe.NewLogWriter(broken)
	_, _ = io.WriteString(logs, "four\nlines\nare\nlost\n")
	for logs.Dropped() == 0 { // Close gives up early on a busy machine
		logs.Close()
	}
	o := observe.New(logs.Logger(slog.LevelInfo), observe.Gauges{
		HeldBytes: constant(1), VotesInFlight: constant(2), Waiting: constant(3), Unshared: constant(5),
		Budgets: func(context.Context) ([]observe.BudgetUse, error) {
			return []observe.BudgetUse{
				{Scope: "total", Unit: "tokens", Per: "day", Limit: 900, Spent: 70, Resets: time.Unix(600, 0)},
				{Scope: "tenant", Name: "search", Unit: "samples", Per: "hour", Limit: 50, Spent: 5},
				{Scope: "tenant", Name: "search", Unit: "samples", Per: "hour", Limit: 20, Spent: 5},
				{Scope: "key", Name: "3f9a1c2e", Unit: "samples", Per: "hour", Limit: 10, Spent: 1},
			}, nil
		},
	})
	return o
}

func TestVotesAreCounted(t *testing.T) {
	o := observe.New(nil, observe.Gauges{})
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
	o := observe.New(nil, observe.Gauges{})
	o.Record(&observe.Record{Route: "chat", Status: 499, InputTokens: 30, Vote: observe.Vote{ID: "v1", Asked: 5, Used: 3}})
	expectSeries(t, o,
		`scproxy_requests_total{route="chat",status="499",voted="true"} 1`, `scproxy_tokens_total{direction="input",voted="true"} 30`,
		`scproxy_samples_used_total 3`, `scproxy_vote_agreement_ratio_count 0`, `scproxy_votes_total{outcome="abandoned"} 1`,
		`scproxy_samples_saved_total 0`)
}

func TestOnlyAnEarlyVerdictSavesSamples(t *testing.T) {
	o := observe.New(nil, observe.Gauges{})
	for status, stopped := range map[int]string{200: "lead", 201: "budget", 202: "timeout", 401: "decided"} {
		o.Record(&observe.Record{Status: status, Vote: observe.Vote{Outcome: "no-answer", Stopped: stopped, Asked: 10, Used: 3}})
	}
	expectSeries(t, o, `scproxy_samples_saved_total 7`, `scproxy_samples_used_total 12`,
		`scproxy_votes_total{outcome="failed"} 1`, `scproxy_vote_agreement_ratio_count 3`)
}

func TestAJudgedVoteWithNoCountHasNoAgreement(t *testing.T) {
	o, judged := observe.New(nil, observe.Gauges{}), &observe.Record{Vote: observe.Vote{Outcome: "judged", Uncounted: true}}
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
	o, plain, shadow := observe.New(slog.New(slog.NewJSONHandler(&log, nil)), observe.Gauges{}), plainCall(), votedCall()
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

func TestAStoreThatCanOnlyBeReadIsDownButListed(t *testing.T) {
	o := observe.New(nil, observe.Gauges{
		StoreUp: func(context.Context) error { return errors.New("disk full") },
		Budgets: func(context.Context) ([]observe.BudgetUse, error) {
			return []observe.BudgetUse{{Scope: "total", Unit: "usd", Per: "day", Limit: 50e9, Spent: 25e7}}, nil
		},
	})
	expectSeries(t, o, `scproxy_budget_store_up 0`,
		`scproxy_budget_limit{per="day",scope="total",tenant="",unit="usd"} 50`, `scproxy_budget_spent{per="day",scope="total",tenant="",unit="usd"} 0.25`)
}

func TestAWaitUnderAMillisecondIsNotCounted(t *testing.T) {
	o := observe.New(nil, observe.Gauges{})
	o.Record(&observe.Record{Waited: 3 * time.Microsecond})
	expectSeries(t, o, `scproxy_rate_limit_wait_seconds_count 0`)
}

func TestFailuresAreCounted(t *testing.T) {
	o := observe.New(nil, observe.Gauges{})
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

func TestCallersCannotAddSeries(t *testing.T) {
	o := observe.New(nil, observe.Gauges{})
	before := strings.Count(scrape(t, o), "\nscproxy_")
	for i := range 1000 {
		text := fmt.Sprint("\xff", i)
		o.Record(&observe.Record{Method: text, Path: text, Route: text, Status: i, Caller: text, Model: text, Vote: observe.Vote{Mode: text, Outcome: text}})
	}
	if after := strings.Count(scrape(t, o), "\nscproxy_"); after != before {
		t.Errorf("%d series became %d", before, after)
	}
}

func TestGauges(t *testing.T) {
	o := withEveryMetric()
	expectSeries(t, o,
		`scproxy_held_bytes 1`, `scproxy_votes_in_flight 2`, `scproxy_votes_waiting 3`, `scproxy_log_lines_dropped_total 4`,
		`scproxy_rate_limits_unshared 5`,
		`scproxy_budget_store_up 1`,
		`scproxy_budget_spent{per="day",scope="total",tenant="",unit="tokens"} 70`,
		`scproxy_budget_reset_timestamp_seconds{per="day",scope="total",tenant="",unit="tokens"} 600`,
		`scproxy_budget_limit{per="hour",scope="tenant",tenant="search",unit="samples"} 20`)
	if strings.Contains(scrape(t, o), "3f9a1c2e") {
		t.Error("a key became a label")
	}
}

func TestAScrapeSurvivesAStuckStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := observe.New(nil, observe.Gauges{Budgets: func(ctx context.Context) ([]observe.BudgetUse, error) {
			<-ctx.Done()
			return nil, errors.New("no answer")
		}})
		expectSeries(t, o, `scproxy_budget_store_up 0`, `scproxy_votes_total{outcome="tie"} 0`)
	})
}

func TestPromtoolFindsNoFault(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not installed")
	}
	check := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(scrape(t, withEveryMetric()))
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheManualListsExactlyTheMetrics(t *testing.T) {
	var exported, listed []string
	for _, family := range must(withEveryMetric().Gatherer().Gather()) {
		if !strings.HasPrefix(family.GetName(), "scproxy_") {
			continue
		}
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, " `"+label.GetName()+"`")
		}
		exported = append(exported, fmt.Sprintf("| `%s` | %s |%s |", family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(labels, ",")))
	}
	listed = regexp.MustCompile(`(?m)^\| .scproxy_([^|]*\|){3}`).FindAllString(manual(), -1)
	slices.Sort(exported)
	slices.Sort(listed)
	if !slices.Equal(exported, listed) {
		t.Errorf("exported:\n%s\nlisted:\n%s", strings.Join(exported, "\n"), strings.Join(listed, "\n"))
	}
}
