package eval

import (
	"fmt"
	"slices"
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

// A cell is a value, with the heading of its column.
type cell struct{ name, value, meaning string }

// newTable has a row for each item. It leaves out the columns that would be empty.
func newTable[T any](items []T, marked int, cellsOf func(T) []cell) table {
	t, rows := table{Rows: make([][]string, len(items)), Marked: marked}, make([][]cell, len(items))
	for i, item := range items {
		rows[i] = cellsOf(item)
	}
	for column, c := range cellsOf(*new(T)) {
		if !slices.ContainsFunc(rows, func(row []cell) bool { return row[column].value != "" }) {
			continue
		}
		t.Columns = append(t.Columns, heading{c.name, c.meaning})
		for i, row := range rows {
			t.Rows[i] = append(t.Rows[i], row[column].value)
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

// optionTable shows plain votes of every size, and the other modes at the recommended and largest sizes.
func optionTable(s *Summary) table {
	largest := largestVote(s.Options).Size
	options := append([]Option{s.Off}, filter(s.Options, func(o Option) bool {
		return (o.Size > 1 || s.changesRequest) && (o.rules.Mode == vote.All || o.Size == largest || o.Size == s.choice.Size)
	})...)
	return newTable(options, slices.Index(options, s.choice), func(o Option) []cell {
		return []cell{
			{"Header", o.Header, "The value of X-Self-Consistency, before any --options. off is the baseline: the request as the app sends it."},
			{title(s.Measure), percent(o.Score.Value), measures[s.Measure].meaning},
			{"95% interval", fmt.Sprintf("%.1f to %.1f", 100*o.Score.Low, 100*o.Score.High), "Where the figure for all such questions probably lies."},
			{"Gain", onlyIf(o.Header != off, points(o.Gain.Value)), "Points over the baseline, on the same questions."},
			{"Fields", optional(o.FieldScore, func(e Estimate) string { return percent(e.Value) }), "The mean share of an answer's fields that are right."},
			{"Samples", fmt.Sprintf("%.1f", o.Samples), "The mean number drawn for a question. fast saves time, not samples: those that it cancels count in full."},
			{"Tokens", number(int(o.Tokens + 0.5)), "The mean input and output for a question, with the prompt counted once for each sample."},
			{"Per 1,000", optional(o.CostPerThousand, Dollars), "US dollars for a thousand questions."},
			{"Per fix", optional(o.CostPerErrorFixed, Dollars), "US dollars over the baseline for each error fixed, net of the errors that voting adds."},
			{"Ties", percent(o.Ties), "The share of votes whose whole answers tie, and that tie=error would refuse."},
		}
	})
}

func levelTable(s *Summary) table {
	return newTable(s.Agreement, slices.IndexFunc(s.Agreement, func(l Level) bool { return s.Guard != nil && l == s.Guard.Level }), func(l Level) []cell {
		return []cell{
			{"Agreement", fmt.Sprintf("%.1f", l.MinAgreement), "The returned answer's share of the samples, rounded down to a tenth."},
			{"Votes", percent(l.Share), "The share of votes at this level. A level with few is a rough guide."},
			{title(s.Measure), percent(l.Score), "That of the votes at this level."},
			{"Accepted", percent(l.Kept), "The share of votes that min-agreement at this level accepts. The others get a 422."},
			{"Their " + s.Measure, percent(l.KeptScore), "That of the accepted votes."},
			{"Errors refused", percent(l.ErrorsRefused), "The share of all " + measures[s.Measure].misses + " that it refuses."},
		}
	})
}

func fieldTable(s *Summary) table {
	return newTable(s.Fields[:min(len(s.Fields), maxFieldRows)], -1, func(f Field) []cell {
		return []cell{
			{"Field", shorten(strings.Join(strings.Fields(f.Path), " "), 60), "The least accurate come first. A field in a list is right only if it is right in every item."},
			{"Questions", number(f.Questions), "Those whose gold answer or samples fill the field."},
			{"Baseline", percent(f.Baseline), "How often the field is right with no vote."},
			{"Vote", percent(f.Accuracy), "How often it is right in the returned reply."},
			{"Disputed", percent(f.Disputed), "The share of votes whose verdict lists the field as disputed."},
			{"Errors found", optional(f.ErrorsFound, percent), "The share of its wrong values that are listed, and that a review of disputed fields would see."},
			{"AUROC", optional(f.AUROC, hundredths), "How often a wrong value has less agreement than a right one: 0.5 is chance, and 1 is always."},
		}
	})
}

func diagnosticTable(s *Summary) table {
	total := s.Questions * s.Samples
	share := func(part, whole int) string { return fmt.Sprintf("%s (%s)", number(part), percent(ratio(part, whole))) }
	return table{Marked: -1, Rows: filter([][]string{
		{"Questions tied on all samples", share(s.Ties, s.Questions)},
		{"Samples with no answer found", share(s.NoAnswer, total)},
		{"Samples cut off", share(s.CutOff, total)},
		{"Samples refused", share(s.Refused, total)},
		{"Samples with a broken tool call", onlyIf(s.BrokenCalls > 0, share(s.BrokenCalls, total))},
		{"Questions that no sample got right", onlyIf(s.Graded > 0, share(s.NeverRight, s.Graded))},
		{"Diversity, from 0 (copies) to 1", onlyIf(s.Samples > 1, hundredths(s.Diversity))},
		{"Tokens in these samples", number(s.InputTokens) + " in, " + number(s.OutputTokens) + " out"},
	}, func(row []string) bool { return row[1] != "" })}
}

func onlyIf(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}
