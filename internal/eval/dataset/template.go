package dataset

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/eval/api"
)

var (
	placeholder         = regexp.MustCompile(`\{\{ *([\pL\pN_][\pL\pN_. -]*?) *\}\}`)
	stringOrPlaceholder = regexp.MustCompile(api.JSONString.String() + "|" + placeholder.String())
)

// A Template is a request in JSON, in which {{name}} stands for a row's field:
// for its text inside a string, and for its JSON value outside one.
type Template struct {
	text  string
	names []string // of its placeholders
}

// LoadTemplate reads a template from a file.
func LoadTemplate(path string) (*Template, error) { return load(path, parseTemplate) }

func parseTemplate(data []byte) (*Template, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	blanked := placeholder.ReplaceAllString(text, "0")
	if err := syntaxError(blanked, 1); err != nil || !gjson.Parse(blanked).IsObject() {
		return nil, errors.Join(errors.New(`the request must be one JSON object, such as {"messages": [{"role": "user", "content": "{{question}}"}]}`), err)
	}
	t := &Template{text: text}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		t.names = append(t.names, match[1])
	}
	if len(t.names) == 0 {
		return nil, errors.New("the request has no {{name}} in it, so it would be the same for every row")
	}
	return t, nil
}

// uses reports whether there is a template, and it has a placeholder for the field.
func (t *Template) uses(field string) bool { return t != nil && indexFold(t.names, field) >= 0 }

// fill returns the request for a row. Its options are written as lettered lines
// where the template names them, and otherwise after {{question}}.
func (t *Template) fill(row *row, note func(string, ...any)) gjson.Result {
	for _, name := range t.names {
		switch value := row.take(name); {
		case !value.Exists():
			row.fail("--request has {{%s}}, and this row has no such field", name)
		case empty(value):
			note("Some rows leave {{%s}} empty.", name)
		}
	}
	c := row.choices
	placesChoices := slices.ContainsFunc(t.names, c.readFrom)
	escapedText := func(match string) string {
		name := strings.Trim(match, "{ }")
		text := textOf(row.peek(name))
		switch {
		case len(c.fields) == 1 && strings.EqualFold(name, c.fields[0]):
			text = c.lines()
		case !placesChoices && slices.Contains(questionFields, strings.ToLower(name)):
			text = c.after(text)
		}
		quoted := jsonedit.Quote(text)
		return quoted[1 : len(quoted)-1]
	}
	return gjson.Parse(stringOrPlaceholder.ReplaceAllStringFunc(t.text, func(match string) string {
		if match[0] == '"' {
			return placeholder.ReplaceAllStringFunc(match, escapedText)
		}
		value := row.peek(strings.Trim(match, "{ }"))
		if row.separator != 0 {
			value = unquoted(value)
		}
		if value.Type == gjson.String {
			return `"` + escapedText(match) + `"`
		}
		return value.Raw
	}))
}
