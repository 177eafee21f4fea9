package extract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

func ignoring(tb testing.TB, header, paths string) extract.Options {
	tb.Helper()
	o := options(tb, header)
	var err error
	if o.Ignore, err = extract.ParseIgnore(paths); err != nil {
		tb.Fatal(err)
	}
	return o
}

func TestIgnoredPathsMakeNoDifference(t *testing.T) {
	for _, c := range []struct {
		header, paths, a, b string
		same                bool
	}{
		{"", "s", `{"n": 1, "m": 1, "s": "a"}`, `{"m": 1, "n": 1}`, true},
		{"", "s", `{"n": 1, "s": "a"}`, `{"n": 2, "s": "a"}`, false},
		{"", "s", `{"n": {"s": 1}}`, `{"n": {"s": 2}}`, false},
		{"", "S", `{"n": 1, "s": "a"}`, `{"n": 1, "s": "b"}`, false},
		{"", "$.l[*].s, t", `{"l": [{"n": 1, "s": "a"}], "t": 1}`, `{"l": [{"s": "b", "n": 1}], "t": 2}`, true},
		{"", "l.*.s", `{"l": [{"n": 1, "s": "a"}]}`, `{"l": [{"n": 1}, {"s": "b"}]}`, false},
		{"", "*.s", `[{"n": 1, "s": "a"}]`, `[{"n": 1, "s": "b"}]`, true},
		{"", "*.s", `{"x": {"n": 1, "s": "a"}}`, `{"x": {"n": 1, "s": "b"}}`, true},
		{"", "l.0", `{"l": ["a", "x"]}`, `{"l": ["b", "x"]}`, true},
		{"", "l.0", `{"l": ["a", "x"]}`, `{"l": ["a", "y"]}`, false},
		{"", "l.*", `{"l": [1], "n": 1}`, `{"l": [2, 3], "n": 1}`, true},
		{"", "confidence", `{"answer": "7.0", "confidence": 0.9}`, "<answer>7</answer>", true},
		{"from=json:x", "x.s", `{"x": {"n": 1, "s": "a"}}`, `{"x": {"n": 1, "s": "b"}}`, true},
		{"", "s", `@f {"n": 1, "s": "a"}`, `@f {"n": 1, "s": "b"}`, true},
		{"", "s", `@f {"s": "a"}`, `@f {"s": "b"}`, true},
		{"", "f.s", `@f {"s": "a"}`, `@f {"s": "b"}`, true},
		{"", "g.s", `@f {"s": "a"}`, `@f {"s": "b"}`, false},
		{"", "sh", "@sh ls", "@sh pwd", true},
	} {
		r := voteOn(ignoring(t, c.header, c.paths), c.a, c.b)
		if r.Failed > 0 || (r.Outcome == vote.Unanimous) != c.same {
			t.Errorf("ignore=%s on %s and %s: got %s with %v", c.paths, c.a, c.b, r.Outcome, r.Votes)
		}
	}
}

func TestLabelsAreIgnoredInAnyCaseAndJSONKeysInTheirOwn(t *testing.T) {
	for reply, ignored := range map[string]bool{
		"Verdict: %s\nScore: %d":                                       true,
		"**SCORE:** %[2]d\n**VERDICT:** %[1]s":                         true,
		"<Verdict>%s</Verdict><Score>%d</Score>":                       true,
		"It does what was asked, and no more.\nVerdict: %s\nScore: %d": true,
		`{"Verdict": %q, "SCORE": %d}`:                                 false,
		`<answer>{"Verdict": %q, "SCORE": %d}</answer>`:                false,
		"Here it is:\n~~~json\n{\"Verdict\": %q, \"SCORE\": %d}\n~~~":  false,
		`<Verdict>%s</Verdict><Marks>{"SCORE": %d}</Marks>`:            false,
	} {
		for _, paths := range []string{"score", "Score"} {
			o, first := ignoring(t, "", paths), fmt.Sprintf(reply, "PASS", 7)
			if r := voteOn(o, first, fmt.Sprintf(reply, "PASS", 9)); (r.Outcome == vote.Unanimous) != ignored {
				t.Errorf("ignore=%s on two scores in %q: got %s", paths, reply, r.Outcome)
			}
			if r := voteOn(o, first, fmt.Sprintf(reply, "FAIL", 7)); r.Outcome != vote.Tie {
				t.Errorf("ignore=%s on two verdicts in %q: got %s", paths, reply, r.Outcome)
			}
		}
	}
}

func TestOfTwoLabelsThatDifferInCaseOnlyTheNamedOneIsIgnored(t *testing.T) {
	for paths, want := range map[string]vote.Outcome{"r": vote.Unanimous, "R": vote.Tie} {
		if r := voteOn(ignoring(t, "", paths), "R: 5\nr: 2\nh: 1", "R: 5\nr: 3\nh: 1"); r.Outcome != want {
			t.Errorf("ignore=%s: got %s, want %s", paths, r.Outcome, want)
		}
	}
}

func TestADisputedPathCanBeIgnored(t *testing.T) {
	for path, replies := range map[string][]string{
		"disk.read.size": {`@disk.read {"at": 1, "size": 1}`, `@disk.read {"at": 1, "size": 2}`},
		"get.0.why":      {`@get {"id": 1, "why": "a"} + get {"id": 2}`, `@get {"id": 1, "why": "b"} + get {"id": 2}`},
		"log.line.at":    {`{"id": 1, "log.line": {"at": 1}}`, `{"id": 1, "log.line": {"at": 2}}`},
		"plan":           {"<plan>Ask.</plan><a>1</a><b>2</b>", "<plan>Look.</plan><a>1</a><b>2</b>"},
	} {
		if got := fmt.Sprint(voteOn(extract.Options{}, replies...).Disputed()); got != "[{"+path+" 0.5}]" {
			t.Errorf("%s: the disputes are %s", path, got)
		}
		for _, paths := range []string{path, strings.Replace(path, ".0.", ".*.", 1)} {
			if r := voteOn(ignoring(t, "", paths), replies...); r.Outcome != vote.Unanimous {
				t.Errorf("ignore=%s: got %s with %v", paths, r.Outcome, r.Disputed())
			}
		}
	}
}

func TestAReplyWithNothingLeftHasNoAnswer(t *testing.T) {
	o := ignoring(t, "", "s,l.*.s")
	for reply, want := range map[string]bool{
		`{"s": "a"}`: false, `{"s": "a", "reasoning": "b"}`: false, `{"l": [{"s": "a"}]}`: false,
		`{"s": "a", "l": []}`: true, `{"s": "a", "n": null}`: true, `{}`: true,
	} {
		if _, found := o.Find(replyOf(reply)); found != want {
			t.Errorf("%s: found is %v", reply, found)
		}
	}
}

func TestBadIgnoredPathsNameTheirCause(t *testing.T) {
	for paths, cause := range map[string]string{
		"": "needs paths", "a,": "needs paths", "a..b": "needs paths", "note*": "needs paths",
		"a" + strings.Repeat(".a", 16): "up to 16",
		"a" + strings.Repeat(",a", 32): "33 paths",
		strings.Repeat("a", 1025):      "limit is 1024",
	} {
		_, err := extract.ParseIgnore(paths)
		wantError(t, paths, err, cause)
	}
	for header, cause := range map[string]string{
		"from=tool-name": "", "from=json:b": "", "from=json:a.b": `"a.b"`, "from=args:a": "from=args", "from=text": "from=text",
	} {
		wantError(t, header, ignoring(t, header, "a").Validate(), cause)
	}
}

func FuzzIgnore(f *testing.F) {
	f.Add("a.*.b,c[1]", `{"a": [{"b": 1, "d": 2}], "c": [1, 2, 3]}`)
	f.Add("*.*", `[ {"a": {}}, [ ], 1 ]`)
	f.Fuzz(func(t *testing.T, paths, text string) {
		ignore, err := extract.ParseIgnore(paths)
		if err != nil {
			return
		}
		o, r := extract.Options{Ignore: ignore}, replyOf(text)
		answer, found := o.Find(r)
		checkBounds(t, answer, found)
		checkJSON(t, o.Consensus([]extract.Reply{r}, r))
	})
}
