package maths

import (
	"math/big"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

func (l *lexer) number() {
	n := scan.Run(l.rest, scan.Digit)
	if l.depth == 0 && (l.spaced || l.previous().text != ",") {
		n = canon.WholeLength(l.rest)
	}
	if scan.At(l.rest, n) == '.' {
		n += 1 + scan.Run(l.rest[n+1:], scan.Digit)
	}
	if scan.At(l.rest, n)|0x20 == 'e' {
		digits := strings.TrimPrefix(strings.TrimPrefix(l.rest[n+1:], "-"), "+")
		// 2e-1 next to other terms may be twice e, less one.
		if d := scan.Run(digits, scan.Digit); d > 0 && (scan.Digit(l.rest[n+1]) || l.rest[:n] == "1" || strings.Contains(l.rest[:n], ".")) {
			n = len(l.rest) - len(digits) + d
		}
	}
	text := strings.ReplaceAll(l.take(n), ",", "")
	if rest, ok := strings.CutPrefix(l.rest, `\overline`); ok && strings.Contains(text, ".") {
		l.rest = rest
		text += "(" + l.braced()
	}
	l.emit(numeral, text)
}

// numeralValue reads a numeral, in which "(" starts the recurring digits.
// Leading zeros mark a code or a date, not a number.
func numeralValue(text string) *big.Rat {
	text, recurring, recurs := strings.Cut(text, "(")
	d, ok := canon.ParseDecimal(text)
	padded := scan.At(text, 0) == '0' && scan.Digit(scan.At(text, 1))
	require(ok && !padded && len(text) <= maxDigits && within(d.Exponent, maxDigits))
	r, _ := new(big.Rat).SetString(d.String())
	if !recurs {
		require(!strings.HasSuffix(text, "."))
		return r
	}
	_, decimals, _ := strings.Cut(text, ".")
	require(recurring != "" && scan.All(decimals+recurring, scan.Digit))
	tail, _ := new(big.Rat).SetString(strings.TrimLeft(recurring, "0") + "0/" + strings.Repeat("9", len(recurring)) + strings.Repeat("0", len(decimals)+1))
	return r.Add(r, tail)
}
