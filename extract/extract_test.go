package extract_test

import (
	"os"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
)

// together reports whether two answers would join in a vote of two.
func together(a, b extract.Answer) bool {
	return a.Ballot().Joins(b.Ballot())
}

func tagged(answer string) extract.Reply {
	return extract.Reply{Text: "Some working.\n<answer>" + answer + "</answer>"}
}

func withBreaks(s string) string { return strings.ReplaceAll(s, "⏎", "\n") }

// cases returns the lines of a file in testdata, split at the separator.
func cases(tb testing.TB, name, separator string) [][]string {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	var rows [][]string
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(line, "# ") {
			line = strings.ReplaceAll(line, "@", "We add the 2 piles, taking care over each of the many steps.⏎")
			rows = append(rows, strings.Split(withBreaks(line), separator))
		}
	}
	return rows
}

func TestSpellingsVoteWithTheirOwnValueAndNoOther(t *testing.T) {
	type spelling struct {
		extract.Answer
		text  string
		value int
	}
	var seen []spelling
	for value, row := range cases(t, "values.txt", "  ≡  ") {
		for _, text := range row {
			answer, ok := extract.Options{}.Find(tagged(text))
			if !ok {
				t.Errorf("%q has no answer", text)
				continue
			}
			if parsed, _ := (extract.Options{}).Parse(text); !together(parsed, answer) || parsed.Subject != answer.Subject || parsed.Unit != answer.Unit {
				t.Errorf("%q parses to %+v but is found as %+v", text, parsed, answer)
			}
			for _, other := range seen {
				if got := together(answer, other.Answer); got != (value == other.value) {
					t.Errorf("%q and %q: together = %v\n%+v\n%+v", text, other.text, got, answer, other.Answer)
					break
				}
			}
			seen = append(seen, spelling{answer, text, value})
		}
	}
}

func TestAnswersAreFoundInReplies(t *testing.T) {
	for _, row := range append(cases(t, "replies.txt", "  →  "), cases(t, "languages.txt", "  →  ")...) {
		checkFound(t, extract.Options{}, row[0], row[1])
	}
}

func TestDifferentRepliesNeverVoteTogether(t *testing.T) {
	for _, row := range cases(t, "different.txt", "  ≠  ") {
		for i, a := range row {
			for _, b := range row[:i] {
				first, found := extract.Options{}.Find(extract.Reply{Text: a})
				if second, _ := (extract.Options{}).Find(extract.Reply{Text: b}); found && together(first, second) {
					t.Errorf("%q and %q both give %+v", a, b, first)
				}
			}
		}
	}
}

func TestRewordedRepliesVoteTogether(t *testing.T) {
	for _, row := range cases(t, "same.txt", "  ≡  ") {
		for i, a := range row {
			for _, b := range row[:i] {
				first, _ := extract.Options{}.Find(extract.Reply{Text: a})
				if second, _ := (extract.Options{}).Find(extract.Reply{Text: b}); first.Key == "" || !together(first, second) {
					t.Errorf("%q gives %+v, and %q gives %+v", a, first, b, second)
				}
			}
		}
	}
}

// checkFound checks that the reply votes with want, which may be "nothing".
func checkFound(t *testing.T, o extract.Options, reply, want string) extract.Answer {
	t.Helper()
	got, found := o.Find(extract.Reply{Text: reply})
	expected, _ := o.Parse(want)
	if found != (want != "nothing") || found && (!together(got, expected) || got.Unit == "" && expected.Unit != "" || got.Subject == "" && expected.Subject != "" || got.Detail == "" && expected.Detail != "") {
		t.Errorf("%q: got %+v, want %q", reply, got, want)
	}
	return got
}

func TestAUnitBesideATagIsNoPartOfItsText(t *testing.T) {
	for _, o := range []extract.Options{{As: extract.AsText}, {As: extract.AsExact}, {As: extract.AsSet}} {
		km := checkFound(t, o, "It is <answer>42</answer> km.", "42")
		for _, other := range []string{"It is <answer>42</answer> miles.", "It is <answer>42</answer> million."} {
			if got, _ := o.Find(extract.Reply{Text: other}); together(got, km) {
				t.Errorf("as=%v: %q gives %+v", o.As, other, got)
			}
		}
	}
}
