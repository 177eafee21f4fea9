package value

import (
	"regexp"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// IsSQL reports whether s starts as a SQL statement does.
func IsSQL(s string) bool {
	if _, ok := scan.CutWord(s, "select", "insert", "update", "delete", "create", "with"); !ok {
		return false
	}
	head := strings.ToLower(oneLine(s[:min(len(s), MaxParsed)]))
	for _, form := range [][2]string{{"select ", " from "}, {"insert into ", ""}, {"update ", " set "}, {"delete from ", ""}, {"create table ", "("}, {"with ", " as (select "}, {"with ", " as ( select "}} {
		if strings.HasPrefix(head, form[0]) && strings.Contains(head, form[1]) {
			// "Select one from the list" is a sentence.
			return scan.Upper(s[0]) == scan.Upper(s[1])
		}
	}
	return false
}

// looksLikeCode reports signs that prose does not have.
func looksLikeCode(s string) bool {
	if strings.ContainsAny(s, "{}=<>\\|^`") || containsAny(s, "://", "]+", "]*") || strings.HasPrefix(s, "return ") && strings.Count(s, " ") == 1 || IsSQL(s) {
		return true
	}
	spaced := strings.Contains(s, " ")
	for i := 1; i < len(s)-1; i++ {
		before, c, after := s[i-1], s[i], s[i+1]
		isCall := (c == '(' || c == '[') && scan.Letter(before)
		isArgument := before == ' ' && (c == '-' || c == '/' || c == '$') && (scan.Letter(after) || after == '-')
		// NOT_SPAM and not_spam are one label.
		if isCall || isArgument || c == '_' && spaced {
			return true
		}
	}
	return false
}

// dedent removes blank lines at the ends, and the first line's indentation from every line.
func dedent(s string) string {
	body := strings.TrimLeft(s, " \t\r\n")
	head := s[:len(s)-len(body)]
	if indent := head[strings.LastIndexByte(head, '\n')+1:]; indent != "" && strings.Count(strings.TrimSpace(body), "\n") == strings.Count(body, "\n"+indent) {
		body = strings.ReplaceAll(body, "\n"+indent, "\n")
	}
	return strings.TrimSpace(body)
}

var codeSigns = regexp.MustCompile(`[:{]\r?\n[ \t]|\);\r?\n|\A(?:import|from \S+ import) |(?m:^(?:[\w.]+\(.*\)|(?:assert|return) .*[=(].*)$)`)

// IsProgram reports code that has no fences: SQL, or several lines with the signs of
// a program and no sentence to introduce them.
func IsProgram(s string) bool {
	startsAsCode := scan.Lower(scan.At(s, 0)) || containsAny(s[:min(len(s), 2)], "#i", "#!", "//", "@")
	return IsSQL(s) || startsAsCode && strings.Contains(s, "\n") && codeSigns.MatchString(s[:min(len(s), MaxParsed)])
}

// sql ignores spacing, comments, the last semicolon and case outside quotes.
func sql(s string) Value {
	s = strings.TrimRight(strings.TrimSpace(s), "; \n")
	// Dialects disagree on what these quote or comment out, so nothing may be dropped.
	if containsAny(s, "#", `\`, "$$") {
		return program(s)
	}
	var key strings.Builder
	key.WriteString(textPrefix)
	for rest := s; rest != ""; {
		token := rest[:max(1, scan.Run(rest, isNameByte))]
		switch {
		case strings.HasPrefix(rest, "--"):
			token = scan.UpTo(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			token = rest[:min(len(rest), len(scan.UpTo(rest, "*/"))+2)]
		case rest[0] == '[':
			token = scan.UpTo(rest, "]")
			key.WriteString(token)
		case isNameByte(rest[0]):
			key.WriteString(lower(token) + " ")
		case rest[0] > ' ':
			token = rest[:quotedLength(rest)]
			key.WriteString(token + " ")
		}
		rest = rest[len(token):]
	}
	return Value{Key: key.String(), Text: s, Kind: Code}
}

func isNameByte(c byte) bool { return scan.Letter(c) || scan.Digit(c) || c == '_' || c >= 0x80 }

func code(s string) Value {
	if IsSQL(strings.TrimSpace(s)) {
		return sql(s)
	}
	return program(s)
}

// program keeps case, indentation and everything in quotes.
func program(s string) Value {
	s = strings.ReplaceAll(dedent(s), "\r\n", "\n")
	var key strings.Builder
	key.Grow(len(textPrefix) + len(s))
	key.WriteString(textPrefix)
	for i := 0; i < len(s); {
		n := scan.Run(s[i:], func(c byte) bool { return c == ' ' || c == '\t' || c == '\n' })
		if n > 0 {
			key.WriteString(gap(s, i, i+n))
		} else {
			n = quotedLength(s[i:])
			key.WriteString(s[i : i+n])
		}
		i += n
	}
	return Value{Key: key.String(), Text: s, Kind: Code}
}

// gap returns what matters of the white space s[from:to].
func gap(s string, from, to int) string {
	if i := strings.LastIndexByte(s[from:to], '\n'); i >= 0 {
		return s[from+i : to]
	}
	before, after := scan.At(s, from-1), scan.At(s, to)
	switch {
	case before == ',' && !scan.Digit(scan.At(s, from-2)), before == '(', after == ')':
		return ""
	case isOperator(before) == isOperator(after):
		return " "
	case isOperator(after) && scan.At(s, to+scan.Run(s[to:], isOperator)) == ' ':
		return ""
	case isOperator(before) && strings.HasSuffix(strings.TrimRight(s[:from], operators), " "):
		return ""
	}
	return " "
}

// operators mean the same with a space on each side as with none.
const operators = "=<>!+"

func isOperator(c byte) bool { return strings.IndexByte(operators, c) >= 0 }

// quotedLength returns the length of the string literal that starts s, or 1.
// One that is never closed runs to the end, which only keeps more as it is.
func quotedLength(s string) int {
	quote := s[0]
	if quote != '"' && quote != '\'' && quote != '`' {
		return 1
	}
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case quote:
			return i + 1
		}
	}
	return len(s)
}

// plainLanguages are the code block languages that hold data or an ordinary answer.
var plainLanguages = scan.Words("text txt plaintext markdown md latex tex math json output")

// IsProgrammingLanguage reports whether a code block in this language holds code.
func IsProgrammingLanguage(name string) bool { return name != "" && !plainLanguages[name] }
