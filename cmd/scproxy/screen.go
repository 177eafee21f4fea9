package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/vote"
)

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// A screen shows votes to a person.
type screen struct {
	io.Writer
	colour bool
}

func newScreen(w io.Writer) screen {
	return screen{w, isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// isTerminal takes a reader or a writer.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (s screen) paint(st style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// printable spells out the characters with which a model's text could move the
// cursor, run a terminal's commands or reorder a line. It keeps JSON valid.
func printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// A printableWriter passes on text as [printable] returns it. Each write must hold whole characters.
type printableWriter struct{ w io.Writer }

func (p printableWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.w, printable(string(text)))
	return len(text), err
}

// oneLine makes a model's text fit in a row of a table.
func oneLine(text string, width int) string {
	runes := []rune(printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

// tally draws a bar for each answer, and for each reason that a sample cast no vote.
func (s screen) tally(v proxy.Verdict, options extract.Options) {
	var voters []*eval.Sample
	reasons := map[string]int{}
	for _, b := range v.Ballots {
		if b.Answer != nil {
			voters = append(voters, &eval.Sample{Text: b.Text})
		} else {
			reasons[b.Reason]++
		}
	}
	width := min(len(v.Ballots), 20)
	row := func(st style, votes int, label string) {
		length := (votes*width + len(v.Ballots) - 1) / len(v.Ballots)
		fmt.Fprintf(s, "  %s%s %2d  %s\n", s.paint(st, strings.Repeat("█", length)), strings.Repeat(" ", width-length), votes, label)
	}
	counts := eval.Tally(voters, options)
	if v.Outcome == proxy.Judged && len(v.Votes) > 0 && !slices.EqualFunc(counts, v.Votes, func(c eval.Count, votes int) bool { return c.Votes == votes }) {
		// The judge sorted the replies by meaning, and the verdict gives only the size of each group.
		counts = make([]eval.Count, len(v.Votes))
		for i, votes := range v.Votes {
			counts[i] = eval.Count{Answer: fmt.Sprint("the judge's group ", i+1), Votes: votes}
		}
		delete(reasons, "no-answer")
	}
	for _, c := range counts {
		st := dim
		if len(v.Votes) > 0 && c.Votes == v.Votes[0] {
			st = outcomeStyle(v.Outcome)
		}
		row(st, c.Votes, oneLine(c.Answer, 60))
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		row(dim, reasons[reason], s.paint(dim, "("+oneLine(reason, 60)+")"))
	}
}

func (s screen) verdict(v proxy.Verdict) {
	facts := []string{s.paint(outcomeStyle(v.Outcome), string(v.Outcome))}
	note := func(applies bool, format string, args ...any) {
		if applies {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	note(v.Outcome == proxy.Skipped, "one plain call was made instead of a vote")
	note(v.Outcome == proxy.Judged && v.Tie, "after a tie")
	note(v.Outcome == vote.Closest && len(v.Fields) > 0, "chosen field by field")
	note(v.Outcome == vote.Closest && len(v.Fields) == 0, "the usual answer with differing details")
	note(v.Samples == 1, "a single sample")
	note(v.Samples > 1, "agreement %.2f over %d samples", v.Agreement, v.Samples)
	if v.Diversity != nil {
		note(true, "diversity %.2f", *v.Diversity)
	}
	if v.Expected != nil {
		note(true, "%d for the expected answer", *v.Expected)
	}
	note(v.Stopped != "", "stopped early (%s)", v.Stopped)
	fmt.Fprintf(s, "Answer:   %s\nVerdict:  %s\n", s.paint(bold, cmp.Or(oneLine(v.Answer, 200), "(none)")), strings.Join(facts, ", "))
	if len(v.Fields) > 0 {
		fmt.Fprintf(s, "Disputed: %s\n", s.paint(yellow, disputedFields(v)))
	}
	if v.Mean != nil && len(v.Votes) > 1 {
		fmt.Fprintf(s, "Mean:     %s\n", strconv.FormatFloat(math.Round(*v.Mean*1e4)/1e4, 'f', -1, 64))
	}
	if len(v.Consensus) > 0 {
		fmt.Fprintf(s, "Consensus: %s\n", printable(string(v.Consensus)))
	}
	if v.Cost != nil {
		fmt.Fprintf(s, "Cost:     %s\n", eval.Dollars(*v.Cost))
	}
	if len(v.Adjusted) > 0 {
		fmt.Fprintf(s, "Adjusted: %s\n", printable(strings.Join(v.Adjusted, ", ")))
	}
}

func disputedFields(v proxy.Verdict) string {
	const most = 10
	var list []string
	for _, path := range v.Disputed[:min(len(v.Disputed), most)] {
		list = append(list, fmt.Sprintf("%s %.2f", oneLine(path, 60), v.Fields[path]))
	}
	if len(v.Disputed) > most {
		list = append(list, fmt.Sprintf("and %d more in --json", len(v.Disputed)-most))
	}
	return strings.Join(list, ", ")
}

func outcomeStyle(outcome vote.Outcome) style {
	switch outcome {
	case vote.Unanimous, vote.Majority:
		return green
	case vote.NoAnswer:
		return red
	}
	return yellow
}
