package vote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Undecided reports whether the count left the choice open, so that a judge
// could make it. Declining is a choice.
func (r Result) Undecided() bool { return r.Tie || r.Outcome == NoAnswer && !r.Declined }

// Candidates lists the samples that a judge may choose from. Where replies
// without an answer won, it is only those. Otherwise it is the finished replies,
// less tool calls that more samples declined, and refusals if they are as many
// as the leading answer's votes.
func (r Result) Candidates() []int {
	t := r.recount()
	if kind, tied := t.kinds.leader(); kind.noAnswer && !tied {
		return r.samples(kind.holds)
	}
	return r.samples(func(b Ballot) bool {
		if b.Status == Refused {
			return len(r.Votes) > 0 && t.kinds.refusals.n >= r.Votes[0]
		}
		return b.finished() && (b.Tools == "" || t.kinds.tools[b.Tools].n >= t.kinds.noTool().n)
	})
}

// ToGroup lists the samples that a judge should sort by meaning, for
// [Result.Regroup]: the candidates that are not refusals. It is empty if there is
// no need, because one answer has over half of the samples, the samples
// declined, or there are fewer than two.
func (r Result) ToGroup() []int {
	if r.Declined || len(r.Votes) > 0 && 2*r.Votes[0] > r.Samples {
		return nil
	}
	samples := slices.DeleteFunc(r.Candidates(), func(i int) bool { return r.Ballots[i].Status == Refused })
	couldWin := func(i int) bool { return r.Ballots[i].Tools == r.Ballots[r.Winner].Tools }
	if len(samples) < 2 || !slices.ContainsFunc(samples, couldWin) {
		return nil
	}
	return samples
}

// Regroup counts the vote again, with groups of the samples of [Result.ToGroup] in
// place of their answers. A sample that is in no group stands alone. It is an
// error to name one twice, or one that was not to be grouped.
//
// Kinds still come first. A group is split by the tools that its samples call,
// and the winner comes from the largest group that calls the same tools as the
// winning kind. Answers that were not to be grouped keep their votes but cannot win.
func (r Result) Regroup(groups [][]int) (Result, error) {
	shown := r.ToGroup()
	if len(shown) == 0 {
		return Result{}, errors.New("the vote has no samples to group")
	}
	labels, err := labelSamples(shown, groups)
	if err != nil {
		return Result{}, err
	}
	t := r.recount()
	kind, _ := t.kinds.leader()

	var answers []count
	var winners []int
	r.Expected = 0
	for _, samples := range membersByLabel(t, labels) {
		answers = append(answers, count{len(samples), samples[0]})
		if r.expect != nil {
			matches := t.matcher(*r.expect)
			if slices.ContainsFunc(samples, func(i int) bool { return matches(r.Ballots[i]) }) {
				r.Expected += len(samples)
			}
		}
		if _, judged := labels[samples[0]]; !judged || r.Ballots[samples[0]].Tools != kind.tools {
			continue
		}
		// Of equal groups, the one with the count's own choice leads.
		if len(samples) > len(winners) || len(samples) == len(winners) && slices.Contains(samples, r.Winner) {
			winners = samples
		}
	}

	// Grouping can join answers with prose, but not with tool calls or refusals.
	contests := t.kinds.contests(kind)
	if kind.tools == "" {
		contests[0] = contest{t.kinds.answer.n + t.kinds.unanswered.n, t.kinds.refusals.n}
	}
	r.describe(answers, choice{sample: r.bestOf(winners), answer: count{len(winners), winners[0]}}, eitherTied(contests))
	return r, nil
}

// labelSamples gives each shown sample a number that it shares with its group.
func labelSamples(shown []int, groups [][]int) (map[int]int, error) {
	labels := make(map[int]int, len(shown))
	for i, sample := range shown {
		labels[sample] = len(groups) + i
	}
	for label, samples := range groups {
		for _, sample := range samples {
			switch earlier, known := labels[sample]; {
			case !known:
				return nil, fmt.Errorf("sample %d was not to be grouped", sample)
			case earlier < len(groups):
				return nil, fmt.Errorf("sample %d is named twice", sample)
			}
			labels[sample] = label
		}
	}
	return labels, nil
}

// membersByLabel returns the samples of each new group, the largest first, and of
// equal ones the earliest. An answer without a label stays in its group of the tally.
func membersByLabel(t *tally, labels map[int]int) [][]int {
	type key struct {
		label int
		tools string
		group count
	}
	members := map[key][]int{}
	for i, b := range t.ballots {
		if label, judged := labels[i]; judged {
			k := key{label: label, tools: b.Tools}
			members[k] = append(members[k], i)
		} else if b.Status == Answered {
			k := key{group: t.groupOf(b)}
			members[k] = append(members[k], i)
		}
	}
	return slices.SortedFunc(maps.Values(members), func(a, b []int) int { return cmp.Or(len(b)-len(a), a[0]-b[0]) })
}

// bestOf returns the winner of a vote among these samples alone.
func (r Result) bestOf(samples []int) int {
	ballots := make([]Ballot, len(samples))
	for i, sample := range samples {
		ballots[i] = r.Ballots[sample]
	}
	return samples[Replay(Rules{Samples: len(ballots)}, ballots).Winner]
}

func (r Result) recount() *tally {
	t := &tally{ballots: r.Ballots, values: map[string]value{}}
	for i := range r.Ballots {
		t.add(i)
	}
	return t
}
