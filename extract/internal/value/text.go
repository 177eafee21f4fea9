package value

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// textPrefix is shared by words and code, so that one line has one key whether
// or not it is in a code block.
const textPrefix = "t:"

// textOrCode compares what holds no value. raw is s before it was tidied.
func textOrCode(raw, s string) Value {
	switch {
	case isLaTeX(s) && !strings.ContainsAny(s, `"`):
		s = compactLaTeX(oneLine(s))
		return Value{Key: textPrefix + s, Text: s, Kind: Code}
	case looksLikeCode(s) || containsAny(raw, "\n  ", "\n\t"):
		return code(raw)
	}
	return words(oneLine(unify(s)))
}

// words ignores case, except where case is likely to carry meaning.
func words(s string) Value {
	s = withoutInitialStops(plainSubscripts(s))
	key, spelling := s, spellingOf(s)
	if !keepsCase(s) {
		s = lower(s)
		key = folded(s)
	}
	if strings.ContainsAny(key, ",:") {
		key = listSpacing(key)
	}
	return Value{Key: textPrefix + key, Text: s, Spelling: spelling}
}

func spellingOf(s string) string {
	for _, spelling := range [...]string{"ß", "ss"} {
		if strings.Contains(s, spelling) {
			return spelling
		}
	}
	return ""
}

var initials = regexp.MustCompile(`^[A-Z](?:\.[A-Z])+\.?$`)

// withoutInitialStops writes U.S.A. as USA.
func withoutInitialStops(s string) string {
	if !strings.Contains(s, ".") {
		return s
	}
	words := strings.Split(s, " ")
	for i, w := range words {
		if initials.MatchString(w) {
			words[i] = strings.ReplaceAll(w, ".", "")
		}
	}
	return strings.Join(words, " ")
}

var subscripts = strings.NewReplacer("₀", "0", "₁", "1", "₂", "2", "₃", "3", "₄", "4", "₅", "5", "₆", "6", "₇", "7", "₈", "8", "₉", "9")

// plainSubscripts writes H₂O as H2O, but leaves the base of 101₂.
func plainSubscripts(s string) string {
	if isASCII(s) || !scan.Upper(s[0]) || !utf8.ValidString(s) || strings.ContainsAny(s, "0123456789") {
		return s
	}
	return subscripts.Replace(s)
}

func lower(s string) string {
	if !utf8.ValidString(s) {
		return s // Lowering would replace every stray byte with the same character.
	}
	return strings.ToLower(s)
}

// folded completes lower, for letters such as ß and ς that capitals do not keep.
func folded(s string) string {
	if isASCII(s) || !utf8.ValidString(s) {
		return s
	}
	return cases.Fold().String(s)
}

var listMarks = strings.NewReplacer(", and ", ",", ", ", ",", " : ", ":")

// listSpacing makes "a, b and c" and "a,b,c" alike, but not "1, 234" and "1,234".
func listSpacing(s string) string {
	if strings.Contains(s, ",") && strings.ContainsAny(s, "0123456789") {
		return s
	}
	if comma, and := strings.LastIndex(s, ","), strings.LastIndex(s, " and "); comma >= 0 && and > comma+1 {
		s = s[:and] + ", " + s[and+len(" and "):]
	}
	return listMarks.Replace(s)
}

// keepsCase reports one word that is a symbol or an identifier: Co, NaCl, aBc9,
// getUser, src/Main. So is a short word after a number: 5 Mbps.
func keepsCase(s string) bool {
	if number, unit, spaced := strings.Cut(s, " "); spaced {
		return scan.Digit(scan.At(number, len(number)-1)) && scan.Digit(number[0]) && len(unit) <= len("Mbps")
	}
	if utf8.RuneCountInString(s) <= 2 {
		return !strings.EqualFold(s, "no")
	}
	var humps, run, longestRun int
	for _, r := range s {
		switch {
		case unicode.IsLower(r):
			run++
			longestRun = max(longestRun, run)
			continue
		case unicode.IsUpper(r) && run > 0:
			humps++
		}
		run = 0
	}
	identifier := strings.ContainsAny(s, "0123456789") && !strings.Contains(s, "-")
	return identifier || strings.Contains(s, "/") && len(s) > 3 || humps > 0 && (longestRun < 3 || !scan.Upper(s[0]))
}
