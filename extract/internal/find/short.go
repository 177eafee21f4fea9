package find

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// A short reply is its own answer.
const (
	maxShortBytes = 160
	maxShortWords = 14
)

// shortSentence finds a short reply of one sentence, less its sign-off.
func shortSentence(p passage) (Finding, bool) {
	text := withoutSignOff(p, p.text)
	if len(text) > maxShortBytes || !isOneSentence(p, text) || text != p.text && p.Language.First(text).Is(lexicon.Courtesy) {
		return Finding{}, false
	}
	return wholeReply(p.slice(0, len(text)))
}

var (
	emptyMark = regexp.MustCompile(`(?i)</?answer|<tool_call|answer:|\\boxed|(?:[?？:]|####)[*… ]*$`)
	shortList = regexp.MustCompile(`^(?:(?:[-*•]|\d+[.)]) [^.?\n]{1,40}(?:\n|$)){3,}$|^(?:[^.?\n,]{1,30}(?:,|$)){4,}$`)
)

// wholeReply finds a reply that is short and complete, or is one formula or list.
func wholeReply(p passage) (Finding, bool) {
	short := len(p.text) <= maxShortBytes && len(strings.Fields(p.text)) <= maxShortWords
	if len(p.text) > value.MaxParsed || !short && p.read(p.text).Kind <= value.Choice && !shortList.MatchString(p.text) {
		return Finding{}, false
	}
	f := Stated(tidied(p, p.text), p.Reader).at(Short, 0, len(p.text))
	announces := p.Language.First(p.text).Is(lexicon.Courtesy) && strings.Count(p.text, " ") > 1
	return f, !short || !f.IsText() || !dangles(p, p.text) && !announces && !emptyMark.MatchString(p.text)
}

// dangles reports text that stops short, after a word such as "is" or "by".
func dangles(p passage, text string) bool {
	words := p.words(text)
	last := words.At(-1)
	return last.End() == len(text) && len(words) > 2 && last.Is(lexicon.Copula|lexicon.Preposition|lexicon.And) && !words.At(-2).Is(lexicon.Common)
}

// isPlaceholder reports whether s is blank or only stands in for an answer, as "..." and "[your answer here]" do.
func isPlaceholder(p passage, s string) bool {
	if len(s) > 60 || strings.ContainsAny(s, "0123456789") && !strings.HasPrefix(s, `\phantom`) {
		return strings.TrimSpace(s) == ""
	}
	s = strings.ToLower(value.Plain(value.Unwrap(s)))
	words := p.words(s)
	if len(words) == 0 {
		return strings.Trim(s, ".…_?`\"\\ ") == "" && s != "." && s != "_" && s != `\\`
	}
	// "number" alone may be an answer, but "<number>" is not.
	return !words.Has(lexicon.Judgement) && len(words.TrimRight(lexicon.Placeholder|lexicon.Answer)) == 0 && (words[0].Start > 0 || words.Has(lexicon.Answer) || len(words) > 2)
}

// declines reports whether s starts with "I don't know", after any apology.
// "Unknown" and "cannot be determined" are answers: they are often options.
func declines(p passage, s string) bool {
	s = head(s, maxShortBytes)
	w := p.Language.First(s)
	for w.Is(lexicon.Courtesy|lexicon.Condition) && !w.Is(lexicon.Decline) {
		s = s[w.End():]
		w = p.Language.First(s)
	}
	return w.Is(lexicon.Decline)
}

// refuses reports a reply that says "I can't" near its start.
func refuses(p passage) bool { return p.has(head(p.text, maxShortBytes), lexicon.Decline) }

// abstention finds a reply that opens or closes by saying that it cannot answer.
func abstention(p passage) (Finding, bool) {
	outer := outerSentences(p)
	isOption := outer[1] == p.text && p.Language.First(p.text).Is(lexicon.Missing) && len(p.words(p.text)) <= 3 // "Not enough information"
	return Finding{}, refuses(p) || !isOption && slices.ContainsFunc(outer[:], func(s string) bool { return p.has(s, lexicon.Decline|lexicon.Missing) })
}
