package find

import (
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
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

// isRecordLine reports a field with a short value, which neither explains nor sums up.
func isRecordLine(p passage, line string) bool {
	f := fieldOf(line)
	_, listed := value.CutBullet(line)
	return f.text != "" && !listed && !strings.ContainsAny(head(f.name, 1), "0123456789") && !strings.Contains(f.text, "=") && !strings.HasPrefix(line, "A:") && !isHeading(p, line) && !isProse(p, f.text) &&
		!p.words(f.name).Has(lexicon.Final|lexicon.Conclusion|lexicon.Numbered|lexicon.Copula)
}

// record finds the "Name: value" lines of a brief reply that starts or ends with one. Several count together.
func record(p passage) (Finding, bool) {
	if len(p.text) > maxExplained || !isRecordLine(p, upTo(p.text, "\n")) && !isRecordLine(p, lastLine(p.text)) {
		return Finding{}, false
	}
	var fields []Finding
	for line := range strings.Lines(p.text) {
		if isRecordLine(p, line) {
			f := p.read(tidied(p, fieldOf(line).text))
			f.Subject = strings.ToLower(fieldOf(line).name)
			fields = append(fields, f.at(Short, 0, len(p.text)))
		} else if fieldOf(line).text != "" && !isHeading(p, line) && fields != nil {
			return Finding{}, false // No field may go uncompared.
		}
	}
	if fields == nil {
		return Finding{}, false
	}
	return together(fields), fields[0].Key != ""
}
