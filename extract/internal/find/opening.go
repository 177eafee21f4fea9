package find

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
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
	if item, listed := value.CutBullet(strings.Trim(first, "*")); listed && (item != "" || strings.Contains(rest, "\n2") || strings.Contains(rest, "\n**2")) {
		return false
	}
	next := firstSentence(p, rest)
	words := p.words(next)
	return isHeading(p, next) || len(words) > 2 && words.Has(sentenceStarts|lexicon.Preposition) && p.read(next).IsText()
}

// explanation returns the rest of an opening answer's sentence, or failing that the one sentence that follows.
func explanation(p passage, comment, rest string) string {
	if w := p.Language.First(comment); w.Text != "" {
		return comment[w.Start:]
	}
	if rest = withoutSignOff(p, rest); isOneSentence(p, rest) {
		return rest
	}
	return ""
}

// statedAfterYesOrNo returns the one amount, date or name that a brief explanation states.
// The rest of it is worded anew by each sample, and so is whatever follows "because".
func statedAfterYesOrNo(p passage, sentence string) string {
	words := p.words(sentence)
	if words.Has(lexicon.Reason) || len(words) > maxShortWords {
		return ""
	}
	if m := p.Mentions(sentence); len(m) == 1 && (value.IsMeasure(m[0].Unit) || m[0].Kind == value.Moment) {
		return m[0].Key + m[0].Unit
	}
	if name, ok := claim(p.slice(0, 0), sentence, false); ok && len(words) <= maxNameWords && name.IsText() && isCapitalised(name.Source) {
		return name.Key
	}
	return ""
}

// directionIn returns the way in which a number goes, if the sentence that explains it has no other.
func directionIn(p passage, sentence string) string {
	words := p.words(sentence)
	i := slices.IndexFunc(words, func(w lexicon.Word) bool { return w.Is(lexicon.Direction) })
	if i < 0 || p.Mentions(sentence) != nil {
		return ""
	}
	return p.Language.Meaning(words[i], lexicon.Direction)
}

var optionB = regexp.MustCompile(`(?m)^[*( ]*B[).:]`)

// openingWord finds a yes, a no or a known label that a reply starts with.
func openingWord(p passage) (Finding, bool) {
	w := p.Language.First(p.text)
	if !w.Is(lexicon.Truth|lexicon.Outcome) || strings.Trim(p.text[:w.Start], "*# ¡") != "" || !w.Is(lexicon.Truth) && len(p.text) <= w.End()+len("**.") {
		return Finding{}, false
	}
	first, rest := cutOpening(p)
	f, words := readSentence(p, head(first, value.MaxSentence)).at(Opening, 0, len(p.text)-len(rest)), p.words(first)
	// "No one", "Yes, I can help" and "No, I don't know" answer nothing. "Yes, but…" does, as text.
	_, pause := scan.CutWord(trimPadding(first[min(len(first), words.At(0).End()):], "* ")+".", ",", ".", "!", ": ", ";", "- ", "—", "，", "。", "、", "！")
	offers := rest != "" && len(words) > 2 && (words[1].Is(lexicon.Courtesy) || words.At(-1).Is(lexicon.Courtesy))
	if pause = pause || f.Kind == value.Choice; isOutcome(p, f) {
		f.Kind = value.Choice
	}
	// "Yes, of course!" may only greet, and "Positive" may head the first of two sections.
	headsSection := func(line string) bool { return p.Language.Lookup(fieldOf(line).name).Is(lexicon.Outcome) }
	if words.At(1).Is(lexicon.Courtesy|lexicon.Filler) && rest != "" || w.Is(lexicon.Outcome) && slices.ContainsFunc(strings.SplitN(rest, "\n", maxParts), headsSection) {
		f.Detail += p.text
	}
	if w.Is(lexicon.Truth) && f.Kind == value.Choice {
		f.Subject = statedAfterYesOrNo(p, explanation(p, first[min(len(first), words.At(0).End()):], rest))
		f.Remark = f.Subject != ""
	}
	return f, pause && !offers && (w.Is(lexicon.Truth) || f.Kind == value.Choice) && !words.Has(lexicon.Decline) && !p.Language.First(rest).Is(lexicon.Decline)
}

// openingValue finds a value that a reply starts with and then explains.
func openingValue(p passage) (Finding, bool) {
	// Most replies start with a word that no value starts with.
	if w := p.Language.First(p.text); w.Is(lexicon.Truth) || len(w.Text) > 1 && w.Is(sentenceStarts|lexicon.Preposition) && !w.Is(lexicon.Option) {
		return Finding{}, false
	}
	first, rest := cutOpening(p)
	if rest == "" {
		return Finding{}, false
	}
	f := readSentence(p, head(first, value.MaxSentence)).at(Opening, 0, len(p.text)-len(rest))
	// Only a "because" may follow a value in its sentence, unless it is in bold.
	comment := p.Language.First(first[min(len(first), len(f.Source)):])
	alone := comment.Text == "" && !strings.Contains(first, "=") || comment.Is(lexicon.Reason) || isBold(f.Source) || f.Kind == value.Choice && f.Source != scan.UpTo(first, ":")
	// A reply that weighs the options starts with A and goes on to B.
	listsOptions := f.Text == "A" && (optionB.MatchString(head(rest, maxExplained)) || len(p.words(first)) > 4 && strings.Contains(rest, "B"))
	if !alone || f.IsText() || listsOptions || !explains(p, first, rest) {
		return Finding{}, false
	}
	if f.Kind == value.Number {
		f.Subject += directionIn(p, explanation(p, "", rest))
	}
	return f, true
}

// openingName finds a few words, or a sentence with a bold value, that a brief explanation follows.
// Nothing tells a name from a title or a greeting, so the replies must agree on the rest too,
// unless "Reason:" follows it, or it is bold and an "it" refers back to it.
func openingName(p passage) (Finding, bool) {
	first, rest := cutOpening(p)
	headed := isHeading(p, firstSentence(p, rest)) && fieldOf(rest).found
	if !headed && (len(rest) > maxExplained || strings.Count(rest, "\n\n") > 1) || !explains(p, first, rest) {
		return Finding{}, false
	}
	words := p.words(first)
	if len(words) > 3 {
		f, ok := claim(p.slice(0, 0), first, false)
		aside := f.IsText() && f.Detail != "" && !isCapitalised(f.Source) // That is a **great** idea.
		return f.at(Opening, 0, len(first)), ok && strings.Contains(first, "**") && !aside && !words.Has(lexicon.Courtesy)
	}
	f := p.read(tidied(p, first))
	if !headed && (!isBold(first) || !p.Language.First(rest).Is(lexicon.Pronoun)) {
		f.Detail += rest
	}
	const notNames = lexicon.Courtesy | lexicon.Heading | lexicon.Correction | lexicon.Filler | lexicon.Answer
	named := headed || isBold(first) || len(words) == 1 || !slices.ContainsFunc(words, func(w lexicon.Word) bool { return !isCapitalised(w.Text) })
	return f.at(Opening, 0, len(first)), named && f.Key != "" && !words.Has(notNames) && !strings.ContainsAny(first, ":,?=!！") && p.text[0] != '#' && !strings.Contains(rest, "=")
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
	return f.at(Opening, 0, len(first)), ok && !dangles(p, rest) && !p.Language.First(first).Is(lexicon.Courtesy) && (!f.IsText() || isCapitalised(f.Source) || isOutcome(p, f))
}
