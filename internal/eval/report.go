package eval

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

const (
	maxDisputes = 15
	maxAnswers  = 6    // shown for one question
	maxExcerpt  = 1500 // bytes of a question or a reply
)

//go:embed report.html
var reportPage string

// A dispute is a question on which the samples did not all agree on the right answer.
type dispute struct {
	Line           int
	Question, Gold string
	Verdict        string
	Wrong          bool
	Groups         []answerGroup
	Unlisted       int // further answers
}

// A answerGroup is the samples that gave one answer, or none, with the reply of one of them.
type answerGroup struct {
	Answer, Reply string
	Votes         int
	Right         bool
}

// mostDisputed returns the questions with the least agreement, wrong votes first among equals.
func mostDisputed(items []*item, results []result, options extract.Options) []dispute {
	var order []int
	for i, r := range results {
		if r.Outcome != vote.Unanimous || r.wrong() {
			order = append(order, i)
		}
	}
	rank := func(r result) float64 {
		if r.wrong() {
			return r.Agreement - 1.0/(2*MaxSamples) // less than one vote's worth
		}
		return r.Agreement
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(results[a]), rank(results[b])) })
	var disputes []dispute
	for _, i := range order[:min(len(order), maxDisputes)] {
		disputes = append(disputes, newDispute(newCountedItem(items[i], options), results[i]))
	}
	return disputes
}

func (r result) wrong() bool { return r.Correct != nil && !*r.Correct }

func newDispute(p countedItem, r result) dispute {
	d := dispute{Line: p.Line, Question: excerpt(p.Text), Gold: excerpt(p.Gold), Verdict: string(r.Outcome), Wrong: r.wrong()}
	for _, c := range r.Tally[:min(len(r.Tally), maxAnswers)] {
		d.Groups = append(d.Groups, answerGroup{c.Answer, excerpt(p.samples[c.First].Text), c.Votes, p.ballots[c.First].Joins(p.gold)})
	}
	d.Unlisted = len(r.Tally) - len(d.Groups)
	if i := slices.IndexFunc(p.ballots, func(b vote.Ballot) bool { return b.Status != vote.Answered }); i >= 0 {
		d.Groups = append(d.Groups, answerGroup{Reply: excerpt(p.samples[i].Text), Votes: r.Failed})
	}
	return d
}

// excerpt keeps both ends of a long text, since a reply's answer comes last.
func excerpt(text string) string {
	if len(text) <= maxExcerpt {
		return text
	}
	return strings.ToValidUTF8(text[:maxExcerpt/2]+" […] "+text[len(text)-maxExcerpt/2:], "")
}

func (s *Summary) writeReport(w io.Writer) error {
	page, err := template.New(ReportFile).Funcs(template.FuncMap{"title": title}).Parse(reportPage)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Summary
		Subject                                string
		CurveChart, CostChart, AgreementChart  *chart
		OptionGrid, LevelGrid, DiagnosticsGrid grid
		Disputes                               []dispute
	}{s, s.subject(), s.curveChart(), s.costChart(), s.agreementChart(), s.optionGrid(), s.levelGrid(), grid{Rows: s.diagnosticRows(), Marked: -1}, s.disputes})
}
