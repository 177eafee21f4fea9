package lexicon

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// Decimal says how a reply writes decimals, and so what 1.190 and 1,190 are.
type Decimal uint8

// The ways to write decimals.
const (
	Point    Decimal = iota
	Comma            // 1.190 is 1190
	Unstated         // too few words to tell, or a reply that mixes both
	Foreign          // a language that has no file
)

// Language reads the words of one reply. The zero value knows the words of every
// built-in language, and prefers the English sense of each.
type Language struct {
	Decimal Decimal

	lexicon *lexicon
	// index is the reply's language, if known is set.
	index int
	known bool
	// ending is the end of the reply.
	ending string
}

const (
	// sampleSize is how much of each end of a reply shows its language.
	sampleSize = 160
	// clearLead is how far ahead a language must be for the rest to go unread.
	clearLead = 5
	maxEnding = 4096
)

// Detect returns the language that has the most of a reply's words.
func (l Language) Detect(reply string) Language {
	l = Language{lexicon: l.words(), ending: reply[max(0, len(reply)-maxEnding):]}
	scores := make([]int, len(l.lexicon.files))
	head := min(len(reply), sampleSize)
	words := l.score(reply[:head], scores) + l.score(reply[max(head, len(reply)-sampleSize):], scores)
	best := slices.Max(scores)
	if l.known = best >= 2; l.known {
		l.index = slices.Index(scores, best)
	}
	switch {
	case words >= 4 && 4*best <= words:
		l.Decimal = Foreign
	case l.known && l.lexicon.files[l.index].Decimal == ".":
		l.Decimal = Point
	case l.known && !usesPoint(l.ending):
		l.Decimal = Comma
	default:
		l.Decimal = Unstated
	}
	return l
}

// score credits each language with its words in s, and returns how many words s has.
func (l Language) score(s string, scores []int) (words int) {
	for w := l.next(s, 0); w.Text != "" && lead(scores) < clearLead; w = l.next(s, w.End()) {
		// Variables, LaTeX commands and tags belong to no language.
		if before := scan.At(s, w.Start-1); len(w.Text) == 1 || scan.Digit(w.Text[0]) || strings.IndexByte(`\</`, before) >= 0 {
			continue
		}
		words++
		for i, sense := range w.senses {
			if i == 0 || sense.language != w.senses[i-1].language {
				scores[sense.language]++
			}
			if sense.class == Answer || sense.class == Verdict {
				scores[sense.language]++
			}
		}
	}
	return words
}

func lead(scores []int) int {
	first, second := 0, 0
	for _, score := range scores {
		first, second = max(first, score), max(second, min(first, score))
	}
	return first - second
}

// englishNumber matches 0.25, $1,200 and 1,200,000, which no language with a decimal comma writes.
var englishNumber = regexp.MustCompile(`^\$?\d+\.(?:\d\d?|\d{4,})[.,$]*$|^\$\d+,\d{3}[.,]?$|\d,\d{3},\d{3}`)

func usesPoint(s string) bool {
	for number := range strings.FieldsFuncSeq(s, func(r rune) bool { return (r < '0' || r > '9') && r != '.' && r != ',' && r != '$' }) {
		if len(number) > 2 && englishNumber.MatchString(number) {
			return true
		}
	}
	return false
}

func (l Language) words() *lexicon {
	if l.lexicon == nil {
		return builtIn()
	}
	return l.lexicon
}

// Of returns the language of a word that the reply has taken from another one.
func (l Language) Of(w Word) Language {
	if len(w.senses) > 0 && !slices.ContainsFunc(w.senses, func(s sense) bool { return s.language == l.index || s.language == 0 }) {
		if l.index, l.known = w.senses[0].language, true; l.Decimal == Point && l.words().files[l.index].Decimal == "," {
			l.Decimal = Unstated
		}
	}
	return l
}

// classOf returns the roles of a phrase in the reply's language, or failing that
// in the fallback language, or failing that in the others.
func (l Language) classOf(senses []sense, stemsOnly bool) Class {
	var own, base, other Class
	for _, s := range senses {
		switch {
		case stemsOnly && !s.stem:
		case s.language == l.index:
			own |= s.class
		case s.language == 0:
			base |= s.class
		case !l.known || s.class&international != 0:
			other |= s.class
		}
	}
	switch {
	case own != 0:
		return own
	case base != 0:
		return base
	}
	return other
}

// Meaning returns what a word of the class stands for, or "".
func (l Language) Meaning(w Word, class Class) (meaning string) {
	for _, s := range w.senses {
		if s.class&class&w.Class != 0 && (meaning == "" || s.language == l.index) {
			meaning = s.meaning
		}
	}
	return meaning
}

// Singular removes the plural ending of a word in lower case.
func (l Language) Singular(word string) string {
	if plural := l.words().files[l.index].Plural; !strings.HasSuffix(word, plural+plural) {
		return strings.TrimSuffix(word, plural)
	}
	return word
}

// Repeats reports whether the reply is in a known language and uses the word more
// than once, as it would the thing that it counts.
func (l Language) Repeats(word string) bool {
	return l.known && l.Decimal != Foreign && strings.Count(l.ending, Stem(word)) > 1
}

// Stem returns the start of a word, which most of its forms share.
func Stem(word string) string {
	letters := 0
	for i := range word {
		if letters++; letters > 4 {
			return word[:i]
		}
	}
	return word
}
