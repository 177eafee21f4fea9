package eval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/scproxy/scproxy/extract"
)

// A Question is one row of a data set.
type Question struct {
	Line   int // where its row starts in the file
	Text   string
	System string
	Gold   string // the right answer, or empty if the row has none
}

// Load reads a data set in JSON Lines or CSV. An error names the line at fault.
func Load(path string) ([]Question, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	questions, err := parse(data, strings.ToLower(filepath.Ext(path)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return questions, nil
}

func parse(data []byte, ext string) ([]Question, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	start := strings.TrimSpace(text)
	if start == "" {
		return nil, errors.New("the file is empty")
	}
	read := readTable
	looksLikeJSON := strings.ContainsAny(start[:1], "{[") && ext != ".csv" && ext != ".tsv"
	if looksLikeJSON || slices.Contains([]string{".jsonl", ".ndjson", ".json"}, ext) {
		read = readJSON
	}
	questions, err := read(text)
	if err == nil && len(questions) == 0 {
		err = errors.New("the file has no questions")
	}
	return questions, err
}

// decode returns the file as UTF-8 in which every line ends with a line feed.
func decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)) + "\n"
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", lineError(number, "this is not UTF-8 text: save the file as CSV or JSON Lines in UTF-8")
		}
	}
	return text, nil
}

// A row collects a question's fields, from either format.
type row struct {
	Question
	seen []string
}

// fieldName returns the field that a column or key stands for, or "" for none.
func fieldName(name string) string {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "question", "answer", "system":
		return name
	}
	return ""
}

func (r *row) set(field, value string) error {
	if slices.Contains(r.seen, field) {
		return lineError(r.Line, "%q appears twice: keep one", field)
	}
	r.seen = append(r.seen, field)
	switch value = strings.TrimSpace(value); field {
	case "question":
		r.Text = value
	case "system":
		r.System = value
	case "answer":
		r.Gold = finalAnswer(value)
	}
	return nil
}

func (r *row) finish() (Question, error) {
	if r.Text == "" {
		return Question{}, lineError(r.Line, `"question" is missing or empty`)
	}
	return r.Question, nil
}

// finalAnswer drops a worked solution that ends in "#### 72", as GSM8K's do.
func finalAnswer(gold string) string {
	last := gold[strings.LastIndexByte(gold, '\n')+1:]
	if answer, found := strings.CutPrefix(last, "#### "); found {
		return strings.TrimSpace(answer)
	}
	return gold
}

// distinct checks the gold answers and merges rows that ask the same thing,
// which would otherwise be paid for twice and count as independent evidence.
func distinct(questions []Question, options extract.Options) ([]Question, error) {
	type prompt struct{ system, text string }
	var (
		kept   []Question
		places = make(map[prompt]int, len(questions))
	)
	for _, q := range questions {
		gold, ok := options.Parse(q.Gold)
		if q.Gold != "" && !ok {
			return nil, lineError(q.Line, "%.60q cannot be read as an answer: correct it, leave it empty, or change from= or as=", q.Gold)
		}
		place, repeated := places[prompt{q.System, q.Text}]
		if !repeated {
			places[prompt{q.System, q.Text}] = len(kept)
			kept = append(kept, q)
			continue
		}
		first := &kept[place]
		first.Gold = cmp.Or(first.Gold, q.Gold)
		if earlier, _ := options.Parse(first.Gold); q.Gold != "" && !earlier.Ballot().Joins(gold.Ballot()) {
			return nil, lineError(q.Line, "this repeats the question on line %d, but its answer is %.60q, not %.60q", first.Line, q.Gold, first.Gold)
		}
	}
	return kept, nil
}

func lineError(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}
