package observe_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/observe"
)

func logLine(r *observe.Record, level slog.Level) string {
	var out bytes.Buffer
	observe.New(slog.New(slog.NewJSONHandler(&out, &slog.HandlerOptions{Level: level}))).Record(r)
	return out.String()
}

func TestLogLine(t *testing.T) {
	const common = `{"time":"2027-01-04T09:30:01.5Z","level":"INFO","msg":"request","method":"POST",` +
		`"path":"/v1/chat/completions","status":200,"duration_us":1500000,`
	skipped := plainCall()
	skipped.Vote = observe.Vote{Outcome: "skipped", Asked: 5}
	abandoned := plainCall()
	abandoned.Caller, abandoned.Upstream, abandoned.Vote = "", "", observe.Vote{ID: "v2", Mode: "all", Asked: 5, Used: 5}
	for want, r := range map[string]*observe.Record{
		`"vote_id":"v2","mode":"all","asked":5,"used":5}`:                      abandoned,
		`"caller":"3f9a1c2e","upstream":"models.example"}`:                     plainCall(),
		`"caller":"3f9a1c2e","upstream":"models.example","outcome":"skipped"}`: skipped,
		`"tenant":"search","caller":"3f9a1c2e","upstream":"models.example","model":"small","waited_us":250000,` +
			`"input_tokens":100,"output_tokens":40,"vote_id":"v1","mode":"cheap","outcome":"majority","adjusted":"seed=varied",` +
			`"agreement":0.75,"tie":false,"overruled":true,"votes":"3,1","asked":9,"used":5,"samples":4,"failed":2,` +
			`"cancelled":1,"retries":3,"stopped":"decided"}`: votedCall(),
	} {
		if got := logLine(r, slog.LevelInfo); got != common+want+"\n" {
			t.Errorf("got  %swant %s", got, common+want)
		}
	}
}

func TestAPartialCostIsNotLoggedAsTheCost(t *testing.T) {
	for priced, want := range map[bool]string{true: `{"cost":0.0015}`, false: `{"partial_cost":0.0015}`} {
		line := logLine(&observe.Record{Cost: 1_500_000, Priced: priced}, slog.LevelInfo)
		if got := gjson.Get(line, "{cost,partial_cost}").Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyServerErrorsAreWarnings(t *testing.T) {
	for status, want := range map[int]bool{200: false, 429: false, 499: false, 500: true, 504: true} {
		if got := logLine(&observe.Record{Status: status}, slog.LevelWarn); (got != "") != want {
			t.Errorf("status %d at level WARN logged %q", status, got)
		}
	}
}

func TestLoggedCauseLeavesOutTheURL(t *testing.T) {
	cause := fmt.Errorf("sample 2: %w", &url.Error{Op: "Post", URL: "https://models.example/v1?key=secret", Err: errors.New("EOF")})
	line := logLine(&observe.Record{Cause: cause}, slog.LevelInfo)
	if got := gjson.Get(line, "error").Str; got != "sample 2: Post: EOF" {
		t.Errorf("error = %q", got)
	}
}

func TestAnyTextMakesOneShortLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(1, 5000).Draw(t, "repeats"))
		line := logLine(&observe.Record{Method: text, Path: text, Model: text, Cause: errors.New(text)}, slog.LevelInfo)
		if !json.Valid([]byte(line)) || strings.Count(line, "\n") != 1 || len(line) > 8<<10 {
			t.Fatalf("got %d bytes: %q", len(line), line)
		}
	})
}

func TestEveryLogFieldIsDocumented(t *testing.T) {
	_, section, _ := strings.Cut(manual(), "## The log")
	section, _, _ = strings.Cut(section, "\n## ")
	r := votedCall()
	r.Code, r.Cause, r.Cost, r.Vote.Disputed = "vote_uncertain", errors.New("tied"), 1, 2
	for field := range gjson.Parse(logLine(r, slog.LevelInfo)).Map() {
		if field != slog.TimeKey && field != slog.LevelKey && !strings.Contains(section, "`"+field+"`") {
			t.Errorf("the manual lacks the log field %s", field)
		}
	}
}

func manual() string { return string(must(os.ReadFile("../../docs/monitoring.md"))) }
