package value

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// numberOf returns the number that a word of the class stands for, or 0.
func (l wordReader) numberOf(word string, class lexicon.Class) int {
	n, _ := strconv.Atoi(l.Meaning(l.Lookup(word), class))
	return n
}

func splitWords(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return r == ' ' || r == '-' })
}

// spelled reads an English number: "sixty-eight", "two and a half", "one point five".
func (l wordReader) spelled(s string) (*big.Rat, bool) {
	first := strings.ToLower(s[:scan.Run(s, scan.Letter)])
	if !l.Lookup(first).Is(lexicon.Cardinal) && first != "a" && first != "half" {
		return nil, false
	}
	words := splitWords(s)
	if n, ok := l.cardinal(words); ok {
		return big.NewRat(n, 1), true
	}
	if last := len(words) - 1; last == 1 && words[last] == "dozen" {
		n, ok := l.cardinal([]string{strings.Replace(words[0], "a", "one", 1)})
		return big.NewRat(12*n, 1), ok
	}
	if i := slices.Index(words, "point"); i > 0 && i < len(words)-1 {
		return l.spelledDecimal(words[:i], words[i+1:])
	}
	whole, ok := int64(0), true
	if i := slices.Index(words, "and"); i > 0 {
		whole, ok = l.cardinal(words[:i])
		words = words[i+1:]
	}
	fraction, isFraction := l.spelledFraction(words)
	if !ok || !isFraction {
		return nil, false
	}
	return fraction.Add(fraction, big.NewRat(whole, 1)), true
}

// cardinal reads a whole number. It refuses "nineteen eighty" and "one two".
func (l wordReader) cardinal(words []string) (int64, bool) {
	var total, group int64
	lastScale, room := 99, int64(100)
	for i, w := range words {
		n, isCardinal := int64(l.numberOf(w, lexicon.Cardinal)), l.Lookup(w).Is(lexicon.Cardinal)
		scale := l.numberOf(w, lexicon.Scale)
		switch {
		case isCardinal && n < room && (n > 0 || len(words) == 1):
			if group, room = group+n, 0; n >= 20 {
				room = 10
			}
		case w == "a" && i == 0 && len(words) > 1:
			group, room = 1, 0
		case w == "and" && room == 100 && i > 0 && i < len(words)-1:
		case scale == 2 && group > 0 && group < 100:
			group, room = group*100, 100
		case scale > 2 && scale < lastScale && group > 0:
			total += group * int64(math.Pow10(scale))
			group, lastScale, room = 0, scale, 100
		default:
			return 0, false
		}
	}
	return total + group, len(words) > 0
}

func (l wordReader) spelledDecimal(whole, decimals []string) (*big.Rat, bool) {
	n, ok := l.cardinal(whole)
	digits := strconv.FormatInt(n, 10) + "."
	for _, w := range decimals {
		digit := l.Meaning(l.Lookup(w), lexicon.Cardinal)
		digits, ok = digits+digit, ok && len(digit) == 1
	}
	if !ok {
		return nil, false
	}
	return new(big.Rat).SetString(digits)
}

// denominators are those that differ from the ordinals. A second is no fraction.
var denominators = map[string]int64{"half": 2, "halve": 2, "quarter": 4, "second": 0}

// spelledFraction reads "half", "a third" and "three quarters", but not the
// ordinal "twenty-third" or the coins in "a quarter".
func (l wordReader) spelledFraction(words []string) (*big.Rat, bool) {
	if len(words) == 1 && words[0] == "half" {
		return big.NewRat(1, 2), true
	}
	if len(words) != 2 {
		return nil, false
	}
	top := int64(l.numberOf(words[0], lexicon.Cardinal))
	if words[0] == "a" {
		top = 1
	}
	name, plural := strings.CutSuffix(words[1], "s")
	bottom := int64(l.numberOf(name, lexicon.Ordinal))
	if n, irregular := denominators[name]; irregular {
		bottom = n
	}
	if top == 0 || top >= bottom || plural != (top > 1) {
		return nil, false
	}
	return big.NewRat(top, bottom), true
}

// cutOrdinal removes the "rd" of 3rd.
func cutOrdinal(s string) (string, bool) {
	n := scan.Run(s, scan.Digit)
	switch strings.ToLower(strings.Trim(s[n:], "^{}")) {
	case "st", "nd", "rd", "th":
		return s[:n], n > 0
	}
	return s, false
}

// ordinal reads "3rd" and "third".
func (l wordReader) ordinal(s string) (Value, bool) {
	digits, ok := cutOrdinal(s)
	if !ok && len(s) < 20 {
		tens, last, compound := strings.Cut(strings.ToLower(s), "-")
		n, found := l.numberOf(tens, lexicon.Ordinal), l.Lookup(tens).Is(lexicon.Ordinal)
		if compound {
			high, low := l.numberOf(tens, lexicon.Cardinal), l.numberOf(last, lexicon.Ordinal)
			n, found = high+low, high >= 20 && low > 0 && low < 10
		}
		digits, ok = strconv.Itoa(n), found
	}
	if !ok {
		return Value{}, false
	}
	return Value{Key: "ordinal:" + digits, Text: strings.ToLower(s), Kind: Formula}, true
}
