package observe_test

import (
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

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/observe"
)

func review() observe.Review {
	return observe.Review{
		Time: time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC), VoteID: "vote_7QK2M4XRB6TJ3WZC5NDA", Model: "gpt-4o-mini",
		System: "Be brief.", Question: "What is 17 times 2?", Outcome: "tie", Agreement: 0.5,
		Ballots: []observe.ReviewBallot{{Answer: "34", Text: "<answer>34</answer>"}, {Answer: "40", Text: "<answer>40</answer>"}},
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

func TestPromptsThatEvalCouldNotAskAreLeftOut(t *testing.T) {
	path := fileWith(t, "")
	log := openLog(t, path)
	for question, want := range map[string]string{"": "no text", strings.Repeat("x", 1<<20+1): "over 1 MiB"} {
		if err := log.Add(observe.Review{Question: question}); err == nil || !strings.Contains(err.Error(), want) {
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
