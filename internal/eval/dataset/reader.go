package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval/api"
)

// The fields that are read without being named by a flag. Earlier names come first.
var (
	bodyFields     = []string{"body", "params", "request"}
	systemFields   = []string{"system", "system_prompt", "system prompt", "system-prompt"}
	questionFields = []string{"question.stem", "question", "input", "problem", "prompt", "query"}
	contextFields  = []string{"context", "contexts", "passage", "paragraph", "article", "document", "documents", "story"}
	choicesFields  = []string{"choices", "options", "question.choices", "endings"}
	answerFields   = []string{"answer", "ideal", "expected", "target", "answerKey"}
)

// A reader turns the rows of one file into questions.
type reader struct {
	Options
	set  Set
	said map[string]bool // the notes and ignored fields so far
}

func (r *reader) read(rows []*row) (*Set, error) {
	for _, row := range rows {
		row.choices = readChoices(row, r.ChoicesFields)
		if err := r.writeRequest(&row.Question, r.draft(row)); err != nil {
			row.fail("%v", err)
		}
		if c := row.choices; len(c.texts) > 0 && !strings.Contains(row.System+row.Text, c.texts[0]) {
			row.fail("the request does not show the options in %q: put them in it, or add --choices-field %s", c.fields[0], None)
		}
		r.readGold(row)
		if row.err != nil {
			return nil, row.err
		}
		r.ignoreUnread(row)
	}
	if err := checkForMissedGold(rows, r.AnswerField); err != nil {
		return nil, err
	}
	// Only the whole file can show how its gold answers name the options.
	ways := references(rows, r.AnswerIs)
	for _, row := range rows {
		if row.Gold = r.spellGold(row, ways); row.err != nil {
			return nil, row.err
		}
		r.set.Questions = append(r.set.Questions, row.Question)
	}
	return &r.set, nil
}

// writeRequest gives a question the request that will be sent for it.
func (r *reader) writeRequest(q *Question, d draft) error {
	if err := r.settleModel(d.body.Get("model").Str); err != nil {
		return err
	}
	chosen := r.API
	if chosen == "" && r.AtProvider {
		chosen = api.OfModel(r.set.Model)
	}
	a, err := d.api(chosen)
	if err != nil {
		return err
	}
	bare := d.question != ""
	for name := range d.body.ForEach {
		switch {
		case slices.Contains(deliveryParameters, name.Str):
			r.note("The parameter %q is not sent.", name.Str)
		case slices.Contains(answerFields, name.Str):
			return fmt.Errorf("%q is inside the request, and would be sent: move it out, to the top of the row", name.Str)
		case name.Str != "model":
			bare = false
		}
	}
	q.Request = d.request(a, r.set.Model).WithLimit(r.MaxTokens)
	parsed, err := q.Request.Parse()
	if err != nil {
		return err
	}
	if err := r.checkRequest(a, parsed); err != nil {
		return err
	}
	system := d.system
	if system == "" && parsed.Prompt().System == "" {
		system = r.System
	} else if r.System != "" {
		r.note("--system is not sent with requests that have a system prompt of their own.")
	}
	if system != "" {
		q.Request = q.Request.Vary(dialect.Variation{Instruction: system})
		if parsed, err = q.Request.Parse(); err != nil {
			return err
		}
	}
	prompt := parsed.Prompt()
	q.Text, q.System = prompt.Question, prompt.System
	q.Greedy, q.Bare = parsed.Greedy(), bare && parsed.MaxOutputTokens == 0
	return nil
}

// settleModel takes the model that a row names, if any. A set is for one model, since its scores are.
func (r *reader) settleModel(named string) error {
	r.set.Model = cmp.Or(r.set.Model, r.Model, named)
	switch {
	case r.Model == "" && named == "":
		return errors.New("this row names no model: add --model")
	case r.Model == "" && named != r.set.Model:
		return fmt.Errorf("this row is for the model %.60q, and those before it for %.60q: split the file, or put them all to one model with --model", named, r.set.Model)
	case named != "" && named != r.set.Model:
		r.note("The model %.60q is replaced by --model.", named)
	}
	return nil
}

// checkRequest finds what cannot be voted on, and mistakes that a lenient server would answer instead of refusing.
func (r *reader) checkRequest(a api.API, request *dialect.Request) error {
	if err := request.CheckRepeatable(r.AllowTools); err != nil {
		return fmt.Errorf("this request cannot be sampled several times, because %w", err)
	}
	conversation := request.Get(a.Conversation())
	if !conversation.HasElements() && (a != api.Responses || conversation.Text() == "" && !request.Has("prompt")) {
		return fmt.Errorf("the request has no list of %q (in a --request template, a list is {{name}} without quotes)", a.Conversation())
	}
	for _, message := range conversation.Elements() {
		if role := message.Get("role").Text(); strings.Trim(role, "abcdefghijklmnopqrstuvwxyz") != "" {
			return fmt.Errorf("%.60q is not a role: write it as the API does, such as user or assistant", role)
		}
	}
	return nil
}

// sourceFields returns the names of which a row needs one to make a request.
func (o Options) sourceFields() []string {
	switch {
	case o.Template != nil:
		return o.Template.names
	case len(o.QuestionFields) > 0:
		return o.QuestionFields
	}
	return slices.Concat(bodyFields, []string{"messages"}, questionFields)
}

func (r *reader) ignoreUnread(row *row) {
	for _, name := range row.unread() {
		r.sayOnce(&r.set.Ignored, name)
	}
}

func (r *reader) note(format string, args ...any) {
	r.sayOnce(&r.set.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) sayOnce(list *[]string, text string) {
	if !r.said[text] {
		r.said[text], *list = true, append(*list, text)
	}
}
