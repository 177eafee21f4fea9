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

func withoutBrackets(s string) string {
	for _, pair := range [][2]string{{`\{`, `\}`}, {"{", "}"}, {"[", "]"}, {"(", ")"}} {
		if inside, ok := between(s, pair[0], pair[1]); ok {
			return inside
		}
	}
	return s
}

// splitItems splits outside brackets, quotes and grouped numbers. It splits at
// "and" only in the last item, where a list has it.
func splitItems(s string) []string {
	var items []string
	depth, start, quoted := 0, 0, false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case scan.Digit(c):
			run := strings.TrimRight(s[i:i+scan.Run(s[i:], func(c byte) bool { return scan.Digit(c) || c == ',' })], ",")
			if scan.At(s, i-1) != ',' && canon.Grouped(run, ',') && strings.ContainsAny(s, " $") {
				i += len(run) - 1
			} else {
				i += scan.Run(run, scan.Digit) - 1
			}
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
