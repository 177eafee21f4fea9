package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/vote"
)

// maxFieldRows bounds the table of fields. summary.json has them all.
const maxFieldRows = 40

// A table is text in columns, for the terminal and the report alike.
type table struct {
	Columns []heading
	Rows    [][]string
	Marked  int // the recommended row, or -1
}

type heading struct{ Name, Meaning string }

type column[T any] struct {
	heading
	cell func(T) string
}

// newTable has a row for each item. It leaves out the columns that would be empty.
func newTable[T any](items []T, marked int, columns ...column[T]) table {
	t := table{Rows: make([][]string, len(items)), Marked: marked}
	for _, c := range columns {
		if !slices.ContainsFunc(items, func(item T) bool { return c.cell(item) != "" }) {
			continue
		}
		t.Columns = append(t.Columns, c.heading)
		for i, item := range items {
			t.Rows[i] = append(t.Rows[i], c.cell(item))
		}
	}
	return t
}

// optional formats a figure that may be absent.
func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func scoreMeaning(s *Summary) string {
	if s.Measure == stability {
		return "How often two separate votes give the same answer."
	}
	return "How often the returned reply is the gold answer."
}

// optionTable shows plain votes of every size, and the other modes at the recommended and largest sizes.
func optionTable(s *Summary) table {
	largest := largestVote(s.Options).Size
	options := append([]Option{s.Off}, slices.DeleteFunc(slices.Clone(s.Options), func(o Option) bool {
		return o.Size == 1 && !s.changesRequest || o.Mode != vote.All.String() && o.Size != largest && o.Size != s.choice.Size
	})...)
	type col = column[Option]
	return newTable(options, slices.IndexFunc(options, func(o Option) bool { return o.Header == s.choice.Header }),
		col{heading{"Header", "The value of X-Self-Consistency, before any --options. off is the baseline: the request as the app sends it."},
			func(o Option) string { return o.Header }},
		col{heading{title(s.Measure), scoreMeaning(s)},
			func(o Option) string { return percent(o.Score.Value) }},
		col{heading{"95% interval", "Where the figure for all such questions probably lies."},
			func(o Option) string { return fmt.Sprintf("%.1f to %.1f", 100*o.Score.Low, 100*o.Score.High) }},
		col{heading{"Gain", "Points over the baseline, on the same questions."},
			func(o Option) string {
				if o.Header == off {
					return ""
				}
				return points(o.Gain.Value)
			}},
		col{heading{"Fields", "The mean share of an answer's fields that are right."},
			func(o Option) string {
				return optional(o.FieldScore, func(e Estimate) string { return percent(e.Value) })
			}},
		col{heading{"Samples", "The mean number drawn for a question. fast saves time, not samples: those that it cancels count in full."},
			func(o Option) string { return fmt.Sprintf("%.1f", o.Samples) }},
		col{heading{"Tokens", "The mean input and output for a question, with the prompt counted once for each sample."},
			func(o Option) string { return number(int(o.Tokens + 0.5)) }},
		col{heading{"Per 1,000", "US dollars for a thousand questions."},
			func(o Option) string { return optional(o.CostPerThousand, Dollars) }},
		col{heading{"Per fix", "US dollars over the baseline for each error fixed, net of the errors that voting adds."},
			func(o Option) string { return optional(o.CostPerErrorFixed, Dollars) }},
		col{heading{"Ties", "The share of votes that end in a tie."},
			func(o Option) string { return percent(o.Ties) }},
	)
}

func levelTable(s *Summary) table {
	type col = column[Level]
	return newTable(s.Agreement, slices.IndexFunc(s.Agreement, func(l Level) bool { return s.Guard != nil && l == s.Guard.Level }),
		col{heading{"Agreement", "The returned answer's share of the samples, rounded down to a tenth."},
			func(l Level) string { return fmt.Sprintf("%.1f", l.MinAgreement) }},
		col{heading{"Votes", "The share of votes at this level. A level with few is a rough guide."},
			func(l Level) string { return percent(l.Share) }},
		col{heading{title(s.Measure), "That of the votes at this level."},
			func(l Level) string { return percent(l.Score) }},
		col{heading{"Accepted", "The share of votes that min-agreement at this level accepts. The others get a 422."},
			func(l Level) string { return percent(l.Kept) }},
		col{heading{"Their " + s.Measure, "That of the accepted votes."},
			func(l Level) string { return percent(l.KeptScore) }},
		col{heading{"Errors refused", "The share of all " + wrongVotes(s) + " that it refuses."},
			func(l Level) string { return percent(l.ErrorsRefused) }},
	)
}

func wrongVotes(s *Summary) string {
	if s.Measure == stability {
		return "unstable votes"
	}
	return "wrong votes"
}

func fieldTable(s *Summary) table {
	type col = column[Field]
	return newTable(s.Fields[:min(len(s.Fields), maxFieldRows)], -1,
		col{heading{"Field", "The least accurate come first. A field in a list is right only if it is right in every item."},
			func(f Field) string { return shorten(strings.Join(strings.Fields(f.Path), " "), 60) }},
		col{heading{"Questions", "Those whose gold answer or samples fill the field."},
			func(f Field) string { return number(f.Questions) }},
		col{heading{"Baseline", "How often the field is right with no vote."},
			func(f Field) string { return percent(f.Baseline) }},
		col{heading{"Vote", "How often it is right in the returned reply."},
			func(f Field) string { return percent(f.Accuracy) }},
		col{heading{"Disputed", "The share of votes whose verdict lists the field as disputed."},
			func(f Field) string { return percent(f.Disputed) }},
		col{heading{"Errors found", "The share of its wrong values that are listed, and that a review of disputed fields would see."},
			func(f Field) string { return optional(f.ErrorsFound, percent) }},
		col{heading{"AUROC", "How often a wrong value has less agreement than a right one: 0.5 is chance, and 1 is always."},
			func(f Field) string {
				return optional(f.AUROC, func(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) })
			}},
	)
}

func diagnosticTable(s *Summary) table {
	t, total := table{Marked: -1}, s.Questions*s.Samples
	add := func(applies bool, name, value string) {
		if applies {
			t.Rows = append(t.Rows, []string{name, value})
		}
	}
	share := func(part, whole int) string { return fmt.Sprintf("%s (%s)", number(part), percent(ratio(part, whole))) }
	add(true, "Questions tied on all samples", share(s.Ties, s.Questions))
	add(true, "Samples with no answer found", share(s.NoAnswer, total))
	add(true, "Samples cut off", share(s.CutOff, total))
	add(true, "Samples refused", share(s.Refused, total))
	add(s.BrokenCalls > 0, "Samples with a broken tool call", share(s.BrokenCalls, total))
	add(s.Graded > 0, "Questions that no sample got right", share(s.NeverRight, s.Graded))
	add(s.Samples > 1, "Diversity, from 0 (copies) to 1", fmt.Sprintf("%.2f", s.Diversity))
	add(true, "Tokens in these samples", number(s.InputTokens)+" in, "+number(s.OutputTokens)+" out")
	return t
}
