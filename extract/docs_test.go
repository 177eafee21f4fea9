package extract_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
)

// options reads options as the header writes them.
func options(tb testing.TB, header string) extract.Options {
	tb.Helper()
	var o extract.Options
	for option := range strings.SplitSeq(header, "; ") {
		var err error
		switch name, value, _ := strings.Cut(option, "="); name {
		case "from":
			o.From, err = extract.ParseSource(value)
		case "as":
			o.As, err = extract.ParseComparison(value)
		case "ignore":
			o.Ignore, err = extract.ParseIgnore(value)
		case "round":
			o.Round = new(int)
			*o.Round, err = strconv.Atoi(value)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	return o
}

// row maps each heading of a table to a cell.
type row map[string]string

// spans returns the `code spans` in a cell.
func (r row) spans(heading string) []string {
	var spans []string
	for i, part := range strings.Split(withBreaks(r[heading]), "`") {
		if i%2 == 1 {
			spans = append(spans, part)
		}
	}
	return spans
}

func (r row) text(heading string) string { return strings.Trim(withBreaks(r[heading]), "`") }

// documented returns the rows of the manual's tables that have this heading.
func documented(t *testing.T, heading string) []row {
	t.Helper()
	var page []byte
	for _, name := range []string{"../docs/answers.md", "testdata/examples.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		page = append(page, text...)
	}
	var rows []row
	var headings []string
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(line, "|")
		switch {
		case !strings.HasPrefix(line, "|"):
			headings = nil
		case headings == nil:
			headings = cells
		case !strings.HasPrefix(line, "|-"):
			r := row{}
			for i, cell := range cells {
				r[strings.TrimSpace(headings[i])] = strings.TrimSpace(cell)
			}
			if _, ok := r[heading]; ok {
				rows = append(rows, r)
			}
		}
	}
	if len(rows) == 0 {
		t.Fatalf("no table has the heading %q", heading)
	}
	return rows
}

func TestDocumentedRepliesHaveTheirAnswers(t *testing.T) {
	for _, r := range documented(t, "Reply") {
		got := checkFound(t, options(t, r.text("Option")), r.text("Reply"), r.text("Answer"))
		if rule, ok := r["Rule"]; ok && got.Rule != extract.Rule(rule) {
			t.Errorf("%s: found by %q, documented as %q", r["Reply"], got.Rule, rule)
		}
	}
}

func TestDocumentedAnswersJoinAndStayApart(t *testing.T) {
	for _, r := range documented(t, "Equal") {
		o := options(t, r.text("Option"))
		for _, a := range r.spans("Equal") {
			first, found := o.Find(tagged(a))
			for heading, want := range map[string]bool{"Equal": true, "Apart from": false} {
				for _, b := range r.spans(heading) {
					second, ok := o.Find(tagged(b))
					if got := found && ok && together(first, second); got != want {
						t.Errorf("%s %q and %q: together = %v\n%+v\n%+v", r["Option"], a, b, got, first, second)
					}
				}
			}
		}
	}
}

func TestDocumentedFieldsOnlyExplain(t *testing.T) {
	for _, r := range documented(t, "Fields") {
		for _, field := range r.spans("Fields") {
			for other, want := range map[string]bool{"answer": true, "label": r["Left out"] == "Always"} {
				reply := func(text string) extract.Answer {
					answer, _ := extract.Options{}.Find(extract.Reply{Text: `{"` + field + `": "` + text + `", "` + other + `": 1}`})
					return answer
				}
				if got := together(reply("this"), reply("that")); got != want {
					t.Errorf("%q beside %q: left out = %v", field, other, got)
				}
			}
		}
	}
}
