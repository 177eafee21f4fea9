package value

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/maths"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

const (
	maxUnit = 60
	// nounMark precedes a word in a unit that is not a unit of measure.
	nounMark = "~"
)

// unitSymbols maps each symbol, with any prefix, to its usual spelling. Symbols
// keep their case: mW is not MW.
var unitSymbols = func() map[string]string {
	table := scan.Aliases("%\n°\n/\nh\nK\nC\nF\nM\nin\natm\nrpm\nppm\ndB\nKB\nNm\nmmHg\nμF\nnF\npF\nkg KG Kg\nkm KM Km\n°C ℃\n°F ℉")
	for _, prefix := range []string{"", "k", "M", "G", "T", "c", "m", "μ", "n"} {
		for base := range strings.FieldsSeq("m g s L W J N Pa Hz V A Ω mol eV Wh B cal") {
			table[prefix+base] = prefix + base
		}
		table[prefix+"l"] = prefix + "L"
	}
	delete(table, "B") // It is more often an option than a byte.
	return table
}()

// IsMeasure reports whether a Value's Unit is a unit of measure or a currency.
func IsMeasure(unit string) bool { return unit != "" && !strings.Contains(unit, nounMark) }

func isCurrencySign(s string) bool {
	sign, size := utf8.DecodeRuneInString(s)
	return size == len(s) && unicode.Is(unicode.Sc, sign)
}

// cutCurrency removes a currency from the start of s.
func (r numberReader) cutCurrency(s string) (rest, currency string) {
	if strings.HasPrefix(s, "US $") {
		s = s[len("US "):]
	}
	_, size := utf8.DecodeRuneInString(s)
	if isCurrencySign(s[:size]) {
		currency = s[:size]
	} else if s != "" && scan.Letter(s[0]) {
		w := r.Language.First(s)
		currency, size = r.Language.Meaning(w, lexicon.Currency), w.End()
	}
	if currency == "" || size == len(s) {
		return s, ""
	}
	return strings.TrimLeft(s[size:], " "), currency
}

func (r numberReader) knownUnit(word string) (string, bool) {
	if isCurrencySign(word) {
		return word, true
	}
	unit := cmp.Or(unitSymbols[word], r.Language.Meaning(r.Language.Lookup(word), lexicon.Unit|lexicon.Currency))
	return unit, unit != ""
}

var unitSpacing = strings.NewReplacer("/", " / ", "°", " ° ", "%", " % ", `\cdot`, " ", "·", " ", "⋅", " ", "{", "", "}", "", ".", " ", "m2", "m^2", "m3", "m^3")

// unitWord returns the symbol, the known phrase or the word that starts s, and its exponent.
func (r numberReader) unitWord(s string) (word, exponent, rest string) {
	field, rest, _ := strings.Cut(s, " ")
	word, exponent, _ = strings.Cut(field, "^")
	if w := r.Language.First(s); w.Start == 0 && (w.End() > len(field) || lexicon.Unspaced(s)) {
		word, exponent, rest = w.Text, "", s[w.End():]
	}
	return word, exponent, strings.TrimLeft(rest, " ")
}

// unit reads words such as "km/h", "square feet" or "red apples". An unknown word
// may be one for "billion" or "at most", so some word must show that they name things.
func (r numberReader) unit(s string, spaced bool) (string, bool) {
	if len(s) > maxUnit {
		return "", false
	}
	unit, power, unknown, named := "", "", false, false
	for s = strings.TrimSpace(unitSpacing.Replace(asLaTeX(s))); s != ""; spaced = true {
		var word, exponent string
		if word, exponent, s = r.unitWord(s); exponent != "" {
			if power = "^" + exponent; !scan.All(strings.TrimPrefix(exponent, "-"), scan.Digit) {
				return "", false
			}
		}
		if size, inverse := strings.CutPrefix(exponent, "-"); inverse && unit != "" && !strings.Contains(unit, "/") {
			unit, power = unit+"/", strings.TrimSuffix("^"+size, "^1") // m s⁻² is m/s².
		}
		known, isKnown := r.knownUnit(word)
		switch {
		case strings.HasPrefix(known, "^") && s != "":
			power = known
		case word == "squared" && (strings.HasSuffix(unit, "m") || strings.HasSuffix(unit, "/s")):
			unit += "^2"
		case isKnown && (word != "in" || s == "" && !r.inProse):
			unit, power = joinUnit(unit, known)+power, ""
		case exponent == "" && (spaced || lexicon.Unspaced(word)) && r.mayBeNoun(word, unit):
			unknown, named = true, named || r.namesThings(word, unit)
			unit, power = unit+nounMark+r.Language.Singular(strings.ToLower(word))+power, ""
		default:
			return "", false
		}
	}
	return unit, unit != "" && unknown == named && !strings.HasSuffix(unit, "/")
}

// joinUnit writes "degrees Celsius" and "° C" as °C.
func joinUnit(unit, next string) string {
	switch {
	case unit == "°" && (next == "C" || next == "F" || strings.HasPrefix(next, "°")):
		return "°" + strings.TrimPrefix(next, "°")
	case unit == "" || strings.HasSuffix(unit, "/") || strings.HasPrefix(next, "/"):
		return unit + next
	}
	return unit + " " + next
}

// notNouns start a clause, join one value to another or change a value.
const notNouns = changesValue | lexicon.And | lexicon.Preposition | lexicon.Copula | lexicon.Ending | lexicon.Scale | lexicon.Cardinal | lexicon.Ordinal

// mayBeNoun reports whether a word may be part of the name of what was counted. A
// capital marks a title, as in "12 Angry Men", unless the reply has used the word.
func (r numberReader) mayBeNoun(word, unitSoFar string) bool {
	w := r.Language.Lookup(word)
	if r.inProse && unitSoFar != "" && !strings.HasSuffix(unitSoFar, "/") {
		return false // In a sentence, each sample goes on in its own words.
	}
	if w.Is(lexicon.Noun) {
		return true
	}
	isWord := len(word) > 2 && !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsLetter(c) }) && !maths.IsVariables(word)
	return isWord && !w.Is(notNouns) && (word == strings.ToLower(word) || r.Language.Repeats(word))
}

// namesThings reports a word that is known to leave the number before it as it is.
func (r numberReader) namesThings(word, unitSoFar string) bool {
	w := r.Language.Lookup(word)
	if strings.HasSuffix(unitSoFar, "/") || w.Is(lexicon.Noun) || w.Class == 0 && r.Language.Singular(word) != word {
		return true
	}
	return !r.inProse && (w.Class != 0 || r.Language.Repeats(word))
}
