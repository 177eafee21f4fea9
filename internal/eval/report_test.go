package eval_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/scproxy/scproxy/internal/eval"
)

// A browser shows one job's report in a headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openReport(t *testing.T, job eval.Job, dark bool) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("chromium is not installed")
	}
	server := httptest.NewServer(http.FileServer(http.Dir(job.Out)))
	t.Cleanup(server.Close)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("force-dark-mode", dark), chromedp.WSURLReadTimeout(time.Hour))
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(server.URL+"/"+eval.ReportFile))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) evaluate(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// wantVisible checks which of the texts a reader can see in an element.
func (b browser) wantVisible(selector string, want bool, texts ...string) {
	b.t.Helper()
	visible := strings.Join(strings.Fields(b.evaluate(fmt.Sprintf("document.querySelector(%q).innerText", selector))), " ")
	for _, text := range texts {
		if strings.Contains(visible, text) != want {
			b.t.Errorf("%q is visible: %v, in %s", text, !want, visible)
		}
	}
}

func (b browser) openAll() {
	b.evaluate(`document.querySelectorAll("summary").forEach(s => s.click())`)
}

func (b browser) wantToFitAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	if widths := b.evaluate(`[innerWidth, document.documentElement.scrollWidth <= innerWidth]`); widths != "360,true" {
		b.t.Errorf("the page is wider than its window: %s", widths)
	}
}

const backgroundIsDark = `parseInt(getComputedStyle(document.body).backgroundColor.slice("rgb(".length)) < 64`

func TestTheReportShowsEverythingOnDemand(t *testing.T) {
	long := func(middle string) string { return strings.Repeat("x", 2000) + middle + strings.Repeat("y", 2000) }
	// Only the last of nine different answers is right.
	job, _ := newJob(t, 1, 9, func(c eval.Call, _ int) (eval.Sample, error) {
		return eval.Sample{Text: fmt.Sprintf("%s\n<answer>%d</answer>", long(fmt.Sprint("reply", c.Index)), 9-c.Index)}, nil
	})
	job.Questions[0].Text, job.Questions[0].System = long("the middle of the question"), "Be <b>brief</b>."
	run(t, job)

	b := openReport(t, job, false)
	onDemand := []string{"the middle of the question", "Be <b>brief</b>.", "reply8", "the request as the app sends it"}
	b.wantVisible("body", false, onDemand...)
	b.wantVisible("#disputes", true, "1 × 9 returned", "1 × 1 ✓ right", "Other answers, listed in results.jsonl: 2")
	b.openAll()
	b.wantVisible("body", true, onDemand...)
	b.wantToFitAPhone()
	if b.evaluate(backgroundIsDark) != "false" {
		t.Error("the light page is dark")
	}
}

func TestTheReportShowsFieldsMoneyAndTheGuardInTheDark(t *testing.T) {
	job, fields := guardedJob(t), extractionJob(t)
	job.Questions = slices.Concat(job.Questions[:300], fields.Questions[:4])
	for i := range job.Questions[300:] {
		job.Questions[300+i].System = "Extract."
	}
	plain := job.Draw
	job.Draw = func(ctx context.Context, c eval.Call) (eval.Sample, error) {
		if c.System != "" {
			return fields.Draw(ctx, c)
		}
		return plain(ctx, c)
	}
	s := run(t, job)

	b := openReport(t, job, true)
	b.wantVisible("#guard", true, "X-Self-Consistency: "+s.Guard.Header, "for a thousand")
	b.wantVisible("#options", true, "Per 1,000 Per fix", "lead=2")
	b.wantVisible("#fields", true, "items.*.qty 4 80.0%")
	b.wantVisible("#disputes", true, "wrong: city items.*.qty note")
	b.wantToFitAPhone()
	const drawn = `["polygon", "[data-mode='lead=2'] circle", "rect", ".ring"].every(s => document.querySelector(s)?.getBBox().height > 0)`
	if got := b.evaluate("[" + backgroundIsDark + "," + drawn + "]"); got != "true,true" {
		t.Errorf("the page is dark, and its charts are drawn: %s", got)
	}
}
