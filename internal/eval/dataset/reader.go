package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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

// An entry is a question whose gold answer may yet have to be matched to its options.
type entry struct {
	Question
	row     *row
	choices choices
}

func (r *reader) read(rows []*row) (*Set, error) {
	entries := make([]entry, len(rows))
	for i, row := range rows {
		var err error
		if entries[i], err = r.readRow(row); row.repeated != "" {
			err = row.errorf("%q appears twice: keep one", row.repeated)
		}
		if err != nil {
			return nil, err
		}
		r.ignoreUnread(row)
	}
	if err := r.checkForMissedGold(entries); err != nil {
		return nil, err
	}
	if err := r.matchGoldToChoices(entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		r.set.Questions = append(r.set.Questions, e.Question)
	}
	return &r.set, nil
}

// question turns a draft into the request that will be sent.
func (r *reader) question(d draft) (Question, error) {
	if err := r.settleModel(gjson.Parse(d.get("model")).Str); err != nil {
		return Question{}, err
	}
	chosen := r.API
	if chosen == "" && r.AtProvider {
		chosen = api.OfModel(r.set.Model)
	}
	a, err := d.api(chosen)
	if err != nil {
		return Question{}, err
	}
	bare := d.question != ""
	for _, m := range d.members {
		switch {
		case slices.Contains(deliveryParameters, m.name):
			r.note("The parameter %q is not sent.", m.name)
		case slices.Contains(answerFields, m.name):
			return Question{}, fmt.Errorf("%q is inside the request, and would be sent: move it out, to the top of the row", m.name)
		case m.name != "model":
			bare = false
		}
	}
	request := d.request(a, r.set.Model).WithLimit(r.MaxTokens)
	parsed, err := request.Parse()
	if err != nil {
		return Question{}, err
	}
	if err := parsed.CheckRepeatable(r.AllowTools); err != nil {
		return Question{}, fmt.Errorf("this request cannot be sampled several times, because %w", err)
	}
	if err := checkConversation(a, parsed); err != nil {
		return Question{}, err
	}
	system := d.system
	if system == "" && parsed.Prompt().System == "" {
		system = r.System
	} else if r.System != "" {
		r.note("--system is not sent with requests that have a system prompt of their own.")
	}
	if system != "" {
		request = request.Vary(dialect.Variation{Instruction: system})
		if parsed, err = request.Parse(); err != nil {
			return Question{}, err
		}
	}
	prompt := parsed.Prompt()
	return Question{
		Request: request, Text: prompt.Question, System: prompt.System, Greedy: parsed.Greedy(),
		Bare: bare && parsed.MaxOutputTokens == 0,
	}, nil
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

// checkConversation finds mistakes that a lenient server would answer instead of refusing.
func checkConversation(a api.API, request *dialect.Request) error {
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

func (r *reader) readRow(row *row) (e entry, err error) {
	e.row = row
	if e.choices, err = readChoices(row, r.ChoicesFields); err != nil {
		return e, err
	}
	d, err := r.draft(row, e.choices)
	if err != nil {
		return e, err
	}
	if e.Question, err = r.question(d); err != nil {
		return e, row.errorf("%v", err)
	}
	e.Line = row.line
	if len(e.choices.texts) > 0 && !strings.Contains(e.System+e.Text, e.choices.texts[0]) {
		return e, row.errorf("the request does not show the options in %q: put them in it, or add --choices-field %s", e.choices.fields[0], None)
	}
	e.Gold, err = r.readGold(row, e.choices)
	return e, err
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
