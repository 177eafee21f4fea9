package value

import (
	"math"
	"math/big"
	"strings"
	"unicode"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// maxSplits is how many places are tried for the start of a unit.
const maxSplits = 12

// quantity reads a number with its currency and unit, or a range of them.
func (r numberReader) quantity(s string) (Value, bool) {
	s, _ = r.Language.Cut(s, lexicon.Filler)
	s, _ = scan.CutWord(s, "≈", "~", "= ", `\approx`)
	sign := ""
	if rest, ok := scan.CutWord(s, "minus ", "negative "); ok {
		sign, s = "-", rest
	} else if _, currency := r.cutCurrency(strings.TrimPrefix(s, "-")); currency != "" && s[0] == '-' {
		sign, s = "-", s[1:]
	}
	s, currency := r.cutCurrency(s)
	if v, ok := r.amount(sign, s, currency); ok {
		v.Unit = currency
		return v, true
	}
	if w := r.Language.First(s); w.Start == 0 && len(w.Text) > 1 && (w.Is(lexicon.Common|lexicon.Conclusion|lexicon.Verb) || w.Class == 0 && scan.Upper(s[0])) {
		return Value{}, false // A sentence.
	}
	splits, previous := 0, rune(0)
	for i, c := range s {
		if startsUnit(previous, c) {
			if v, ok := r.measure(sign, s[:i], s[i:], currency); ok {
				return v, true
			}
			if splits++; splits == maxSplits {
				break
			}
		}
		previous = c
	}
	return Value{}, false
}

func startsUnit(previous, c rune) bool {
	afterValue := previous == ' ' || previous == '}' || previous == ')' || unicode.IsNumber(previous) || previous == 'π' || lexicon.Unspaced(string(previous))
	return afterValue && (unicode.IsLetter(c) || unicode.In(c, unicode.Sc, unicode.So) || c == '%' || c == '/')
}

// measure reads an amount and the unit after it.
func (r numberReader) measure(sign, amount, unitText, currency string) (Value, bool) {
	amount, spaced := strings.CutSuffix(amount, " ")
	if unitText[0] == '/' && currency == "" {
		return Value{}, false
	}
	unit, ok := r.unit(unitText, spaced)
	if !ok {
		return Value{}, false
	}
	// One letter may as well be a variable: 2m, 1 + 2 m, \pi h.
	lettered := scan.Letter(unitText[0]) && !scan.Letter(scan.At(unitText, 1))
	if unit == "%" && strings.ContainsAny(amount, "-t") {
		amount = strings.Replace(amount, "%", "", 1) // 10%-15% is 10-15%.
	}
	v, ok := r.amount(sign, amount, currency)
	switch {
	case lettered && !spaced && (r.typeset || !ok || !attaches(amount, unitText[0])):
		return Value{}, false
	case lettered && r.typeset && !r.upright && !strings.Contains(unitText, "/"):
		return Value{}, false
	case !ok && unit == "°" && hasWord(amount, functionWords):
		return Value{}, false // The degrees in sin 30° belong to the angle.
	case !ok && (!lettered || r.upright || !strings.ContainsAny(amount[min(1, len(amount)):], "+-")):
		v, ok = r.formula(sign + amount)
		ok = ok && (v.Kind == Number && !r.Language.Words(amount).Has(lexicon.Or|lexicon.Modifier) || !lettered && !scan.Letter(unitText[0]))
	}
	if unit == currency {
		unit = ""
	}
	v.Unit = currency + unit
	return v, ok
}

// attaches reports whether a letter straight after a number is its unit. Seat
// 12A and the 1990s have none.
func attaches(amount string, letter byte) bool {
	return strings.IndexByte("mghlLNJVW", letter) >= 0 || letter == 's' && !strings.HasSuffix(amount, "0")
}

// amount reads a numeral, a spelled number or a range, with any scale word.
func (r numberReader) amount(sign, s, currency string) (Value, bool) {
	if s == "" {
		return Value{}, false
	}
	words := wordReader{r.Language}
	if n, ok := words.spelled(s); ok {
		if sign != "" {
			n.Neg(n)
		}
		return r.rational(n), true
	}
	digits, scale := r.cutScale(s)
	word, named := s[len(digits):], scale > 0
	if !named && (currency != "" || (word == "k" || word == "M") && !r.typeset && !strings.HasSuffix(digits, " ")) {
		scale = moneyScales[strings.ToLower(word)]
	}
	if word != "" && scale == 0 {
		return Value{}, false
	}
	// "Half a million" and "one point five million".
	if n, ok := words.spelled(strings.TrimSuffix(strings.TrimSpace(digits), " a")); ok && named && !n.IsInt() && sign == "" {
		return r.rational(n.Mul(n, big.NewRat(int64(math.Pow10(scale)), 1))), true
	}
	if v, ok := r.scaled(sign+strings.TrimSpace(digits), scale); ok {
		return v, true
	}
	if word == "" && sign == "" {
		if v, ok := r.span(s, currency); ok {
			return v, true
		}
	}
	if currency == "" || word != "" {
		return Value{}, false
	}
	v, ok := r.formula(sign + s)
	return v, ok && v.Kind == Number && v.Bare()
}

// moneyScales follow an amount of money. Without one, only 5k and 5M are clear.
var moneyScales = map[string]int{"k": 3, "m": 6, "mn": 6, "b": 9}

// cutScale removes the word that ends s, and returns its power of ten if it is a scale.
func (r numberReader) cutScale(s string) (digits string, scale int) {
	if !scan.Digit(s[len(s)-1]) {
		if last := r.Language.Words(s).At(-1); last.Is(lexicon.Scale) && last.End() == len(s) {
			return s[:last.Start], wordReader{r.Language}.numberOf(last.Text, lexicon.Scale)
		}
	}
	return strings.TrimRightFunc(s, unicode.IsLetter), 0
}

// span reads "10-15", "10 to 15" and "between 10 and 15".
func (r numberReader) span(s, currency string) (Value, bool) {
	from, to, found := strings.Cut(strings.TrimPrefix(s, "from "), " to ")
	if rest, ok := scan.CutWord(s, "between"); ok {
		from, to, found = strings.Cut(rest, " and ")
	} else if !found {
		from, to, found = strings.Cut(strings.Replace(s, "—", "-", 1), "-")
	}
	if !found {
		return Value{}, false
	}
	if rest, again := r.cutCurrency(strings.TrimSpace(to)); again == currency {
		to = rest
	}
	low, okLow := r.numeral(strings.TrimSpace(from))
	high, okHigh := r.numeral(strings.TrimSpace(to))
	text := low.Text + "-" + high.Text
	return Value{Key: "span:" + text, Text: text, Kind: Formula}, okLow && okHigh
}

// compound reads measures side by side: "2 hours and 15 minutes", "5 ft 3 in".
func (r numberReader) compound(s string) (Value, bool) {
	if !scan.Digit(s[0]) || !scan.Letter(s[len(s)-1]) {
		return Value{}, false
	}
	var parts []string
	for s != "" {
		n := scan.Run(s, func(c byte) bool { return scan.Digit(c) || c == '.' })
		v, isNumber := r.numeral(s[:n])
		s = strings.TrimLeft(s[n:], " ")
		n = scan.Run(s, scan.Letter)
		unit, isUnit := r.knownUnit(s[:n])
		if !isNumber || !isUnit {
			return Value{}, false
		}
		parts = append(parts, v.Text+" "+unit)
		s, _ = scan.CutWord(strings.TrimLeft(s[n:], ", "), "and")
	}
	text := strings.Join(parts, " ")
	return Value{Key: "measures:" + text, Text: text, Kind: Formula}, len(parts) > 1
}
