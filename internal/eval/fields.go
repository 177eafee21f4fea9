package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/vote"
)

// A Field is how one field of the structured gold answers fares. A field in a
// list, such as items.*.qty, is right only if it is right in every item.
type Field struct {
	Path      string  `json:"path"`
	Questions int     `json:"questions"` // those whose gold answer or samples fill it
	InGold    bool    `json:"in_gold"`   // whether any gold answer does
	Baseline  float64 `json:"baseline"`
	Accuracy  float64 `json:"accuracy"`
	// Disputed is the share of votes whose verdict would list the field.
	Disputed float64 `json:"disputed"`
	// ErrorsFound is the share of its wrong values that would be listed. AUROC is how
	// often a wrong value has less agreement than a right one, with 0.5 for chance.
	ErrorsFound *float64 `json:"errors_found,omitempty"`
	AUROC       *float64 `json:"auroc,omitempty"`
}

// scoreFields compares each sample with a structured gold answer. It returns
// the paths that any of them fills, and those that the gold answer fills.
func scoreFields(g gold, samples []*Sample) (all, inGold []string) {
	answers := filter(g.answers, func(b vote.Ballot) bool { return b.Fields != nil })
	if len(answers) == 0 {
		return nil, nil
	}
	// Of several gold answers, the one closest to a sample scores it.
	for _, s := range samples {
		best := math.Inf(1)
		for _, answer := range answers {
			wrong, sameKind := differences(answer, s.ballot)
			distance := float64(len(wrong))
			if !sameKind {
				distance = math.MaxFloat64
			}
			if distance < best {
				best, s.wrongFields = distance, wrong
			}
		}
		if s.right {
			s.wrongFields = nil
		}
		all = append(all, s.wrongFields...)
	}
	// Take the paths from a gold answer of the samples' kind, so that they start with a tool's name if the samples call it.
	answer := answers[max(slices.IndexFunc(answers, func(b vote.Ballot) bool {
		return slices.ContainsFunc(samples, func(s *Sample) bool { return s.ballot.Fields != nil && s.ballot.Tools == b.Tools })
	}), 0)]
	inGold, _ = differences(answer, vote.Ballot{})
	all = sortedSet(append(all, inGold...))
	for _, s := range samples {
		s.fieldScore = 1 - float64(len(s.wrongFields))/float64(max(len(all), 1))
	}
	return all, inGold
}

// differences returns the paths at which a sample differs from a gold answer, and
// whether it is of the same kind. If it is not, every field of the gold answer is wrong.
func differences(answer, sample vote.Ballot) (paths []string, sameKind bool) {
	disputes := func(mine, other vote.Ballot) []vote.Dispute {
		return vote.Result{Ballots: []vote.Ballot{mine, other}, Samples: 2}.Disputed()
	}
	var found []vote.Dispute
	if sameKind = sample.Status == vote.Answered && sample.Fields != nil && sample.Tools == answer.Tools; sameKind {
		found = slices.Concat(disputes(answer, sample), disputes(sample, answer)) // the second finds extra items in lists
	}
	// Disputes past the limit are not listed, so any field may be among them.
	if !sameKind || len(found) >= vote.MaxDisputes {
		found = append(found, disputes(answer, vote.Ballot{Status: vote.Answered, Tools: answer.Tools})...)
	}
	for _, d := range found {
		paths = append(paths, withoutIndexes(d.Path))
	}
	// Drop the path of a list if the paths of its items' fields are there too.
	all := sortedSet(paths)
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		at, _ := slices.BinarySearch(all, path+".")
		return at < len(all) && strings.HasPrefix(all[at], path+".")
	}), sameKind
}

// withoutIndexes turns items.2.qty into items.*.qty, which is how ignore= takes it.
func withoutIndexes(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		if step != "" && strings.Trim(step, "0123456789") == "" {
			steps[i] = "*"
		}
	}
	return strings.Join(steps, ".")
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

func has(sorted []string, item string) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// fieldTotals sums each field's figures over the questions.
type fieldTotals map[string]*fieldTotal

type fieldTotal struct {
	questions int
	inGold    bool
	baseline  float64
	// right and wrong count votes by the field's agreement, in hundredths. The last entry is for undisputed ones.
	right, wrong [101]int
}

// add counts one question and its votes.
func (totals fieldTotals) add(q *item, votes []replayedVote) {
	agreements := make([]map[string]int, len(votes))
	for i, v := range votes {
		agreements[i] = map[string]int{}
		for _, d := range slices.Backward(v.Disputed()) { // the weakest of a list's items is set last
			agreements[i][withoutIndexes(d.Path)] = int(100 * d.Share)
		}
	}
	for _, path := range q.fields {
		t := cmp.Or(totals[path], &fieldTotal{})
		totals[path] = t
		t.questions++
		t.inGold = t.inGold || has(q.goldFields, path)
		right := countIf(q.baseline, func(s *Sample) bool { return !has(s.wrongFields, path) })
		t.baseline += float64(right) / float64(len(q.baseline))
		list, _, _ := strings.Cut(path, ".*")
		for i, v := range votes {
			level, disputed := agreements[i][path]
			if !disputed {
				level, disputed = agreements[i][list]
			}
			if !disputed && v.returned.ballot.Status == vote.Answered {
				level = 100
			}
			if has(v.returned.wrongFields, path) {
				t.wrong[level]++
			} else {
				t.right[level]++
			}
		}
	}
}

// measureFields returns how each field fares under the rules, the least accurate first.
func measureFields(questions []*item, rules vote.Rules) (list []Field) {
	totals := fieldTotals{}
	for _, q := range questions {
		if len(q.fields) > 0 {
			totals.add(q, q.votes(rules))
		}
	}
	for path, t := range totals {
		var right, wrong int
		var ordered float64 // pairs of a wrong and a right value in which the wrong one has less agreement
		for level := range t.right {
			ordered += float64(t.right[level]) * (float64(wrong) + float64(t.wrong[level])/2)
			right, wrong = right+t.right[level], wrong+t.wrong[level]
		}
		f := Field{
			Path: path, Questions: t.questions, InGold: t.inGold, Baseline: round(t.baseline / float64(t.questions)),
			Accuracy: ratio(right, right+wrong), Disputed: ratio(right+wrong-t.right[100]-t.wrong[100], right+wrong),
		}
		if wrong > 0 {
			f.ErrorsFound = new(ratio(wrong-t.wrong[100], wrong))
		}
		if wrong > 0 && right > 0 {
			f.AUROC = new(round(ordered / float64(right) / float64(wrong)))
		}
		list = append(list, f)
	}
	slices.SortFunc(list, func(a, b Field) int { return cmp.Or(cmp.Compare(a.Accuracy, b.Accuracy), cmp.Compare(a.Path, b.Path)) })
	return list
}
