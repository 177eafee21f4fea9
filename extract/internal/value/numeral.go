package value

import (
	"math/big"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/maths"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// numeral reads a number in digits, with any grouping and power of ten.
func (r numberReader) numeral(s string) (Value, bool) { return r.scaled(s, 0) }

// scaled is a numeral times a further power of ten.
func (r numberReader) scaled(s string, scale int) (Value, bool) {
	sign := ""
	if c := scan.At(s, 0); c == '-' || c == '+' {
		sign, s = s[:1], s[1:]
	}
	n := scan.Run(s, func(c byte) bool { return scan.Digit(c) || strings.IndexByte(",. '_", c) >= 0 })
	digits, ok := ungrouped(strings.TrimRight(s[:n], " "))
	if !ok || !r.padded && digits[0] == '0' && scan.Digit(scan.At(digits, 1)) {
		return Value{}, false
	}
	if r.typeset && n == 1 && s[0] != '1' && (strings.HasPrefix(s[1:], "e-") || strings.HasPrefix(s[1:], "e+")) {
		return Value{}, false // In LaTeX, 2e-1 is twice e, less one.
	}
	power, isPower := powerOfTen(s[n:], s[n-1] == ' ')
	d, ok := canon.ParseDecimal(sign + digits + power)
	if !isPower || !ok {
		return Value{}, false
	}
	d.Exponent += scale
	if r.Round != nil {
		d = d.Round(*r.Round)
	}
	key := maths.NumberPrefix + d.String()
	return Value{Key: key, Text: key[len(maths.NumberPrefix):], Kind: Number}, true
}

// withDecimalPoints rewrites the numbers that have one separator in the English
// way. It returns false if one could be either a decimal or thousands.
func withDecimalPoints(s string, l lexicon.Language) (string, bool) {
	// In brackets, a comma separates the items of a tuple or a set.
	listed := containsAny(s, "(", "[", `\{`) && !strings.Contains(s, " (")
	for i := 0; i < len(s); i++ {
		run := s[i:][:scan.Run(s[i:], func(c byte) bool { return scan.Digit(c) || c == '.' || c == ',' })]
		number, start := strings.TrimRight(run, ".,"), i
		whole := scan.Run(number, scan.Digit)
		if i += len(run); whole == 0 || whole == len(number) || !scan.All(number[whole+1:], scan.Digit) {
			continue
		}
		// The language is detected only for a number that depends on it.
		switch groups, point := canon.Grouped(number, number[whole]), number[whole] == '.'; {
		case groups && point && l.Decimal() == lexicon.Comma:
			s, i = s[:start+whole]+s[start+whole+1:], i-1
		case !point && !listed && l.Decimal() == lexicon.Comma:
			s = s[:start+whole] + "." + s[start+whole+1:]
		case groups && (l.Decimal() == lexicon.Foreign || l.Decimal() == lexicon.Unstated && point && strings.HasSuffix(number, "0")):
			return "", false
		}
	}
	return s, true
}

// ungrouped returns digits with at most a decimal point. A comma is decimal only
// when another separator shows that it is: 1.234,5.
func ungrouped(s string) (string, bool) {
	first := scan.Run(s, scan.Digit)
	separator := scan.At(s, first)
	if first == len(s) || separator == '.' && scan.All(s[first+1:], scan.Digit) {
		return s, s != ""
	}
	whole, fraction := s, "0"
	if i := strings.LastIndexAny(s, ".,"); i >= 0 && s[i] != separator {
		whole, fraction = s[:i], s[i+1:]
	}
	isAddress := whole == s && strings.Count(s, ".") > 2
	if isAddress || !canon.Grouped(whole, separator) || !scan.All(fraction, scan.Digit) {
		return "", false
	}
	return strings.ReplaceAll(whole, string(separator), "") + "." + fraction, true
}

// powerOfTen reads "", e5 or ×10^5, and returns it as an exponent.
func powerOfTen(s string, spaced bool) (string, bool) {
	if s == "" || s[0]|0x20 == 'e' && !spaced {
		return s, true
	}
	s, ok := scan.CutWord(s, `\times`, `\cdot`, "×", "·", "x", "*")
	if !ok {
		return "", false
	}
	s, ok = scan.CutWord(asLaTeX(s), "10^", "10**")
	return "e" + withoutBrackets(s), ok
}

func (r numberReader) rational(n *big.Rat) Value {
	result := maths.Rational(n, r.Round)
	return Value{Key: result.Key, Text: result.Digits(), Kind: Number}
}

// formula reads LaTeX or algebra.
func (r numberReader) formula(s string) (Value, bool) {
	if isLetterChain(s) {
		return Value{}, false
	}
	result, ok := maths.Read(asLaTeX(s), r.Round)
	if !ok {
		return Value{}, false
	}
	v := Value{Key: result.Key, Text: s, Kind: Formula, Qualifiers: Qualifiers{Subject: result.Name}}
	if result.Scalar {
		v.Kind = Number
	}
	switch {
	case result.Rational == nil:
	case r.Round != nil || result.Name != "" || result.Rational.IsInt():
		v.Text = result.Digits()
	case strings.HasPrefix(strings.TrimPrefix(s, "-"), `\frac`):
		v.Text = result.Rational.RatString()
	}
	return v, true
}

// isLetterChain reports a route or a label, such as A-C-B, N/A or y/n/q.
func isLetterChain(s string) bool {
	if len(s) < 3 || !scan.All(s, func(c byte) bool { return scan.Letter(c) || c == '-' || c == '/' || c == ' ' }) {
		return false
	}
	joints := strings.Count(s, "-") + strings.Count(s, "/")
	return joints == 0 && !strings.Contains(s, " or ") && !hasWord(s, functionWords) || joints > 1 && s[0] != '-' || joints == 1 && s == strings.ToUpper(s) && s[0] != '-'
}

var functionWords = scan.Words("sin cos tan sec csc cot ln log exp sqrt infinity")
