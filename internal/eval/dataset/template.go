package dataset

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

var (
	placeholder = regexp.MustCompile(`\{\{ *([\pL\pN_][\pL\pN_. -]*?) *\}\}`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// A Template is a request in JSON, in which {{name}} stands for a row's field:
// for its text inside a string, and for its JSON value outside one.
type Template struct {
	// The template is literals[0], names[0], literals[1] and so on.
	literals, names []string
	inString        []bool
}

// LoadTemplate reads a template from a file.
func LoadTemplate(path string) (*Template, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parseTemplate(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func parseTemplate(data []byte) (*Template, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	if blanked := placeholder.ReplaceAllString(text, "0"); !gjson.Valid(blanked) || !gjson.Parse(blanked).IsObject() {
		return nil, errors.New(`the request must be one JSON object, such as {"messages": [{"role": "user", "content": "{{question}}"}]}`)
	}
	t, end := &Template{}, 0
	quoted := jsonString.FindAllStringIndex(text, -1)
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		for len(quoted) > 0 && quoted[0][1] <= at[0] {
			quoted = quoted[1:]
		}
		t.literals, t.names = append(t.literals, text[end:at[0]]), append(t.names, text[at[2]:at[3]])
		t.inString, end = append(t.inString, len(quoted) > 0 && quoted[0][0] < at[0]), at[1]
	}
	if len(t.names) == 0 {
		return nil, errors.New("the request has no {{name}} in it, so it would be the same for every row")
	}
	t.literals = append(t.literals, text[end:])
	return t, nil
}

// fill returns the request for a row. Its options are written as lettered lines
// where the template names them, and otherwise after {{question}}.
func (t *Template) fill(row *row, c choices, r *remarks) (gjson.Result, error) {
	placesChoices := slices.ContainsFunc(t.names, c.readFrom)
	var out strings.Builder
	for i, name := range t.names {
		value := row.take(name)
		if !value.Exists() {
			return value, row.errorf("--request has {{%s}}, and this row has no such field", name)
		}
		if empty(value) {
			r.note("Some rows leave {{%s}} empty.", name)
		}
		text := textOf(value)
		switch {
		case len(c.fields) == 1 && strings.EqualFold(name, c.fields[0]):
			text = c.lines()
		case !placesChoices && slices.Contains(questionFields, strings.ToLower(name)):
			text = c.after(text)
		}
		out.WriteString(t.literals[i])
		if row.separator != 0 {
			value = unquoted(value)
		}
		switch escaped := jsonedit.Quote(text); {
		case t.inString[i]:
			out.WriteString(escaped[1 : len(escaped)-1])
		case value.Type == gjson.String:
			out.WriteString(escaped)
		default:
			out.WriteString(value.Raw)
		}
	}
	out.WriteString(t.literals[len(t.names)])
	return gjson.Parse(out.String()), nil
}
