package observe_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/verdict"
)

func review() observe.Review {
	return observe.Review{
		Time: time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC), VoteID: "vote_7QK2M4XRB6TJ3WZC5NDA", Model: "gpt-4o-mini",
		Question: "17 times 2?", Outcome: "tie", Agreement: 0.5,
		URL: "/v1/responses", Body: []byte(`{"model": "gpt-4o-mini", "input": "17 times 2?"}`),
		Ballots: []observe.ReviewBallot{{Answer: "34", Text: "34"}, {Answer: "40", Text: "40"}},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fileWith makes a file that others may read.
func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "review.jsonl")
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func openLog(t *testing.T, path string) *observe.ReviewLog {
	t.Helper()
	log, err := observe.OpenReviewLog(path)
	check(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

func linesOf(path string) []string {
	return strings.Split(strings.TrimSuffix(string(must(os.ReadFile(path))), "\n"), "\n")
}

func TestAReviewIsPrivateAndLooksAsTheManualShows(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "new.jsonl"), fileWith(t, "")} {
		check(t, openLog(t, path).Add(review()))
		line := linesOf(path)[0]
		if !strings.Contains(manual(), line) || gjson.Get(line, "version").Int() != 1 || gjson.Get(line, "answer").Exists() {
			t.Errorf("got %s", line)
		}
		if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("mode %o", mode)
		}
	}
}

func TestConcurrentReviewsAreWholeLines(t *testing.T) {
	path, r := fileWith(t, ""), review()
	r.Question, r.Ballots[0].Text = strings.Repeat("line\n", 2000), strings.Repeat("x", 1<<20)
	log := openLog(t, path)
	var wg sync.WaitGroup
	for range 40 {
		wg.Go(func() {
			if err := errors.Join(log.Add(r), log.Reopen()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	lines := linesOf(path)
	for _, line := range lines {
		var got observe.Review
		check(t, json.Unmarshal([]byte(line), &got))
		if got.Question != r.Question || got.Ballots[0].Text != strings.Repeat("x", 16<<10)+"…" {
			t.Fatal("the question should be whole and the ballot cut")
		}
	}
	if len(lines) != 40 || len(r.Ballots[0].Text) != 1<<20 {
		t.Errorf("%d lines, and the caller's ballot has %d bytes", len(lines), len(r.Ballots[0].Text))
	}
}

func TestEarlierLinesAreKept(t *testing.T) {
	for name, earlier := range map[string]string{
		"whole":          `{"version":1,"vote_id":"v","question":"a"}` + "\n",
		"edited":         "\ufeff" + `{"answer": "4", "version": 1, "vote_id": "v", "question": "a"}` + "\r\n",
		"cut by a crash": `{"version":1,"vote_id":"v","quest`,
	} {
		path := fileWith(t, earlier)
		check(t, openLog(t, path).Add(review()))
		if lines := linesOf(path); len(lines) != 2 || lines[0] != strings.TrimSuffix(earlier, "\n") || !json.Valid([]byte(lines[1])) {
			t.Errorf("%s: got %q", name, lines)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for path, want := range map[string]string{
		fileWith(t, `{"version":2}`):                "version 2",
		fileWith(t, "listen = ':80'\n"):             "holds something else",
		fileWith(t, `{"version":1,"question":"a"}`): "holds something else",
		filepath.Join(t.TempDir(), "no", "folder"):  "folder",
	} {
		if _, err := observe.OpenReviewLog(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARequestIsKeptWholeOnOneLine(t *testing.T) {
	image := strings.Repeat("iVBO", 3<<20)
	for name, body := range map[string]string{
		"indented":       "{\r\n  \"input\": \"a\\nb <c>\",\r\n  \"seed\": 12345678901234567890\n}\n",
		"tool results":   `{"messages":[{"role":"tool","tool_call_id":"c1","content":"sunny"}]}`,
		"a 12 MiB image": `{"input":[{"role":"user","content":[{"type":"input_image","image_url":"` + image + `"}]}]}`,
	} {
		line := written(t, observe.Review{VoteID: "v1", URL: "/v1/responses", Body: []byte(body)})
		var want bytes.Buffer
		check(t, json.Compact(&want, []byte(body)))
		if strings.ContainsAny(line, "\r\n") || gjson.Get(line, "body").Raw != want.String() || gjson.Get(line, "url").Str != "/v1/responses" {
			t.Errorf("%s: got %.200s", name, line)
		}
		openLog(t, fileWith(t, line+"\n"))
	}
}

func TestAnyTextStaysOnOneValidLine(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "\u0085", "\u2028", "\u2029", `\\`, `\n`, `\"`, "\xff"})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(rt, "text"), "")
		body := `{"input":"` + text + `"}`
		line := written(t, observe.Review{Question: text, Body: []byte(body)})
		want := gjson.Get(strings.ToValidUTF8(body, "\uFFFD"), "input").Str
		if !json.Valid([]byte(line)) || !utf8.ValidString(line) || strings.ContainsAny(line, "\n\u0085\u2028\u2029") || gjson.Get(line, "body.input").Str != want {
			rt.Fatalf("got %q", line)
		}
	})
}

func TestCredentialsInABodyAreRemovedAndNamed(t *testing.T) {
	const body = `{"api_key":"s1","model":"m","api\u005fkey":"s2","tools":[{"type":"function","parameters":{"api_key":{}}},
		{"authorization":"s3","type":"mcp","headers":{"X-Key":"s4"}}],"mcp_servers":[{"name":"n","authorization_token":"s5"}]}`
	got := gjson.Get(written(t, observe.Review{Body: []byte(body)}), "[body,removed]").Raw
	const want = `[{"model":"m","tools":[{"type":"function","parameters":{"api_key":{}}},{"type":"mcp"}],"mcp_servers":[{"name":"n"}]},` +
		`["api_key","tools.*.authorization","tools.*.headers","mcp_servers.*.authorization_token"]]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBallotsKeepTheirToolCalls(t *testing.T) {
	r, long := review(), strings.Repeat("x", 1<<20)
	r.Shadow, r.Ballots = true, []observe.ReviewBallot{{ToolCalls: []verdict.ToolCall{{Name: "refund", Arguments: `{"id":7}`}, {Name: "note", Arguments: long}}}}
	line := written(t, r)
	if got := gjson.Get(line, "[shadow,ballots.0.tool_calls.0]").Raw; got != `[true,{"name":"refund","arguments":"{\"id\":7}"}]` {
		t.Errorf("got %s", got)
	}
	if len(line) > 20<<10 || r.Ballots[0].ToolCalls[1].Arguments != long {
		t.Errorf("long arguments should be cut in the line alone, which has %d bytes", len(line))
	}
}

func TestAReviewWithoutAUsableRequestIsReported(t *testing.T) {
	path := fileWith(t, "")
	log := openLog(t, path)
	for body, want := range map[string]string{"": "vote v1 is left out of the review log: it has no request", `{"input":`: "not valid JSON"} {
		if err := log.Add(observe.Review{VoteID: "v1", Body: []byte(body)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if size := must(os.Stat(path)).Size(); size > 0 {
		t.Errorf("%d bytes were written", size)
	}
}

func TestAFullLogResumesAfterRotation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot move an open file")
	}
	path := fileWith(t, "")
	log := openLog(t, path)
	check(t, os.Truncate(path, 1<<30)) // sparse
	if err := log.Add(review()); !errors.Is(err, observe.ErrReviewLogFull) {
		t.Fatalf("got %v", err)
	}
	check(t, os.Rename(path, path+".1"))
	check(t, log.Reopen())
	check(t, log.Add(review()))

	check(t, os.Rename(path, path+".2"))
	check(t, os.Mkdir(path, 0o700))
	if log.Reopen() == nil {
		t.Error("a folder was opened")
	}
	check(t, log.Add(review()))
	if lines := linesOf(path + ".2"); len(lines) != 2 {
		t.Errorf("after a failed Reopen the old file has %d lines, want 2", len(lines))
	}
}

func TestAClosedLogStaysClosed(t *testing.T) {
	log := openLog(t, fileWith(t, ""))
	check(t, log.Close())
	if !errors.Is(log.Reopen(), os.ErrClosed) || !errors.Is(log.Add(review()), os.ErrClosed) {
		t.Error("a closed log was used")
	}
}

func TestALogFromAnEarlierReleaseStaysReadableAndAppendable(t *testing.T) {
	const fixture = "testdata/review-261fce1.jsonl"
	path := fileWith(t, string(must(os.ReadFile(fixture))))
	check(t, openLog(t, path).Add(review()))
	lines := linesOf(path)
	if len(lines) != 3 || !slices.Equal(lines[:2], linesOf(fixture)) || !json.Valid([]byte(lines[2])) {
		t.Fatalf("got %q", lines)
	}
	// Writing an old row again gives the same line, so no field was lost or renamed.
	for _, line := range lines[:2] {
		var old observe.Review
		check(t, json.Unmarshal([]byte(line), &old))
		if again := written(t, old); again != line {
			t.Errorf("got  %s\nwant %s", again, line)
		}
	}
}

// written returns what a new log holds after one review.
func written(t *testing.T, r observe.Review) string {
	t.Helper()
	path := fileWith(t, "")
	check(t, openLog(t, path).Add(r))
	return strings.TrimSuffix(string(must(os.ReadFile(path))), "\n")
}

func FuzzABodyIsKeptOrReported(f *testing.F) {
	for _, seed := range []string{`{"input":"a"}`, ` {"tools":[1,{"headers":{}},[]],"api_key":null,"":{}} `, `[{}]`, `"a"`, `12`, `{`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		path := fileWith(t, "")
		if err := openLog(t, path).Add(observe.Review{Body: body}); (err == nil) != json.Valid(body) {
			t.Fatalf("got %v", err)
		} else if err != nil {
			return
		}
		lines := linesOf(path)
		if len(lines) != 1 || !gjson.Valid(lines[0]) || gjson.Get(lines[0], "body.api_key").Exists() {
			t.Fatalf("got %q", lines)
		}
	})
}
