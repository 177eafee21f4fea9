package value

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

const (
	// MaxSentence is the length of the longest sentence searched for values.
	MaxSentence     = 500
	maxMentionWords = 8
)

// Mention is a value in a sentence. A bound before it is its Direction.
type Mention struct {
	Value
	// Start and End are its offsets in the sentence.
	Start, End int
	// Firm is set unless the words around it change it, as in "not 5" and "5 or so".
	Firm bool
}

var signs = scan.Words(`+ - / ^ × · ÷ < > <= >= != ≤ ≥ ≠ ± \pm \times \cdot \div \ne \neq`)

// Mentions returns the numbers, formulas, dates and times in a sentence. At
// each word it takes the longest run of words that reads as one value.
func (r Reader) Mentions(sentence string) []Mention {
	if len(sentence) > MaxSentence {
		return nil
	}
	r.inProse = true
	spans := r.wordSpans(sentence)
	word := func(i int) string {
		if i < 0 || i >= len(spans) {
			return ""
		}
		return strings.Trim(sentence[spans[i][0]:spans[i][1]], "*(),.;:?")
	}
	var mentions []Mention
	for i := 0; i < len(spans); i++ {
		if !r.mayStartValue(word(i), word(i+1)) {
			continue
		}
		m, n := r.longestMention(sentence, spans[i:min(len(spans), i+maxMentionWords)])
		if n == 0 {
			continue
		}
		previous, next := r.Language.Before(sentence, m.Start).TrimRight(lexicon.Copula|lexicon.Filler).At(-1), word(i+n)
		if m.Kind == Moment || !previous.Is(lexicon.Preposition) {
			m.Direction = r.Language.Meaning(previous, lexicon.Bound)
		}
		inFormula := signs[word(i-1)] && i > 1 || signs[next] || len(next) == 1 && scan.Lower(next[0]) && r.Language.Lookup(next).Class == 0
		m.Firm = m.Kind != Words && !inFormula && !previous.Is(lexicon.Negation|lexicon.Operator) && !r.changes(sentence[m.End:])
		mentions = append(mentions, m)
		i += n - 1
	}
	return mentions
}

// changes reports whether the words after a value make another of it, or deny it.
func (r Reader) changes(after string) bool {
	said := r.Language.Words(after[:min(len(after), 40)])
	next := said.At(0)
	if gap := strings.Trim(after[:next.Start], " *"); gap != "" && gap != "(" {
		return false
	}
	if next.Is(lexicon.Copula|lexicon.Common) && said.At(1).Is(lexicon.Negation) {
		return true
	}
	if len(said) == 1 && next.Is(lexicon.Bound) && !next.Is(lexicon.Preposition) {
		return true
	}
	return next.Is(lexicon.Modifier|lexicon.Scale|lexicon.Negation) || next.Is(lexicon.Or) && (len(said) < 3 || !strings.Contains(after[:next.Start], "(")) && !said.At(1).Is(lexicon.Filler|lexicon.Preposition)
}

// wordSpans splits at spaces and wide punctuation, and between the words of a
// script that has no spaces. It keeps a delimited formula whole.
func (r Reader) wordSpans(s string) [][2]int {
	var spans [][2]int
	for i := 0; i < len(s); {
		start := i
		for i < len(s) && !separates(s[i:]) && !lexicon.Unspaced(s[i:]) {
			_, size := utf8.DecodeRuneInString(s[i:])
			i += max(size, MathSpan(s[i:]))
		}
		if i == start && lexicon.Unspaced(s[i:]) {
			i += r.Language.First(s[i:]).End()
		}
		if i > start {
			spans = append(spans, [2]int{start, i})
		} else {
			_, size := utf8.DecodeRuneInString(s[i:])
			i += size
		}
	}
	return spans
}

func separates(s string) bool {
	c, _ := utf8.DecodeRuneInString(s)
	return c <= ' ' || c >= utf8.RuneSelf && (unicode.IsSpace(c) || strings.ContainsRune("，。、：；！？（）「」＝", c))
}

func (r Reader) mayStartValue(word, next string) bool {
	if len(word) == 1 && (next == "=" || signs[next]) || strings.ContainsFunc(word, unicode.IsNumber) || MathSpan(word) > 0 || strings.Contains(word, "π") {
		return true
	}
	w, beforeDigit := r.Language.Lookup(scan.UpTo(word, "-")), scan.Digit(scan.At(next, 0))
	// "One" is as often a pronoun.
	return w.Is(lexicon.Cardinal) && wordReader{r.Language}.numberOf(word, lexicon.Cardinal) != 1 ||
		beforeDigit && (w.Is(lexicon.Currency|lexicon.Month) || isCurrencySign(word) || slices.Contains([]string{"between", "minus", "negative"}, word)) ||
		weekdayOf(word) != "" && (beforeDigit || r.Language.Lookup(next).Is(lexicon.Month|lexicon.Preposition))
}

// longestMention returns the value that starts the words, and how many it takes.
func (r Reader) longestMention(sentence string, spans [][2]int) (Mention, int) {
	start := spans[0][0]
	for n := len(spans); n > 0; n-- {
		text := strings.TrimRight(sentence[start:spans[n-1][1]], ",;:")
		last := r.Language.Lookup(strings.TrimRight(sentence[spans[n-1][0]:spans[n-1][1]], ",;:.*"))
		if n > 1 && last.Is(lexicon.Common|lexicon.Preposition|lexicon.Copula|lexicon.Or|lexicon.And) && (len(last.Text) > 1 || !signs[sentence[spans[n-2][0]:spans[n-2][1]]]) && !last.Is(lexicon.Unit) && last.Text != "am" {
			continue
		}
		bare, typeset := unwrap(strings.Trim(strings.ReplaceAll(text, "** ", " "), "*"))
		r.typeset, r.upright = typeset, setsApart(bare)
		bare = Plain(strings.TrimSuffix(bare, "**"))
		standard, _ := withDecimalPoints(bare, r.Language)
		v, ok := r.simple(standard)
		if !ok && standard != "" && (n == 1 || !endsInWord(bare)) {
			v, ok = numberReader(r).formula(standard)
		}
		// A lone letter is being talked about, and is not a value.
		if ok && len(bare) == 1 && scan.Letter(bare[0]) {
			return Mention{}, 0
		}
		if !ok && n == 1 && (strings.ContainsFunc(bare, unicode.IsNumber) || weekdayOf(bare) != "") {
			v, ok = words(bare), true
		}
		if ok {
			return Mention{Value: r.Synonyms.apply(v), Start: start, End: start + len(text)}, n
		}
	}
	return Mention{}, 0
}

// endsInWord reports whether s ends in a word rather than a variable.
func endsInWord(s string) bool {
	last := s[strings.LastIndexByte(s, ' ')+1:]
	return isWords(strings.Replace(last, "'", "", 1)) && last != "pi" && len(last) > 1
}
