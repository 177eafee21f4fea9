package dataset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract"
)

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// lettered matches "C", "(c)" and "C. Elm".
var lettered = regexp.MustCompile(`(?s)^\(?([A-Za-z])(?:[.):]\s*(.*))?$`)

// optionColumn matches the first of a run of fields with one option each, such as A, option_a or choice1.
var optionColumn = regexp.MustCompile(`(?i)^((option|choice|op|ending|sol)[ _-]?[a01]|answer[ _-]?a|a)$`)

// choices are the options of a multiple-choice question.
type choices struct {
	fields []string
	texts  []string
	labels []string // the file's own names for them, if it has any
}

// readChoices reads the named fields, or else those that the row seems to have.
func readChoices(row *row, fields []string) choices {
	if slices.Equal(fields, []string{None}) {
		return choices{}
	}
	if len(fields) == 0 {
		if fields = row.filled(choicesFields...); len(fields) > 1 {
			row.fail("both %q and %q could be the options: name one with --choices-field", fields[0], fields[1])
		} else if len(fields) == 0 {
			fields = optionColumns(row)
		}
	}
	c := choices{fields: fields}
	for _, name := range fields {
		switch value := row.take(name); {
		case !value.Exists():
			row.fail("--choices-field names %q, and this row has no such field", name)
		case len(fields) > 1:
			c.texts = append(c.texts, strings.TrimSpace(textOf(value)))
		case !empty(value) && !c.readList(unquoted(value)):
			row.fail(`%q is not a list of options: write it in JSON, as in ["red", "green"], or add --choices-field %s`, name, None)
		}
	}
	for len(c.texts) > 0 && c.texts[len(c.texts)-1] == "" { // this question has fewer options than others
		c.texts = c.texts[:len(c.texts)-1]
	}
	if len(c.texts) > len(letters) {
		row.fail("there are %d options, and only %d letters for them", len(c.texts), len(letters))
		return choices{}
	}
	c.dropLetters()
	return c
}

// optionColumns finds a run such as A, B, C, D. A bare a and b may be any two values, so those take three.
func optionColumns(row *row) []string {
	for _, f := range row.fields {
		if !optionColumn.MatchString(f.name) {
			continue
		}
		prefix, mark := f.name[:len(f.name)-1], f.name[len(f.name)-1]
		if mark == '1' && row.peek(prefix+"0").Exists() {
			continue
		}
		var run []string
		for ; row.peek(prefix + string(mark)).Exists(); mark++ {
			run = append(run, prefix+string(mark))
		}
		if len(run) > 2 || len(run) == 2 && prefix != "" {
			return run
		}
	}
	return nil
}

// readList reads ["x", "y"], [{"label": "A", "text": "x"}], {"label": ["A"], "text": ["x"]} or {"A": "x"}.
func (c *choices) readList(list gjson.Result) bool {
	texts, labels := list, gjson.Result{}
	switch {
	case list.IsObject() && list.Get("text").IsArray():
		texts, labels = list.Get("text"), list.Get("label")
	case list.IsObject():
		texts, labels = list.Get("@values"), list.Get("@keys")
	case list.Get("0.text").Exists():
		texts, labels = list.Get("#.text"), list.Get("#.label")
	}
	for _, text := range texts.Array() {
		if text.Type == gjson.JSON {
			return false
		}
		c.texts = append(c.texts, strings.TrimSpace(textOf(text)))
	}
	for _, label := range labels.Array() {
		c.labels = append(c.labels, textOf(label))
	}
	// Longer keys are settings, not the names of options.
	return texts.IsArray() && (c.labels == nil || len(c.labels) == len(c.texts) && len(c.labels[0]) <= len("(A)"))
}

// dropLetters takes "A) " and so on off options that all start that way.
func (c *choices) dropLetters() {
	bare := make([]string, len(c.texts))
	for i, text := range c.texts {
		m := lettered.FindStringSubmatch(text)
		if m == nil || !strings.EqualFold(m[1], letter(i)) || m[2] == "" {
			return
		}
		bare[i] = m[2]
	}
	c.texts = bare
}

func letter(index int) string { return letters[index : index+1] }

func (c choices) line(at int) string { return letter(at) + ". " + c.texts[at] }

func (c choices) lines() string {
	lines := make([]string, len(c.texts))
	for i := range lines {
		lines[i] = c.line(i)
	}
	return strings.Join(lines, "\n")
}

// after returns the question with the options under it.
func (c choices) after(question string) string {
	if len(c.texts) == 0 {
		return question
	}
	return question + "\n" + c.lines()
}

// readFrom reports whether a path leads to or into the options.
func (c choices) readFrom(path string) bool {
	return slices.ContainsFunc(c.fields, func(name string) bool {
		return strings.HasPrefix(strings.ToLower(path)+".", strings.ToLower(name)+".")
	})
}

// A Reference is a way for a gold answer to name an option.
type Reference string

// The ways to name an option.
const (
	ByLetter   Reference = "letter" // or the file's own label
	ByText     Reference = "text"
	ByIndex    Reference = "index"    // from 0
	ByPosition Reference = "position" // from 1; tried only for fields such as option1
)

// find returns the option that the gold answer names in that way, or -1.
func (c choices) find(gold string, by Reference) int {
	switch by {
	case ByText:
		if at := slices.Index(c.texts, gold); at >= 0 {
			return at
		}
		return indexFold(c.texts, gold)
	case ByLetter:
		m := lettered.FindStringSubmatch(gold)
		if at := indexFold(c.labels, gold); at >= 0 || m == nil {
			return at
		}
		if at := strings.Index(letters, strings.ToUpper(m[1])); at < len(c.texts) && (m[2] == "" || m[2] == c.texts[at]) {
			return at
		}
		return -1
	}
	at, err := strconv.Atoi(strings.TrimSuffix(gold, ".0")) // pandas writes 2.0 in a column with gaps
	if by == ByPosition {
		at--
	}
	if err != nil || at < 0 || at >= len(c.texts) || slices.Contains(c.labels, gold) {
		return -1
	}
	return at
}

// fitting returns those of the ways in which the gold answer names an option.
func (c choices) fitting(gold string, ways []Reference) []Reference {
	return slices.DeleteFunc(slices.Clone(ways), func(by Reference) bool { return c.find(gold, by) < 0 })
}

// spellings returns what a model may answer to pick an option: its letter, its
// line, and its text unless that could be taken for another option.
func (c choices) spellings(at int) []string {
	text := c.texts[at]
	spellings := []string{letter(at), c.line(at)}
	others := slices.Concat(c.texts[:at], c.texts[at+1:])
	if lettered.MatchString(text) || slices.ContainsFunc(others, func(other string) bool { return sameAnswer(text, other) }) {
		return spellings
	}
	return append(spellings, text)
}

// sameAnswer reports whether a vote could count two texts as one, as it does 1/2 and 0.5, or 12 and 12 km.
func sameAnswer(a, b string) bool {
	first, ok := extract.Options{}.Parse(a)
	second, _ := extract.Options{}.Parse(b)
	return strings.EqualFold(a, b) || ok && first.Ballot().Joins(second.Ballot())
}

func indexFold(list []string, text string) int {
	return slices.IndexFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}
