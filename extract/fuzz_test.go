package extract_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/extract"
)

func checkBounds(t rapid.TB, a extract.Answer, found bool) {
	t.Helper()
	if found == (a.Key == "") || len(a.Key) > 128 || max(len(a.Unit), len(a.Subject), len(a.Direction), len(a.Detail)) > 128 || len(a.Text) > 1024 || !utf8.ValidString(a.Text) {
		t.Fatalf("found = %v with %+v", found, a)
	}
}

// fragments are pieces that the parsers care about. Joined at random, they reach
// corners that random bytes take far longer to find.
var fragments = strings.Split(`0¦1¦2¦7¦12¦000¦2030¦.¦,¦, ¦ ¦ ¦ ¦-¦+¦/¦*¦**¦^¦_¦!¦=¦ = ¦<¦≥¦≈¦±¦%¦°¦$¦€¦:¦;¦?¦(¦)¦[¦]¦{¦}¦|¦"¦'¦x¦y¦e¦i¦B¦m¦km¦²¦½¦π¦∞¦∪¦∈¦`+
	`\frac¦\sqrt¦\sin ¦\log¦\binom¦\text{¦\boxed{¦\{¦\}¦\(¦\)¦\¦\\¦&¦\overline¦\begin{pmatrix}¦\end{pmatrix}¦ and ¦ or ¦ to ¦ is ¦ per ¦one¦a ¦half¦million¦`+
	`(a) ¦(b) ¦1. ¦2. ¦Ann ¦not ¦&lt;¦May¦pm¦yes¦Option ¦So ¦Answer:¦The answer is ¦<answer>¦</answer>¦</think>¦<tool_call>¦####¦{"a":¦SELECT a FROM ¦`+
	`Score: ¦Verdict:¦[[¦]]¦[[ ## a ## ]]¦Action: ¦Action Input:¦, so ¦student ¦ is wrong¦Sure!¦答案是¦【答案】¦。¦，¦万¦입니다¦Die Antwort ist ¦ß¦İ¦--¦/*¦`+"\n¦```¦\xff", "¦")

func TestJumbledFragmentsGiveBoundedAnswers(t *testing.T) {
	all := everyOption(t)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 12).Draw(t, "fragments"), "")
		for _, o := range all {
			for _, reply := range []extract.Reply{{Text: text}, tagged(text), {Text: "We think it over.\nSo it is " + text}} {
				answer, found := o.Find(reply)
				checkBounds(t, answer, found)
			}
		}
	})
}

func everyOption(tb testing.TB) []extract.Options {
	var all []extract.Options
	for _, header := range []string{"", "as=number", "as=set", "as=text", "as=exact", "round=1", "from=json:a.0,b", "from=args:a", "from=tag:v", "from=text"} {
		all = append(all, options(tb, header))
	}
	return all
}

func FuzzFind(f *testing.F) {
	for i, row := range append(cases(f, "replies.txt", "  →  "), cases(f, "languages.txt", "  →  ")...) {
		f.Add(row[0], uint8(i%2*i))
	}
	all := everyOption(f)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		o := all[int(choice)%len(all)]
		answer, found := o.Find(extract.Reply{Text: text})
		checkBounds(t, answer, found)
		if again, _ := o.Find(extract.Reply{Text: " " + text + "\n"}); again != answer {
			t.Fatalf("space around the reply changes %+v to %+v", answer, again)
		}
		answer, found = o.Parse(text)
		checkBounds(t, answer, found)
	})
}

func FuzzParseSource(f *testing.F) {
	for _, source := range []string{"tag:v", "json:a[0].b,c", "args:a", `regex:(?i)n=(\d+)|x{2,3}`, "tool-name"} {
		f.Add(source, `{"a": [{"b": "<v>n=1</v>"}], "c": 2}`)
	}
	f.Fuzz(func(t *testing.T, from, text string) {
		if source, err := extract.ParseSource(from); err == nil {
			answer, found := extract.Options{From: source}.Find(extract.Reply{Text: text})
			checkBounds(t, answer, found)
		}
	})
}
