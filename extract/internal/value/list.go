package value

import (
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// maxList is the length of the longest answer that is split into items.
const maxList = 8 << 10

// listItems splits a list that is written in lines, or with commas,
// semicolons and "and".
func listItems(s string) []string {
	s, _ = unwrap(s)
	var items []string
	for line := range strings.Lines(s) {
		if item, marked := CutBullet(strings.TrimSpace(line)); marked && len(line) < len(s) {
			items = append(items, item)
		} else {
			items = append(items, splitItems(withoutBrackets(Plain(line)))...)
		}
	}
	return items
}

// CutBullet removes the "-", "*" or "1." that starts an item in a list.
func CutBullet(line string) (item string, found bool) {
	marker, item, _ := strings.Cut(line, " ")
	digits := scan.Run(marker, scan.Digit)
	if marker == "-" || marker == "*" || marker == "•" || digits > 0 && (marker[digits:] == "." || marker[digits:] == ")") {
		return item, true
	}
	return line, false
}

var brackets = [][2]string{{`\{`, `\}`}, {"{", "}"}, {"[", "]"}, {"(", ")"}}

func withoutBrackets(s string) string {
	s, _ = between(s, brackets)
	return s
}

// splitItems splits outside brackets, quotes and grouped numbers. It splits at
// "and" only in the last item, where a list has it.
func splitItems(s string) []string {
	var items []string
	depth, start, quoted := 0, 0, false
	mayGroup := strings.ContainsAny(s, " $")
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case scan.Digit(c) && mayGroup && scan.At(s, i-1) != ',':
			i += canon.WholeLength(s[i:]) - 1
		case scan.Digit(c):
			i += scan.Run(s[i:], scan.Digit) - 1
		case (c == ',' || c == ';') && depth == 0 && !quoted:
			items, start = append(items, s[start:i]), i+1
		}
	}
	last := " " + s[start:]
	if before, after, ok := strings.Cut(last, " and "); ok && !strings.ContainsAny(before, `"`) {
		return append(items, before, after)
	}
	return append(items, last)
}
