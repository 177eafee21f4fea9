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
func (r *reader) draft(row *row) (d draft) {
	switch name := bodyField(row); {
	case r.Template != nil:
		filled := r.Template.fill(row, r.note)
		if filled.Get("body").IsObject() { // a line of a batch file
			return draft{body: filled.Get("body"), url: filled.Get("url").Str}
		}
		return draft{body: filled}
	case name != "" && len(r.QuestionFields) == 0:
		r.note("The request is %q.", name)
		row.take("method")
		d.body, d.url = unquoted(row.take(name)), row.take("url").Str
		if name == "params" && row.peek("custom_id").Exists() { // a line of Anthropic's batch file
			d.likely = api.Messages
		}
		return d
	}
	members := parameters(row)
	if d.body = object(members); row.peek("input").Exists() && d.body.Get("reasoning").Exists() {
		d.likely = api.Responses
	}
	if names := row.filled(systemFields...); len(names) > 0 && row.peek(names[0]).Type == gjson.String && !d.body.Get("system").Exists() {
		d.system = strings.TrimSpace(row.take(names[0]).Str)
	}
	names := r.QuestionFields
	if len(names) == 0 {
		names = promptFields(row)
	}
	if len(names) == 1 && isConversation(unquoted(row.peek(names[0]))) {
		d.body = object(slices.Insert(members, 0, member("messages", r.readMessages(row, names[0]))))
	} else {
		d.question = r.readQuestion(row, names)
	}
	return d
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

// readMessages returns the JSON of the conversation in a field.
func (r *reader) readMessages(row *row, name string) string {
	list := unquoted(row.take(name))
	if list.Get("@reverse.0.role").Str == "assistant" && r.AnswerField == "" && len(row.filled(answerFields...)) == 0 {
		row.fail(`the last message is the assistant's, as in a fine-tuning file: move its text to "answer", or to send it as it is add --answer-field %s`, None)
	}
	r.note("The messages are %q.", name)
	return list.Raw
}

// readQuestion joins the texts of some fields, and puts any options under them.
func (r *reader) readQuestion(row *row, names []string) string {
	var parts []string
	for _, name := range names {
		value := row.take(name)
		if !value.Exists() {
			row.fail("--question-field names %q, and this row has no such field", name)
		}
		for _, item := range value.Array() { // a list of passages, or the one value
			if text := strings.TrimSpace(textOf(item)); text != "" {
				parts = append(parts, text)
			}
		}
	}
	if len(parts) == 0 {
		row.fail("%q is missing or empty", names[0])
	}
	r.note(`The question is "%s".`, strings.Join(slices.Concat(names, row.choices.fields), `", then "`))
	return row.choices.after(strings.Join(parts, "\n\n"))
}

// promptFields returns the field with the row's messages, or those that make up its question.
func promptFields(row *row) []string {
	names := row.filled(slices.Concat([]string{"messages"}, questionFields)...)
	if len(names) == 0 {
		for _, f := range row.fields {
			names = append(names, f.name)
		}
		row.fail(`"question" is missing or empty: name the field that holds it with --question-field (this row has: %.200s)`, strings.Join(names, ", "))
		return []string{"question"}
	}
	name, value := names[0], row.peek(names[0])
	switch list := unquoted(value); {
	case isConversation(list):
		for _, other := range slices.Concat(names[1:], row.filled(contextFields...)) {
			if text := row.peek(other); text.Type == gjson.String && !mentions(list, strings.TrimSpace(text.Str)) {
				row.fail("%q is not in %q: put it there, or to leave it out add --question-field %[2]s", other, name)
			}
		}
		return names[:1]
	case name == "messages":
		row.fail(`"messages" must be a list in JSON, such as [{"role": "user", "content": "..."}]`)
	case value.Type != gjson.String:
		row.fail(`%q must be a string or a list of messages: if it is a whole column, save the file in rows (orient="records" in pandas), and otherwise write a --request template`, name)
	}
	row.checkNotPython(name, "[{'")
	for _, other := range row.filled(promptParts...) {
		part := row.peek(other)
		if _, isParameter := asParameter(other, part); other != name && !isParameter && !strings.Contains(value.Str, textOf(part)) {
			row.fail("%q may be part of the prompt: to send it add --question-field %[1]s,%[2]s or write a --request template, and to leave it out add --question-field %[2]s", other, name)
		}
	}
	return append(row.filled(contextFields...), name)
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
