package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/proxy"
)

func runDemo(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), append([]string{"demo"}, args...), &environment{nil, &out, io.Discard}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestDemoScenesGoAsTheirTitlesSay(t *testing.T) {
	scenes := regexp.MustCompile(`(?m)^\d\. `).Split(runDemo(t), -1)
	if len(scenes) != 5 {
		t.Fatalf("got %q", scenes)
	}
	wantShown(t, scenes[0], "simulated")
	wantShown(t, scenes[1], "<answer>10,374<", "<answer>10374<", "Votes: 4,1", "Answer: 10374", "The right answer is 10374")
	wantShown(t, scenes[2], "Tie: true", "Votes: 2,2,1")
	wantShown(t, scenes[3], "Samples: 3", "Stopped: decided")
	wantShown(t, scenes[4], "Votes: 1,1,1,1,1", "Outcome: closest", "Disputed: items.0.qty,")
	if !regexp.MustCompile(`(?m)^ +sample [2-5] [^*]*← returned`).MatchString(scenes[4]) {
		t.Errorf("the returned sample is the first, or has an outvoted field:\n%s", scenes[4])
	}
}

func TestDemoIsTheSameEveryTime(t *testing.T) {
	_, first, _ := strings.Cut(runDemo(t), "\n") // past the port
	if _, second, _ := strings.Cut(runDemo(t), "\n"); first != second {
		t.Errorf("got\n%s\nand then\n%s", first, second)
	}
}

func TestDemoGivesAddressesThatCanBeOpened(t *testing.T) {
	for address, want := range map[string]string{"[::]:80": "127.0.0.1:80", "0.0.0.0:80": "127.0.0.1:80", "[::1]:80": "[::1]:80"} {
		if got := localURL(address); got != "http://"+want {
			t.Errorf("%s: got %s", address, got)
		}
	}
}

func TestDemoReportIsLabelledAsSimulated(t *testing.T) {
	folder := t.TempDir()
	wantShown(t, runDemo(t, "--report", folder), "A simulated model on", "Recommended")
	page, err := os.ReadFile(filepath.Join(folder, "report.html"))
	if err != nil || !strings.Contains(string(page), "say nothing about any real one") {
		t.Errorf("got %v, %.2000s", err, page)
	}
}

func TestDemoServesItsCurlLineAndStatusPage(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, []string{"demo", "--serve"}, &environment{nil, stdout, io.Discard})
		stdout.Close()
	}()
	var text string
	for lines := bufio.NewScanner(output); !strings.Contains(text, "curl -i") && lines.Scan(); {
		text += lines.Text() + "\n"
	}
	m := regexp.MustCompile(`page is at (\S+)\. Try:\s+curl -i (\S+) -H '(\S+): (\d)' .* -d '(.*)'`).FindStringSubmatch(text)
	if m == nil {
		t.Fatalf("no curl line in %s", text)
	}
	send := func(method, url, body string) *http.Response {
		req, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		req.Header.Set(m[3], m[4])
		resp, err := http.DefaultClient.Do(req)
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", url, resp, err)
		}
		return resp
	}
	send(http.MethodGet, m[1], "").Body.Close()
	voted := send(http.MethodPost, m[2], m[5])
	voted.Body.Close()
	if v, _ := proxy.VerdictOfHeader(voted.Header); v.Answer != "17802" || v.Samples != 5 {
		t.Errorf("verdict = %+v", v)
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
