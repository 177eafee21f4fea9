package dataset

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/eval/api"
)

// promptParts are fields that a model may need, and that have no usual place in a prompt.
var promptParts = []string{"input", "instruction", "prompt", "body", "text", "premise", "premises", "history", "table", "image", "images", "image_url"}

// draft collects what a row says of its request.
func (r *reader) draft(row *row, c choices) (d draft, err error) {
	switch name := bodyField(row); {
	case r.Template != nil:
		filled, err := r.Template.fill(row, c, r.note)
		if err != nil {
			return d, err
		}
		if d = wholeDraft(filled, ""); filled.Get("body").IsObject() { // a line of a batch file
			d = wholeDraft(filled.Get("body"), filled.Get("url").Str)
		}
		return d, nil
	case name != "" && len(r.QuestionFields) == 0:
		r.note("The request is %q.", name)
		row.take("method")
		d = wholeDraft(unquoted(row.take(name)), row.take("url").Str)
		if name == "params" && row.peek("custom_id").Exists() { // a line of Anthropic's batch file
			d.likely = api.Messages
		}
		return d, nil
	}
	if d.members, err = parameters(row); err != nil {
		return d, err
	}
	if row.peek("input").Exists() && d.has("reasoning") {
		d.likely = api.Responses
	}
	if names := row.filled(systemFields...); len(names) > 0 && row.peek(names[0]).Type == gjson.String && !d.has("system") {
		d.system = strings.TrimSpace(row.take(names[0]).Str)
	}
	err = r.readPrompt(row, c, &d)
	return d, err
}

// bodyField returns the field that holds a whole request, as in a batch file or the review log, or "".
func bodyField(row *row) string {
	for _, name := range bodyFields {
		body := unquoted(row.peek(name))
		if body.IsObject() && (body.Get("messages").Exists() || body.Get("input").Exists() || !empty(row.peek("url"))) {
			return name
		}
	}
	return ""
}

// readPrompt finds the row's messages, or else its question.
func (r *reader) readPrompt(row *row, c choices, d *draft) error {
	names := r.QuestionFields
	if len(names) == 0 {
		var err error
		if names, err = promptFields(row); err != nil {
			return err
		}
	}
	if list := unquoted(row.peek(names[0])); len(names) == 1 && isConversation(list) {
		if last := list.Get("@reverse.0"); last.Get("role").Str == "assistant" && r.AnswerField == "" && len(row.filled(answerFields...)) == 0 {
			return row.errorf(`the last message is the assistant's, as in a fine-tuning file: move its text to "answer", or to send it as it is add --answer-field %s`, None)
		}
		row.take(names[0])
		r.note("The messages are %q.", names[0])
		d.members = slices.Insert(d.members, 0, member{"messages", list.Raw})
		return nil
	}
	var parts []string
	for _, name := range names {
		value := row.take(name)
		if !value.Exists() {
			return row.errorf("--question-field names %q, and this row has no such field", name)
		}
		for _, item := range value.Array() { // a list of passages, or the one value
			if text := strings.TrimSpace(textOf(item)); text != "" {
				parts = append(parts, text)
			}
		}
	}
	if len(parts) == 0 {
		return row.errorf("%q is missing or empty", names[0])
	}
	r.note(`The question is "%s".`, strings.Join(slices.Concat(names, c.fields), `", then "`))
	d.question = c.after(strings.Join(parts, "\n\n"))
	return nil
}

// promptFields returns the field with the row's messages, or those that make up its question.
func promptFields(row *row) ([]string, error) {
	names := row.filled(slices.Concat([]string{"messages"}, questionFields)...)
	if len(names) == 0 {
		for _, f := range row.fields {
			names = append(names, f.name)
		}
		return nil, row.errorf(`"question" is missing or empty: name the field that holds it with --question-field (this row has: %.200s)`, strings.Join(names, ", "))
	}
	name, value := names[0], row.peek(names[0])
	if list := unquoted(value); isConversation(list) {
		for _, other := range slices.Concat(names[1:], row.filled(contextFields...)) {
			if text := row.peek(other); text.Type == gjson.String && !mentions(list, strings.TrimSpace(text.Str)) {
				return nil, row.errorf("%q is not in %q: put it there, or to leave it out add --question-field %[2]s", other, name)
			}
		}
		return names[:1], nil
	}
	if name == "messages" {
		return nil, row.errorf(`"messages" must be a list in JSON, such as [{"role": "user", "content": "..."}]`)
	}
	if value.Type != gjson.String {
		return nil, row.errorf(`%q must be a string or a list of messages: if it is a whole column, save the file in rows (orient="records" in pandas), and otherwise write a --request template`, name)
	}
	if err := row.checkNotPython(name, "[{'"); err != nil {
		return nil, err
	}
	for _, other := range row.filled(promptParts...) {
		if part := row.peek(other); other != name && !strings.Contains(value.Str, textOf(part)) && !isParameter(other, part) {
			return nil, row.errorf("%q may be part of the prompt: to send it add --question-field %[1]s,%[2]s or write a --request template, and to leave it out add --question-field %[2]s", other, name)
		}
	}
	return append(row.filled(contextFields...), name), nil
}

func isConversation(list gjson.Result) bool {
	return list.IsArray() && (list.Get("0.role").Exists() || list.Get("0.type").Exists())
}

// mentions reports whether any string within a JSON value holds the text.
func mentions(v gjson.Result, text string) bool {
	if v.Type != gjson.JSON {
		return strings.Contains(v.Str, text)
	}
	for _, item := range v.ForEach {
		if mentions(item, text) {
			return true
		}
	}
	return false
}
