package proxy_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// wantMetrics checks that each text starts the line of a metric, which is not 0 unless the text says so.
func wantMetrics(t *testing.T, r *testProxy, texts ...string) {
	t.Helper()
	lines := strings.Split(r.AdminGet("/metrics"), "\n")
	for _, text := range texts {
		if !slices.ContainsFunc(lines, func(line string) bool {
			return line == text || !strings.Contains(text, " ") && strings.HasPrefix(line, text) && !strings.HasSuffix(line, " 0")
		}) {
			t.Errorf("the metrics lack %s", text)
		}
	}
}

// jsonLogger logs to a buffer, which can be read once the testProxy has stopped.
func jsonLogger(to *bytes.Buffer) proxy.Option {
	return proxy.WithLogger(slog.New(slog.NewJSONHandler(to, nil)))
}

// Tests of deletion run on a fake clock, because stopping waits only so long for it.
func TestStoredLosersAreDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		header, toml    string
		store           bool
		stored, deleted int
	}{
		"a majority":        {"3", "", true, 1, 2},
		"a picked sample":   {"2; judge=pick", "", true, 1, 1},
		"a merged reply":    {"2; judge=merge", "", true, 1, 2},
		"a refused vote":    {"2; tie=error", "", true, 0, 2},
		"a refused merge":   {"2; judge=merge; expect=7", "", true, 0, 3},
		"keep_losers":       {"3", "vote.keep_losers = true", true, 3, 0},
		"nothing is stored": {"3", "", false, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			eachAPIInBubble(t, func(t *testing.T, a api) {
				r := startInBubble(t, bySeed(tagged("5", "4", "4", "2")...), c.toml)
				got := a.ask(r, c.header, option.WithJSONSet("store", c.store))
				r.Stop()
				same(t, "stored and deleted", []int{r.Model.Stored(), r.Model.Deleted()}, []int{c.stored, c.deleted})
				if c.stored > 0 {
					fetched := httptest.NewRecorder()
					r.Model.ServeHTTP(fetched, httptest.NewRequest(http.MethodGet, responsesPath+"/"+got.ID, nil))
					same(t, "fetching the winner", fetched.Code, http.StatusOK)
				}
			}, responsesAPI, responsesStreamAPI)
		})
	}
}

func TestEverythingIsDeletedWhenTheClientLeaves(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		r := startInBubble(t, bySeed(sim.Answer("4"), sim.Answer("4"), delayed(forever, sim.Answer("4"))), "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		a.askUntil(ctx, r, "3")
		r.Stop()
		same(t, "stored and deleted", []int{r.Model.Stored(), r.Model.Deleted()}, []int{0, 2})
	}, responsesAPI, responsesStreamAPI)
}

func TestCancelledAndBrokenStreamsAreDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		four := delayed(10*time.Second, sim.Answer("4"))
		stuck, broken := sim.Reply{Text: "5", Pause: func() { <-t.Context().Done() }}, sim.Reply{Text: "5", Drop: sim.DropMidway}
		r := startInBubble(t, bySeed(four, four, four, stuck, broken), "")
		responsesStreamAPI.ask(r, "5; mode=fast").is(t, "200 majority 4 [3]/4 failed=1 cancelled=1 stopped=decided")
		r.Stop()
		same(t, "stored and deleted", []int{r.Model.Stored(), r.Model.Deleted()}, []int{1, 6})
	})
}

func TestOtherStoredLosers(t *testing.T) {
	failed := sim.Reply{Status: http.StatusOK, Body: `{"id":"resp_x","store":true,"status":"failed","error":{"code":"invalid_prompt"}}`}
	replayed := sim.Reply{Status: http.StatusOK, Body: `{"id":"resp_x","store":true,"status":"completed","output":[]}`}
	for name, c := range map[string]struct {
		api     api
		replies []sim.Reply
		tried   string
	}{
		"a stored chat completion":      {chatAPI, tagged("4", "4"), "1"},
		"a response that failed":        {responsesAPI, []sim.Reply{failed, sim.Answer("4")}, "1"},
		"a replay with the winner's id": {responsesAPI, []sim.Reply{replayed}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startInBubble(t, bySeed(c.replies...), "")
				same(t, "error", c.api.ask(r, "2", option.WithJSONSet("store", true)).Err, nil)
				r.Stop()
				// The model has none of these to delete.
				wantMetrics(t, r, `scproxy_deletions_total{outcome="failed"} `+c.tried)
			})
		})
	}
}

func TestAVoteLeavesOneRecord(t *testing.T) {
	var log bytes.Buffer
	spans := tracetest.NewSpanRecorder()
	r := start(t, bySeed(sim.Answer("5555"), sim.Answer("4444"), rejectedReply, sim.Answer("2")), "",
		jsonLogger(&log), proxy.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
	got := chatStreamAPI.ask(r, "3; judge=pick").is(t, "200 judged 4444 [1 1]/3 tied failed=1")
	r.Stop()

	line := gjson.Parse(log.String())
	same(t, "lines", strings.Count(log.String(), "\n"), 1)
	same(t, "line", line.Get("[vote_id,status,outcome,tie,asked,used,failed,overruled]").Raw, `["`+got.Verdict.ID+`",200,"judged",true,3,4,1,true]`)
	same(t, "tokens", int(line.Get("input_tokens").Int()+line.Get("output_tokens").Int()), r.Model.Tokens())
	for _, secret := range []string{callerKey, "2+2", `"4444"`} {
		same(t, "the log has "+secret, strings.Contains(log.String(), secret), false)
	}
	wantMetrics(t, r, `scproxy_votes_total{outcome="judged"} 1`, "scproxy_votes_tied_total 1", "scproxy_votes_overruled_total 1",
		"scproxy_samples_used_total 4", "scproxy_samples_failed_total 1", "scproxy_votes_in_flight 0", "scproxy_held_bytes 0")

	ended := spans.Ended()
	root, results, parents := ended[len(ended)-1], map[string]int{}, map[string]bool{}
	for _, span := range ended[:len(ended)-1] {
		same(t, "parent", span.Parent().SpanID(), root.SpanContext().SpanID())
		for _, attribute := range span.Attributes() {
			if attribute.Key == "scproxy.sample.result" {
				results[attribute.Value.AsString()]++
			}
		}
	}
	for _, c := range r.Model.Seen() {
		parents[c.Header.Get("Traceparent")] = true
	}
	same(t, "results", results, map[string]int{"voted": 3, "error": 1})
	same(t, "distinct traceparents", len(parents), 4)
}

func TestASampleSpanEndsWithItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spans := tracetest.NewSpanRecorder()
		r := startInBubble(t, bySeed(delayed(time.Second, sim.Answer("4")), delayed(time.Minute, sim.Answer("4"))), "",
			proxy.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
		chatAPI.ask(r, "2").is(t, "200 unanimous 4 [2]/2")
		var lengths []time.Duration
		for _, span := range spans.Ended() {
			lengths = append(lengths, span.EndTime().Sub(span.StartTime()))
		}
		same(t, "two samples and their vote", lengths, []time.Duration{time.Second, time.Minute, time.Minute})
	})
}

func TestAJudgeOverrulesTheFirstEssay(t *testing.T) {
	for pick, overruled := range map[string]string{"1": "0", "2": "1"} {
		r := start(t, bySeed(essayReply("a"), essayReply("b"), sim.Answer(pick)), "")
		chatAPI.ask(r, "2; from=none; judge=pick")
		r.Stop()
		wantMetrics(t, r, "scproxy_votes_overruled_total "+overruled)
	}
}

func TestDoubtfulVotesGoToTheReviewLog(t *testing.T) {
	var log bytes.Buffer
	path := filepath.Join(t.TempDir(), "review.jsonl")
	r := start(t, bySeed(sim.Answer("5"), sim.Answer("4"), sim.Answer("4"), cutOffReply), "review.path = '"+path+"'", jsonLogger(&log))
	chatAPI.ask(r, "3")
	responsesAPI.ask(r, "2; tie=error")
	chatStreamAPI.ask(r, "4")
	r.Vote(responsesPath, "2; from=tag:x", `{"input":""}`)
	r.Stop()
	text, err := os.ReadFile(path)
	same(t, "error", err, nil)
	same(t, "reviews", gjson.GetBytes(text, "..#.[question,outcome,ballots.#.answer,ballots.#.reason]").Raw,
		`[["What is 2+2?","tie",["5","4"],[]],["What is 2+2?","plurality",["5","4","4"],["cut-off"]],["no-answer",[],["no-answer","no-answer"]]]`)
	same(t, "log lines", strings.Count(log.String(), "\n"), 4)
	same(t, "the last request", gjson.GetBytes(text, "..2.[url,body]").Raw, `["/v1/responses",{"input":""}]`)
}
