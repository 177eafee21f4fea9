package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func (d *cli) problems(n int) string {
	text := []byte("question,answer\n")
	for _, p := range sim.Problems(1, n) {
		text = fmt.Appendf(text, "%q,%s\n", p.Question, p.Answer)
	}
	return d.file("set.csv", string(text))
}

// mostlyRight gives each of n problems the same seven samples, in whatever order the calls
// arrive: four right, two wrong and one cut off. With no instruction, it gets every other problem right.
func mostlyRight(n int) sim.Script {
	problems, asked := sim.Problems(1, n), make([]atomic.Int32, n)
	return func(_ context.Context, c sim.Call) sim.Reply {
		i := slices.IndexFunc(problems, func(p sim.Problem) bool { return p.Question == c.Text })
		if i < 0 {
			return sim.Answer("4")
		}
		right, wrong := sim.Answer(problems[i].Answer), sim.Answer("-1")
		if c.System == "" {
			return []sim.Reply{right, wrong}[i%2]
		}
		return []sim.Reply{right, wrong, right, {Text: "So", CutOff: true}, right, wrong, right}[asked[i].Add(1)%7]
	}
}

func TestEvalRecommendsAHeaderThatWorks(t *testing.T) {
	for _, api := range []string{"chat", "messages"} {
		d := newCLI(t, mostlyRight(100))
		out := d.must("eval", d.problems(100), "--api", api, "--options", "instruct; as=number;")
		summary := gjson.Parse(d.read("set-eval", "summary.json"))
		recommended := summary.Get("recommended").Str
		wantShown(t, out, "100 questions, 7 samples each", "X-Self-Consistency: "+recommended)
		if !strings.HasSuffix(recommended, "; instruct; as=number") || summary.Get("[baseline,curve.0.accuracy,curve.3.accuracy]").Raw != "[0.5,0.5714,1]" {
			t.Errorf("summary = %s", summary)
		}
		if tokens := summary.Get("input_tokens").Int() + summary.Get("output_tokens").Int(); d.model.Samples() != 800 || int(tokens) != d.model.Tokens() {
			t.Errorf("%d samples cost %d tokens, reported as %d", d.model.Samples(), d.model.Tokens(), tokens)
		}
		if summary.Get("samples_cut_off").Int() != 100 || strings.Count(d.read("set-eval", "results.jsonl"), "\n") != 100 {
			t.Errorf("cut-off samples or results are missing: %s", summary)
		}
		d.must("ask", "--vote", recommended, "What is 2 + 2?")
	}
}

func TestEvalReusesOnlySamplesOfTheSameRequest(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	set := d.problems(1)
	for _, step := range []struct {
		args  []string
		calls int
	}{
		{nil, 2},
		{nil, 0},
		{[]string{"--options", "from=tag:answer; as=text"}, 0},
		{[]string{"--upstream", d.url + "/"}, 0},
		{[]string{"--upstream", d.url + "/other"}, 2},
		{[]string{"--model", "other"}, 2},
		{[]string{"--api", "responses"}, 2},
		{[]string{"--system", "Be brief."}, 2},
		{[]string{"--options", "temperature=0.8"}, 2},
		{[]string{"--options", "Temperature = .80"}, 0},
		{[]string{"--options", "temperature=0.8", "--config", d.file("drop.toml", "[[model]]\nmatch = '*'\ndrop = ['temperature']")}, 0},
		{[]string{"--options", "instruct"}, 2},
		{[]string{"--options", "instruct", "--config", d.file("instruct.toml", "[vote]\ninstruction = 'Use <answer> tags.'")}, 2},
		{[]string{"--config", d.file("route.toml", "[[upstream]]\nmodels = ['m*']\nurl = '"+d.url+"/routed'")}, 2},
	} {
		before := d.model.Calls()
		d.must("eval", append([]string{set, "--samples", "2"}, step.args...)...)
		if calls := d.model.Calls() - before; calls != step.calls {
			t.Errorf("%q: %d calls, want %d", step.args, calls, step.calls)
		}
	}
}

func TestEvalChecksItsInputBeforeSpending(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	set := d.problems(1)
	d.fails("bad.jsonl: line 2", "eval", d.file("bad.jsonl", "{\"question\": \"q\"}\n{\"question\":\n"))
	d.fails("--samples must be", "eval", set, "--samples", "0")
	d.fails("--parallel must be", "eval", set, "--parallel", "0")
	d.fails("copies", "eval", set, "--options", "temperature=0")
	d.fails("set.csv", "eval", set, "--out", set)
	for _, option := range []string{"5; instruct", "mode=all", "judge=pick", "vary", "models=a", "expect=1", "tie=error", "tiebreak=9", "lead=2", "detail", "min-agreement=0.5"} {
		d.fails("give only instruct", "eval", set, "--options", option)
	}
	if d.model.Calls() > 0 {
		t.Errorf("%d calls were made", d.model.Calls())
	}
}

// This stops at the job, which has no means to send anything.
func TestADryRunNeedsNoKey(t *testing.T) {
	set := newCLI(t, sim.Answers("1")).file("set.jsonl", `{"model":"claude-x","question":"q"}`)
	t.Setenv("ANTHROPIC_API_KEY", "")
	if job, _, err := (&evalCommand{File: set, DryRun: true}).job(); err != nil || job.Setup.Upstream != "https://api.anthropic.com/v1" {
		t.Errorf("got %+v, %v", job.Setup, err)
	}
	if _, _, err := (&evalCommand{File: set}).job(); !strings.Contains(fmt.Sprint(err), "ANTHROPIC_") {
		t.Errorf("with no key and no dry run, got %v", err)
	}
}

func TestEvalNeedsAnUpstreamForItsModel(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	config := d.file("config.toml", "[[upstream]]\nurl = '"+d.url+"'\nmodels = ['small-*']\n")
	if _, err := outputOf(t, "eval", d.problems(1), "--config", config, "--model", "large"); err == nil || !strings.Contains(err.Error(), `serves the model "large"`) {
		t.Errorf("got %v", err)
	}
}

func TestEvalTakesTheModelThatItsRequestsName(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	batch := d.file("batch.jsonl", `{"body":{"model":"m","input":"q"},"answer":1}`)
	template := d.file("request.json", `{"model":"m","input":"{{question}}"}`)
	for _, args := range [][]string{{batch}, {d.file("set.csv", "question,answer\nq,1"), "--request", template}} {
		out, err := outputOf(t, append([]string{"eval", "--upstream", d.url, "--out", "out"}, args...)...)
		if wantShown(t, out, "m on "+args[0]); err != nil {
			t.Error(err)
		}
	}
	if d.must("eval", batch, "--out", "out"); d.model.Calls() != 7 {
		t.Errorf("%d calls were made: naming the same model in another way should reuse its samples", d.model.Calls())
	}
	for _, args := range [][]string{{"eval", "set.csv"}, {"ask", "Hi"}} {
		if _, err := outputOf(t, append(args, "--upstream", d.url)...); !strings.Contains(fmt.Sprint(err), "--model") {
			t.Errorf("%q: got %v", args, err)
		}
	}
}

func TestEvalStopsAtAnErrorThatWouldRecur(t *testing.T) {
	for want, reply := range map[string]sim.Reply{
		"check OPENAI_API_KEY": sim.Error(http.StatusUnauthorized, "invalid_api_key", "Wrong key."),
		"check --model":        sim.Error(http.StatusNotFound, "model_not_found", "No such model."),
		"Out of credit.":       sim.Error(http.StatusTooManyRequests, "insufficient_quota", "Out of credit."),
	} {
		d := newCLI(t, sim.Cycle(reply))
		d.fails(want, "eval", d.problems(50))
		if d.model.Calls() > 8 || d.read("set-eval", "samples.jsonl") != "" {
			t.Errorf("%s: %d calls saved %q", want, d.model.Calls(), d.read("set-eval", "samples.jsonl"))
		}
	}
}

func TestEvalKeepsToTheBudget(t *testing.T) {
	for _, whenSpent := range []string{"reject", "degrade"} {
		d := newCLI(t, sim.Answers("1"))
		config := d.file("config.toml", "[store]\npath = 'budgets'\n[[budget]]\nsamples = 10\nper = 'month'\nwhen_spent = '"+whenSpent+"'")
		month := time.Now().UTC().Month()
		_, err := d.try("eval", d.problems(5), "--config", config, "--parallel", "1")
		if time.Now().UTC().Month() != month {
			t.Skip("the budget began again during the run")
		}
		if !strings.Contains(fmt.Sprint(err), "budget") {
			t.Errorf("%s: got the error %v", whenSpent, err)
		}
		if saved := strings.Count(d.read("set-eval", "samples.jsonl"), "\n"); saved != 10 || d.model.Calls() > 11 {
			t.Errorf("%s: %d calls saved %d samples", whenSpent, d.model.Calls(), saved)
		}
	}
}

func TestEvalReportsOnTheRestWhenAQuestionIsRejected(t *testing.T) {
	var mended atomic.Bool
	d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
		if strings.Contains(c.Text, "orchard") && !mended.Load() {
			return sim.Error(http.StatusBadRequest, "content_filter", "Filtered.")
		}
		return sim.Answer("1")
	})
	set := d.problems(3)
	wantShown(t, d.fails("line 3", "eval", set, "--parallel", "1"), "2 questions", "Calls failed for 1 question")
	mended.Store(true)
	if wantShown(t, d.must("eval", set), "3 questions"); d.model.Calls() != 3*7+1 {
		t.Errorf("%d calls were made", d.model.Calls())
	}
}

func TestEvalReadsTheReviewLogAndAddsNothingToIt(t *testing.T) {
	d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
		if c.System != "Be brief." {
			t.Errorf("the system prompt is %q", c.System)
		}
		return sim.Reply{Refusal: "No."}
	})
	config := d.file("config.toml", "[review]\npath = 'review.jsonl'")
	d.must("ask", "--config", config, "--system", "Be brief.", "Which?")
	logged := d.read("review.jsonl")
	wantShown(t, d.must("eval", "review.jsonl", "--config", config), "1 question", "Stability", "Samples refused 7")
	if d.read("review.jsonl") != logged {
		t.Error("the review log changed")
	}
}

func TestEvalSamplesAsAVoteWould(t *testing.T) {
	sent := make(chan string, 9)
	d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
		sent <- gjson.GetBytes(c.Body, "[temperature,seed,messages.#]").Raw
		return sim.Answer("1")
	})
	set := d.file("set.jsonl", `{"messages":[{"role":"user","content":"q"}],"temperature":0,"seed":10,"answer":1}`)
	d.must("eval", set, "--samples", "3", "--parallel", "1", "--options", "instruct")
	close(sent)
	var got []string
	for call := range sent {
		got = append(got, call)
	}
	// The last is the baseline, which has no instruction.
	if want := []string{"[0,10,2]", "[0.7,11,2]", "[0.7,12,2]", "[0,10,1]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEvalScoresToolCallsOnEveryAPI(t *testing.T) {
	const messages = `[{"role":"user","content":"Refund me."}]`
	for route, body := range map[string]string{
		"/chat/completions": `"messages":` + messages + `,"tools":[{"type":"function","function":{"name":"refund"}}]`,
		"/responses":        `"input":` + messages + `,"tools":[{"type":"function","name":"refund","parameters":{}}]`,
		"/messages":         `"messages":` + messages + `,"tools":[{"name":"refund","input_schema":{}}]`,
	} {
		d := newCLI(t, func(_ context.Context, c sim.Call) sim.Reply {
			if c.Path != "/v1"+route {
				t.Errorf("a request for %s went to %s", route, c.Path)
			}
			return sim.Reply{Tools: []sim.ToolCall{{Name: "refund", Arguments: fmt.Sprintf(`{"order":"A1","amount":%d}`, 5+c.Index/2)}}}
		})
		set := d.file("set.jsonl", `{`+body+`,"expected":{"name":"refund","arguments":{"order":"A1","amount":5}}}`)
		for range 2 { // the second run has only the saved samples
			wantShown(t, d.must("eval", set, "--samples", "3"), "refund.amount 1 66.7% 100.0%", "refund.order 1 100.0% 100.0%")
		}
		if d.model.Calls() != 3 || d.model.Stored() != 0 {
			t.Errorf("%s: %d calls left %d responses stored", route, d.model.Calls(), d.model.Stored())
		}
	}
}

func TestEvalPricesSamplesWhetherDrawnOrSaved(t *testing.T) {
	d := newCLI(t, sim.Answers("1"))
	set, config := d.problems(2), d.file("config.toml", "[[model]]\nmatch = 'm'\nprice = { input = 2.0, output = 2.0 }")
	if out := d.must("eval", set, "--out", "saved"); strings.Contains(out, "$") {
		t.Errorf("with no prices, got:\n%s", out)
	}
	want := float64(d.model.Tokens()) / 14 * 2 / 1000
	d.must("eval", set, "--out", "saved", "--config", config)
	d.must("eval", set, "--out", "drawn", "--config", config)
	d.must("eval", set, "--out", "drawn")
	for _, out := range []string{"saved", "drawn"} {
		if got := gjson.Get(d.read(out, "summary.json"), "off.usd_per_thousand").Num; math.Abs(got-want) > 1e-6 {
			t.Errorf("%s: a thousand cost $%v, want $%v", out, got, want)
		}
	}
}

func TestEvalKeepsEscapesOffTheTerminal(t *testing.T) {
	d := newCLI(t, sim.Cycle(sim.Reply{Text: `{"a":1,"\u001b[2J":2}`}))
	set := d.file("set.jsonl", "{\"question\":\"q\u009b\","+`"\u001b]0;x":1,"answer":{"a":1,"b":2}}`)
	var out strings.Builder
	if err := run(t.Context(), []string{"eval", set, "-m", "m", "--upstream", d.url}, &environment{nil, &out, &out}); err != nil || strings.ContainsAny(out.String(), "\x1b\u009b") {
		t.Errorf("got %v and %q", err, &out)
	}
}

// BenchmarkEval includes the simulated model's own work.
func BenchmarkEval(b *testing.B) {
	d := newCLI(b, sim.Model{}.Script())
	set := d.problems(10_000)
	for b.Loop() {
		d.must("eval", set, "--samples", "9", "--out", b.TempDir())
	}
}
