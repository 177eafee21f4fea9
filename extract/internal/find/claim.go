package find

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// sentence is a sentence that may state a value.
type sentence struct {
	passage
	all      lexicon.Words
	mentions []value.Mention
	cued     bool   // it has a "so" or a "therefore"
	working  string // the text before it
}

// pickers each choose the value that one form of sentence states.
var pickers = []func(sentence) (value.Mention, bool){calculated, approvedOption, boldValue, linkedValue, onlyValue, namedValue}

var boldSpan = regexp.MustCompile(`\*\*.*?\*\*`)

// claim reads the value that a sentence states, given the working that leads up to it.
func claim(working passage, text string, cued bool) (Finding, bool) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "!")
	bold := strings.Contains(text, "**")
	if isBold(text) {
		text = value.Unwrap(text)
	}
	s := sentence{passage: passage{Reader: working.Reader, text: text}, all: working.words(text), working: working.text}
	// What leads up to a last ", so" is working. A word as short as "so" is a cue only where it starts a clause.
	unsearched := text
	for _, w := range slices.Backward(s.all) {
		lead := strings.TrimRight(text[:w.Start], "* ")
		if w.Is(lexicon.Conclusion) && (strings.HasSuffix(lead, ",") || strings.HasSuffix(lead, "，")) && len(text)-w.End() <= value.MaxSentence {
			if len(s.Mentions(unsearched[w.End():])) > 0 {
				f, ok := claim(working.with(lead), text[w.Start:], true)
				return f, ok && !s.all.Has(lexicon.Doubt)
			}
			unsearched = text[:w.Start]
		}
		cued = cued || w.Is(lexicon.Conclusion) && (len(w.Text) > 2 || lead == "" || strings.HasSuffix(lead, ",")) || namesScore(w)
	}
	outsideBold := s.all
	if bold {
		outsideBold = s.words(boldSpan.ReplaceAllString(text, " "))
	}
	if _, listed := value.CutBullet(text); listed || len(text) > value.MaxSentence || strings.HasSuffix(text, "?") || strings.HasSuffix(text, ":") ||
		outsideBold.Has(lexicon.Negation|lexicon.Doubt) || s.all.Has(lexicon.Attribution|lexicon.Graded) && s.all.Has(lexicon.Answer) {
		return Finding{}, false
	}
	s.mentions, s.cued = s.Mentions(text), cued
	for _, pick := range pickers {
		if m, ok := pick(s); ok {
			f := Finding{Value: qualified(s, m), Source: strings.Trim(text[m.Start:m.End], "*")}
			if slices.ContainsFunc(s.all, func(w lexicon.Word) bool { return w.Is(lexicon.Conclusion) && namesScore(w) }) {
				f = readScore(s.passage, f) // "I would give it 7/10"
			}
			f.deliberate = s.cued || strings.Contains(text, "=") || bold && !f.IsText()
			return f, f.Source != ""
		}
	}
	return Finding{}, false
}

// calculated picks the end of a calculation, "… 6 × 7 = 42", but not of an equation or of a list of them.
func calculated(s sentence) (m value.Mention, ok bool) {
	i := strings.LastIndexByte(s.text, '=')
	if i <= 0 || strings.ContainsAny(s.text[i-1:i], "<>!=") {
		return m, false
	}
	side := s.text[strings.LastIndexByte(s.text[:i], '=')+1 : i]
	words := s.words(side)
	isList := len(side) < i && (strings.Contains(side, ", ") || words.Has(lexicon.And|lexicon.Or|lexicon.Condition)) && !words.Has(lexicon.Conclusion)
	isAlgebra := slices.ContainsFunc(s.mentions, func(m value.Mention) bool { return m.Start < i && i < m.End && m.Kind == value.Formula })
	tail := strings.TrimSpace(s.text[i+1:])
	start := len(s.text) - len(tail)
	if value.MathSpan(tail) == 0 && !strings.HasSuffix(strings.TrimRight(tail, "."), " $") {
		tail = tail[:min(1, len(tail))] + scan.UpTo(tail[min(1, len(tail)):], "$", `\)`, `\]`)
	}
	mentions := s.Mentions(tail)
	if isList || isAlgebra || len(mentions) != 1 || mentions[0].Start > 0 || len(s.words(tail[mentions[0].End:])) > 3 {
		return m, false
	}
	m = mentions[0]
	m.Start, m.End, m.Subject = start, start+m.End, variableBefore(s.text[:i+1])
	return m, m.Firm
}

// approvedOption picks the letter of "(B) is the correct answer".
func approvedOption(s sentence) (value.Mention, bool) {
	i := slices.IndexFunc(s.all, func(w lexicon.Word) bool { return w.Is(lexicon.Approval) })
	w := s.all[:max(0, i)].TrimRight(lexicon.Option).At(-1)
	if len(w.Text) != 1 || !scan.Upper(w.Text[0]) && scan.At(s.text, w.End()) != ')' {
		return value.Mention{}, false
	}
	v, _ := s.Auto(w.Text)
	return value.Mention{Value: v, Start: w.Start, End: w.End()}, v.Kind == value.Choice && !s.all.Has(lexicon.And|lexicon.Or|lexicon.Condition)
}

// boldValue picks the one value in bold, or failing that the one name.
func boldValue(s sentence) (value.Mention, bool) {
	bold := slices.DeleteFunc(slices.Clone(s.mentions), func(m value.Mention) bool { return strings.Count(head(s.text, m.Start+2), "**")%2 == 0 })
	if parts := strings.Split(s.text, "**"); len(bold) == 0 && len(parts) == 3 && len(s.words(parts[1])) <= 4 && !strings.Contains(parts[1], ":") {
		v := s.read(tidied(s.passage, parts[1])).Value
		v.Detail += topic(s.words(parts[2]), v.IsText())
		bold = []value.Mention{{Value: v, Start: len(parts[0]), End: len(s.text) - len(parts[2]), Firm: v.Key != ""}}
	}
	return only(s, bold)
}

// linkedValue picks a value that ends the sentence after "is". Other values may
// only set the scene, as in "the cost of 3 pens is $6".
func linkedValue(s sentence) (m value.Mention, ok bool) {
	n := len(s.mentions)
	if n == 0 || len(s.words(s.text[s.mentions[n-1].End:]).TrimRight(lexicon.Ending|lexicon.Noun)) > 0 {
		return m, false
	}
	if n > 1 && s.mentions[n-1].Key == s.mentions[n-2].Key && s.mentions[n-1].Kind == value.Moment {
		n-- // "… is 14 May 2030, or 2030-05-14" says one value twice.
	}
	m = s.mentions[n-1]
	hasRival := slices.ContainsFunc(s.mentions[:n-1], func(other value.Mention) bool {
		between := s.words(s.text[other.End:m.Start])
		listed := between.Has(lexicon.And|lexicon.Or|lexicon.Condition) && !s.Language.Before(s.text, other.Start).At(-1).Is(lexicon.Preposition)
		return other.Kind == m.Kind && (listed || isLinked(s, other)) && !between.Has(lexicon.Conclusion|lexicon.Reason)
	})
	return m, m.Firm && !hasRival && isLinked(s, m)
}

// isLinked reports whether "is", "there are" or a colon leads up to a value.
func isLinked(s sentence, m value.Mention) bool {
	last := s.Language.Before(s.text, m.Start).TrimRight(lexicon.Filler).At(-1)
	mark, _ := utf8.DecodeLastRuneInString(strings.TrimRight(s.text[:m.Start], "* "))
	return last.Is(lexicon.Copula) || last.Is(lexicon.Verb) && strings.Contains(last.Text, " ") || strings.ContainsRune(":：≈", mark)
}

// onlyValue picks the one value after "so", or the one that the working has just calculated. In a sentence that
// opens a reply nothing marks it, so the unknown words after it count too: "5 mg daily" is not "5 mg weekly".
func onlyValue(s sentence) (value.Mention, bool) {
	mentions := slices.DeleteFunc(slices.Clone(s.mentions), func(m value.Mention) bool { return setsScene(s, m) })
	if (!s.cued || len(mentions) != 1) && strings.Contains(s.working, "=") && !s.all.Has(lexicon.And|lexicon.Or|lexicon.Condition) {
		result := append(s.Mentions(head(afterLast(s.working, "="), maxContext/2)), value.Mention{})[0]
		return only(s, slices.DeleteFunc(slices.Clone(s.mentions), func(m value.Mention) bool { return m.Key != result.Key }))
	}
	m, ok := only(s, mentions)
	if s.cued || s.all.At(-1).Is(lexicon.Approval) {
		return m, ok
	}
	m.Detail += topic(s.words(s.text[m.End:]), true)
	inDigits := strings.ContainsAny(s.text[m.Start:m.End], "0123456789")
	return m, ok && s.working == "" && len(s.mentions) == 1 && (inDigits || m.Unit != "") && m.Start > 0 && len(s.all) > 3 && !s.all.Has(lexicon.Condition|lexicon.Courtesy)
}

// only returns a lone, firm value. "17 is prime" and "the 3 suspects are guilty" are claims about one.
func only(s sentence, mentions []value.Mention) (value.Mention, bool) {
	if len(mentions) != 1 {
		return value.Mention{}, false
	}
	m := mentions[0]
	after := s.words(s.text[m.End:])
	isTopic := after.At(0).Is(lexicon.Copula) && !after.At(1).Is(lexicon.Common|lexicon.Verb|lexicon.Direction)
	return m, m.Firm && !isTopic
}

// setsScene reports a year that dates a claim, a number in a name, or a value that only qualifies another.
func setsScene(s sentence, m value.Mention) bool {
	before := s.Language.Before(s.text, m.Start)
	previous, later := before.At(-1), m.Start > s.mentions[0].Start
	if len(m.Text) == 4 && m.Text >= "1000" && m.Text < "2100" && m.Unit == "" && strings.HasPrefix(s.text[m.Start:], m.Text) {
		return (previous.Is(lexicon.Preposition) || len(before) == 0) && (s.working != "" || s.cued)
	}
	inName := len(before) > 1 && isCapitalised(previous.Text) && previous.Class == 0 && m.Unit == ""
	isScale := later && previous.Is(lexicon.OutOf) && slices.ContainsFunc(s.all, namesScore)
	if before = before.TrimRight(lexicon.Common); later {
		before = s.words(s.text[s.mentions[0].End:m.Start])
	}
	qualifies := len(s.mentions) > 1 && m.Unit != "" && (before.At(-1).Is(lexicon.Preposition) || later && before.At(0).Is(lexicon.Preposition) && !before.Has(lexicon.And|lexicon.Or))
	return inName || isScale || qualifies || previous.Is(lexicon.Numbered)
}

// namedValue picks what follows the last "is", if that is an option, a name, one word or in quotes.
func namedValue(s sentence) (value.Mention, bool) {
	for _, w := range slices.Backward(s.all) {
		if w.Is(lexicon.Copula | lexicon.Conclusion) {
			rest, _ := s.Language.Cut(strings.TrimLeft(s.text[w.End():], ":：,， "), lexicon.Filler)
			text := strings.TrimRight(tidied(s.passage, rest), ".。")
			f, words, start := s.read(text), s.words(text), len(s.text)-len(rest)
			named := len(s.mentions) == 0 && (len(words) == 1 && (words[0].Class == 0 || words[0].Is(lexicon.Outcome)) || len(words) <= 4 && isName(words) && isCapitalised(text))
			quoted := value.Unwrap(text) != text && !isProse(s.passage, text)
			return value.Mention{Value: f.Value, Start: start, End: min(len(s.text), start+len(text))}, f.Kind == value.Choice || w.Is(lexicon.Copula) && f.Key != "" && f.Kind == value.Words && (named || quoted)
		}
	}
	return value.Mention{}, false
}
