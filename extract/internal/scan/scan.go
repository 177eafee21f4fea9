// Package scan has the small, allocation-free string tests that the parsers
// share. Its case folding is for ASCII, so offsets never shift.
package scan

import (
	"encoding/json"
	"strings"
)

// Digit reports whether c is an ASCII digit.
func Digit(c byte) bool { return c-'0' < 10 }

// Letter reports whether c is an ASCII letter.
func Letter(c byte) bool { return c|0x20-'a' < 26 }

// Upper reports whether c is an ASCII capital.
func Upper(c byte) bool { return c-'A' < 26 }

// Lower reports whether c is an ASCII letter in lower case.
func Lower(c byte) bool { return c-'a' < 26 }

// At returns s[i], or 0 outside s.
func At(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// Run returns the length of the prefix of s whose bytes all pass the test.
func Run(s string, test func(byte) bool) int {
	i := 0
	for i < len(s) && test(s[i]) {
		i++
	}
	return i
}

// All reports whether s is not empty and all its bytes pass the test.
func All(s string, test func(byte) bool) bool { return s != "" && Run(s, test) == len(s) }

// HasPrefix is strings.HasPrefix, ignoring case.
func HasPrefix(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// CutWord removes from the start of s the first of the words that is there,
// in any case, and the spaces after it. A word does not match part of another.
func CutWord(s string, words ...string) (rest string, found bool) {
	for _, w := range words {
		if At(s, 0)|0x20 != w[0]|0x20 || !HasPrefix(s, w) {
			continue
		}
		if !Letter(w[len(w)-1]) || !Letter(At(s, len(w))) {
			return strings.TrimLeft(s[len(w):], " "), true
		}
	}
	return s, false
}

// UpTo returns what comes before the first of the marks.
func UpTo(s string, marks ...string) string {
	for _, mark := range marks {
		s, _, _ = strings.Cut(s, mark)
	}
	return s
}

// Closing returns the index of the brace that closes the one at s[0], or -1.
// Escaped braces do not count.
func Closing(s string) int {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := json.Marshal(s) // A string always marshals.
	return string(quoted)
}

// Set is a fixed set of words.
type Set map[string]bool

// Words makes a Set of the space-separated words.
func Words(words string) Set {
	set := Set{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

// Unfence returns the code inside s, if s is exactly one Markdown code block.
func Unfence(s string) (code, language string, ok bool) {
	if len(s) < 6 || !strings.HasPrefix(s, "```") || !strings.HasSuffix(s, "```") {
		return s, "", false
	}
	code = strings.Trim(s, "`")
	if strings.Contains(code, "```") {
		return s, "", false
	}
	first, rest, _ := strings.Cut(code, "\n")
	first = strings.TrimSpace(first)
	if strings.TrimSpace(rest) != "" && (first == "" || Letter(first[0]) && !strings.ContainsAny(first, " (=")) {
		return rest, strings.ToLower(first), true
	}
	return code, "", true
}

// Aliases reads lines of a spelling followed by its alternatives, and maps
// each of them to the first.
func Aliases(table string) map[string]string {
	m := map[string]string{}
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		for _, w := range words {
			m[w] = words[0]
		}
	}
	return m
}
