package dataset

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxTitleRows = 50
	noSeparator  = '\x1f' // lets a lone column hold unquoted commas
)

// A table is the layout of a CSV file, as its header row gives it.
type table struct {
	separator rune
	columns   []string
	needed    int    // a row must have this many cells, to reach the answer column
	line      int    // of the header
	body      string // the text after it
}

func tableRows(text string, o Options) (rows []*row, err error) {
	t, found := findHeader(text, o)
	switch {
	case !found && (o.Template != nil || len(o.QuestionFields) > 0):
		return nil, LineError(1, "no column is named %q: the file needs a header row that names it", o.sourceFields()[0])
	case !found:
		return nil, LineError(1, `no column is named "question": start the file with a header row such as question,answer, or name the column with --question-field`)
	}
	reader := newReader(t.body, t.separator)
	for {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		line := t.line
		if bad, failed := errors.AsType[*csv.ParseError](err); failed {
			line += bad.StartLine
			if cells = t.withBareQuotes(t.body[start:reader.InputOffset()]); cells == nil || !errors.Is(err, csv.ErrBareQuote) {
				return nil, LineError(line, `the quotes in this row do not pair up: put the cell in quotes, and write a quote inside it as ""`)
			}
		} else {
			inBody, _ := reader.FieldPos(0)
			line += inBody
		}
		switch texts := trimmed(cells); {
		case strings.Trim(strings.Join(texts, ""), "-:") == "" || slices.EqualFunc(texts, t.columns, strings.EqualFold):
			// This is an empty row, the rule under a Markdown table's header, or the header again where files were joined.
		case len(cells) > len(t.columns) && strings.Join(texts[len(t.columns):], "") != "":
			return nil, LineError(line, "this row has %d cells and the header has %d: put quotes around text that holds %q", len(cells), len(t.columns), t.separator)
		case len(cells) < t.needed:
			// A short row may be a question with no answer. But it may also be a footer, or the start of a question
			// with an unquoted line break, whose other half would then be scored as if it were the whole.
			return nil, LineError(line, "this row ends before the answer column: remove it, or give it an empty cell by adding %q", t.separator)
		default:
			rows = append(rows, t.row(cells, line))
		}
	}
}

func (t table) row(cells []string, line int) *row {
	r := &row{Question: Question{Line: line}, separator: t.separator, fields: make([]field, len(t.columns))}
	for i, name := range t.columns {
		r.fields[i] = field{name: name, value: gjson.Result{Type: gjson.String}}
		if i < len(cells) {
			r.fields[i].value.Str = cells[i]
		}
	}
	return r
}

// findHeader looks past any title for the row, and the separator, that name the
// most known fields. One of them must be among the sources of a request.
func findHeader(text string, o Options) (best table, found bool) {
	sources, answers := o.sourceFields(), slices.Concat(answerFields, []string{o.AnswerField})
	known, most := slices.Concat(sources, answers, contextFields, choicesFields, systemFields), 0
	for number := 1; number <= maxTitleRows && text != ""; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, separator := range []rune{noSeparator, ',', ';', '\t', '|'} {
			cells, _ := newReader(line, separator).ReadAll() // a row that does not parse is no header
			if len(cells) == 0 {
				continue
			}
			columns := trimmed(cells[0])
			if named := len(columnsNamed(columns, known)); named > most && len(columnsNamed(columns, sources)) > 0 {
				best, most = table{separator: separator, columns: columns, line: number, body: text}, named
			}
		}
	}
	for _, at := range columnsNamed(best.columns, answers) {
		best.needed = at + 1
	}
	return best, most > 0
}

// columnsNamed returns the places of the columns that the names or paths lead to.
func columnsNamed(columns, names []string) (places []int) {
	for i, column := range columns {
		if column != "" && slices.ContainsFunc(names, func(name string) bool {
			root, _, _ := strings.Cut(name, ".")
			return strings.EqualFold(column, name) || strings.EqualFold(column, root)
		}) {
			places = append(places, i)
		}
	}
	return places
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// withBareQuotes reads one row that has a quote within an unquoted cell, as in
// 5" nails. A whole file read this loosely would let an unclosed quote swallow
// the rows after it, so it returns nil if a cell runs past the end of the row.
func (t table) withBareQuotes(text string) []string {
	reader := newReader(text, t.separator)
	reader.LazyQuotes = true
	cells, err := reader.Read()
	if err != nil || strings.HasSuffix(cells[len(cells)-1], "\n") {
		return nil
	}
	return cells
}

func trimmed(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.TrimSpace(cell)
	}
	return names
}
