package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestTasksAreWrongAsOftenAsAsked(t *testing.T) {
	for _, task := range []sim.Task{sim.Maths, sim.Classification, sim.Grading, sim.Scoring, sim.Documents} {
		for _, rate := range []float64{0, 0.3} {
			script := sim.Model{ErrorRates: map[sim.Task]float64{task: rate}}.Script()
			finished, wrong := 0.0, 0.0
			for _, p := range task.Problems(1, 1000) {
				reply := script(t.Context(), sim.Call{System: "Use <answer> tags.", Text: p.Question})
				if reply.CutOff {
					continue
				}
				finished++
				if got := plainAnswer(reply); !strings.EqualFold(got, p.Answer) && (p.Answer != sim.DontKnow || !strings.Contains(got, "know")) {
					wrong++
				}
			}
			if got := wrong / finished; math.Abs(got-rate) > rate/5 {
				t.Errorf("%s: %.3f are wrong, want %.1f", task, got, rate)
			}
		}
	}
}

func TestInvoiceFieldsGoWrongIndependentlyAndSummariesDiffer(t *testing.T) {
	script, problems := sim.Model{}.Script(), sim.Invoices.Problems(1, 1000)
	paths := []string{"vendor", "number", "date", "total", "items.0", "items.1"}
	wrong, whole, repeats := map[string]int{}, 0, 0
	for _, p := range problems {
		text := script(t.Context(), sim.Call{Text: p.Question}).Text
		right := 1
		for _, path := range paths {
			if gjson.Get(text, path).Raw != gjson.Get(p.Answer, path).Raw {
				wrong[path], right = wrong[path]+1, 0
			}
		}
		whole += right
		if text == script(t.Context(), sim.Call{Text: p.Question}).Text {
			repeats++
		}
	}
	for _, path := range paths {
		if wrong[path] < 70 || wrong[path] > 130 {
			t.Errorf("%s is wrong in %d of 1000", path, wrong[path])
		}
	}
	if whole < 480 || whole > 580 || repeats > 5 { // 0.9 to the sixth is 0.53
		t.Errorf("%d are wholly right, and %d repeat", whole, repeats)
	}
}

func TestTheAgentRefundsAndThenAnswersInProseOnEachAPI(t *testing.T) {
	p := sim.Agent.Problems(1, 1)[0]
	for _, api := range []struct{ path, request, result, name, arguments, text string }{
		{"/responses", `{"input":[%s]}`, `{"type":"function_call_output","output":%q}`,
			"output.0.name", "output.0.arguments", "output.0.content.0.text"},
		{"/chat/completions", `{"messages":[%s]}`, `{"role":"tool","content":%q}`,
			"choices.0.message.tool_calls.0.function.name", "choices.0.message.tool_calls.0.function.arguments", "choices.0.message.content"},
		{messagesPath, `{"max_tokens":9,"messages":[%s]}`, `{"role":"user","content":[{"type":"tool_result","content":%q}]}`,
			"content.0.name", "content.0.input", "content.0.text"},
	} {
		model := sim.New(sim.Model{ErrorRates: map[sim.Task]float64{sim.Agent: 0}}.Script())
		turns := fmt.Sprintf(`{"role":"user","content":%q}`, p.Question)
		ask := func() gjson.Result {
			return gjson.Parse(post(model, api.path, fmt.Sprintf(api.request, turns)).Body.String())
		}
		var call sim.ToolCall
		for _, tool := range sim.AgentTools() {
			reply := ask()
			if call = (sim.ToolCall{Name: reply.Get(api.name).Str, Arguments: reply.Get(api.arguments).String()}); call.Name != tool.Name {
				t.Fatalf("got %s, want a call of %s", reply.Raw, tool.Name)
			}
			turns += "," + fmt.Sprintf(api.result, sim.RunTool(call))
		}
		if text := ask().Get(api.text).Str; call.Arguments != p.Answer || len(text) <= 400 || !strings.Contains(text, "$"+gjson.Get(p.Answer, "amount").Raw) {
			t.Errorf("%s: refunded %s and said %q, want %s", api.path, call.Arguments, text, p.Answer)
		}
	}
}

func TestTheJudgeSortsCandidatesByMeaning(t *testing.T) {
	for _, texts := range [][4]string{
		{"<answer>7</answer>", "<answer>$1,200</answer>", "<answer>1200.0</answer>", "I do not know."},
		{"bug", "Category: Billing", "**billing**", "shipping"},
		{"Answer: 1850", "I do not know.", "The text does not say, so I don't know.", "Answer: 1851"},
		{`{"total":1,"summary":"a"}`, `{"total":2,"summary":"b"}`, `{"total":2,"summary":"c"}`, `{"total":3,"summary":"a"}`},
	} {
		brief := fmt.Sprintf(`{"question":"2 + 2","candidates":[{"number":1,"text":%q},{"number":2,"text":%q},{"number":4,"text":%q},{"number":5,"text":%q}]}`,
			texts[0], texts[1], texts[2], texts[3])
		for system, want := range map[string]string{"Choose the best.": "2", "Sort them into groups.": "1; 2 4; 5"} {
			if got := plainAnswer(sim.Model{}.Script()(t.Context(), sim.Call{System: system, Text: brief})); got != want {
				t.Errorf("%s %q: got %q, want %q", system, texts, got, want)
			}
		}
	}
}

func TestPaddingSetsTheLengthAndKeepsAnswers(t *testing.T) {
	p := sim.Problems(1, 1)[0]
	prompt := sim.Pad(p.Question, 4000)
	reply := sim.Model{ErrorRates: map[sim.Task]float64{sim.Maths: 0}}.Script()(t.Context(), sim.Call{Text: prompt})
	if len(prompt) != 16000 || plainAnswer(reply) != p.Answer {
		t.Errorf("a prompt of %d bytes got %q", len(prompt), reply.Text)
	}
}
