package find

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// maxExplained is the length of the longest reply whose opening words are taken for
// its answer. A longer one is an essay, and they are its title or its topic.
const maxExplained = 800

// cutOpening returns the opening sentence and the rest.
func cutOpening(p passage) (first, rest string) {
	first = answerSentence(p, p.text)
	return strings.TrimLeft(first, "# ¡"), strings.TrimSpace(p.text[len(first):])
}

// explains reports whether a heading or a sentence follows the opening, and not a formula or more of a list.
func explains(p passage, first, rest string) bool {
	if item, listed := value.CutBullet(first); listed && (item != "" || strings.Contains(rest, "\n2")) {
		return false
	}
	next := firstSentence(p, rest)
	words := p.words(next)
	return isHeading(p, next) || len(words) > 2 && words.Has(sentenceStarts|lexicon.Preposition) && p.read(next).IsText()
}

var optionB = regexp.MustCompile(`(?m)^[*( ]*B[).:]`)

// openingValue finds a yes, a no or a value that a reply starts with and then explains.
func openingValue(p passage) (Finding, bool) {
	// Most replies start with a word that no value starts with.
	if w := p.Language.First(p.text); len(w.Text) > 1 && w.Is(sentenceStarts|lexicon.Preposition) && !w.Is(lexicon.Truth|lexicon.Option) {
		return Finding{}, false
	}
	first, rest := cutOpening(p)
	words := p.words(first)
	if rest == "" && !words.At(0).Is(lexicon.Truth) {
		return Finding{}, false
	}
	f := readSentence(p, head(first, value.MaxSentence)).at(Opening, 0, len(p.text)-len(rest))
	if w := words.At(0); w.Is(lexicon.Truth) && w.Start <= len("**") {
		// "No one", "Yes, I can help" and "No, I don't know" answer nothing. "Yes, but…" does, as text.
		pause := strings.ContainsAny(head(trimPadding(first[w.End():], "* ")+".", len("，")), ",.!:;—，。、！") || f.Kind == value.Choice
		offers := rest != "" && len(words) > 2 && (words[1].Is(lexicon.Courtesy) || words.At(-1).Is(lexicon.Courtesy))
		return f, pause && !offers && !words.Has(lexicon.Decline) && !isRetracted(p, f)
	}
	// Only a "because" may follow a value in its sentence, unless it is in bold.
	comment := p.Language.First(first[min(len(first), len(f.Source)):])
	alone := comment.Text == "" && !strings.Contains(first, "=") || comment.Is(lexicon.Reason) || isBold(f.Source) || f.Kind == value.Choice && f.Source != upTo(first, ":")
	// A reply that weighs the options starts with A and goes on to B.
	listsOptions := f.Text == "A" && (optionB.MatchString(head(rest, maxExplained)) || len(words) > 4 && strings.Contains(rest, "B"))
	return f, alone && !f.IsText() && explains(p, first, rest) && !listsOptions && !isRetracted(p, f)
}

// openingName finds a few words, or a sentence with a bold value, that a brief explanation follows.
func openingName(p passage) (Finding, bool) {
	first, rest := cutOpening(p)
	headed := isHeading(p, firstSentence(p, rest))
	if !headed && (len(rest) > maxExplained || strings.Count(rest, "\n\n") > 1) || !explains(p, first, rest) {
		return Finding{}, false
	}
	words := p.words(first)
	if len(words) > 3 {
		f, ok := claim(p.slice(0, 0), first, false)
		return f.at(Opening, 0, len(first)), ok && strings.Contains(first, "**")
	}
	const notNames = lexicon.Courtesy | lexicon.Heading | lexicon.Correction | lexicon.Filler | lexicon.Answer
	named := (len(words) == 1 || isName(words) || isBold(first) || headed) && !words.Has(notNames) && !strings.ContainsAny(first, ":,?=") && p.text[0] != '#'
	f := p.read(tidied(p, first))
	return f.at(Opening, 0, len(first)), named && f.Key != "" && !strings.Contains(rest, "=")
}

// openingSentence finds a first sentence that states a value, in a brief reply that does no sums.
func openingSentence(p passage) (Finding, bool) {
	first, rest := cutOpening(p)
	if len(rest) > maxExplained || strings.HasSuffix(rest, ":") || strings.ContainsAny(rest, "=×+") || !explains(p, first, rest) ||
		p.words(rest).Has(lexicon.Correction|lexicon.Conclusion) {
		return Finding{}, false
	}
	// Numbers that follow may be working that leads elsewhere, so replies must agree on those too.
	numbers := strings.Join(strings.FieldsFunc(rest, func(c rune) bool { return !unicode.IsDigit(c) }), " ")
	f, ok := claim(p.with(numbers), first, false)
	if f.Kind == value.Number {
		f.Detail += numbers
	}
	return f.at(Opening, 0, len(first)), ok && !dangles(p, rest) && (!f.IsText() || isCapitalised(f.Source))
}
