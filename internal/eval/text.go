package eval

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/scproxy/scproxy/vote"
)

// A grid is a table of text, for the terminal and the report alike.
type grid struct {
	Head   []string
	Rows   [][]string
	Marked int // the recommended row, or -1
}

// Print writes the summary as tables for a terminal.
func (s *Summary) Print(w io.Writer) {
	fmt.Fprintf(w, "\n%s\n\n", s.subject())
	s.optionGrid().print(w)
	fmt.Fprintf(w, "\nAgreement, with %q:\n", s.AgreementFor)
	s.levelGrid().print(w)
	fmt.Fprintln(w)
	grid{Rows: s.diagnosticRows(), Marked: -1}.print(w)
	for _, warning := range s.Warnings {
		fmt.Fprintf(w, "\n%s\n", wrap("Warning: "+warning))
	}
	fmt.Fprintf(w, "\nRecommended: X-Self-Consistency: %s\n%s\n", s.Recommended, wrap(s.Reason))
}

func (g grid) print(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if g.Head != nil {
		fmt.Fprintln(columns, "  "+strings.Join(g.Head, "\t"))
	}
	for i, row := range g.Rows {
		mark := "  "
		if i == g.Marked {
			mark = "> "
		}
		fmt.Fprintln(columns, mark+strings.Join(row, "\t"))
	}
	columns.Flush()
}

func (s *Summary) subject() string {
	model := s.Model
	if s.Simulated {
		model = "A simulated model"
	}
	return fmt.Sprintf("%s on %s: %s, %s each", model, s.Source, count(s.Questions, "question"), count(s.Samples, "sample"))
}

// optionGrid shows plain votes of every size, and the other modes at the recommended and largest sizes.
func (s *Summary) optionGrid() grid {
	g := grid{Head: []string{"Header", title(s.Measure), "95% interval", "Gain", "Samples", "Tokens", "Ties"}}
	largest := largestVote(s.Options).Size
	for _, o := range s.Options {
		if o.Mode != vote.All.String() && o.Size != largest && o.Size != s.choice.Size {
			continue
		}
		if o == s.choice {
			g.Marked = len(g.Rows)
		}
		name, gain := o.Header, points(o.Gain.Value)
		if o.Size == 1 {
			name, gain = "off", ""
		}
		g.Rows = append(g.Rows, []string{
			name, percent(o.Score.Value), fmt.Sprintf("%.1f to %.1f", 100*o.Score.Low, 100*o.Score.High), gain,
			fmt.Sprintf("%.1f", o.Samples), number(int(o.Tokens + 0.5)), percent(o.Ties),
		})
	}
	return g
}

func (s *Summary) levelGrid() grid {
	g := grid{Head: []string{"Agreement", "Votes", title(s.Measure), "This or higher", "Their " + s.Measure}, Marked: -1}
	for _, l := range s.Agreement {
		g.Rows = append(g.Rows, []string{fmt.Sprintf("%.1f", l.MinAgreement), percent(l.Share), percent(l.Score), percent(l.Kept), percent(l.KeptScore)})
	}
	return g
}

func (s *Summary) diagnosticRows() [][]string {
	total := s.Questions * s.Samples
	share := func(part, whole int) string { return fmt.Sprintf("%s (%s)", number(part), percent(ratio(part, whole))) }
	rows := [][]string{
		{"Questions tied on all samples", share(s.Ties, s.Questions)},
		{"Samples with no answer found", share(s.NoAnswer, total)},
		{"Samples cut off", share(s.CutOff, total)},
		{"Samples refused", share(s.Refused, total)},
	}
	if s.Graded > 0 {
		rows = append(rows, []string{"Questions that no sample got right", share(s.NeverRight, s.Graded)})
	}
	if s.Samples > 1 {
		rows = append(rows, []string{"Diversity, from 0 (copies) to 1", fmt.Sprintf("%.2f", s.Diversity)})
	}
	return append(rows, []string{"Tokens in these samples", number(s.InputTokens) + " in, " + number(s.OutputTokens) + " out"})
}

// wrap breaks prose into lines that fit a terminal.
func wrap(text string) string {
	const width = 80
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func title(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func points(difference float64) string { return fmt.Sprintf("%+.1f", 100*difference) }

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
