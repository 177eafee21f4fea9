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

// readGold reads the answers that count as right for a row, as the file writes them.
func (r *reader) readGold(row *row) {
	name := r.goldField(row)
	if name == "" {
		return
	}
	r.note("The gold answer is %q.", name)
	value := row.take(name)
	values := []gjson.Result{value}
	anyOf := r.AnyOf || strings.EqualFold(name, "ideal") // OpenAI's evals define ideal that way
	switch list := unquoted(value); {
	case list.IsArray() && (anyOf || len(row.choices.texts) > 0 && len(list.Array()) == 1):
		r.note("Any item of a gold list counts as right.")
		if values = list.Array(); len(values) == 0 {
			row.Gold = []string{NoAnswer}
		}
	case list.IsArray() && list.Get("0").Type != gjson.JSON:
		r.note("A gold list is one answer. If it holds alternatives, add --any-of.")
		if len(list.Array()) == 1 { // both readings then mean the same
			values = append(values, list.Get("0"))
		}
	case anyOf:
		row.checkNotPython(name, "['")
	}
	row.checkNotPython(name, "{'", "[{'")
	for _, v := range values {
		if answer := goldText(row, name, v); answer != "" {
			row.Gold = append(row.Gold, answer)
		}
	}
}

// goldField returns the field that holds the row's gold answer, or "".
func (r *reader) goldField(row *row) string {
	if r.AnswerField == None {
		return ""
	}
	if r.AnswerField != "" {
		return cmp.Or(row.filled(r.AnswerField)...)
	}
	all := row.filled(answerFields...)
	names := slices.DeleteFunc(slices.Clone(all), r.Template.uses)
	if len(names) == 0 && len(all) > 0 {
		row.fail("--request shows the model {{%s}}, which would be the gold answer: take it out, or name the gold answer with --answer-field", all[0])
	}
	for _, other := range names {
		if textOf(row.take(other)) != textOf(row.peek(names[0])) {
			row.fail("%q and %q differ, and either could be the gold answer: name one with --answer-field", names[0], other)
		}
	}
	name := cmp.Or(names...)
	if name != "" && unquoted(row.peek(name+".aliases")).IsArray() {
		row.fail("%q has a list of aliases: to accept any of them add --answer-field %[1]s.aliases --any-of, or to compare the whole object --answer-field %[1]s", name)
	}
	return name
}

func goldText(row *row, name string, value gjson.Result) string {
	gold := strings.TrimSpace(textOf(value))
	// GSM8K's worked solutions end in "#### 72".
	if answer, found := strings.CutPrefix(gold[strings.LastIndexByte(gold, '\n')+1:], "#### "); found {
		gold = strings.TrimSpace(answer)
	}
	if strings.HasPrefix(name, "__expected") {
		if answer, found := strings.CutPrefix(gold, "equals:"); found {
			gold = strings.TrimSpace(answer)
		} else if assertion.MatchString(gold) {
			row.fail("%.60q is an assertion, and eval only compares answers: write the answer itself", gold)
		}
	}
	if row.separator != 0 && formulaError.MatchString(gold) {
		row.fail("the answer %q is a spreadsheet's error: correct it or leave it empty, or if it is the answer, save the file as JSON Lines", gold)
	}
	// Spreadsheets that separate with semicolons write 3.5 as 3,5, which no sample's 3.5 would match.
	if row.separator == ';' && decimalComma.MatchString(gold) && !thousandsComma.MatchString(gold) {
		row.fail("the answer %q could be a decimal or a list: write a decimal with a point, or a list with a space after the comma", gold)
	}
	return gold
}

// checkForMissedGold refuses a file that gave no gold answer, yet seems to have some.
func checkForMissedGold(rows []*row, answerField string) error {
	if answerField == None || slices.ContainsFunc(rows, func(r *row) bool { return len(r.Gold) > 0 }) {
		return nil
	}
	if answerField != "" {
		return fmt.Errorf("--answer-field names %q, and no row has a value for it", answerField)
	}
	for _, row := range rows {
		for _, name := range row.unread() {
			if likeGold.MatchString(name) {
				return LineError(row.Line, `no field is named "answer", but %q may hold the gold answer: add --answer-field %s, or --answer-field %s to measure stability`, name, answerFlags(row, name), None)
			}
		}
	}
	return nil
}

// answerFlags returns what has to follow --answer-field for it to read a field.
func answerFlags(row *row, name string) string {
	switch {
	case unquoted(row.peek(name + ".text")).IsArray():
		return name + ".text --any-of"
	case unquoted(row.peek(name)).IsArray():
		return name + " --any-of"
	case strings.Contains(name, " "):
		return `"` + name + `"`
	}
	return name
}

// references returns the ways of naming an option that fit every row, or all of
// them if the file mixes several. So 2 among the options 1, 2 and 3 is an index if other rows show that.
func references(rows []*row, given Reference) []Reference {
	if given != "" {
		return []Reference{given}
	}
	all := []Reference{ByLetter, ByText, ByIndex}
	if fields := rows[0].choices.fields; len(fields) > 1 && strings.HasSuffix(fields[0], "1") {
		all = append(all, ByPosition)
	}
	common := all
	for _, row := range rows {
		for _, gold := range row.Gold {
			if len(row.choices.fitting(gold, all)) > 0 {
				common = row.choices.fitting(gold, common)
			}
		}
	}
	if len(common) == 0 {
		return all
	}
	return common
}

// spellGold returns the ways that a model may spell the row's gold answers.
func (r *reader) spellGold(row *row, references []Reference) (spellings []string) {
	c := row.choices
	for _, gold := range row.Gold {
		switch ways := c.fitting(gold, references); {
		case len(c.texts) == 0 || len(ways) == 0 && Declines(gold):
			spellings = append(spellings, gold)
			if word := yesOrNo[strings.ToLower(gold)]; word != "" {
				spellings = append(spellings, word)
			}
		case len(ways) == 0:
			row.fail("the answer %.60q names none of the %d options: give a letter, an option's text or an index from 0, or add --answer-is position (from 1), --any-of (for a list) or --choices-field none", gold, len(c.texts))
		default:
			at := c.find(gold, ways[0])
			for _, by := range ways {
				if other := c.find(gold, by); other != at {
					row.fail("the answer %.60q is option %s by its %s, and %s by its %s: add --answer-is %[3]s or --answer-is %[5]s", gold, letter(at), ways[0], letter(other), by)
				}
			}
			r.note("The gold answer names an option by its %s.", strings.NewReplacer("index", "index from 0", "position", "position from 1").Replace(string(ways[0])))
			spellings = append(spellings, c.spellings(at)...)
		}
	}
	return spellings
}

// Declines reports whether a gold answer, such as "I don't know", says that there is no answer.
// A short mark, such as n/a or null, may only mean that nobody has filled the answer in.
func Declines(gold string) bool {
	_, answers := extract.Options{}.Parse(gold)
	return !answers && len(gold) > len("#N/A")
}
