package lexicon

import (
	"cmp"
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
	lexicon *lexicon
	reply   *reply
}

// reply keeps what is known of one reply's language. Many answers need none of it.
type reply struct {
	text     string
	detected bool
	detection
}

type detection struct {
	// index is the reply's language, if known is set.
	index   int
	known   bool
	decimal Decimal
}

const (
	// sampleSize is how much of each end of a reply shows its language.
	sampleSize = 160
	// clearLead is how far ahead a language must be for the rest to go unread.
	clearLead = 4
	maxEnding = 4096
)

// For returns the language of a reply, which is detected when a word first needs it.
// The result is not safe for concurrent use.
func (l Language) For(text string) Language { return Language{l.words(), &reply{text: text}} }

func (l Language) detection() detection {
	if l.reply == nil {
		return detection{}
	}
	if !l.reply.detected {
		l.reply.detection, l.reply.detected = Language{lexicon: l.lexicon}.detect(l.reply), true
	}
	return l.reply.detection
}

// Decimal returns how the reply writes decimals.
func (l Language) Decimal() Decimal { return l.detection().decimal }

func (r *reply) ending() string { return r.text[max(0, len(r.text)-maxEnding):] }

// detect finds the language that has the most of a reply's words.
func (l Language) detect(r *reply) detection {
	scores := make([]int, len(l.lexicon.files))
	head := min(len(r.text), sampleSize)
	words := l.score(r.text[:head], scores) + l.score(r.text[max(head, len(r.text)-sampleSize):], scores)
	best := slices.Max(scores)
	d := detection{known: best >= 2, decimal: Unstated}
	if d.known {
		d.index = slices.Index(scores, best)
	}
	switch {
	case words >= 4 && 4*best <= words:
		d.decimal = Foreign
	case d.known && l.lexicon.files[d.index].Decimal == ".":
		d.decimal = Point
	case d.known && !usesPoint(r.ending()):
		d.decimal = Comma
	}
	return d
}

// score credits each language with its words in s, and returns how many words s has.
func (l Language) score(s string, scores []int) (words int) {
	for w := l.next(s, 0); w.Text != "" && lead(scores) < clearLead; w = l.next(s, endOfToken(s, w)) {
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

// endOfToken returns where a word ends, with the letters that cling to a number: those
// of an id such as 7fe3cab are not words of an unknown language.
func endOfToken(s string, w Word) int {
	if !scan.Digit(w.Text[0]) {
		return w.End()
	}
	return w.End() + scan.Run(s[w.End():], func(c byte) bool { return scan.Digit(c) || scan.Letter(c) })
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
	if len(w.senses) == 0 || slices.ContainsFunc(w.senses, func(s sense) bool { return s.language == 0 || s.language == l.detection().index }) {
		return l
	}
	d := detection{w.senses[0].language, true, l.Decimal()}
	if d.decimal == Point && l.words().files[d.index].Decimal == "," {
		d.decimal = Unstated
	}
	return Language{l.lexicon, &reply{cmp.Or(l.reply, &reply{}).text, true, d}}
}

// classOf returns the roles of a phrase in the reply's language, or failing that
// in the fallback language, or failing that in the others.
func (l Language) classOf(senses []sense, stemsOnly bool) Class {
	var own, base, other Class
	for _, s := range senses {
		switch {
		case stemsOnly && !s.stem:
		case s.language == 0:
			base |= s.class
		case s.language == l.detection().index:
			own |= s.class
		case !l.detection().known || s.class&international != 0:
			other |= s.class
		}
	}
	return cmp.Or(own, base, other)
}

// Meaning returns what a word of the class stands for, or "".
func (l Language) Meaning(w Word, class Class) (meaning string) {
	for _, s := range w.senses {
		if s.class&class&w.Class != 0 && (meaning == "" || s.language == l.detection().index) {
			meaning = s.meaning
		}
	}
	return meaning
}

// Singular removes the plural ending of a word in lower case.
func (l Language) Singular(word string) string {
	if plural := l.words().files[l.detection().index].Plural; !strings.HasSuffix(word, plural+plural) {
		return strings.TrimSuffix(word, plural)
	}
	return word
}

// Repeats reports whether the reply is in a known language and uses the word more
// than once, as it would the thing that it counts.
func (l Language) Repeats(word string) bool {
	return l.detection().known && l.Decimal() != Foreign && strings.Count(l.reply.ending(), Stem(word)) > 1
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
