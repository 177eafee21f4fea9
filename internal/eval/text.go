package eval

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Print writes the summary as tables for a terminal.
func (s *Summary) Print(w io.Writer) {
	fmt.Fprintf(w, "\n%s\n\n", s.subject())
	optionTable(s).print(w)
	fmt.Fprintf(w, "\nAgreement, with %s:\n", s.AgreementFor)
	levelTable(s).print(w)
	if len(s.Fields) > 0 {
		fmt.Fprintf(w, "\nFields, with %s:\n", s.AgreementFor)
		fieldTable(s).print(w)
	}
	fmt.Fprintln(w)
	diagnosticTable(s).print(w)
	for _, warning := range s.Warnings {
		fmt.Fprintf(w, "\n%s\n", wrap("Warning: "+warning))
	}
	fmt.Fprintf(w, "\nRecommended: X-Self-Consistency: %s\n%s\n", s.Recommended, wrap(s.Reason+" "+s.costText()))
	if s.Guard != nil {
		fmt.Fprintf(w, "\nTo refuse doubtful answers: X-Self-Consistency: %s\n%s\n", s.Guard.Header, wrap(s.guardText()))
	}
	fmt.Fprintf(w, "\nReport: %s\n", s.Report)
}

func (t table) print(w io.Writer) {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var names []string
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	if names != nil {
		fmt.Fprintln(out, "  "+strings.Join(names, "\t"))
	}
	for i, row := range t.Rows {
		mark := "  "
		if i == t.Marked {
			mark = "> "
		}
		fmt.Fprintln(out, mark+strings.Join(row, "\t"))
	}
	out.Flush()
}

func (s *Summary) subject() string {
	model := s.Model
	if s.Simulated {
		model = "A simulated model"
	}
	return fmt.Sprintf("%s on %s: %s, %s each", model, s.Source, count(s.Questions, "question"), count(s.Samples, "sample"))
}

// costText gives the recommendation's cost in money, if that is known.
func (s *Summary) costText() string {
	if s.choice.Header == off || s.choice.CostPerThousand == nil {
		return ""
	}
	text := fmt.Sprintf("A thousand questions cost %s, against %s with no vote", Dollars(*s.choice.CostPerThousand), Dollars(*s.Off.CostPerThousand))
	if s.choice.CostPerErrorFixed != nil {
		text += fmt.Sprintf(": %s for each error fixed", Dollars(*s.choice.CostPerErrorFixed))
	}
	return text + "."
}

func (s *Summary) guardText() string {
	g := s.Guard
	text := fmt.Sprintf("It accepts %s of votes, whose %s is %s. The others get a 422, and include %s of the %s. It takes %.1f samples and %s tokens a question",
		percent(g.Kept), s.Measure, percent(g.KeptScore), percent(g.ErrorsRefused), measures[s.Measure].misses, g.Samples, number(int(g.Tokens+0.5)))
	if g.CostPerThousand != nil {
		text += fmt.Sprintf(", or %s for a thousand", Dollars(*g.CostPerThousand))
	}
	return text + "."
}

// messages collects lines of text, each of which may depend on a condition.
type messages []string

func (m *messages) add(format string, args ...any) { *m = append(*m, fmt.Sprintf(format, args...)) }

func (m *messages) addIf(applies bool, format string, args ...any) {
	if applies {
		m.add(format, args...)
	}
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

func hundredths(x float64) string { return fmt.Sprintf("%.2f", x) }

func points(difference float64) string { return fmt.Sprintf("%+.1f", 100*difference) }

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Dollars writes an amount in cents, or with as many more decimals as show three digits.
func Dollars(amount float64) string {
	decimals := 2
	if amount > 0 {
		decimals = max(2-int(math.Floor(math.Log10(amount))), 2)
	}
	return message.NewPrinter(language.English).Sprintf("$%.*f", decimals, amount)
}

// shorten keeps both ends of a text that has more than so many characters.
func shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2]) + " […] " + string(runes[len(runes)-most/2:])
}
