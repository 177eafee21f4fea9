// Package dataset reads the questions of an evaluation.
//
// A JSON or CSV file becomes rows of named fields. Each row then becomes a
// request and a gold answer. A file that could be read in two ways is refused,
// with the flag that settles it.
package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/scproxy/scproxy/internal/eval/api"
)

// None is the name to give for the answer or choices field when there is none.
const None = "none"

// Options say how rows become requests. A field's name
// is in any letter case, and may be a path such as answer.aliases.
type Options struct {
	Model     string  // if empty, every row must name the same one
	API       api.API // if empty, the one that a row is written for, or else chat
	System    string  // for requests that have no system prompt
	MaxTokens int     // for requests that set no limit
	Template  *Template
	// AtProvider says that the calls go to the model's own provider, which may settle the API.
	AtProvider bool
	// AllowTools lists the types of hosted tool that may run once for each sample.
	AllowTools []string

	QuestionFields []string // joined by blank lines
	ChoicesFields  []string // one list, or a field for each option
	AnswerField    string
	AnswerIs       Reference // how a gold answer names an option; if empty, the file must show it
	AnyOf          bool      // a gold list holds alternatives
}

// A Set is the questions of one file.
type Set struct {
	Questions []Question
	Model     string // that of every request
	// Notes are sentences on how the file was read, and Ignored the fields that were not.
	Notes, Ignored []string
}

// A Question is one row of a data set.
type Question struct {
	Line    int // where its row starts in the file
	Request api.Request
	// Text and System are the request's last user message and its system prompt.
	Text, System string
	// Bare is set if the request holds nothing but those two.
	Bare bool
	// Greedy is set if it asks for temperature 0.
	Greedy bool
	// Gold lists the answers that count as right. It is empty if the row has none.
	Gold []string
}

// Load reads a data set in JSON, JSON Lines or CSV. An error names the line at fault.
func Load(path string, o Options) (*Set, error) {
	return load(path, func(data []byte) (*Set, error) { return parse(data, strings.ToLower(filepath.Ext(path)), o) })
}

// load puts the path before an error in the file's content.
func load[T any](path string, parse func([]byte) (*T, error)) (*T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func parse(data []byte, ext string, o Options) (*Set, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	start := strings.TrimSpace(text)
	if start == "" {
		return nil, errors.New("the file is empty")
	}
	r := &reader{Options: o, said: map[string]bool{}}
	var rows []*row
	looksLikeJSON := strings.ContainsAny(start[:1], "{[") && ext != ".csv" && ext != ".tsv"
	if looksLikeJSON || slices.Contains([]string{".jsonl", ".ndjson", ".json"}, ext) {
		rows, err = jsonRows(text, r)
	} else {
		rows, err = tableRows(text, o)
	}
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("the file has no questions")
	}
	return r.read(rows)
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
			return "", LineError(number, "this is not UTF-8 text: save the file as CSV or JSON Lines in UTF-8")
		}
	}
	return text, nil
}

// LineError blames a line of a file.
func LineError(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}
