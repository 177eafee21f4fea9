package engine

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

var pickedNumbers = map[string]int{
	"<answer>2</answer>":                                            2,
	"1 is sloppy.\n<ANSWER> Candidate #12 </ANSWER>.":               12,
	"<answer>**Sample 3.**</answer>":                                3,
	"<answer>\n[2]\n</answer>\n\nIt is the soundest.":               2,
	"It must be <answer>2":                                          2,
	"2":                                                             2,
	"Candidate 2.":                                                  2,
	"1 and 3 differ.\n**Final answer:** 2":                          2,
	"One says <answer>3</answer>, so <answer>1</answer>":            1,
	"I use <answer> tags: <answer>2</answer>":                       2,
	"<answer>2</answer>, I repeat, <answer>2</answer>, and no more": 2,

	"":                                      0,
	"Candidate 2 is clearly wrong.":         0,
	"My ranking:\n2\n1\n3":                  0,
	"<answer>not 2</answer>":                0,
	"<answer>1 or 2</answer>":               0,
	"<answer>1.5</answer>":                  0,
	"<answer>-1</answer>":                   0,
	"<answer>2 km</answer>":                 0,
	"<answer>99999999999999999999</answer>": 0,
	"<answer>2</answer>, though it says <answer>1</answer> itself": 0,
	"Answer: 2\nOr perhaps not.":                                   0,
}

func TestPickedNumber(t *testing.T) {
	for reply, want := range pickedNumbers {
		if got := pickedNumber(reply); got != want {
			t.Errorf("%q: got %d, want %d", reply, got, want)
		}
	}
}

func FuzzPickedNumber(f *testing.F) {
	for reply := range pickedNumbers {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if n := pickedNumber(reply); n < 0 || n > 0 && !strings.Contains(reply, strconv.Itoa(n)) {
			t.Errorf("%q does not name %d", reply, n)
		}
		if n := pickedNumber(reply + "\n<answer>7</answer>"); n != 7 {
			t.Errorf("after %q, a closing tag gave %d", reply, n)
		}
	})
}

func FuzzGroupedSamples(f *testing.F) {
	f.Add("<answer>1 3; 2</answer>")
	f.Add("They quote <answer>1 2</answer>.\nAnswer: 3, 1\n")
	f.Fuzz(func(t *testing.T, reply string) {
		candidates := []int{4, 7, 9}
		for _, group := range groupedSamples(reply, candidates) {
			if len(group) == 0 || slices.ContainsFunc(group, func(i int) bool { return !slices.Contains(candidates, i) }) {
				t.Errorf("%q gave the group %v", reply, group)
			}
		}
	})
}
