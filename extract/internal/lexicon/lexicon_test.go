package lexicon

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryLanguageHasTheWordsThatFindersNeed(t *testing.T) {
	l, err := Load(Files)
	if err != nil {
		t.Fatal(err)
	}
	classes := make([]Class, len(l.lexicon.files))
	for _, s := range l.lexicon.phrases.senses {
		classes[s.language] |= s.class
	}
	const needed = Common | Copula | Answer | Verdict | Truth | Decline | Negation | Scale | Bound | Conclusion
	if len(classes) < 10 || slices.ContainsFunc(classes, func(c Class) bool { return c&needed != needed }) {
		t.Errorf("the languages have the classes %b, and each needs %b", classes, needed)
	}
}

func TestBadFilesNameTheirFault(t *testing.T) {
	for text, cause := range map[string]string{
		`decimal = ";"`:                            "decimal",
		"decimal = '.'\nplurals = 's'":             "strict",
		"decimal = '.'\n[words]\nanswr = 'a'":      `"answr"`,
		"decimal = '.'\n[words]\nscale = 'a'":      "wrong table",
		"decimal = '.'\n[words]\nanswer = 'a, ,b'": "empty phrase",
	} {
		_, err := Load(fstest.MapFS{fallback: {Data: []byte(text)}})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), fallback) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestTheReplyTellsItsDecimalSeparator(t *testing.T) {
	for reply, want := range map[string]Decimal{
		"The total is 2.750.":                      Point,
		"所以答案是2.750。":                              Point,
		"Die Summe ist 2.750.":                     Comma,
		"Итак, сумма равна 2.750.":                 Comma,
		"Die Hälfte ist 0.5, und die Summe 2.750.": Unstated,
		"7fe3cab9dd2ebf1aa <answer>2.750</answer>": Unstated,
		"<answer>2.750</answer>":                   Unstated,
		"Jumlah seluruhnya adalah sekitar 2.750.":  Foreign,
	} {
		if got := (Language{}).For(reply).Decimal(); got != want {
			t.Errorf("%q: got %d, want %d", reply, got, want)
		}
	}
}

func TestPhrasesMatchWholeWords(t *testing.T) {
	for text, want := range map[string][]string{
		"Unanswered answerable ANSWER": {"ANSWER"},
		"Ответственный ответ":          {"ответ"},
		"la réponse finale":            {"réponse finale"},
		"本题答案是":                        {"答案"},
	} {
		var got []string
		for w := range (Language{}).Find(text, Answer) {
			got = append(got, w.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzWords(f *testing.F) {
	for _, s := range []string{"It isn’t 5 km.", "n'est-ce pas", "答えは3億円です", "İß\xff\u0301a", "정답은 B입니다"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		l := Language{}.For(s)
		for _, words := range []Words{l.Words(s), slices.Collect(l.Find(s, Any))} {
			end := 0
			for _, w := range words {
				if w.Start < end || w.Text == "" || s[w.Start:w.End()] != w.Text {
					t.Fatalf("%q has the word %q at %d, after one that ends at %d", s, w.Text, w.Start, end)
				}
				end = w.End()
			}
		}
	})
}
