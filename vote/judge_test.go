package vote

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatAJudgeIsShown(t *testing.T) {
	for _, c := range []struct {
		samples             string
		undecided           bool
		candidates, toGroup []int
	}{
		{"1 1 2", false, []int{0, 1, 2}, nil},
		{"1 1 2 3", false, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}},
		{"1 2 - ?", true, []int{0, 1, 3}, []int{0, 1, 3}},
		{"1 1 2 2 f@x", true, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}},
		{"f@x ?", true, []int{0, 1}, []int{0, 1}},
		{"1 !", true, []int{0, 1}, nil},
		{"1 1 2 2 !", true, []int{0, 1, 2, 3}, []int{0, 1, 2, 3}},
		{"1 ? ! ?", true, []int{1, 3}, []int{1, 3}},
		{"f@x ? ?", false, []int{1, 2}, nil},
		{"? ? ! ! !", false, []int{0, 1}, nil},
		{"! ! f@a f@b", true, []int{0, 1, 2, 3}, nil},
		{"{a=9,b=2} {a=1,b=9} {a=1,b=2}", true, []int{0, 1, 2}, []int{0, 1, 2}},
		{"- -", true, nil, nil},
	} {
		r := countAll(c.samples)
		if r.Undecided() != c.undecided || !slices.Equal(r.Candidates(), c.candidates) || !slices.Equal(r.ToGroup(), c.toGroup) {
			t.Errorf("%s: undecided %v, candidates %v, to group %v", c.samples, r.Undecided(), r.Candidates(), r.ToGroup())
		}
	}
}

func TestGroupsAreCounted(t *testing.T) {
	for _, c := range []struct {
		samples string
		groups  [][]int
		want    string
	}{
		{"? ? ? -", [][]int{{2, 1}, {0}}, "plurality 1 0.5 [2 1]"},
		{"? ? ?", [][]int{{0, 1, 2}}, "unanimous 0 1 [3]"},
		{"? ? ?", nil, "tie 0 0.33 [1 1 1] tie"},
		{"a b b c d", [][]int{{0, 1, 2}}, "majority 1 0.6 [3 1 1]"},
		{"34 ?", [][]int{{0, 1}}, "unanimous 0 1 [2]"},
		{"a b ! !", [][]int{{0, 1}}, "tie 0 0.5 [2] tie"},
		{"a b c ! !", [][]int{{0, 1}}, "plurality 0 0.4 [2 1]"},
		{"7 7 ? ? ?", nil, "tie 2 0.2 [2 1 1 1] tie"},
		{"f@a f@b f@c ? ?", [][]int{{0, 3, 4}, {1, 2}}, "tie 1 0.4 [2 2 1] tie"},
		{"f@a f@b f@c g@a g@b", [][]int{{3, 4}}, "tie 0 0.2 [2 1 1 1] tie"},
		{"f@a f@b ? ?", [][]int{{0, 1}}, "tie 0 0.5 [2 1 1] tie"},
		{"{a=9,b=2} {a=1,b=9} {a=1,b=2}", nil, "tie 2 0.33 [1 1 1] tie"},
	} {
		r, err := countAll(c.samples).Regroup(c.groups)
		if got := summary(r); err != nil || got != c.want {
			t.Errorf("%s as %v: got %q and %v, want %q", c.samples, c.groups, got, err, c.want)
		}
	}
}

func TestAGroupVotesForTheExpectedAnswerInIt(t *testing.T) {
	r, err := Replay(Rules{Samples: 4, Expect: new(ballot("4"))}, ballots("four 4 5 ?")).Regroup([][]int{{0, 1, 3}})
	if err != nil || r.Expected != 3 || r.Failed != 0 || r.Overruled {
		t.Errorf("got %+v and %v", r, err)
	}
}

func TestBadGroupsAreRefused(t *testing.T) {
	for _, c := range []struct {
		samples string
		groups  [][]int
		cause   string
	}{
		{"? ? ?", [][]int{{0, 1}, {1, 2}}, "twice"},
		{"? ? ?", [][]int{{0, 0}}, "twice"},
		{"? ? -", [][]int{{0, 2}}, "not to be grouped"},
		{"? ?", [][]int{{-1, 7}}, "not to be grouped"},
		{"1 1", nil, "no samples"},
	} {
		if _, err := countAll(c.samples).Regroup(c.groups); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s as %v: got %v", c.samples, c.groups, err)
		}
	}
}
