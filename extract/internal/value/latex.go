package value

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// fonts are the commands that change only how their argument looks.
var fonts = scan.Words(`\text \textbf \textit \textrm \textnormal \textsf \texttt \mbox \emph
	\mathrm \mathbf \mathit \mathsf \boldsymbol \bm \operatorname \underline \boxed \fbox`)

// styles are the commands whose first argument is not part of the formula.
var styles = scan.Words(`\color \textcolor \hspace \phantom`)

// plainForms are the commands that stand for a space, a character or nothing.
var plainForms = map[string]string{
	`\,`: " ", `\;`: " ", `\:`: " ", `\quad`: " ", `\qquad`: " ",
	`\!`: "", `\(`: "", `\)`: "", `\[`: "", `\]`: "", `\left`: "", `\right`: "", `\displaystyle`: "",
	`\textstyle`: "", `\large`: "", `\Large`: "", `\rm`: "", `\bf`: "", `\backslash`: `\setminus`,
	`\$`: "$", `\&`: "&", `\#`: "#", `\_`: "_", `\colon`: ":", `\intercal`: "T", `\%`: "%", `\euro`: "€", `\pounds`: "£", `\degree`: "°", `\Omega`: "Ω", `\mu`: "μ",
	`\dfrac`: `\frac`, `\tfrac`: `\frac`, `\nicefrac`: `\frac`, `\sfrac`: `\frac`, `\ldots`: "...", `\dots`: "...", `\cdots`: "...",
}

var shorthands = strings.NewReplacer(`^{\circ}`, "°", `^{\circ }`, "°", `^\circ`, "°", `{}^\circ`, "°", `{}^{\circ}`, "°", `\mathbb R`, `\mathbb{R}`,
	`\text {`, `\text{`, `\text{:}`, ":", `{:}`, ":", `{,}`, ",", ` {, }`, ",", `{, }`, ",", `,\! `, ",", `^\top`, "^T", `^{\top}`, "^T", `{}^`, "^", `~\`, ` \`, `{~`, `{ `, `\\`, `\\`, `\ `, " ")

// withoutLayout removes the commands that only arrange a formula.
func withoutLayout(s string) string {
	s = shorthands.Replace(s)
	var b strings.Builder
	// dropped has, for each open brace, whether it belonged to a font.
	var dropped []bool
	for i := 0; i < len(s); {
		token := s[i : i+1]
		if s[i] == '\\' && i+1 < len(s) {
			token = s[i : i+1+max(1, scan.Run(s[i+1:], scan.Letter))]
		}
		i += len(token)
		form, plain := plainForms[token]
		switch n := len(dropped); {
		case plain:
			token = form
		case styles[token] && scan.At(s, i) == '{':
			_, rest, _ := strings.Cut(s[i:], "}")
			token, i = " ", len(s)-len(rest)
		case fonts[token] && scan.At(s, i) == '{':
			dropped, i = append(dropped, true), i+1
			// 5\text{m} has a unit, and \pi\mathrm{e} is not \pie.
			if last := scan.At(b.String(), b.Len()-1); scan.Digit(last) || scan.Letter(last) || last == '}' && !strings.HasPrefix(token, `\m`) {
				token = " "
			} else {
				token = ""
			}
		case token == "{":
			dropped = append(dropped, false)
		case token == "}" && n > 0:
			if dropped[n-1] {
				token = ""
			}
			dropped = dropped[:n-1]
		}
		b.WriteString(token)
	}
	return b.String()
}

// MathSpan returns the length of the delimited formula that starts s, or 0. It
// tells $5$ from the prices in "$5 and $10".
func MathSpan(s string) int {
	for _, pair := range mathWrappers {
		rest, ok := strings.CutPrefix(s, pair[0])
		if !ok {
			continue
		}
		rest = rest[:min(len(rest), MaxParsed)]
		n := strings.Index(rest, pair[1])
		for pair[1] == "$" && n > 0 && rest[n-1] == '\\' {
			next := strings.IndexByte(rest[n+1:], '$')
			if n += next + 1; next < 0 {
				return 0
			}
		}
		if n <= 0 {
			return 0
		}
		after := scan.At(rest, n+1)
		if pair[1] == "$" && (scan.Digit(after) || scan.Letter(after) || rest[n-1] == ' ' && rest[0] != ' ' || strings.Contains(rest[:n], "\n")) {
			return 0
		}
		return len(pair[0]) + n + len(pair[1])
	}
	return 0
}

func withoutDollars(s string) string {
	if strings.Count(s, "$") < 2 {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if before := scan.At(s, i-1); s[i] == '$' && before != '\\' && !scan.Digit(before) {
			if n := MathSpan(s[i:]); n > 0 {
				b.WriteString(strings.Trim(s[i:i+n], "$"))
				i += n - 1
				continue
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// setsApart reports a font or a space of the kind that tells a unit from a variable.
func setsApart(s string) bool {
	return strings.Contains(s, `\`) && containsAny(s, `\text`, `\mathrm`, `\mbox`, `\rm`, `\,`, `\;`, `\ `)
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// isLaTeX reports whether s has a command, a subscript or a superscript.
func isLaTeX(s string) bool {
	return containsAny(s, `\frac`, `\sqrt`, `\begin`, `\sum`, `\cdot`, `\times`, `\rightarrow`, `\to`, `\equiv`, `\pm`, `\cup`, `\cap`, `\in`, `\math`, `\{`, `_{`, `^{`)
}

// compactLaTeX removes the spaces and braces that TeX ignores, for a formula
// that does not parse.
func compactLaTeX(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		var before byte
		if len(out) > 0 {
			before = out[len(out)-1]
		}
		after := scan.At(s, i+1)
		switch {
		case s[i] == ' ' && !runTogether(before, after):
		case s[i] == '{' && (before == '^' || before == '_' || scan.Letter(before)) && scan.At(s, i+2) == '}':
			if runTogether(before, after) {
				out = append(out, ' ')
			}
			out = append(out, after)
			if i += 2; runTogether(after, scan.At(s, i+1)) {
				out = append(out, ' ')
			}
		default:
			out = append(out, s[i])
		}
	}
	return string(out)
}

// runTogether reports whether two characters need a space to stay apart.
func runTogether(a, b byte) bool {
	return scan.Letter(a) && scan.Letter(b) || scan.Digit(a) && scan.Digit(b)
}
