package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract"
)

// NoAnswer is a gold answer for a question that the model should not answer.
const NoAnswer = "I don't know"

var (
	// likeGold matches the names that data sets give their gold answers.
	likeGold = regexp.MustCompile(`(?i)answer|label|gold|target|expected|truth|correct|solution|reference|ideal|^(output|completion|cop)$`)
	// assertion matches a cell of promptfoo's __expected column that holds a test, and not a value.
	assertion      = regexp.MustCompile(`^([a-z-]+(\([\d.]+\))?:|(not-)?(is|contains)-[a-z-]+$)`)
	decimalComma   = regexp.MustCompile(`^[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+$`)
	thousandsComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
	formulaError   = regexp.MustCompile(`^#[A-Z/0]+[!?]$`)
	yesOrNo        = map[string]string{"true": "yes", "false": "no"}
)

// readGold returns the answers that count as right for a row.
func (r *reader) readGold(row *row, c choices) ([]string, error) {
	name, err := r.goldField(row)
	if name == "" || err != nil {
		return nil, err
	}
	r.note("The gold answer is %q.", name)
	value := row.take(name)
	values := []gjson.Result{value}
	anyOf := r.AnyOf || strings.EqualFold(name, "ideal") // OpenAI's evals define ideal that way
	switch list := unquoted(value); {
	case list.IsArray() && (anyOf || len(c.texts) > 0 && len(list.Array()) == 1):
		r.note("Any item of a gold list counts as right.")
		if values = list.Array(); len(values) == 0 {
			return []string{NoAnswer}, nil
		}
	case list.IsArray() && list.Get("0").Type != gjson.JSON:
		r.note("A gold list is one answer. If it holds alternatives, add --any-of.")
		if len(list.Array()) == 1 { // both readings then mean the same
			values = append(values, list.Get("0"))
		}
	case anyOf:
		err = row.checkNotPython(name, "['")
	}
	if err = cmp.Or(err, row.checkNotPython(name, "{'", "[{'")); err != nil {
		return nil, err
	}
	var answers []string
	for _, v := range values {
		answer, err := goldText(row, name, v)
		if err != nil {
			return nil, err
		}
		if answer != "" {
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

// goldField returns the field that holds the row's gold answer, or "".
func (r *reader) goldField(row *row) (string, error) {
	if r.AnswerField == None {
		return "", nil
	}
	if r.AnswerField != "" {
		return cmp.Or(row.filled(r.AnswerField)...), nil
	}
	all := row.filled(answerFields...)
	names := slices.DeleteFunc(slices.Clone(all), r.Template.uses)
	if len(names) == 0 && len(all) > 0 {
		return "", row.errorf("--request shows the model {{%s}}, which would be the gold answer: take it out, or name the gold answer with --answer-field", all[0])
	}
	for _, other := range names {
		if textOf(row.take(other)) != textOf(row.peek(names[0])) {
			return "", row.errorf("%q and %q differ, and either could be the gold answer: name one with --answer-field", names[0], other)
		}
	}
	name := cmp.Or(names...)
	if name != "" && unquoted(row.peek(name+".aliases")).IsArray() {
		return "", row.errorf("%q has a list of aliases: to accept any of them add --answer-field %[1]s.aliases --any-of, or to compare the whole object --answer-field %[1]s", name)
	}
	return name, nil
}

func goldText(row *row, name string, value gjson.Result) (string, error) {
	gold := strings.TrimSpace(textOf(value))
	// GSM8K's worked solutions end in "#### 72".
	if answer, found := strings.CutPrefix(gold[strings.LastIndexByte(gold, '\n')+1:], "#### "); found {
		gold = strings.TrimSpace(answer)
	}
	if strings.HasPrefix(name, "__expected") {
		if answer, found := strings.CutPrefix(gold, "equals:"); found {
			gold = strings.TrimSpace(answer)
		} else if assertion.MatchString(gold) {
			return "", row.errorf("%.60q is an assertion, and eval only compares answers: write the answer itself", gold)
		}
	}
	if row.separator != 0 && formulaError.MatchString(gold) {
		return "", row.errorf("the answer %q is a spreadsheet's error: correct it or leave it empty, or if it is the answer, save the file as JSON Lines", gold)
	}
	// Spreadsheets that separate with semicolons write 3.5 as 3,5, which no sample's 3.5 would match.
	if row.separator == ';' && decimalComma.MatchString(gold) && !thousandsComma.MatchString(gold) {
		return "", row.errorf("the answer %q could be a decimal or a list: write a decimal with a point, or a list with a space after the comma", gold)
	}
	return gold, nil
}

// checkForMissedGold refuses a file that gave no gold answer, yet seems to have some.
func (r *reader) checkForMissedGold(entries []entry) error {
	if r.AnswerField == None || slices.ContainsFunc(entries, func(e entry) bool { return len(e.Gold) > 0 }) {
		return nil
	}
	if r.AnswerField != "" {
		return fmt.Errorf("--answer-field names %q, and no row has a value for it", r.AnswerField)
	}
	for _, e := range entries {
		names := slices.DeleteFunc(e.row.unread(), func(name string) bool { return !likeGold.MatchString(name) })
		if len(names) == 0 {
			continue
		}
		flags := names[0]
		if list := cmp.Or(slices.DeleteFunc([]string{flags + ".text", flags}, func(path string) bool { return !unquoted(e.row.peek(path)).IsArray() })...); list != "" {
			flags = list + " --any-of"
		} else if strings.Contains(flags, " ") {
			flags = `"` + flags + `"`
		}
		return e.row.errorf(`no field is named "answer", but %q may hold the gold answer: add --answer-field %s, or --answer-field %s to measure stability`, names[0], flags, None)
	}
	return nil
}

// matchGoldToChoices replaces each gold answer by the ways that a model may spell it.
func (r *reader) matchGoldToChoices(entries []entry) error {
	ways := r.references(entries)
	for i, e := range entries {
		var spellings []string
		for _, gold := range e.Gold {
			if len(e.choices.texts) == 0 {
				spellings = append(spellings, gold)
				if word := yesOrNo[strings.ToLower(gold)]; word != "" {
					spellings = append(spellings, word)
				}
				continue
			}
			found, err := r.matchOption(e, gold, ways)
			if err != nil {
				return err
			}
			spellings = append(spellings, found...)
		}
		entries[i].Gold = spellings
	}
	return nil
}

// references returns the ways of naming an option that fit every row, or all of
// them if the file mixes several. So 2 among the options 1, 2 and 3 is an index if other rows show that.
func (r *reader) references(entries []entry) []Reference {
	if r.AnswerIs != "" {
		return []Reference{r.AnswerIs}
	}
	all := []Reference{ByLetter, ByText, ByIndex}
	if fields := entries[0].choices.fields; len(fields) > 1 && strings.HasSuffix(fields[0], "1") {
		all = append(all, ByPosition)
	}
	fitting := slices.Clone(all)
	for _, e := range entries {
		for _, gold := range e.Gold {
			if slices.ContainsFunc(all, func(by Reference) bool { return e.choices.find(gold, by) >= 0 }) {
				fitting = slices.DeleteFunc(fitting, func(by Reference) bool { return e.choices.find(gold, by) < 0 })
			}
		}
	}
	if len(fitting) == 0 {
		return all
	}
	return fitting
}

func (r *reader) matchOption(e entry, gold string, ways []Reference) ([]string, error) {
	ways = slices.DeleteFunc(slices.Clone(ways), func(by Reference) bool { return e.choices.find(gold, by) < 0 })
	if len(ways) == 0 {
		if Declines(gold) {
			return []string{gold}, nil
		}
		return nil, e.row.errorf("the answer %.60q names none of the %d options: give a letter, an option's text or an index from 0, or add --answer-is position (from 1), --any-of (for a list) or --choices-field none", gold, len(e.choices.texts))
	}
	at := e.choices.find(gold, ways[0])
	for _, by := range ways {
		if other := e.choices.find(gold, by); other != at {
			return nil, e.row.errorf("the answer %.60q is option %s by its %s, and %s by its %s: add --answer-is %[3]s or --answer-is %[5]s", gold, letter(at), ways[0], letter(other), by)
		}
	}
	r.note("The gold answer names an option by its %s.", strings.NewReplacer("index", "index from 0", "position", "position from 1").Replace(string(ways[0])))
	return e.choices.spellings(at), nil
}

// Declines reports whether a gold answer, such as "I don't know", says that there is no answer.
// A short mark, such as n/a or null, may only mean that nobody has filled the answer in.
func Declines(gold string) bool {
	_, answers := extract.Options{}.Parse(gold)
	return !answers && len(gold) > len("#N/A")
}
