package find

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// field is an element, or a line such as "Age: 30" or "y = 2". If a line is none, all of it is the name.
type field struct {
	name, text string
	found      bool
}

func fieldOf(line string) field {
	i := strings.IndexAny(head(line, maxContext), ":=：")
	if i < 0 || strings.Count(line[:i], " ") > 4 || strings.HasPrefix(line[i:], "://") {
		return field{name: strings.Trim(line, "#*_- \r\n")}
	}
	return field{strings.Trim(line[:i], `#*_-$\[( `), strings.TrimSpace(strings.TrimLeft(line[i:], ":=：*")), true}
}

// isHeading reports a line that starts another section, as "Explanation:" and "Score:" do.
func isHeading(p passage, line string) bool {
	name := head(fieldOf(line).name, maxContext)
	return p.has(name, lexicon.Heading|keywordClasses) && len(p.words(name)) <= 2
}

// onlyExplains reports a name such as "Reason" or "Confidence score".
func onlyExplains(p passage, name string) bool {
	return isHeading(p, name) && p.Language.First(name).Class&(lexicon.Heading|keywordClasses) == lexicon.Heading
}

// isRecordLine reports a field with a short value, which neither sums up nor quotes another's answer.
func isRecordLine(p passage, line string) bool {
	const notFields = lexicon.Final | lexicon.Conclusion | lexicon.Numbered | lexicon.Copula | lexicon.Answer | lexicon.Label | lexicon.Attribution
	f := fieldOf(line)
	_, listed := value.CutBullet(line)
	return f.text != "" && !listed && !scan.Digit(scan.At(f.name, 0)) && !strings.ContainsAny(f.text, `=\`) && f.name != "A" && !isProse(p, f.text) && !p.words(f.name).Has(notFields)
}

var (
	explaining = scan.Words(`reasoning explanation rationale justification
		thought thoughts nextthought thinking thoughtprocess chainofthought reasoningsteps scratchpad`)
	separators = strings.NewReplacer("_", "", "-", "", " ", "")
	startTag   = regexp.MustCompile(`^<([\pL_][\pL\d_-]*)>`)
)

// FieldName returns a field's name in lower case and without separators.
func FieldName(name string) string { return separators.Replace(strings.ToLower(name)) }

// Explains reports a field that only explains the others, whatever they are.
func Explains(name string) bool { return explaining[FieldName(name)] }

// siblings returns the elements of a text that has nothing else but a line to introduce them.
func siblings(text string) (fields []field) {
	if intro := scan.UpTo(text, "\n"); strings.HasSuffix(intro, ":") && intro[0] != '<' {
		text = text[len(intro):]
	}
	for text = strings.TrimSpace(text); strings.HasPrefix(text, "<"); {
		m := startTag.FindStringSubmatch(head(text, maxTag))
		if m == nil {
			break
		}
		content, rest, closed := strings.Cut(text[len(m[0]):], "</"+m[1]+">")
		if fields, text = append(fields, field{name: m[1], text: strings.TrimSpace(content)}), strings.TrimSpace(rest); text == "" && closed {
			return fields
		}
	}
	return nil
}

// taggedFields finds a reply of elements, or DSPy's "[[ ## name ## ]]" fields.
func taggedFields(p passage) (Finding, bool) {
	fields := siblings(p.text)
	if len(fields) == 1 && siblings(fields[0].text) != nil {
		fields = siblings(fields[0].text)
	}
	for _, part := range strings.Split(p.text, "[[ ## ")[1:] {
		if name, text, found := strings.Cut(part, " ## ]]"); found && name != "completed" {
			fields = append(fields, field{name: name, text: strings.TrimSpace(text)})
		}
	}
	if fields == nil {
		return Finding{}, false
	}
	answered := slices.ContainsFunc(fields, func(f field) bool { return p.words(f.name).At(-1).Is(keywordClasses) && !Explains(f.name) })
	counted := slices.DeleteFunc(fields, func(f field) bool { return Explains(f.name) || answered && onlyExplains(p, f.name) })
	return readFields(p, counted).at(Tag, 0, len(p.text)), true
}

// record finds a brief reply of "Name: value" lines, less those that explain.
func record(p passage) (Finding, bool) {
	if len(p.text) > maxExplained || !strings.Contains(p.text, "\n") {
		return Finding{}, false
	}
	var fields []field
	for line := range strings.Lines(p.text) {
		if f := fieldOf(line); f.name != "" && !onlyExplains(p, f.name) {
			if fields = append(fields, f); !isRecordLine(p, line) {
				return Finding{}, false // No line may go uncompared.
			}
		}
	}
	if len(fields) == 0 || len(fields) == 1 && isHeading(p, fields[0].name) {
		return Finding{}, false // A lone "Score:" is a verdict.
	}
	f := readFields(p, fields)
	f.Subject = strings.ToLower(fields[0].name)
	return f.at(Short, 0, len(p.text)), f.Key != ""
}

// readFields reads one field as a stated answer, and several as a JSON object.
func readFields(p passage, fields []field) Finding {
	switch len(fields) {
	case 0:
		return Finding{}
	case 1:
		return Stated(fields[0].text, p.Reader)
	}
	members := make([]string, len(fields))
	for i, f := range fields {
		if !json.Valid([]byte(f.text)) {
			f.text = scan.Quote(f.text)
		}
		members[i] = scan.Quote(f.name) + ":" + f.text
	}
	return p.read("{" + strings.Join(members, ",") + "}")
}

// laterFields returns the elements, or the last "Name: value" line, that follow an answer. One
// whose name is unknown may be its unit, or a grader's verdict on it. A line with # starts something else.
func laterFields(rest passage, answer Finding) string {
	fields := siblings(rest.text)
	if line := lastLine(rest.text); len(line) < len(rest.text) && !strings.HasPrefix(line, "#") && isRecordLine(rest, line) {
		fields = append(fields, fieldOf(line))
	}
	return readFields(rest, slices.DeleteFunc(fields, func(f field) bool {
		isItsScore := answer.Document != "" && namesScore(rest.words(f.name).At(-1)) && scan.Digit(scan.At(f.text, 0))
		return isItsScore || onlyExplains(rest, f.name)
	})).Key
}
