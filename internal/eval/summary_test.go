package eval_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/price"
)

func near(got, want float64) bool { return math.Abs(got-want) < 0.015 }

func warned(s *eval.Summary, text string) bool {
	return slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

func option(t *testing.T, s *eval.Summary, header string) eval.Option {
	t.Helper()
	at := slices.IndexFunc(s.Options, func(o eval.Option) bool { return o.Header == header })
	if at < 0 {
		t.Fatalf("no option %q in %+v", header, s.Options)
	}
	return s.Options[at]
}

// Of 5 right and 2 wrong samples, 3 hold both wrong ones in 5 of 35 draws and neither in 10.
func TestFiguresMatchTheArithmetic(t *testing.T) {
	job, _ := newJob(t, 50, 7, inTurn("2", "2", "1", "1.0", "1.00", "1", "1"))
	job.HeaderOptions, job.Parallel = "as=auto", 1
	s := run(t, job)
	for i, want := range []float64{5.0 / 7, 30.0 / 35, 1, 1} {
		if p := s.Curve[i]; p.Samples != 2*i+1 || !near(*p.Accuracy, want) || p.Low >= want || p.High < *p.Accuracy {
			t.Errorf("point %+v has accuracy %v, want %v", p, *p.Accuracy, want)
		}
	}
	// The first two samples agree in 11 of 21 draws, and then cheap needs no third.
	cheap := option(t, s, "3; mode=cheap")
	if cheap.Score != option(t, s, "3").Score || !near(cheap.Samples, 3-11.0/21) || !near(cheap.Tokens/100, cheap.Samples) {
		t.Errorf("cheap = %+v", cheap)
	}
	if s.Recommended != "5; mode=cheap; as=auto" {
		t.Errorf("recommended %q: %s", s.Recommended, s.Reason)
	}
	for i, want := range []eval.Level{{MinAgreement: 1, Kept: 1.0 / 21}, {MinAgreement: 0.8, Kept: 11.0 / 21}, {MinAgreement: 0.6, Kept: 1}} {
		if got := s.Agreement[i]; got.MinAgreement != want.MinAgreement || !near(got.Kept, want.Kept) || got.KeptScore != 1 {
			t.Errorf("level %+v, want %+v", got, want)
		}
	}
}

func TestRecommendsNoVoteWithoutEvidence(t *testing.T) {
	for _, c := range []struct {
		questions, samples int
		answers            []string
		reason             string
	}{
		{300, 5, []string{"1"}, "does not pay"},
		{300, 5, []string{"1", "2", "2"}, "does not pay"},
		{10, 5, []string{"1"}, "too few to rule one out"},
		{3, 5, []string{"1", "1", "2"}, "could be chance"},
		{50, 2, []string{"1", "2"}, "too few samples"},
		{1, 1, []string{"1"}, "too few samples"},
	} {
		job, _ := newJob(t, c.questions, c.samples, inTurn(c.answers...))
		if s := run(t, job); s.Recommended != "off" || !strings.Contains(s.Reason, c.reason) {
			t.Errorf("%+v: recommended %q: %s", c, s.Recommended, s.Reason)
		}
	}
}

func TestStabilityComparesSeparateVotes(t *testing.T) {
	coin := rand.New(rand.NewPCG(1, 2))
	job, _ := newJob(t, 2000, 6, func(q eval.Call, _ int) (eval.Sample, error) { return inTurn("heads", "tails")(q, coin.IntN(2)) })
	job.Parallel = 1
	for i := range job.Questions {
		job.Questions[i].Gold = nil
	}
	s := run(t, job)
	if s.Measure != "stability" || len(s.Curve) != 2 || s.Recommended != "off" || !warned(s, "Stability is not accuracy") {
		t.Fatalf("got %+v", s)
	}
	for _, p := range s.Curve {
		if p.Accuracy != nil || !near(*p.Stability, 0.5) {
			t.Errorf("votes of %d coins repeat %v of the time", p.Samples, *p.Stability)
		}
	}
}

func TestCountsSamplesThatCastNoVote(t *testing.T) {
	samples := []eval.Sample{
		{Text: "<answer>1", Ending: eval.CutOff}, {Text: "No.", Ending: eval.Refused}, {Text: strings.Repeat("It depends on many things. ", 20)},
		{Text: "<answer>1 km</answer>"}, {Text: "<answer>1 m</answer>"},
	}
	job, _ := newJob(t, 1, 5, func(_ eval.Call, nth int) (eval.Sample, error) { return samples[nth], nil })
	job.Questions[0].Gold, job.Parallel = []string{"1 m"}, 1
	s := run(t, job)
	if s.CutOff != 1 || s.Refused != 1 || s.NoAnswer != 1 || s.Ties != 1 || *s.Curve[0].Accuracy != 0.2 || !warned(s, "No answer") || !warned(s, "cut off") || warned(s, "copies") {
		t.Errorf("got %+v", s)
	}
	got := gjson.Get(read(t, job, eval.ResultsFile), "[outcome,correct,agreement,failed,tally.#.votes,tally.#.answer]").Raw
	if want := `["tie",false,0,3,[1,1],["1 (km)","1 (m)"]]`; got != want {
		t.Errorf("result = %s, want %s", got, want)
	}
}

func TestWarnsOfCopiesAndOfGoldAnswersThatNeverMatch(t *testing.T) {
	job, _ := newJob(t, 5, 3, inTurn("one"))
	job.Questions[0].Gold, job.Questions[1].Gold, job.Questions[2].Gold = nil, []string{"B"}, []string{"C"}
	if s := run(t, job); !warned(s, "near copies") || !warned(s, "no sample gave the gold answer") || !warned(s, "only the 4 questions") {
		t.Errorf("warnings = %q", s.Warnings)
	}
}

func TestTiesIncludeThoseThatFieldsDecide(t *testing.T) {
	job, _ := newJob(t, 4, 3, func(c eval.Call, _ int) (eval.Sample, error) {
		return eval.Sample{Text: []string{`{"a":1,"b":2}`, `{"a":1,"b":1}`, `{"a":2,"b":1}`}[c.Index]}, nil
	})
	s := run(t, job)
	if outcome := gjson.Get(read(t, job, eval.ResultsFile), "outcome").Str; outcome != "closest" || s.Ties != 4 || option(t, s, "3").Ties != 1 {
		t.Errorf("the outcome %q gave %+v", outcome, s)
	}
}

func TestRepliesWhoseAgreementFindsErrorsAreNotCalledCopies(t *testing.T) {
	job, _ := newJob(t, 100, 3, func(c eval.Call, _ int) (eval.Sample, error) {
		if c.Line%10 == 0 {
			return inTurn("2", "2", "1")(c, c.Index)
		}
		return inTurn("1")(c, 0)
	})
	if s := run(t, job); s.Diversity >= 0.1 || s.Guard == nil || warned(s, "copies") {
		t.Errorf("got %+v", s)
	}
}

func TestWarnsOfAnswersOutsideTheLabels(t *testing.T) {
	job, _ := newJob(t, 10, 5, inTurn("billing", "payment", "payment", "bug", "other"))
	for i := range job.Questions {
		job.Questions[i].Gold = []string{[]string{"billing", "bug"}[i%2]}
	}
	if s := run(t, job); !warned(s, `60.0% of the samples gave an answer that is no row's gold answer, most often ["payment" "other"]`) {
		t.Errorf("warnings = %q", s.Warnings)
	}
}

func TestNamesAStrictLevelThatFindsTheErrors(t *testing.T) {
	job, _ := newJob(t, 100, 3, func(c eval.Call, _ int) (eval.Sample, error) {
		return inTurn([][]string{{"1"}, {"2", "2", "1"}}[c.Line%2]...)(c, c.Index)
	})
	if s := run(t, job); s.Guard != nil || !warned(s, "only 50.0% of votes, whose accuracy is 100.0%. To use it, send 3; min-agreement=1") {
		t.Errorf("got %+v and %q", s.Guard, s.Warnings)
	}
}

func TestWarnsOfRefusals(t *testing.T) {
	job, _ := newJob(t, 2, 3, func(eval.Call, int) (eval.Sample, error) { return eval.Sample{Ending: eval.Refused}, nil })
	if s := run(t, job); !warned(s, "refused in 100.0%") {
		t.Errorf("warnings = %q", s.Warnings)
	}
}

func TestReportIsSelfContainedAndEscaped(t *testing.T) {
	const markup = `<script src="//x">'`
	job, _ := newJob(t, 30, 3, func(q eval.Call, nth int) (eval.Sample, error) {
		if q.Line == 30 {
			return inTurn(markup, "2", "3")(q, nth)
		}
		return inTurn("1", "1", "2")(q, nth)
	})
	job.Questions[29].Text, job.Questions[29].Gold = "Hardest "+markup, []string{markup}
	job.Setup.Model, job.Source, job.HeaderOptions = markup, "<script>", markup
	run(t, job)
	page := read(t, job, eval.ReportFile)
	if strings.Contains(page, "<script") || strings.Contains(page, `src="`) || strings.Count(page, "<svg") != 3 || strings.Contains(page, "NaN") {
		t.Errorf("page = %s", page)
	}
	if at := strings.Index(page, "Hardest &lt;script"); at < 0 || at > strings.Index(page, "Question 0") {
		t.Error("the most disputed question is not listed first")
	}
}

func TestOnlyOddVotesAreTried(t *testing.T) {
	job, _ := newJob(t, 3, 6, inTurn("1"))
	s := run(t, job)
	if len(s.Curve) != 3 || s.Curve[2].Samples != 5 || option(t, s, "5; mode=cheap").Samples != 3 {
		t.Errorf("curve = %+v, options = %+v", s.Curve, s.Options)
	}
}

func TestGainsAreMeasuredFromTemperatureZero(t *testing.T) {
	// The first sample is right. Of the four after it, three agree on a wrong answer.
	job, model := newJob(t, 200, 5, func(c eval.Call, _ int) (eval.Sample, error) {
		if !c.Warm {
			return inTurn("1")(c, 0)
		}
		return inTurn("2", "2", "2", "1")(c, c.Index)
	})
	for i := range job.Questions {
		job.Questions[i].Greedy = true
	}
	s := run(t, job)
	// A vote of 3 is right when the one right warm sample is among its two.
	if s.Baseline != 1 || s.Recommended != "off" || option(t, s, "5").Gain.Value != -1 || !near(option(t, s, "3").Score.Value, 0.5) || model.calls != 1000 {
		t.Errorf("%d calls gave %+v", model.calls, s)
	}
}

func TestStabilityAtTemperatureZeroTakesTwoSuchSamples(t *testing.T) {
	job, _ := newJob(t, 3, 6, func(c eval.Call, _ int) (eval.Sample, error) {
		if c.Warm {
			return inTurn("9")(c, 0)
		}
		return inTurn("1", "2")(c, c.Index)
	})
	for i := range job.Questions {
		job.Questions[i].Greedy, job.Questions[i].Gold = true, nil
	}
	if s := run(t, job); s.Baseline != 0 || *s.Curve[1].Stability != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestAnOptionThatHelpsAloneNeedsNoVote(t *testing.T) {
	job, model := newJob(t, 100, 3, func(c eval.Call, _ int) (eval.Sample, error) {
		if c.Baseline {
			return inTurn("1", "2")(c, c.Line)
		}
		return inTurn("1")(c, 0)
	})
	job.Setup.Changes.Instruction, job.HeaderOptions = "Reason first.", "instruct"
	if s := run(t, job); s.Baseline != 0.5 || s.Recommended != "1; instruct" || model.calls != 400 {
		t.Errorf("%d calls recommend %q from %v", model.calls, s.Recommended, s.Baseline)
	}
}

func TestGoldAnswersOfEveryKind(t *testing.T) {
	call := func(name, arguments string) eval.Sample {
		return eval.Sample{Calls: []eval.ToolCall{{Name: name, Arguments: arguments}}}
	}
	refund, declined := call("refund", `{"amount": 5.0}`), eval.Sample{Text: "I don't know."}
	for _, c := range []struct {
		gold         []string
		right, wrong eval.Sample
	}{
		{[]string{"Ada", "A. King"}, eval.Sample{Text: "<answer>A. King</answer>"}, eval.Sample{Text: "<answer>Bo</answer>"}},
		{[]string{"B", "Zinc", "B. Zinc"}, eval.Sample{Text: "B. Zinc"}, eval.Sample{Text: "The answer is (A)."}},
		{[]string{dataset.NoAnswer}, declined, eval.Sample{Text: "<answer>Bo</answer>"}},
		{[]string{dataset.NoAnswer}, eval.Sample{Ending: eval.Refused}, eval.Sample{Ending: eval.CutOff}},
		{[]string{dataset.NoAnswer}, declined, refund},
		{[]string{"C", "I don't know"}, declined, eval.Sample{Text: "A"}},
		{[]string{"Add them.\n<answer>4</answer>"}, eval.Sample{Text: "4"}, declined},
		{[]string{"refund"}, refund, call("search", "{}")},
		{[]string{`refund({"amount":5})`}, refund, call("refund", `{"amount":6}`)},
		{[]string{`{"amount":5}`}, refund, call("refund", `{"amount":`)},
		{[]string{`{"name":"refund","input":{"amount":5}}`}, refund, declined},
		{[]string{`[{"type":"function","function":{"name":"refund","arguments":"{\"amount\":5}"}}]`}, refund, call("refund", "{}")},
	} {
		for want, sample := range []eval.Sample{c.wrong, c.right} {
			job, _ := newJob(t, 1, 3, func(eval.Call, int) (eval.Sample, error) { return sample, nil })
			q := &job.Questions[0]
			q.Gold, q.Bare, q.Request.Body = c.gold, false, `{"messages":[],"tools":[{"type":"function","function":{"name":"refund"}}]}`
			run(t, job)
			job.Draw = nil // the second run scores what the first saved
			if got := *run(t, job).Curve[1].Accuracy; got != float64(want) {
				t.Errorf("%+v scores %v against %q", sample, got, c.gold)
			}
		}
	}
}

func TestMostSamplesDecliningOutvoteAnInventedAnswer(t *testing.T) {
	replies := []string{"<answer>Bo</answer>", "<answer>Bo</answer>", "I don't know.", "I do not know.", "<answer>I don't know</answer>"}
	job, _ := newJob(t, 1, 5, func(c eval.Call, _ int) (eval.Sample, error) { return eval.Sample{Text: replies[c.Index]}, nil })
	job.Questions[0].Gold = []string{dataset.NoAnswer}
	if s := run(t, job); s.Baseline != 0.6 || *s.Curve[2].Accuracy != 1 || warned(s, "No answer was found") {
		t.Errorf("got %+v", s)
	}
}

// extraction answers with an order whose note is free text. On odd lines every sample has the
// same wrong city, and on every fourth line the samples all differ on the total.
func extraction(c eval.Call, _ int) (eval.Sample, error) {
	city, total, quantity := "Oslo", 12, 2
	if c.Line%2 == 1 {
		city = "Bergen"
	}
	if c.Line%4 == 0 {
		total = 100 + c.Index
	}
	if c.Index == 0 {
		quantity = 9
	}
	return eval.Sample{InputTokens: 100, OutputTokens: 100, Text: fmt.Sprintf(
		`{"city":%q,"total":%d,"items":[{"sku":"a","qty":1},{"sku":"b","qty":%d}],"note":"wording %d"}`, city, total, quantity, c.Index)}, nil
}

func extractionJob(t *testing.T) eval.Job {
	job, _ := newJob(t, 100, 5, extraction)
	for i := range job.Questions {
		job.Questions[i].Gold = []string{`{"city":"Oslo","total":12,"items":[{"sku":"a","qty":1},{"sku":"b","qty":2}]}`}
	}
	return job
}

func TestStructuredGoldIsScoredByField(t *testing.T) {
	s := run(t, extractionJob(t))
	var got []string
	for _, f := range s.Fields {
		line, _ := json.Marshal(f)
		got = append(got, gjson.GetBytes(line, "[path,baseline,accuracy,disputed,errors_found,auroc]").Raw)
	}
	want := []string{`["note",0,0,1,1]`, `["city",0.5,0.5,0,0,0.5]`, `["total",0.75,0.75,0.25,1,1]`, `["items.*.qty",0.8,1,0.6]`, `["items.*.sku",1,1,0]`}
	if !slices.Equal(got, want) || !warned(s, `ignore="note"`) {
		t.Errorf("got %q, and the warnings %q", got, s.Warnings)
	}
	// No whole answer is right, because of the note, and so the fields decide.
	if s.Baseline != 0 || s.Recommended != "3" || !near(option(t, s, "3").FieldGain.Value, 0.2/5) || !strings.Contains(s.Reason, "by field") {
		t.Errorf("recommended %q: %s", s.Recommended, s.Reason)
	}
}

// Half the questions are always right. The others split 3 to 2, and a fifth of all go the wrong way.
func guardedJob(t *testing.T) eval.Job {
	job, _ := newJob(t, 1000, 5, func(c eval.Call, _ int) (eval.Sample, error) {
		switch c.Line % 10 {
		case 0, 1:
			return inTurn("2", "2", "1", "3", "4")(c, c.Index)
		case 2, 3, 4:
			return inTurn("1", "1", "1", "2", "3")(c, c.Index)
		}
		return inTurn("1")(c, 0)
	})
	job.HeaderOptions = "as=auto"
	p, err := price.New(price.PerMillion{Input: new(10.0), Output: new(10.0)})
	if err != nil {
		t.Fatal(err)
	}
	job.Price = &p
	return job
}

func TestRecommendsAGuardWithItsWholeHeaderAndCost(t *testing.T) {
	s := run(t, guardedJob(t))
	g := s.Guard
	if g == nil || g.Header != s.Recommended+"; min-agreement=0.6" || !strings.HasSuffix(s.Recommended, "; as=auto") {
		t.Fatalf("recommended %q and %+v", s.Recommended, g)
	}
	if g.Kept < 0.8 || g.KeptScore < 0.95 || g.ErrorsRefused < 0.8 || g.RightRefused != 0 || !near(*g.CostPerThousand, g.Samples) {
		t.Errorf("guard = %+v", g)
	}
}

func TestMoneyIsPerThousandQuestionsAndPerErrorFixed(t *testing.T) {
	// A sample costs a tenth of a cent. Four more for each question fix 8 errors in a hundred.
	s := run(t, guardedJob(t))
	if five := option(t, s, "5"); *s.Off.CostPerThousand != 1 || *five.CostPerThousand != 5 || *five.CostPerErrorFixed != 0.05 || s.Off.CostPerErrorFixed != nil {
		t.Errorf("off = %+v, 5 = %+v", s.Off, five)
	}
	job, _ := newJob(t, 2, 3, func(c eval.Call, _ int) (eval.Sample, error) {
		return eval.Sample{Text: "1", Cost: map[int]*float64{1: new(0.5)}[c.Line]}, nil
	})
	if s := run(t, job); s.Off.CostPerThousand != nil {
		t.Errorf("with one question unpriced, the cost is %v", *s.Off.CostPerThousand)
	}
}

func TestLeadIsTried(t *testing.T) {
	job, _ := newJob(t, 3, 9, inTurn("1"))
	if s := run(t, job); option(t, s, "9; lead=2").Samples != 2 || option(t, s, "9; lead=3").Samples != 3 {
		t.Errorf("options = %+v", s.Options)
	}
}

// BenchmarkAnalysis shows how the time grows with the samples, which are saved beforehand.
func BenchmarkAnalysis(b *testing.B) {
	for _, samples := range []int{10, 20, 50, 100} {
		b.Run(fmt.Sprint(samples), func(b *testing.B) {
			job, _ := newJob(b, 200, samples, func(c eval.Call, nth int) (eval.Sample, error) {
				if nth%5 < c.Line%5 {
					return inTurn(fmt.Sprint(2+nth%17))(c, 0)
				}
				return inTurn("1")(c, 0)
			})
			run(b, job)
			for b.Loop() {
				run(b, job)
			}
		})
	}
}
