package canon

import (
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// maxZeros is how many zeros String writes out before it uses an exponent.
const maxZeros = 40

// Decimal is an exact decimal number of any size. It stays a string of digits,
// so a million digits or an exponent of a billion cost only their length.
// The zero value is 0.
type Decimal struct {
	Negative bool
	// Digits has no leading or trailing zeros.
	Digits string
	// Exponent is the power of ten that Digits is multiplied by.
	Exponent int
}

// ParseDecimal reads digits with an optional sign, point and exponent.
func ParseDecimal(s string) (Decimal, bool) {
	var d Decimal
	if c := scan.At(s, 0); c == '-' || c == '+' {
		d.Negative, s = c == '-', s[1:]
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(s[i+1:], 10, 31)
		if err != nil {
			return Decimal{}, false
		}
		d.Exponent, s = int(exponent), s[:i]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	d.Digits = whole + fraction
	if !scan.All(d.Digits, scan.Digit) {
		return Decimal{}, false
	}
	d.Exponent -= len(fraction)
	return d.trimmed(), true
}

func (d Decimal) trimmed() Decimal {
	digits := strings.TrimRight(d.Digits, "0")
	d.Exponent += len(d.Digits) - len(digits)
	if d.Digits = strings.TrimLeft(digits, "0"); d.Digits == "" {
		return Decimal{}
	}
	return d
}

// Round rounds to a number of decimals, halves away from zero.
func (d Decimal) Round(decimals int) Decimal {
	keep := len(d.Digits) + d.Exponent + decimals
	if keep >= len(d.Digits) {
		return d
	}
	if keep < 0 {
		return Decimal{}
	}
	digits := []byte("0" + d.Digits[:keep])
	if d.Digits[keep] >= '5' {
		i := keep
		for ; digits[i] == '9'; i-- {
			digits[i] = '0'
		}
		digits[i]++
	}
	return Decimal{d.Negative, string(digits), -decimals}.trimmed()
}

// String returns the number's one spelling.
func (d Decimal) String() string {
	sign := ""
	if d.Negative {
		sign = "-"
	}
	point := len(d.Digits) + d.Exponent
	switch {
	case d.Digits == "":
		return "0"
	case d.Exponent > maxZeros || point < -maxZeros:
		return sign + strings.TrimSuffix(d.Digits[:1]+"."+d.Digits[1:], ".") + "e" + strconv.Itoa(point-1)
	case d.Exponent >= 0:
		return sign + d.Digits + strings.Repeat("0", d.Exponent)
	case point > 0:
		return sign + d.Digits[:point] + "." + d.Digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + d.Digits
	}
}

// Grouped reports whether s is digits in groups, as in 1,234,567 or, with
// commas only, 12,34,567.
func Grouped(s string, separator byte) bool {
	first := scan.Run(s, scan.Digit)
	if first == 0 || first > 3 || first == len(s) || s[0] == '0' {
		return false
	}
	threes, twos, size := 0, 0, 0
	for s = s[first:]; s != ""; s = s[1+size:] {
		size = scan.Run(s[1:], scan.Digit)
		switch {
		case s[0] != separator:
			return false
		case size == 3:
			threes++
		case size == 2:
			twos++
		default:
			return false
		}
	}
	return size == 3 && (twos == 0 || threes == 1 && first <= 2 && separator == ',')
}

// WholeLength returns the length of the whole number that starts s. Commas are
// part of it only if they all group its digits.
func WholeLength(s string) int {
	run := strings.TrimRight(s[:scan.Run(s, func(c byte) bool { return scan.Digit(c) || c == ',' })], ",")
	if Grouped(run, ',') {
		return len(run)
	}
	return scan.Run(s, scan.Digit)
}
