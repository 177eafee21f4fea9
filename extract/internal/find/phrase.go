package find

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// answerLine finds the last "Answer:", or a last line with "####" or "A:".
func answerLine(p passage) (Finding, bool) {
	text := withoutSignOff(p, p.text)
	rest, marked := strings.CutPrefix(lastLine(text), "A:")
	if !marked {
		_, rest, marked = strings.Cut(rest, "####")
		isHeading := strings.HasPrefix(rest, "#") || strings.Count(text, "#### ") > 1 && !strings.ContainsAny(rest, "0123456789")
		marked = marked && !isHeading
	}
	if end := len(text) - len(rest); marked {
		f := following(p, keyword{start: end, end: end, label: true})
		return f, f.Key != ""
	}
	return lastKeyword(p, true)
}

// answerPhrase finds the last "the answer is" that a value follows.
func answerPhrase(p passage) (Finding, bool) { return lastKeyword(p, false) }

func lastKeyword(p passage, label bool) (Finding, bool) {
	keywords := slices.DeleteFunc(p.keywords(), func(k keyword) bool { return k.label != label || k.word.Is(lexicon.Verdict) })
	for i, k := range keywords {
		switch f := following(p, k); {
		case f.Key == "" && declines(p, p.text[k.end:]):
			return f, true
		case f.Key == "" || strings.HasSuffix(f.Source, "?") || !label && onlyDescribes(p, k, f):
		case f.Kind != value.Choice && !f.deliberate && i < len(keywords)-1 && following(p, keywords[len(keywords)-1]).Kind == value.Choice:
			// An option came first, and this is the value that it stands for.
		default:
			return f, true
		}
	}
	return Finding{}, false
}

// onlyDescribes reports words after "the answer is" that talk about an answer. Words
// in lower case are one only at the start or the end of a reply.
func onlyDescribes(p passage, k keyword, f Finding) bool {
	words := p.words(f.Source)
	first := words.At(0)
	if !f.IsText() || k.colon || !f.prose && (first.Start > 0 || isCapitalised(first.Text)) {
		return false
	}
	opens, closes := len(firstSentence(p, p.text)) > k.start && !f.prose, f.end >= len(withoutSignOff(p, p.text))
	return !opens && !closes || words.Has(lexicon.Praise) || len(words) > 1 && first.Is(lexicon.Negation|lexicon.Preposition|lexicon.Reason)
}

// isRetracted reports an answer that "actually, it is 6" takes back, unless the reply
// ends on it after all. A mere "but" needs the reply to conclude something else.
func isRetracted(p passage, f Finding) bool {
	if f.Key == "" || f.Rule != Boxed && f.Rule != Phrase && f.Rule != Opening {
		return false
	}
	rest := p.slice(f.end, len(p.text))
	next := p.Language.First(rest.text)
	if next.Is(lexicon.Correction) {
		last := outerSentences(rest)[0]
		return !strings.Contains(last, f.Source) || p.words(last).Has(lexicon.Negation)
	}
	if !next.Is(lexicon.Condition) || next.Is(lexicon.Attribution) {
		return false
	}
	other, concludes := drawnConclusion(rest)
	return concludes && other.Kind == f.Kind && other.Key != f.Key && other.start > next.Start
}
