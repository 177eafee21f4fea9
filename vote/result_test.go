package vote

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// summary writes a result as "outcome winner agreement votes", and then its flags.
func summary(r Result) string {
	text := fmt.Sprintf("%s %d %.2g %v", r.Outcome, r.Winner, r.Agreement, r.Votes)
	if r.Tie {
		text += " tie"
	}
	if r.Declined {
		text += " declined"
	}
	return text
}

func checkCounts(t *testing.T, cases map[string]string) {
	t.Helper()
	for samples, want := range cases {
		if got := summary(countAll(samples)); got != want {
			t.Errorf("%s: got %q, want %q", samples, got, want)
		}
	}
}

func TestPlainAnswersAreCounted(t *testing.T) {
	checkCounts(t, map[string]string{
		"34 34":                  "unanimous 0 1 [2]",
		"40 34 - 34 34":          "majority 1 0.6 [3 1]",
		"1 34 34 2":              "plurality 1 0.5 [2 1 1]",
		"- 40 34 34 40":          "tie 1 0.4 [2 2] tie",
		"5 5:km 7 ?":             "plurality 0 0.5 [2 1]",
		"5 5:km 5:m 5:m":         "plurality 2 0.5 [2 1 1]",
		"5 5:km 5/x 5:km/x":      "unanimous 0 1 [4]",
		"5:km 5:km/y 5/x 5:km/x": "plurality 2 0.5 [2 1 1]",
		"5:km/x 5:m/x 5:m 5/x":   "plurality 1 0.5 [2 1 1]",
		"- -":                    "no-answer -1 0 []",
	})
}

func TestTheKindOfReplyIsCountedFirst(t *testing.T) {
	checkCounts(t, map[string]string{
		"34 ? ? ?":            "no-answer 1 0 [1]",
		"34 34 ? ! ?":         "no-answer 2 0 [2]",
		"34 ! !":              "no-answer 1 0 [1] declined",
		"- ! ?":               "no-answer 2 0 []",
		"? ! !":               "no-answer 1 0 [] declined",
		"34 - - -":            "plurality 0 0.25 [1]",
		"? ? 1 2 3":           "tie 2 0.2 [1 1 1] tie",
		"! ! 1 1 2":           "plurality 2 0.4 [2 1]",
		"? f@x f@x f@x":       "majority 1 0.75 [3]",
		"f@x ? ? ? ?":         "no-answer 1 0 [1] declined",
		"f@? ? ?":             "no-answer 1 0 []",
		"? f@? f@?":           "no-answer 1 0 []",
		"f@x f@x g@a g@b g@c": "tie 2 0.2 [2 1 1 1] tie",
		// The tool's kind is the largest, but more samples call no tool.
		"f@x f@x f@x f@x 1 2 ? ? 3": "tie 4 0.11 [4 1 1 1] tie",
	})
}

func TestLevelKindsTieAndReturnTheEarliest(t *testing.T) {
	checkCounts(t, map[string]string{
		"34 !":            "tie 0 0.5 [1] tie",
		"! 34":            "tie 0 0 [1] tie",
		"- ? 34 34 ?":     "tie 1 0 [2] tie",
		"g@a f@x f@x g@b": "tie 0 0.25 [2 1 1] tie",
		"f@x f@x ? no":    "tie 0 0.5 [2 1] tie",
		"no f@x f@x ?":    "tie 0 0.25 [2 1] tie",
		"f@? ?":           "no-answer 0 0 [] tie",
	})
}

func TestFieldsChooseWithinTheKind(t *testing.T) {
	checkCounts(t, map[string]string{
		"{a=9,b=2} {a=1,b=9} {a=1,b=2}":                     "closest 2 0.33 [1 1 1] tie",
		"{a=9,s=x} {a=9,s=x} {a=1,s=p} {a=1,s=q} {a=1,s=r}": "closest 2 0.2 [2 1 1 1] tie",
		"{a=9,b=9} {a=1,b=2} {a=1,b=2} {a=1,b=3}":           "plurality 1 0.5 [2 1 1]",
		"{a=1} {a=2}":     "tie 0 0.5 [1 1] tie",
		"{l=x+y} {l=y+x}": "tie 0 0.5 [1 1] tie",
		"{po=7,s=a} {po=7,s=b} {s=c} {s=d} {s=e}":                      "closest 2 0.2 [1 1 1 1 1] tie",
		"{l=x+y+z,s=a} {l=x+y+z,s=b} {l=x+,s=c} {l=x+,s=d} {l=x+,s=e}": "closest 2 0.2 [1 1 1 1 1] tie",
		"{s=} {s=} {s=a} {s=b} {s=c}":                                  "closest 2 0.2 [2 1 1 1] tie",
		"{c=no} {c=no} {c=Yes} {c=YES} {c=yes}":                        "closest 2 0.2 [2 1 1 1] tie",
		"{c=YES,s=a} {c=yes,s=b} {c=yes,s=c}":                          "closest 1 0.33 [1 1 1] tie",
		"{l=y+x,s=a} {l=x+y,s=b} {l=x+y,s=c}":                          "closest 1 0.33 [1 1 1] tie",
		"{a=1,b=1} {a=2,b=2} {a=3,b=2} {a=3,b=4} {a=5,b=5}":            "closest 2 0.2 [1 1 1 1 1] tie",
		"no no {a=1,s=x} {a=1,s=y} {a=1,s=z}":                          "closest 2 0.2 [2 1 1 1] tie",
		"no no maybe {a=1,s=x} {a=1,s=y}":                              "plurality 0 0.4 [2 1 1 1]",
		"f@f~{n=9} f@f~{n=1} g@g~{n=9} f@f~{n=1}":                      "majority 1 0.75 [3 1]",
		"f@?~{n=9} f@?~{n=1} f@?~{n=1}":                                "no-answer 1 0 []",
	})
}

func TestARepeatedMistakeDoesNotBeatTheMajoritysArrangement(t *testing.T) {
	checkCounts(t, map[string]string{
		// The order of a ranking.
		"{l=y+x,s=n} {l=y+x,s=n} {l=x+y,s=p} {l=x+y,s=q} {l=x+y,s=r}": "closest 2 0.2 [2 1 1 1] tie",
		// Which item has which value, though the items come in any order and hold free text.
		"{l=k:2:n+m:1:n} {l=k:2:n+m:1:n} {l=k:1:p+m:2:q} {l=m:2:r+k:1:s} {l=m:2:t+k:1:u}": "closest 3 0.2 [2 1 1 1] tie",
	})
}

func TestFillingOptionalFieldsDoesNotMakeUpForAWrongValue(t *testing.T) {
	checkCounts(t, map[string]string{
		"{k=no,a=1,b=1,c=1} {k=no,a=1,b=1,c=1} {k=yes,a=1} {k=yes,b=1} {k=yes,c=1}": "closest 2 0.2 [2 1 1 1] tie",
		// Where all fill the same fields, an item of a list counts as much as any other value.
		"{a=1,l=x+p+q} {a=2,l=x+y+z} {a=1,l=r+y+s} {a=1,l=t+u+z} {a=3,l=x+y+z}": "closest 1 0.2 [1 1 1 1 1] tie",
		// No sample wins by saying almost nothing.
		"{a=1} {a=1,b=9,c=1,d=1,e=1} {a=1,b=1,c=9,d=1,e=1} {a=1,b=1,c=1,d=9,e=1} {a=1,b=1,c=1,d=1,e=9}": "closest 1 0.2 [1 1 1 1 1] tie",
	})
}

func TestRemarksLowerAgreementButDoNotChooseTheWinner(t *testing.T) {
	checkCounts(t, map[string]string{
		"no no yes//a yes//b yes":           "closest 2 0.2 [2 1 1 1] tie",
		"no no yes//a yes//b yes//b":        "closest 3 0.4 [2 2 1] tie",
		"no yes//a yes//b yes//b yes//b":    "majority 2 0.6 [3 1 1]",
		"no no no yes//a yes//b":            "majority 0 0.6 [3 1 1]",
		"yes//a yes//b":                     "tie 0 0.5 [1 1] tie",
		"5/x 5/y 5/z 7 7":                   "plurality 3 0.4 [2 1 1 1]",
		"5:km//a 5:m//b 5:cm//c 7:km 7:km":  "plurality 3 0.4 [2 1 1 1]",
		"{a=1} {a=2} {a=3} {a=4} y//a y//b": "closest 0 0.17 [1 1 1 1 1 1] tie",
	})
}

func TestOverruledMeansThatTheFirstSamplesAnswerLost(t *testing.T) {
	for samples, want := range map[string]bool{
		"1 1 2": false, "2 1 1": true, "- 1": true, "1 ? ?": true, "? ? 1": false, "? 1 1": true,
		"f@f~{n=9} f@f~{n=1} f@f~{n=1}": false,
	} {
		if got := countAll(samples).Overruled; got != want {
			t.Errorf("%s: overruled is %v", samples, got)
		}
	}
}

func TestFirstsFollowTheVotes(t *testing.T) {
	if r := countAll("- 7 5/x 5:km/y 5/y ? 5:km/x 5/x"); !slices.Equal(r.Votes, []int{3, 2, 1}) || !slices.Equal(r.Firsts(), []int{2, 3, 1}) {
		t.Errorf("got votes %v and firsts %v", r.Votes, r.Firsts())
	}
}

func TestExpectComparesLikeAnyOtherBallot(t *testing.T) {
	for _, c := range []struct {
		want, samples string
		votes         int
	}{
		{"5", "5 5:km 7", 2}, {"5", "5 5:km 5:m", 1}, {"5:km", "5 5 7", 2},
		{"5:km", "5 5:km", 2}, {"5:km", "5 5:m", 0}, {"4", "14 44", 0},
		{"5:km", "5/x 5:km/x", 2}, {"5/y", "5 5:km/x", 0}, {"5", "f@5 ? ?", 1},
	} {
		list := ballots(c.samples)
		if r := Replay(Rules{Samples: len(list), Expect: new(ballot(c.want))}, list); r.Expected != c.votes {
			t.Errorf("%s in %s: %d votes, want %d", c.want, c.samples, r.Expected, c.votes)
		}
	}
}

func TestMeanNeedsEveryAnswerToBeANumber(t *testing.T) {
	for samples, want := range map[string]string{
		"6 6 9 - ?": "7", "6 six": "none", "6 6:km": "none", "6 ? ?": "none", "1e308 1e308": "none",
	} {
		got := "none"
		if mean := countAll(samples).Mean(); mean != nil {
			got = fmt.Sprint(*mean)
		}
		if got != want {
			t.Errorf("%s: the mean is %s, want %s", samples, got, want)
		}
	}
}

func TestDisputedFieldsComeWeakestFirst(t *testing.T) {
	for samples, want := range map[string]string{
		"{a=1,b=2} {a=1,b=2} -": "[]",
		"1 1 2":                 "[]",
		"{a=1} ? ?":             "[]",
		"{a=1,b=2} {a=1,b=2} {a=1,b=3} {a=4,b=5} -": "[{b 0.4} {a 0.6}]",
		"{a=1} {a=1} {a=1} {a=1,b=2}":               "[{b 0.75}]",
		"{a=x} {a=x} {a=x} {a=X}":                   "[{a 0.75}]",
		"{l=x+y} {l=x+y} {l=y+x} {l=y+z}":           "[{l.0 0.75}]",
		"{l=x+x} {l=x+x} {l=x+x} {l=x+}":            "[{l.1 0.75}]",
		"{a=1} {a=1} {a=1} plain":                   "[{a 0.75}]",
		"f@{a=1} f@{a=1} g@{b=1}":                   "[]",
	} {
		if got := fmt.Sprint(countAll(samples).Disputed()); got != want {
			t.Errorf("%s: got %s, want %s", samples, got, want)
		}
	}
}

func TestDisputesAreBounded(t *testing.T) {
	sample := func(value, last string) string {
		var members []string
		for i := range 2 * MaxDisputes {
			members = append(members, fmt.Sprint(i, strings.Repeat("é", maxPath), "=", value))
		}
		return "{" + strings.Join(members, ",") + ",last=" + last + "} "
	}
	disputes := countAll(sample("a", "x") + sample("a", "y") + sample("b", "z")).Disputed()
	if len(disputes) != MaxDisputes || disputes[0].Path != "last" || len(disputes[1].Path) != maxPath-1 {
		t.Errorf("got %d disputes, starting with %v", len(disputes), disputes[:2])
	}
}

func TestAnAnswerWithTooManyFieldsHasNone(t *testing.T) {
	build := func(values int) Ballot {
		var b FieldsBuilder
		b.List("")
		for range values {
			b.Value("", valueOf("1"))
		}
		b.End()
		return Ballot{Fields: b.Fields()}
	}
	if size := build(MaxFields - 1).Size(); size < 64*MaxFields || size > 4<<20 {
		t.Errorf("the largest fields hold %d bytes", size)
	}
	if b := build(MaxFields); b.Fields != nil || b.Size() != 0 {
		t.Errorf("got fields of %d bytes", b.Size())
	}
}
