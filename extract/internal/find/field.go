package find

import (
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// field is a line such as "Age: 30" or "y = 2". If it is none, all of it is the name.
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
	words := p.words(head(fieldOf(line).name, maxContext))
	return len(words) <= 2 && words.Has(lexicon.Heading|keywordClasses)
}

// beforeHeading returns the lines of s up to the next heading.
func beforeHeading(p passage, s string) string {
	end := 0
	for line := range strings.Lines(head(s, 4*value.MaxParsed)) {
		if end > 0 && isHeading(p, line) {
			return s[:end]
		}
		end += len(line)
	}
	return s
}

// isRecordLine reports a field with a short value, which neither sums up nor quotes another's answer.
func isRecordLine(p passage, line string) bool {
	const notFields = lexicon.Final | lexicon.Conclusion | lexicon.Numbered | lexicon.Copula | lexicon.Answer | lexicon.Label | lexicon.Attribution | lexicon.Graded
	f := fieldOf(line)
	_, listed := value.CutBullet(line)
	return f.text != "" && !listed && !scan.Digit(scan.At(f.name, 0)) && !strings.ContainsAny(f.text, `=\`) && f.name != "A" && !isProse(p, f.text) && !p.words(f.name).Has(notFields)
}

// record finds a brief reply of "Name: value" lines, less those that explain. Several count together.
func record(p passage) (Finding, bool) {
	if len(p.text) > maxExplained || !strings.Contains(p.text, "\n") {
		return Finding{}, false
	}
	var fields []Finding
	for line := range strings.Lines(p.text) {
		switch {
		case strings.TrimSpace(line) == "" || onlyExplains(p, fieldOf(line).name):
		case !isRecordLine(p, line):
			return Finding{}, false // No line may go uncompared.
		default:
			f := p.read(tidied(p, fieldOf(line).text))
			f.Subject = strings.ToLower(fieldOf(line).name)
			fields = append(fields, f.at(Short, 0, len(p.text)))
		}
	}
	if fields == nil || len(fields) == 1 && isHeading(p, fields[0].Subject) {
		return Finding{}, false // A lone "Score:" is a verdict.
	}
	return together(fields), fields[0].Key != ""
}

// onlyExplains reports a name such as "Reason" or "Confidence score".
func onlyExplains(p passage, name string) bool {
	return isHeading(p, name) && p.Language.First(name).Class&(lexicon.Heading|keywordClasses) == lexicon.Heading
}
