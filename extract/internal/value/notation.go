package value

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

var (
	chainSigns = strings.NewReplacer(`\times`, "×", "x", "×", " by ", "×")
	chain      = regexp.MustCompile(`^[1-9]\d*(?:(?: *× *\d+)+|(?: *: *\d+)+)$`)
)

// chained reads the size 640x480, which is not 480x640, and the ratio 3:4.
func chained(s string) (Value, bool) {
	if !scan.Digit(s[0]) || !chain.MatchString(chainSigns.Replace(s)) {
		return Value{}, false
	}
	text := strings.ReplaceAll(chainSigns.Replace(s), " ", "")
	return Value{Key: "chain:" + text, Text: text, Kind: Formula}, true
}

var baseSigns = strings.NewReplacer(" (base ", "_", " in base ", "_", " base ", "_", "(", "", ")", "", "{", "", "}", "")

// inBase reads 1011₂, 1011 (base 2) and 0xFF. They are not converted, since
// the base is usually what was asked for.
func (l wordReader) inBase(s string) (Value, bool) {
	if !scan.Digit(scan.At(strings.TrimPrefix(s, "("), 0)) {
		return Value{}, false
	}
	digits, name, _ := strings.Cut(baseSigns.Replace(asLaTeX(s)), "_")
	if hex, ok := strings.CutPrefix(s, "0x"); ok {
		digits, name = strings.ToUpper(hex), "16"
	}
	base := max(small(name, 1, 2), l.numberOf(name, lexicon.Cardinal))
	if base < 2 || base > 16 || digits != strings.ToUpper(digits) {
		return Value{}, false
	}
	_, ok := new(big.Int).SetString(digits, base)
	return Value{Key: "base:" + strconv.Itoa(base) + ":" + digits, Text: s, Kind: Formula}, ok
}
