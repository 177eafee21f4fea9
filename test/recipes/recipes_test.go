package recipes

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

const questions = 200

func TestRecipes(t *testing.T) {
	// One for each header on the page, in order.
	tests := []struct {
		heading string
		reads   []string // the parts of the verdict that run relies on
		run     func(t *testing.T, plain, voted app)
	}{
		{"Extraction", []string{"fields"}, testExtraction},
		{"Classification", []string{"answer", "agreement"}, testAnswers(sim.Classification, `(\w+)\W*$`)},
		{"LLM as a judge", []string{"answer"}, testAnswers(sim.Grading, `(PASS|FAIL)$`)},
		{"LLM as a judge", []string{"mean"}, testScores},
		{"Agents", []string{"fields", "refund.amount", "skipped"}, testAgent},
		{"Questions over documents", []string{"outcome", "no-answer", "tie", "answer"}, testDocuments},
		{"Questions over documents", []string{"outcome", "judged", "agreement"}, testGroups},
		{"Maths", []string{"answer", "agreement"}, testAnswers(sim.Maths, taggedNumber)},
		{"Maths", nil, testAnswers(sim.Maths, taggedNumber)},
	}
	recipes := readRecipes(t)
	if len(recipes) != len(tests) {
		t.Fatalf("the page has %d headers, and there are %d tests", len(recipes), len(tests))
	}
	for i, test := range tests {
		t.Run(test.heading, func(t *testing.T) {
			r := recipes[i]
			if r.heading != test.heading {
				t.Fatalf("header %d is under %q", i+1, r.heading)
			}
			for _, name := range test.reads {
				if !strings.Contains(r.text, "`"+name+"`") {
					t.Errorf("the page does not mention `%s` after %q", name, r.header)
				}
			}
			plain, voted := startApp(t, "off", newModel()), startApp(t, r.header, newModel())
			test.run(t, plain, voted)
			t.Logf("%q drew %.1f times the samples", r.header, float64(voted.model.Samples())/float64(plain.model.Samples()))
		})
	}
}

// newModel returns the simulated model, which here can also be asked for whole sentences.
func newModel() sim.Script {
	script := sim.Model{Seed: 1}.Script()
	return func(ctx context.Context, c sim.Call) sim.Reply {
		r := script(ctx, c)
		if strings.HasPrefix(c.Text, inSentences) {
			r.Text = strings.Replace(r.Text, "\nAnswer:", " The history of the mill, as it is told there, puts that event in", 1)
		}
		return r
	}
}

const inSentences = "Reply in whole sentences. "

const taggedNumber = `<answer>\D*?(-?\d[\d,]*)`

// testAnswers tests a recipe that reads the verdict's answer. The pattern is how
// an app would read a plain call.
func testAnswers(task sim.Task, pattern string) func(*testing.T, app, app) {
	return func(t *testing.T, plain, voted app) {
		var s score
		inText := regexp.MustCompile(pattern)
		for _, p := range task.Problems(1, questions) {
			gold, got := strings.ToLower(p.Answer), voted.ask(t, p.Question)
			if text := find(inText, got); got.Answer != text {
				t.Errorf("the verdict's answer is %q, and the reply's is %q", got.Answer, text)
			}
			s.add(find(inText, plain.ask(t, p.Question)) == gold, got.Answer == gold, got.Agreement < 1)
		}
		s.wantGain(t)
		s.wantUsefulDoubt(t)
	}
}

func testExtraction(t *testing.T, plain, voted app) {
	const reviewUnder = 0.7
	var s score
	for _, p := range sim.Invoices.Problems(1, questions) {
		one, got := plain.ask(t, p.Question), voted.ask(t, p.Question)
		if _, listed := got.Fields["summary"]; listed || got.Samples != 5 {
			t.Errorf("got %+v, want five samples and no dispute over free text", got.Verdict)
		}
		for _, path := range []string{"vendor", "number", "date", "total", "items.0.qty", "items.1.qty"} {
			right := func(r reply) bool { return gjson.Get(r.message.Content, path).Raw == gjson.Get(p.Answer, path).Raw }
			share, disputed := got.Fields[path]
			s.add(right(one), right(got), disputed && share < reviewUnder)
		}
	}
	s.wantGain(t)
	s.wantUsefulDoubt(t)
}

func testScores(t *testing.T, plain, voted app) {
	inText := regexp.MustCompile(`Score: (\d)`)
	var one, mean float64 // the summed squared errors
	for _, p := range sim.Scoring.Problems(1, questions) {
		got := voted.ask(t, p.Question)
		if got.Mean == nil {
			t.Fatalf("got %+v, want a mean", got.Verdict)
		}
		gold, _ := strconv.ParseFloat(p.Answer, 64)
		mean += square(*got.Mean - gold)
		// A plain call that was cut off counts as right, which favours it.
		if points, err := strconv.ParseFloat(find(inText, plain.ask(t, p.Question)), 64); err == nil {
			one += square(points - gold)
		}
	}
	t.Logf("mean squared error: one call %.2f, the vote %.2f", one/questions, mean/questions)
	if mean > maxErrorRatio*one {
		t.Error("the mean is not clearly better than one score")
	}
}

func square(x float64) float64 { return x * x }

func testAgent(t *testing.T, plain, voted app) {
	var s score
	for _, p := range sim.Agent.Problems(1, questions) {
		one, got := plain.runAgent(t, p.Question), voted.runAgent(t, p.Question)
		lookUp, refund, prose := got[0], got[1], got[2]
		if lookUp.inputTokens != one[0].inputTokens {
			t.Errorf("usage has %d input tokens, want one call's %d", lookUp.inputTokens, one[0].inputTokens)
		}
		if prose.Outcome != "skipped" {
			t.Errorf("the prose turn got %+v, want skipped", prose.Verdict)
		}
		_, doubtsOrder := lookUp.Fields["look_up_order.order"]
		_, doubtsAmount := refund.Fields["refund.amount"]
		right := func(r reply) bool { return r.message.ToolCalls[0].Function.Arguments == p.Answer }
		s.add(right(one[1]), right(refund), doubtsOrder || doubtsAmount)
	}
	s.wantGain(t)
	s.wantUsefulDoubt(t)
}

func testDocuments(t *testing.T, plain, voted app) {
	var all, unanswerable score
	for _, p := range sim.Documents.Problems(1, 3*questions) {
		got := voted.ask(t, p.Question)
		answer := got.Answer
		if got.Outcome == "no-answer" || got.Outcome == "tie" {
			answer = sim.DontKnow
		}
		oneRight := yearIn(plain.ask(t, p.Question)) == p.Answer
		all.add(oneRight, answer == p.Answer, false)
		if p.Answer == sim.DontKnow {
			unanswerable.add(oneRight, answer == p.Answer, false)
		}
	}
	all.wantGain(t)
	t.Log("of those that the text does not settle:")
	unanswerable.wantGain(t)
}

func testGroups(t *testing.T, plain, voted app) {
	var s score
	judged := 0
	for _, p := range sim.Documents.Problems(1, 2*questions) {
		one, got := plain.ask(t, inSentences+p.Question), voted.ask(t, inSentences+p.Question)
		s.add(yearIn(one) == p.Answer, yearIn(got) == p.Answer, false)
		if got.Outcome != "judged" {
			continue
		}
		judged++
		if got.Agreement != float64(got.Votes[0])/float64(got.Samples) {
			t.Errorf("got %+v, want the largest group's share", got.Verdict)
		}
	}
	if judged < questions/2 {
		t.Errorf("only %d votes were judged, so the wordings hardly differ", judged)
	}
	t.Logf("%d votes were judged", judged)
	s.wantGain(t)
}

var yearPattern = regexp.MustCompile(`(\d{4})`)

func yearIn(r reply) string { return cmp.Or(find(yearPattern, r), sim.DontKnow) }

// find returns a pattern's first group in a reply, in lower case and without commas, or "".
func find(pattern *regexp.Regexp, r reply) string {
	match := pattern.FindStringSubmatch(r.message.Content)
	if match == nil {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(match[1], ",", ""))
}

// maxErrorRatio is the most of one call's error that a vote may keep.
const maxErrorRatio = 0.8

// A score counts the mistakes of one call and of the vote on the same items.
type score struct {
	items, plainWrong, votedWrong int
	doubted, doubtedWrong         int // of the vote's items, those that the page says to check
}

func (s *score) add(plainRight, votedRight, doubted bool) {
	s.items++
	if !plainRight {
		s.plainWrong++
	}
	if !votedRight {
		s.votedWrong++
	}
	if doubted {
		s.doubted++
	}
	if doubted && !votedRight {
		s.doubtedWrong++
	}
}

func (s *score) wantGain(t *testing.T) {
	t.Helper()
	t.Logf("wrong out of %d: one call %d, the vote %d", s.items, s.plainWrong, s.votedWrong)
	if float64(s.votedWrong) >= maxErrorRatio*float64(s.plainWrong) {
		t.Error("the vote is not clearly better than one call")
	}
}

func (s *score) wantUsefulDoubt(t *testing.T) {
	t.Helper()
	t.Logf("the %d in doubt hold %d of those mistakes", s.doubted, s.doubtedWrong)
	if s.doubtedWrong*s.items <= s.votedWrong*s.doubted {
		t.Error("the items in doubt are no more often wrong than the rest")
	}
}
