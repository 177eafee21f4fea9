package maths

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

const (
	maxTokens = 400
	maxDigits = 1000
)

type tokenKind uint8

const (
	end  tokenKind = iota
	sign           // an operator, a bracket or a command
	numeral
	symbol
	function
)

type token struct {
	kind tokenKind
	text string
	// spaced is set after white space, which tells 2 1/2 from 21/2.
	spaced bool
}

type lexer struct {
	rest   string
	tokens []token
	spaced bool
	// depth counts open brackets, inside which a comma always separates.
	depth int
	// algebra is set when the text has signs that words do not, so that xy may
	// be a product.
	algebra bool
	// system is set among equations on lines of their own, which make a list.
	system bool
	// prose is set at the first ordinary word.
	prose bool
}

// lex returns false for prose, which is too common to pay for a refusal.
func lex(s string) ([]token, bool) {
	l := lexer{rest: s, tokens: make([]token, 0, min(len(s), 32)), algebra: strings.ContainsAny(s, `\^+=*0123456789`)}
	for l.rest != "" && !l.prose {
		l.next()
		require(len(l.tokens) <= maxTokens)
	}
	return l.tokens, !l.prose
}

// tokenAt returns tokens[i], or an end token outside them.
func tokenAt(tokens []token, i int) token {
	if i < 0 || i >= len(tokens) {
		return token{}
	}
	return tokens[i]
}

func (l *lexer) previous() token { return tokenAt(l.tokens, len(l.tokens)-1) }

func (l *lexer) take(n int) string {
	text := l.rest[:n]
	l.rest = l.rest[n:]
	return text
}

func (l *lexer) takeRun(test func(byte) bool) string { return l.take(scan.Run(l.rest, test)) }

// braced takes a {group} and returns what is inside it.
func (l *lexer) braced() string {
	if scan.At(l.rest, 0) == '{' {
		if n := scan.Closing(l.rest); n > 0 {
			return l.take(n + 1)[1:n]
		}
	}
	return ""
}

func (l *lexer) emit(k tokenKind, text string) {
	l.tokens = append(l.tokens, token{k, text, l.spaced})
	l.spaced = false
}

func (l *lexer) next() {
	c := l.rest[0]
	long := slices.IndexFunc(longSigns, func(sign string) bool { return sign[0] == c && strings.HasPrefix(l.rest, sign) })
	switch {
	case c == ' ':
		l.rest, l.spaced = l.rest[1:], true
	case scan.Digit(c) || c == '.' && scan.Digit(scan.At(l.rest, 1)):
		l.number()
	case scan.Letter(c):
		l.word(l.takeRun(scan.Letter))
	case long >= 0:
		l.sign(l.take(len(longSigns[long])))
	case c == '\\':
		l.command(l.take(1 + scan.Run(l.rest[1:], scan.Letter)))
	default:
		_, size := utf8.DecodeRuneInString(l.rest)
		l.sign(l.take(size))
	}
}

func (l *lexer) command(name string) {
	switch {
	case layout[name]:
	case functions[name[1:]]:
		l.emit(function, name[1:])
	case name == `\begin` || name == `\end`:
		environment := l.braced()
		if name == `\begin` && environment == "array" {
			l.braced()
		}
		if systems[environment] {
			l.system = name == `\begin`
			return
		}
		require(matrices[environment])
		l.emit(sign, name)
	case name == `\hat`:
		letter := l.braced()
		require(len(letter) == 1)
		l.symbol(letter + "^")
	default:
		l.sign(name)
	}
}

func (l *lexer) sign(text string) {
	text = cmp.Or(spellings[text], text)
	switch text {
	case "(", "[", `\{`, "⟨":
		l.depth++
	case ")", "]", `\}`, "⟩":
		l.depth--
	case `\\`:
		l.take(len(rowGap.FindString(l.rest)))
	}
	switch r, _ := utf8.DecodeRuneInString(text); {
	case l.system && text == "&" && strings.HasPrefix(strings.TrimSpace(l.rest), "="):
	case l.system && text == `\\`:
		l.emit(sign, ",")
	case functions[text]:
		l.emit(function, text)
	case text == "∠":
		l.rest = strings.TrimPrefix(l.rest, " ")
		require(scan.Upper(scan.At(l.rest, 0)))
		l.symbol(text + l.takeRun(scan.Upper))
	case r > unicode.MaxASCII && unicode.Is(unicode.Greek, r) || r == 'ℏ':
		l.symbol(text)
		require(!l.endsInGreekWord())
	default:
		l.emit(sign, text)
	}
}

// endsInGreekWord reports Greek letters that are more likely a word than a product.
func (l *lexer) endsInGreekWord() bool {
	run := 0
	for _, t := range slices.Backward(l.tokens) {
		if t.kind != symbol || t.text[0] < utf8.RuneSelf {
			break
		}
		run++
	}
	return run > 2 || run == 2 && !l.algebra
}

// word reads a run of letters: a name, or variables side by side. Anything that
// looks like an ordinary word is refused, or anagrams would be equal.
func (l *lexer) word(word string) {
	switch previous := l.previous(); {
	case spellings[word] != "" || functions[word]:
		l.sign(word)
		if n := scan.Run(l.rest, scan.Digit); word == "log" && n > 0 && scan.At(l.rest, n) == '(' {
			l.emit(sign, "_")
			l.emit(numeral, l.take(n))
		}
	case word == "U" && (previous.text == ")" || previous.text == "]") && strings.Contains(l.rest, ","):
		l.sign("∪")
	case len(word) == 1 || l.algebra && len(word) <= 3 && scan.All(word, scan.Upper):
		l.symbol(word)
	case !l.algebra || !isProduct(word):
		l.prose = true
	case l.spaced && previous.kind == numeral:
		l.prose = true // After a number and a space, letters are a unit, in which order matters.
	default:
		for i := range len(word) - 1 {
			l.emit(symbol, word[i:i+1])
		}
		l.symbol(word[len(word)-1:])
	}
}

var shortWords = scan.Words("am an as at be by do go he if in is it me my no of on pm so to up us we st nd rd th")

const variableRuns = "abcd pqrs uvwxyz"

// IsVariables reports letters that are variables in their usual order: abc, xyz.
func IsVariables(word string) bool { return strings.Contains(variableRuns, word) }

func isProduct(word string) bool {
	if len(word) == 2 {
		return !shortWords[word] && word == strings.ToLower(word)
	}
	return IsVariables(word)
}

// symbol emits a name with its subscript and primes.
func (l *lexer) symbol(name string) {
	if strings.HasPrefix(l.rest, "_") {
		l.take(1)
		subscript := strings.ReplaceAll(l.braced(), " ", "")
		if subscript == "" {
			subscript = l.take(max(scan.Run(l.rest, scan.Digit), scan.Run(l.rest, scan.Letter)))
		}
		// In H_2O and C_2H_6 the order of the letters matters.
		chemical := scan.Upper(name[0]) && scan.Upper(scan.At(l.rest, 0))
		require(subscript != "" && !chemical)
		name += "_{" + subscript + "}"
	}
	l.emit(symbol, name+l.takeRun(func(c byte) bool { return c == '\'' }))
}
