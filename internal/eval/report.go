package eval

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/vote"
)

const (
	maxDisputes = 15
	maxAnswers  = 6   // shown for one question, besides the returned and the right ones
	maxExcerpt  = 600 // characters of a question that show before it is opened
)

//go:embed report.html
var reportPage string

// A dispute is a question on which the samples did not all agree on the right answer.
type dispute struct {
	result
	Request  string // unless the question and the system prompt are all of it
	Golds    []string
	Groups   []answerGroup
	Unlisted int  // further answers
	NoneGave bool // no sample gave the gold answer
}

// An answerGroup is the samples that gave one answer, or none, with the reply of one of them.
type answerGroup struct {
	Answer, Reply, Reasoning string
	Votes                    int
	Right, Returned          bool
	WrongFields              []string
}

// mostDisputed returns the questions with the least agreement, wrong votes first among equals.
func mostDisputed(s *Summary) (disputes []dispute) {
	items := filter(s.items, func(it *item) bool {
		r := it.result
		rightlyDeclined := r.Outcome == vote.NoAnswer && len(r.Tally) == 0 && r.Correct != nil
		return r.IsWrong() || r.Outcome != vote.Unanimous && !rightlyDeclined
	})
	slices.SortStableFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.result.Agreement, b.result.Agreement), cmp.Compare(oneIf(b.result.IsWrong()), oneIf(a.result.IsWrong())))
	})
	for _, it := range items[:min(len(items), maxDisputes)] {
		disputes = append(disputes, newDispute(it))
	}
	return disputes
}

func newDispute(q *item) dispute {
	r, samples, won := q.result, q.voters, q.result.returned
	d := dispute{result: r, Golds: q.Gold, NoneGave: q.neverRight()}
	if !q.Bare {
		d.Request = indent(q.Request.Body, func(text string) string {
			if strings.Contains(text, " ") {
				return text
			}
			return excerpt(text) // such as an image in base64
		})
	}
	add := func(answer string, s *Sample, votes int, returned bool) {
		d.Groups = append(d.Groups, answerGroup{answer, s.reply(), s.Reasoning, votes, s.right, returned, s.wrongFields})
	}
	winner := slices.IndexFunc(r.Tally, func(c Count) bool { return samples[c.First] == won })
	if winner < 0 {
		winner = slices.IndexFunc(r.Tally, func(c Count) bool { return samples[c.First].ballot.Joins(won.ballot) })
	}
	for i, c := range r.Tally {
		switch s := samples[c.First]; {
		case i == winner:
			add(c.Answer, won, c.Votes, true)
		case i < maxAnswers || s.right:
			add(c.Answer, s, c.Votes, false)
		default:
			d.Unlisted++
		}
	}
	// Replies that give no answer may be right, and failed ones never are, so they stand apart.
	addAll := func(name string, statuses ...vote.Status) {
		if group := filter(samples, func(s *Sample) bool { return slices.Contains(statuses, s.ballot.Status) }); len(group) > 0 {
			add(name, group[0], len(group), slices.Contains(group, won))
		}
	}
	addAll("(no answer)", vote.Unanswered, vote.Refused)
	addAll("(cut off or broken)", vote.Failed)
	return d
}

func excerpt(text string) string { return shorten(text, maxExcerpt) }

func writeReport(s *Summary, w io.Writer) error {
	page, err := template.New(ReportFile).Funcs(template.FuncMap{
		"subject": (*Summary).subject, "costText": (*Summary).costText, "guardText": (*Summary).guardText,
		"curveChart": curveChart, "costChart": costChart, "agreementChart": agreementChart,
		"optionTable": optionTable, "levelTable": levelTable, "fieldTable": fieldTable, "diagnosticTable": diagnosticTable,
		"mostDisputed": mostDisputed,
		"title":        title,
		"excerpt":      excerpt,
		"label":        func(text string) string { return shorten(text, 200) },
	}).Parse(reportPage)
	if err != nil {
		return err
	}
	return page.Execute(w, s)
}
