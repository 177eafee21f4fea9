package value

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

const maxWrappers = 12

// Flourishes are the signs that only celebrate the answer before them.
const Flourishes = "✅✓✔🎉🎯😊🙂∎"

var (
	mathWrappers = [][2]string{{"$$", "$$"}, {"$", "$"}, {`\(`, `\)`}, {`\[`, `\]`}}
	textWrappers = [][2]string{
		{"***", "***"}, {"**", "**"}, {"*", "*"}, {"`", "`"}, {`"`, `"`}, {"'", "'"},
		{"“", "”"}, {"‘", "’"}, {"«", "»"}, {"「", "」"}, {"『", "』"}, {"„", "“"}, {"<![CDATA[", "]]>"},
		{"<b>", "</b>"}, {"<i>", "</i>"}, {"<em>", "</em>"}, {"<strong>", "</strong>"}, {"<code>", "</code>"},
	}
)

// between returns what is inside the first of the pairs of marks that encloses all of s.
func between(s string, pairs [][2]string) (string, bool) {
	for _, pair := range pairs {
		opening, closing := pair[0], pair[1]
		if len(s) < len(opening)+len(closing) || s[0] != opening[0] || !strings.HasPrefix(s, opening) || !strings.HasSuffix(s, closing) {
			continue
		}
		inside := s[len(opening) : len(s)-len(closing)]
		// A closing mark inside must be escaped, or close a nested pair.
		before, _, closes := strings.Cut(inside, closing)
		if !closes || opening == closing && strings.HasSuffix(before, `\`) || strings.Contains(before, opening) {
			return inside, true
		}
	}
	return s, false
}

// Unwrap removes the emphasis, quotes, maths delimiters, box and full stop
// around an answer.
func Unwrap(s string) string {
	s, _ = unwrap(s)
	return s
}

// unwrap is Unwrap, and also reports whether the answer was typeset as maths.
func unwrap(s string) (inside string, typeset bool) {
	for range maxWrappers {
		s = strings.TrimSpace(s)
		next, isMaths := peel(s)
		// Punctuation alone may be the answer.
		if len(next) == len(s) || next == "" && !isMaths {
			break
		}
		s, typeset = next, typeset || isMaths
	}
	return s, typeset
}

func peel(s string) (inside string, isMaths bool) {
	if rest, ok := cutStop(s); ok || s == "" || scan.Letter(s[0]) || scan.Digit(s[0]) {
		return rest, false
	}
	if inside, ok := between(s, mathWrappers); ok && inside != "" {
		return inside, true
	}
	if inside, ok := between(s, textWrappers); ok {
		return inside, false
	}
	// _Paris_ is in italics, but __init__ is a name.
	if inside := strings.Trim(s, "_"); s[0] == '_' && s[len(s)-1] == '_' && !strings.Contains(inside, "_") && scan.At(inside, 0)-'a' >= 26 {
		return inside, false
	}
	for _, box := range []string{`\boxed`, `\fbox`} {
		if group, ok := strings.CutPrefix(s, box); ok && scan.At(group, 0) == '{' && scan.Closing(group) == len(group)-1 {
			return group[1 : len(group)-1], true
		}
	}
	return s, false
}

// cutStop removes a sentence's last mark. It leaves an ellipsis, a factorial and
// the dot of "git add .".
func cutStop(s string) (string, bool) {
	last, size := utf8.DecodeLastRuneInString(s)
	rest := s[:len(s)-size]
	before := scan.At(rest, len(rest)-1)
	switch {
	case last == ',' && scan.Digit(before) && !strings.Contains(rest, ","):
	case before == ' ' && strings.ContainsRune(Flourishes, last):
	case last == '。' || last == '！' || last == '।':
	case last == '.' && before != '.' && (before != ' ' || scan.All(rest[:len(rest)-1], scan.Digit)) && !strings.HasSuffix(rest, `\right`):
	case last == '!' && (before >= utf8.RuneSelf || before == '*' || scan.Letter(before) && scan.Letter(scan.At(rest, len(rest)-2))):
	default:
		return s, false
	}
	return rest, true
}

// Plain removes differences of typography, on one line.
func Plain(s string) string {
	if s = withoutDollars(withoutBold(unify(s))); strings.ContainsAny(s, `\{`) {
		s = withoutLayout(s)
	}
	return oneLine(s)
}

func oneLine(s string) string {
	if !strings.ContainsAny(s, "\n\r\t") && !strings.Contains(s, "  ") {
		return strings.TrimSpace(s)
	}
	return strings.Join(strings.Fields(s), " ")
}

func isASCII(s string) bool {
	return scan.Run(s, func(c byte) bool { return c < utf8.RuneSelf }) == len(s)
}

// unify folds characters that differ only in form. It is not NFKC, which would
// turn 10³ into 103.
func unify(s string) string {
	if isASCII(s) || !utf8.ValidString(s) {
		return s
	}
	return strings.Map(unifyRune, norm.NFC.String(width.Fold.String(s)))
}

// lookalikes maps each mark to its plain form, and an invisible one to -1, which drops it.
var lookalikes = map[rune]rune{
	'‘': '\'', '’': '\'', 'ʼ': '\'', '“': '"', '”': '"',
	'−': '-', '‐': '-', '‑': '-', '‒': '-', '–': '-', '⁄': '/', '∕': '/',
	'٫': '.', '٬': ',', '、': ',', '،': ',', '٪': '%', 'º': '°', '˚': '°', 'µ': 'μ',
	'\u200b': -1, '\u200e': -1, '\u200f': -1, '\u2060': -1, '\ufeff': -1, '\u00ad': -1, '\ufe0f': -1,
}

func unifyRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsDigit(r):
		return '0' + digitValue(r)
	}
	return cmp.Or(lookalikes[r], r)
}

// digitValue relies on Unicode keeping each script's digits in a run from zero.
func digitValue(r rune) rune {
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return (r - first) % 10
}

// withoutBold removes Markdown's ** where it opens a word, so 2**3 stays.
func withoutBold(s string) string {
	if !strings.Contains(s, "**") {
		return s
	}
	parts := strings.Split(s, "**")
	for i := 1; i < len(parts); i += 2 {
		before := scan.At(parts[i-1], len(parts[i-1])-1)
		if i+1 == len(parts) || scan.At(parts[i], 0) <= ' ' || before > ' ' && before != '$' && before != '(' {
			return s
		}
	}
	return strings.Join(parts, "")
}

// scripted matches a run of superscripts, a run of subscripts or a fraction.
var scripted = regexp.MustCompile(`[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿˣ]+|[₀-₋ₙₓ]+|[¼-¾⅐-⅞]`)

// asLaTeX rewrites x², x₁ and ½ as LaTeX.
func asLaTeX(s string) string {
	if isASCII(s) {
		return s
	}
	return scripted.ReplaceAllStringFunc(s, func(run string) string {
		plain := strings.ReplaceAll(norm.NFKC.String(run), "−", "-")
		if top, bottom, found := strings.Cut(plain, "⁄"); found {
			return `\frac{` + top + "}{" + bottom + "}"
		}
		if strings.ContainsAny(run, "₀₁₂₃₄₅₆₇₈₉₊₋ₙₓ") {
			return "_{" + plain + "}"
		}
		return "^{" + plain + "}"
	})
}
