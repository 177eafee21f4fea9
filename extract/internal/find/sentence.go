package find

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// maxNameWords is the most words that an answer has before it counts as prose.
const maxNameWords = 8

const sentenceStarts = lexicon.Common | lexicon.Conclusion | lexicon.Courtesy | lexicon.Condition | lexicon.Reason | lexicon.Heading | lexicon.Copula | lexicon.Verb | lexicon.Correction

// firstSentence returns the start of s up to a stop or a line break. A formula is never split.
func firstSentence(p passage, s string) string {
	for i := 0; i < min(len(s), value.MaxParsed); i++ {
		if scan.Letter(s[i]) || s[i] == ' ' {
			continue
		}
		switch stop := head(s[i:], len("。")); {
		case s[i] == '\n':
			return s[:i]
		case s[i] == '\\' || s[i] == '$' && scan.At(s, i-1) != '\\':
			i += max(0, value.MathSpan(s[i:])-1)
		case stop == "。" || stop == "！" || stop == "？":
			return s[:len(s)-len(trimPadding(s[i+len(stop):], "*"))]
		case s[i] == '.' || s[i] == '?' || s[i] == '!':
			if rest := trimPadding(s[i+1:], `*"`); scan.At(rest, 0) == ' ' && isStop(p, s[max(0, i-maxContext):i], trimPadding(rest, " *")) {
				return s[:len(s)-len(rest)]
			}
		}
	}
	return s[:min(len(s), value.MaxParsed)+len(scan.UpTo(s[min(len(s), value.MaxParsed):], "\n"))]
}

// isStop reports whether a mark between two texts ends a sentence. After an initial
// or an abbreviation, only a common word plainly starts another.
func isStop(p passage, before, after string) bool {
	word := before[strings.LastIndexAny(before, " \n.(*")+1:]
	if len(word) == 1 && scan.Letter(word[0]) || p.Language.Lookup(word).Is(lexicon.Abbreviation) {
		next := p.Language.First(head(after, maxContext))
		return next.Is(sentenceStarts) && isCapitalised(next.Text) && scan.At(after, next.End()) != '.'
	}
	first, _ := utf8.DecodeRuneInString(after)
	return !unicode.IsLower(first)
}

// answerSentence returns the answer that starts s. It goes past a stop unless a
// sentence follows, so no list of abbreviations need know "Yahoo! Mail" or "Op. 27".
func answerSentence(p passage, s string) string {
	answer := firstSentence(p, s)
	for len(answer) < value.MaxSentence && scan.At(s, len(answer)) == ' ' {
		next := firstSentence(p, s[len(answer):])
		first := p.Language.First(next)
		abbreviated := len(answer) <= len("Univ.") && p.read(answer).IsText() && !first.Is(sentenceStarts)
		if first.Is(lexicon.Courtesy|lexicon.Correction) || isWordy(p, next) && !abbreviated {
			break
		}
		answer = s[:len(answer)+len(next)]
	}
	return answer
}

func isOneSentence(p passage, s string) bool { return firstSentence(p, s) == s }

// lastSentence splits off the last sentence. It reads only the end of the text.
func lastSentence(p passage, text string) (before, sentence string) {
	end := text[max(0, len(text)-2*value.MaxSentence):]
	sentence = lastLine(end)
	// A displayed formula is one sentence, on however many lines.
	if strings.HasSuffix(end, `\]`) || strings.HasSuffix(end, "$$") {
		start := max(strings.LastIndex(end, `\[`), strings.LastIndex(end[:len(end)-2], "$$"), 0)
		sentence = end[len(end[:start])-len(lastLine(end[:start])):]
	}
	for first := firstSentence(p, sentence); len(first) < len(sentence); first = firstSentence(p, sentence) {
		sentence = strings.TrimLeft(sentence[max(1, len(first)):], " \r\n")
	}
	return strings.TrimRightFunc(text[:len(text)-len(sentence)], unicode.IsSpace), sentence
}

// outerSentences returns the last sentence and the first.
func outerSentences(p passage) [2]string {
	_, last := lastSentence(p, withoutSignOff(p, p.text))
	return [2]string{last, firstSentence(p, p.text)}
}

// withoutGreeting drops an opening "Sure!", or the "Sorry," before a yes or a no.
func withoutGreeting(l lexicon.Language, text string) string {
	rest, polite := l.Cut(strings.TrimPrefix(text, "¡"), lexicon.Courtesy)
	if !polite {
		return text
	}
	rest, stops := scan.CutWord(rest, "!", ".", "！", "。")
	rest, pauses := scan.CutWord(rest, ",", "，")
	if rest = strings.TrimSpace(rest); rest != "" && (stops || pauses && l.First(rest).Is(lexicon.Truth)) {
		return rest
	}
	return text
}

// withoutSignOff drops closing courtesies such as "Hope this helps!".
func withoutSignOff(p passage, text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	for range 3 {
		before, sentence := lastSentence(p, text)
		first := p.Language.First(sentence)
		polite := first.Is(lexicon.Courtesy) && !first.Is(lexicon.Correction) && !strings.ContainsAny(sentence, ":=") && !declines(p, sentence)
		if before == "" || !polite && strings.Trim(sentence, "-`"+value.Flourishes) != "" {
			break
		}
		text = before
	}
	return text
}

// isProse reports text that is too long for a name, or has a verb.
func isProse(p passage, text string) bool {
	words := p.words(head(text, maxShortBytes))
	return len(words) > maxNameWords || (len(words) > 1 || strings.Contains(text, " ")) && slices.ContainsFunc(words, func(w lexicon.Word) bool {
		isVerb := w.Is(lexicon.Copula|lexicon.Verb) || w.Is(lexicon.Judgement) && strings.Contains(w.Text, " ")
		return isVerb && (w.Start == 0 || !isCapitalised(w.Text))
	})
}

// isName reports words that all have capitals, are numbers or are as slight as "of".
func isName(words lexicon.Words) bool {
	return !slices.ContainsFunc(words, func(w lexicon.Word) bool {
		return !isCapitalised(w.Text) && !scan.Digit(w.Text[0]) && (len(w.Text) > 3 || !w.Is(lexicon.Common|lexicon.Preposition|lexicon.And))
	})
}

// isWordy tells a remark or some working from the rest of a name.
func isWordy(p passage, s string) bool {
	return strings.Contains(s, " ") && (strings.Contains(s, "=") || strings.Contains(s+" ", ": ") || !isName(p.words(s)))
}

func isCapitalised(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	return unicode.IsUpper(first)
}

func isBold(s string) bool {
	return strings.HasPrefix(s, "**") && strings.HasSuffix(strings.TrimRight(s, ".。"), "**") && strings.Count(s, "**") == 2
}
