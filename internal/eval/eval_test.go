package eval_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/eval/dataset"
)

// A fake is a model whose reply depends on the question and how often it was asked.
type fake struct {
	reply func(q eval.Call, nth int) (eval.Sample, error)

	mu    sync.Mutex
	calls int
	asked map[int]int
}

func (f *fake) draw(_ context.Context, q eval.Call) (eval.Sample, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	f.asked[q.Line]++
	return f.reply(q, f.asked[q.Line]-1)
}

// inTurn answers every question with these answers in turn.
func inTurn(answers ...string) func(eval.Call, int) (eval.Sample, error) {
	return func(_ eval.Call, nth int) (eval.Sample, error) {
		return eval.Sample{Text: "<answer>" + answers[nth%len(answers)] + "</answer>", InputTokens: 10, OutputTokens: 90}, nil
	}
}

func question(line int, text string, gold ...string) dataset.Question {
	return dataset.Question{Line: line, Request: api.Chat.Request("m", text), Text: text, Bare: true, Gold: gold}
}

// newJob makes a job whose questions all have the gold answer 1.
func newJob(t testing.TB, questions, samples int, reply func(eval.Call, int) (eval.Sample, error)) (eval.Job, *fake) {
	t.Helper()
	model := &fake{reply: reply, asked: map[int]int{}}
	job := eval.Job{Source: "set.csv", Samples: samples, Parallel: 4, Out: t.TempDir(), Setup: eval.Setup{Model: "m"}, Draw: model.draw, Log: io.Discard}
	for i := range questions {
		job.Questions = append(job.Questions, question(i+1, fmt.Sprint("Question ", i), "1"))
	}
	return job, model
}

func run(t testing.TB, job eval.Job) *eval.Summary {
	t.Helper()
	summary, err := job.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func read(t *testing.T, job eval.Job, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(job.Out, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeSamples(t *testing.T, job eval.Job, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(job.Out, eval.SamplesFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want %q", err, text)
	}
}

func TestPaysOnlyForWhatIsMissing(t *testing.T) {
	job, model := newJob(t, 4, 3, inTurn("1"))
	run(t, job)
	for _, step := range []struct {
		name   string
		change func(*eval.Job)
		calls  int
	}{
		{"the same again", func(*eval.Job) {}, 0},
		{"fewer samples", func(j *eval.Job) { j.Samples = 1 }, 0},
		{"another gold answer", func(j *eval.Job) { j.Questions[0].Gold = []string{"2"} }, 0},
		{"another comparison", func(j *eval.Job) { j.Extract.As = extract.AsText }, 0},
		{"a repeated question", func(j *eval.Job) { j.Questions = append(j.Questions, j.Questions[1]) }, 0},
		{"more samples", func(j *eval.Job) { j.Samples = 5 }, 8},
		{"another system prompt", func(j *eval.Job) { j.Questions[0].System = "Be brief." }, 3},
		{"another model", func(j *eval.Job) { j.Setup.Model = "n" }, 12},
		{"another upstream", func(j *eval.Job) { j.Setup.Upstream = "elsewhere" }, 12},
		{"another API", func(j *eval.Job) { j.Questions[0].Request.API = api.Responses }, 3},
		{"another temperature, whose baseline is saved", func(j *eval.Job) { j.Setup.Changes.Temperature = "1" }, 12},
		{"the same question with parameters", func(j *eval.Job) { j.Questions[0].Bare = false }, 3},
		{"temperature 0, whose first sample is saved", func(j *eval.Job) { j.Questions[0].Greedy = true }, 2},
		{"the first setup after all those", func(*eval.Job) {}, 0},
	} {
		var log strings.Builder
		changed := job
		changed.Questions, changed.Log, model.calls = slices.Clone(job.Questions), &log, 0
		step.change(&changed)
		run(t, changed)
		if model.calls != step.calls || !strings.Contains(log.String(), fmt.Sprintf("Making %d calls", step.calls)) {
			t.Errorf("%s: %d calls, want %d, after saying %q", step.name, model.calls, step.calls, log.String())
		}
	}
}

func TestARequestSavedByAnotherProgramKeepsItsSamples(t *testing.T) {
	job, model := newJob(t, 1, 1, inTurn("1"))
	for _, step := range []struct {
		body  string
		calls int
	}{
		{`{"input":"é<","text":{"a":1,"b":2}}`, 1},
		{`{"text":{"a":1,"b":2},"input":"\u00e9\u003c"}`, 1},
		{`{"input":"é<","text":{"b":2,"a":1}}`, 2},
	} {
		job.Questions[0].Bare, job.Questions[0].Request.Body = false, step.body
		if run(t, job); model.calls != step.calls {
			t.Errorf("%s: %d calls so far, want %d", step.body, model.calls, step.calls)
		}
	}
}

func TestRepeatedQuestionsCountOnce(t *testing.T) {
	job, model := newJob(t, 0, 1, inTurn("5818"))
	job.Questions = []dataset.Question{question(1, "q"), question(2, "r", "1"), question(3, "q", "5,818"), question(4, "q", "5818.0")}
	if s := run(t, job); model.calls != 2 || s.Graded != 2 || s.Baseline != 0.5 {
		t.Errorf("%d calls gave %+v", model.calls, s)
	}
	job.Questions = append(job.Questions, question(5, "q", "7"))
	_, err := job.Run(t.Context())
	wantError(t, err, "line 5: this repeats the question on line 1")

	job.Questions, job.Extract.As = []dataset.Question{question(9, "q", "Paris")}, extract.AsNumber
	_, err = job.Run(t.Context())
	wantError(t, err, `line 9: "Paris" cannot be read as an answer`)
}

func TestFilesArePrivate(t *testing.T) {
	job, _ := newJob(t, 1, 1, inTurn("1"))
	for _, name := range []string{eval.SamplesFile, eval.ReportFile} { // as the first release left them
		if err := os.WriteFile(filepath.Join(job.Out, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run(t, job)
	entries, _ := os.ReadDir(job.Out)
	for _, entry := range entries {
		if info, _ := entry.Info(); info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", entry.Name(), info.Mode())
		}
	}
	if len(entries) != 5 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAFailedRunLeavesTheLastReport(t *testing.T) {
	down := false
	job, _ := newJob(t, 3, 3, func(q eval.Call, nth int) (eval.Sample, error) {
		if down && q.Line == 2 {
			return eval.Sample{}, errors.New("overloaded")
		}
		return inTurn("1")(q, nth)
	})
	results := func() string {
		return read(t, job, eval.ReportFile) + read(t, job, eval.SummaryFile) + read(t, job, eval.ResultsFile)
	}
	run(t, job)
	before := results()
	down, job.Samples = true, 5
	partial, err := job.Run(t.Context())
	wantError(t, err, "overloaded")
	if results() != before || !strings.Contains(read(t, job, filepath.Base(partial.Report)), "2 questions, 5 samples") {
		t.Errorf("the last results changed, or %s lacks the new ones", partial.Report)
	}
	down = false
	run(t, job)
	if _, err := os.Stat(partial.Report); err == nil || results() == before {
		t.Error("a full run did not replace both reports")
	}
}

func TestADryRunSendsAndWritesNothing(t *testing.T) {
	var log strings.Builder
	job, model := newJob(t, 2, 3, inTurn("1"))
	job.DryRun, job.Log, job.Out, job.Ignored = true, &log, filepath.Join(job.Out, "new"), []string{"id"}
	job.Setup.Changes.Instruction = "Use tags."
	run(t, job)
	for _, want := range []string{`"content": "Use tags."`, `"content": "Question 0"`, "Ignoring these fields: id", "would make 8 calls"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &log)
		}
	}
	if _, err := os.Stat(job.Out); err == nil || model.calls > 0 {
		t.Errorf("it made the folder, or %d calls", model.calls)
	}
}

func TestSurvivesATornLastLine(t *testing.T) {
	job, model := newJob(t, 2, 3, inTurn("1"))
	run(t, job)
	saved := read(t, job, eval.SamplesFile)
	writeSamples(t, job, saved[:len(saved)-20])
	run(t, job)
	run(t, job)
	if model.calls != 7 {
		t.Errorf("%d calls, want 6 and then 1", model.calls)
	}
}

func TestLeavesOtherFilesAlone(t *testing.T) {
	for content, want := range map[string]string{`{"version":2,"key":"k"}`: "newer scproxy", `{"question":"mine"}`: "not a sample"} {
		job, model := newJob(t, 1, 1, inTurn("1"))
		writeSamples(t, job, content)
		_, err := job.Run(t.Context())
		wantError(t, err, want)
		job.Source = filepath.Join(job.Out, eval.SamplesFile)
		_, err = job.Run(t.Context())
		wantError(t, err, "one of the files that eval writes")
		if model.calls > 0 || read(t, job, eval.SamplesFile) != content {
			t.Errorf("%d calls left %q", model.calls, read(t, job, eval.SamplesFile))
		}
	}
}

func TestCarriesOnAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	job, model := newJob(t, 10, 3, func(q eval.Call, nth int) (eval.Sample, error) {
		if q.Line == 4 {
			interrupt()
		}
		return inTurn("1")(q, nth)
	})
	job.Parallel = 1
	_, err := job.Run(ctx)
	wantError(t, err, "interrupted")
	early := model.calls
	if run(t, job); early != 10 || model.calls != 30 {
		t.Errorf("%d calls and then %d in all, want 30 in all", early, model.calls)
	}
}

func TestFailedCallsAreAskedAgainAndNeverScored(t *testing.T) {
	job, model := newJob(t, 3, 3, func(q eval.Call, nth int) (eval.Sample, error) {
		if q.Line == 2 && nth == 0 {
			return eval.Sample{}, errors.New("overloaded")
		}
		return inTurn("1")(q, nth)
	})
	summary, err := job.Run(t.Context())
	wantError(t, err, "line 2: overloaded")
	if summary.Questions != 2 || summary.Incomplete != 1 || *summary.Curve[0].Accuracy != 1 {
		t.Errorf("got %+v", summary)
	}
	if summary = run(t, job); model.calls != 10 || summary.Questions != 3 {
		t.Errorf("%d calls covered %d questions", model.calls, summary.Questions)
	}
}

func TestStopsWhenCallsCannotSucceed(t *testing.T) {
	for failure, most := range map[error]int{eval.ErrEveryCall: 1, eval.ErrQuestion: 8, errors.New("down"): 8} {
		job, model := newJob(t, 100, 3, func(eval.Call, int) (eval.Sample, error) { return eval.Sample{}, failure })
		job.Parallel = 1
		if summary, err := job.Run(t.Context()); summary != nil || !errors.Is(err, failure) || model.calls != most {
			t.Errorf("%v: %d calls, then %v", failure, model.calls, err)
		}
	}
}

func TestRejectedQuestionsDoNotBlockTheRest(t *testing.T) {
	job, model := newJob(t, 40, 3, func(q eval.Call, nth int) (eval.Sample, error) {
		if q.Line > 1 && q.Line < 40 {
			return eval.Sample{}, eval.ErrQuestion
		}
		return inTurn("1")(q, nth)
	})
	job.Parallel = 1
	summary, err := job.Run(t.Context())
	wantError(t, err, "38 of 40 questions")
	if summary.Questions != 2 || model.calls != 6+38 {
		t.Errorf("%d calls covered %d questions", model.calls, summary.Questions)
	}
}

func TestAQuestionThatKeepsFailingCountsOnce(t *testing.T) {
	job, _ := newJob(t, 5, 21, func(q eval.Call, nth int) (eval.Sample, error) {
		if q.Line == 1 {
			return eval.Sample{}, errors.New("crashed")
		}
		return inTurn("1")(q, nth)
	})
	job.Parallel = 16
	_, err := job.Run(t.Context())
	wantError(t, err, "missing for 1 of 5 questions")
}

func TestTheNextRunGetsPastTheQuestionsThatEndedTheLast(t *testing.T) {
	for _, first := range []int{1, 2} { // with no sample saved, and with one
		job, _ := newJob(t, 1000, 1, func(q eval.Call, nth int) (eval.Sample, error) {
			if q.Line >= first && q.Line < first+8 {
				return eval.Sample{}, errors.New("crashed")
			}
			return inTurn("1")(q, nth)
		})
		job.Parallel = 1
		_, err := job.Run(t.Context())
		wantError(t, err, "gave up after 8 questions")
		_, err = job.Run(t.Context()) // under one order in 10^16 keeps those 8 together
		wantError(t, err, "missing for 8 of 1000 questions")
	}
}

func TestASecondRunInTheSameFolderIsRefused(t *testing.T) {
	second, model := newJob(t, 1, 1, inTurn("1"))
	var refusal error
	first, _ := newJob(t, 1, 1, func(q eval.Call, nth int) (eval.Sample, error) {
		_, refusal = second.Run(t.Context())
		return inTurn("1")(q, nth)
	})
	first.Out = second.Out
	run(t, first)
	wantError(t, refusal, "another eval is running in "+first.Out)
	if run(t, second); model.calls != 0 {
		t.Errorf("the second run paid for %d calls", model.calls)
	}
}

func TestSamplesInParallel(t *testing.T) {
	job, model := newJob(t, 2, 2, inTurn("1"))
	var together sync.WaitGroup
	together.Add(job.Parallel)
	job.Draw = func(ctx context.Context, q eval.Call) (eval.Sample, error) {
		together.Done()
		together.Wait()
		return model.draw(ctx, q)
	}
	if summary := run(t, job); summary.Questions != 2 {
		t.Errorf("got %+v", summary)
	}
}

func TestKeepsCallsThatWereUnderWayWhenTheRunStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, model := newJob(t, 10, 1, inTurn("1"))
		job.Draw = func(ctx context.Context, q eval.Call) (eval.Sample, error) {
			if q.Line == job.Parallel {
				synctest.Wait()
				return eval.Sample{}, eval.ErrEveryCall
			}
			select {
			case <-ctx.Done():
				return eval.Sample{}, ctx.Err()
			case <-time.After(time.Minute):
				return model.draw(ctx, q)
			}
		}
		_, err := job.Run(t.Context())
		if saved := strings.Count(read(t, job, eval.SamplesFile), "\n"); !errors.Is(err, eval.ErrEveryCall) || saved != job.Parallel-1 {
			t.Errorf("saved %d samples, then %v", saved, err)
		}
	})
}
