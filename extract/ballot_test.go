package extract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// replyOf reads text that starts with @ as tool calls, in the form that calling takes.
func replyOf(text string) extract.Reply {
	if calls, ok := strings.CutPrefix(text, "@"); ok {
		return calling(calls)
	}
	return extract.Reply{Text: text}
}

func voteOn(o extract.Options, texts ...string) vote.Result {
	ballots := make([]vote.Ballot, len(texts))
	for i, text := range texts {
		ballots[i], _ = o.Ballot(replyOf(text))
	}
	return vote.Replay(vote.Rules{Samples: len(ballots)}, ballots)
}

func TestRepliesHaveAKind(t *testing.T) {
	for _, c := range []struct {
		header, reply string
		status        vote.Status
		calls         string // the calls of a reply of the same kind
	}{
		{"", "<answer>7</answer>", vote.Answered, ""},
		{"", "I don't know.", vote.Unanswered, ""},
		{"", `{"answer": null}`, vote.Unanswered, ""},
		{"", " \n", vote.Failed, ""},
		{"", "<think>Seven.</think>", vote.Failed, ""},
		{"", `@f {"a": `, vote.Failed, ""},
		{"from=tool-name", `@g {} + f {"a": `, vote.Failed, ""},
		{"", `<tool_call>{"name": "f", "arguments": {"a": 1}`, vote.Failed, ""},
		{"", `<tool_call>{"name": "f", "arguments": "{\"a\": "}</tool_call>`, vote.Failed, ""},
		{"", "@f", vote.Answered, "f {}"},
		{"", "@sh ls -l", vote.Answered, "sh pwd"},
		{"", `@g {} + f {"a": 1} + f {"a": 2}`, vote.Answered, "f {} + g {}"},
		{"", `<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>`, vote.Answered, "f {}"},
		{"", `<tool_call>{"name": "f"}</tool_call>`, vote.Answered, "f {}"},
		{"", `<tool_call>{"id": 1, "name": "f", "arguments": {}}</tool_call>`, vote.Answered, "f {}"},
		{"from=none", `<tool_call>{"name": "f"}</tool_call>`, vote.Unanswered, "f {}"},
		{"", `{"example": "<tool_call>f</tool_call>"}`, vote.Answered, ""},
	} {
		got, _ := options(t, c.header).Ballot(replyOf(c.reply))
		var same vote.Ballot
		if c.calls != "" {
			same, _ = extract.Options{}.Ballot(calling(c.calls))
		}
		if got.Status != c.status || got.Tools != same.Tools || (got.Tools == "") != (c.calls == "") {
			t.Errorf("%s %q: got %+v", c.header, c.reply, got)
		}
	}
}

func TestFieldsChooseASampleAndNameTheDisputes(t *testing.T) {
	for _, c := range []struct {
		name, header string
		replies      []string
		winner       int
		disputed     string
	}{
		{"nested", "", []string{
			`{"guest": {"name": "Ida"}, "nights": 9}`, `{"guest": {"name": "Ada"}, "nights": 2}`,
			`{"guest": {"name": "Ida"}, "nights": 2.0, "pet": null}`, `{"nights": 2, "guest": {"name": "Ida", "tier": ""}}`,
		}, 2, "[{guest.name 0.75} {nights 0.75}]"},
		{"a field left empty", "", []string{
			`{"a": 1, "b": [], "c": null}`, `{"a": 1}`, `{"a": 1, "b": [{"x": 1}]}`, `{"a": 1, "c": {"d": 1}}`,
		}, 0, "[{b 0.75} {c.d 0.75}]"},
		{"items that swap values", "", []string{
			`[{"room": "B", "bed": "twin", "n": 1}, {"room": "A", "bed": "king", "n": 2}]`,
			`[{"room": "A", "bed": "king", "n": 1}, {"room": "B", "bed": "twin", "n": 2}]`,
			`[{"room": "A", "bed": "king", "n": 1}, {"room": "B", "bed": "twin", "n": 2}]`,
			`[{"room": "B", "bed": "twin", "n": 2}, {"room": "A", "bed": "king", "n": 1}]`,
		}, 1, "[{0.n 0.75} {1.n 0.75}]"},
		{"indexes count empty items", "", []string{`{"a": ["", "x"]}`, `{"a": ["y"]}`}, 0, "[{a.1 0.5}]"},
		{"an empty list", "", []string{`[]`, `[]`, `[]`, `["x"]`}, 0, "[{$ 0.75}]"},
		{"spelling", "", []string{`{"c": "Bergen"}`, `{"c": "Bergen"}`, `{"c": "New  York."}`, `{"c": "new york"}`, `{"c": "NEW YORK"}`}, 2, "[{c 0.2}]"},
		{"numbers in strings", "", []string{`{"n": "7", "m": 1}`, `{"n": "7", "m": 1}`, `{"n": "3.10", "m": 1}`, `{"n": 3.1, "m": 1}`, `{"n": "3.1", "m": 1}`}, 2, "[{n 0.2}]"},
		{"chosen numbers in strings", "from=json:n,m", []string{`{"n": "7", "m": 1}`, `{"n": "7", "m": 1}`, `{"n": "3.10", "m": 1}`, `{"n": 3.1, "m": 1}`, `{"n": "3.100", "m": 1}`}, 2, "[{n 0.2}]"},
		{"padded codes", "", []string{`{"n": "7", "m": 1}`, `{"n": "7", "m": 1}`, `{"n": "03", "m": 1}`, `{"n": 3, "m": 1}`, `{"n": "003", "m": 1}`}, 0, "[{n 0.4}]"},
		{"explanations", "", []string{`{"n": 1, "m": 1, "rationale": "a"}`, `{"n": 1, "m": 1, "rationale": "b"}`}, 0, "[]"},
		{"in a tag", "", []string{`<answer>{"a": 9, "b": 2}</answer>`, `<answer>{"a": 1, "b": 9}</answer>`, "```json\n{\"a\": 1, \"b\": 2}\n```", `{"a": 1, "b": 2}`}, 2, "[{a 0.75} {b 0.75}]"},
		{"intervals are plain", "", []string{"<answer>[0, 2]</answer>", "<answer>[1, 3]</answer>", "<answer>[1, 2]</answer>"}, 0, "[]"},
		{"a lone answer is plain", "", []string{`{"answer": 1}`, `{"answer": 2}`}, 0, "[]"},
		{"rounded", "round=0", []string{`{"a": 1.1, "b": 1}`, `{"a": 0.9, "b": 2}`}, 0, "[{b 0.5}]"},
		{"chosen fields", "from=json:a,b.c", []string{`{"a": "X", "b": {"c": 1}, "d": 1}`, `{"a": "x", "b": {"c": 2}, "d": 2}`}, 0, "[{b.c 0.5}]"},
		{"arguments", "", []string{`@book {"n": 1}`, `@book {"n": 2, "late": true}`}, 0, "[{book.n 0.5} {book.late 0.5}]"},
		{"no arguments", "", []string{`@book {}`, `@book {"late": true}`}, 0, "[{book.late 0.5}]"},
		{"repeated calls", "", []string{`@f {"a": 1, "b": 1} + f {"a": 2, "b": 2}`, `@f {"a": 2, "b": 3} + f {"a": 1, "b": 1}`}, 0, "[{f.1.b 0.5}]"},
		{"free-form input", "", []string{"@sh ls", "@sh pwd"}, 0, "[{sh 0.5}]"},
		{"among equal names", "from=tool-name", []string{`@f {"n": 9}`, `@f {"n": 1, "s": "a"}`, `@f {"n": 1, "s": "b"}`}, 1, "[]"},
		{"among equal chosen arguments", "from=args:k", []string{`@f {"k": 1, "n": 9}`, `@f {"k": 2, "n": 9}`, `@f {"k": 1, "n": 1}`, `@f {"k": 1, "n": 1}`}, 2, "[{f.k 0.75}]"},
	} {
		r := voteOn(options(t, c.header), c.replies...)
		if got := fmt.Sprint(r.Disputed()); r.Winner != c.winner || got != c.disputed {
			t.Errorf("%s: sample %d with %s, want %d with %s", c.name, r.Winner, got, c.winner, c.disputed)
		}
	}
}

func TestScoresAreNumbers(t *testing.T) {
	for _, c := range []struct{ header, reply, want string }{
		{"", "<answer>-1,250.5</answer>", "-1250.5"},
		{"", `\boxed{\frac{3}{8}}`, "0.375"},
		{"", `{"thoughts": "Good.", "grade": 4}`, "4"},
		{"", `{"answer": "4"}`, "4"},
		{"round=0", `{"grade": 3.6}`, "4"},
		{"from=json:a", `{"a": 4, "b": 5}`, "4"},
		{"from=args:a", `@f {"a": 4, "b": 5}`, "4"},
		{"", "<answer>4 km</answer>", "none"},
		{"", "<answer>1e999</answer>", "none"},
		{"", `\boxed{\pi/2}`, "none"},
		{"", "<answer>inf</answer>", "none"},
		{"", `{"a": 4, "b": 5}`, "none"},
		{"", `[4]`, "none"},
		{"", `@f {"a": 4}`, "none"},
	} {
		got := "none"
		if b, _ := options(t, c.header).Ballot(replyOf(c.reply)); b.Numeric {
			got = fmt.Sprint(b.Number)
		}
		if got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.header, c.reply, got, c.want)
		}
	}
}

func TestAChosenStringIsNotRereadAsANumber(t *testing.T) {
	for _, c := range []struct {
		header, a, b string
		same         bool
	}{
		{"", `"2.50"`, `"2.5"`, false}, {"", `"1,000"`, `"1000"`, false}, {"", `"9-4"`, `"5"`, false},
		{"", `"2/4"`, `"1/2"`, false}, {"", `2.50`, `2.5`, true}, {"", `"2.50"`, `"2.50"`, true},
		{"", `"Spam"`, `"spam"`, true}, {"as=number", `"2.50"`, `"2.5"`, true}, {"round=1", `"2.50"`, `"2.5"`, true},
	} {
		r := voteOn(options(t, "from=json:a; "+c.header), `{"a": `+c.a+`}`, `{"a": `+c.b+`}`)
		if r.Failed > 0 || (r.Outcome == vote.Unanimous) != c.same {
			t.Errorf("%s %s and %s: got %s", c.header, c.a, c.b, r.Outcome)
		}
	}
}

func TestAHostileReplysBallotIsSmall(t *testing.T) {
	for _, reply := range []string{
		"[" + strings.Repeat("1,", 1<<17) + "1]",
		"[" + strings.Repeat("1,", vote.MaxFields-3) + "1]",
		`{"` + strings.Repeat("a", 1<<20) + `": 1, "b": 2}`,
		strings.Repeat("[", 5000) + "1" + strings.Repeat("]", 5000),
	} {
		if b, _ := (extract.Options{}).Ballot(replyOf(reply)); b.Status != vote.Answered || b.Size() > min(4<<20, 1024+64*len(reply)) {
			t.Errorf("%.20s: a ballot of %d bytes, with status %d", reply, b.Size(), b.Status)
		}
	}
}

// records returns samples of an object with this many fields. No two are equal
// and none is right throughout, so that every step of the selection runs.
func records(samples, fields int) []string {
	texts := make([]string, samples)
	for i := range texts {
		rows := make([]string, fields/4)
		for k := range rows {
			quantity := k
			if k%samples == i%len(rows) {
				quantity += 1000 + i
			}
			rows[k] = fmt.Sprintf(`{"id": %d, "name": "Part %[1]d", "quantity": %d, "packed": true}`, k, quantity)
		}
		texts[i] = `{"rows": [` + strings.Join(rows, ", ") + "]}"
	}
	return texts
}

// BenchmarkFields measures each stage of a vote on JSON, and then the whole from
// the replies' text to the disputed fields.
func BenchmarkFields(b *testing.B) {
	var o extract.Options
	for _, samples := range []int{5, 40} {
		for _, fields := range []int{20, 5000} {
			texts := records(samples, fields)
			result := voteOn(o, texts...)
			var replies []extract.Reply
			for _, text := range texts {
				replies = append(replies, replyOf(text))
			}
			for _, stage := range []struct {
				name string
				run  func()
			}{
				{"selection", func() { vote.Replay(vote.Rules{Samples: samples}, result.Ballots) }},
				{"disputes", func() { result.Disputed() }},
				{"consensus", func() { o.Consensus(replies, replies[0]) }},
				{"answers only", func() {
					for _, r := range replies {
						o.Find(r)
					}
				}},
				{"whole", func() { voteOn(o, texts...).Disputed() }},
			} {
				b.Run(fmt.Sprintf("%d samples/%d fields/%s", samples, fields, stage.name), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						stage.run()
					}
				})
			}
		}
	}
}

func FuzzFields(f *testing.F) {
	f.Add(`{"a": [{"b": 1}, {"b": 2, "c": "X."}], "d": null}`, `{"a": [{"b": 2}], "d": {"e": []}}`, uint8(0))
	f.Add(`[[1, 2], {"": 1, "": [3]}]`, `[]`, uint8(2))
	f.Add(`@f {"a": 1} + f {"a": [2]}`, `@f {} + sh x`, uint8(7))
	f.Add(`{"a": [1], "b": 2}`, `{"a": [{"b": 1}], "b": "2"}`, uint8(6))
	all := everyOption(f)
	f.Fuzz(func(t *testing.T, usual, other string, choice uint8) {
		o := all[int(choice)%len(all)]
		if r := voteOn(o, usual, usual); len(r.Disputed()) > 0 {
			t.Fatalf("a reply disputes itself: %v", r.Disputed())
		}
		for _, d := range voteOn(o, other, usual, usual).Disputed() {
			if d.Path == "" || d.Share <= 0 || d.Share >= 1 {
				t.Fatalf("got %+v", d)
			}
		}
	})
}

func TestAVerdictThatMostGiveWinsWhateverItsScores(t *testing.T) {
	var replies []string
	for _, ending := range []string{"FAIL\nScore: 2", "FAIL\nScore: 2", "PASS\nScore: 7", "PASS\nScore: 8", "PASS\nScore: 9"} {
		replies = append(replies, "The essay is short, but it has all that was asked for.\nVerdict: "+ending)
	}
	for header, agreement := range map[string]float64{"": 0.2, "ignore=score": 0.6} {
		if got := voteOn(options(t, header), replies...); got.Winner < 2 || got.Agreement != agreement {
			t.Errorf("%q: sample %d wins with agreement %v, want a PASS with %v", header, got.Winner, got.Agreement, agreement)
		}
	}
}

func TestWhatMostRepliesAnswerWinsWhateverTheyAdd(t *testing.T) {
	const working = "I have gone through all of it with care.\n"
	for rare, usual := range map[string][]string{
		"No, it is not.":                     {"Yes, the mast is 90 m tall.", "Yes, it is taller by 12 m.", "Yes, it is."},
		working + "Verdict: FAIL":            {"It meets 4 out of 5 rules.\nVerdict: PASS", "It passes 9/10 tests.\nVerdict: PASS", working + "Verdict: PASS"},
		working + "Verdict: FAIL\nScore: 2":  {working + "Verdict: PASS\nScore: 8", working + "Verdict: PASS\nScore: 9", working + "Verdict: PASS"},
		`\boxed{6}`:                          {`The student has \boxed{5} pens. That is all.`, `The student has \boxed{5} pens, in total.`, `\boxed{5}`},
		"Ida has 8 jars.\nSo she makes $20.": {"Jars sold: 9.\nSo she makes $18.", "Ida has 9 jars.\nSo she makes $18.", "There are 9 jars.\nSo she makes $18."},
	} {
		if got := voteOn(extract.Options{}, append([]string{rare, rare}, usual...)...); got.Winner < 2 || got.Outcome != vote.Closest {
			t.Errorf("%q: sample %d wins as %s, want the closest of %q", rare, got.Winner, got.Outcome, usual)
		}
	}
}

func TestAScoreBesideAVerdictKeepsItsSign(t *testing.T) {
	r := extract.Reply{Text: "Score: -2\nThe tone is wrong for the reader.\nVerdict: reject"}
	if got := (extract.Options{}).Consensus([]extract.Reply{r}, r); !strings.Contains(string(got), `"score":-2`) {
		t.Errorf("got %s, want a score of -2", got)
	}
}
