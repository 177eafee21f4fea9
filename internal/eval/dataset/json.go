package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/observe"
)

// jsonRows also unwraps a file of the form {"examples": [...]}.
func jsonRows(text string, r *reader) ([]*row, error) {
	rows, err := splitJSON(text, 1)
	if err != nil || len(rows) != 1 {
		return rows, err
	}
	wrapper := rows[0]
	lists := slices.DeleteFunc(slices.Clone(wrapper.fields), func(f field) bool { return !f.value.IsArray() || !f.value.Get("0").IsObject() })
	own := wrapper.filled(r.sourceFields()...)
	if len(own) > 0 { // it is a row, unless it has no gold answer and holds other rows
		lists = slices.DeleteFunc(lists, func(f field) bool {
			return len(wrapper.filled(answerFields...)) > 0 || len(objectRow(f.value.Get("0"), 0).filled(r.sourceFields()...)) == 0
		})
	}
	switch {
	case len(lists) == 0:
		return rows, nil
	case len(own) > 0:
		return nil, LineError(wrapper.Line, "either %q is the one question, or %q holds the rows: remove the other (a prompt for all rows goes in --system or --request)", own[0], lists[0].name)
	case len(lists) > 1:
		return nil, LineError(wrapper.Line, "both %q and %q could hold the rows: save one of them as a file of its own", lists[0].name, lists[1].name)
	}
	list := wrapper.take(lists[0].name).Raw
	r.note("The rows are those in %q.", lists[0].name)
	r.ignoreUnread(wrapper)
	before, _, _ := strings.Cut(text, list)
	return splitJSON(list, 1+strings.Count(before, "\n"))
}

// syntaxError says what is wrong with JSON that starts on the given line, and where.
func syntaxError(text string, line int) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w, on line %d", err, line+strings.Count(text[:max(bad.Offset-1, 0)], "\n"))
	}
	return err
}

// splitJSON reads one object after another, or one array of them. The text starts on the given line.
func splitJSON(text string, line int) ([]*row, error) {
	var (
		rows    []*row
		decoder = json.NewDecoder(strings.NewReader(text))
		counted = 0
	)
	nextLine := func() int {
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], " \t\n,"))
		line += strings.Count(text[counted:start], "\n")
		counted = start
		return line
	}
	inArray := strings.HasPrefix(strings.TrimLeft(text, " \t\n"), "[")
	if inArray {
		_, _ = decoder.Token() // the bracket just seen
	}
	for decoder.More() {
		start := nextLine()
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, LineError(start, "this row is not valid JSON: %v", cmp.Or(syntaxError(text[counted:], start), err))
		}
		object := gjson.ParseBytes(raw)
		if !object.IsObject() {
			return nil, LineError(start, `a row must be an object such as {"question": "...", "answer": "..."}`)
		}
		if version := object.Get("version").Int(); version > observe.ReviewVersion && object.Get("vote_id").Exists() {
			return nil, LineError(start, "this review log is in format %d, from a newer scproxy: upgrade to read it", version)
		}
		rows = append(rows, objectRow(object, start))
	}
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return nil, LineError(line, "the array is not closed after this row")
		}
	}
	end := nextLine()
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, LineError(end, "there is stray text after the last row")
	}
	return rows, nil
}
