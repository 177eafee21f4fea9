package find

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// drawnConclusion finds a last sentence that states one value after "so", as the result of a sum or in bold.
func drawnConclusion(p passage) (Finding, bool) {
	if isOneSentence(p, p.text) {
		return Finding{}, false
	}
	f, ok := closingSentence(p)
	// A refusal may end on a helpline's number in bold.
	return f, ok && f.deliberate && f.start > 0 && (!f.IsText() && p.Language.First(p.text[f.start:]).Is(lexicon.Conclusion) || !refuses(p))
}

// closingScore finds a last sentence that gives a score.
func closingScore(p passage) (Finding, bool) {
	f, ok := closingSentence(p)
	return f, ok && f.Kind == value.Number && slices.ContainsFunc(p.words(p.text[f.start:]), namesScore)
}

// closingSentence finds any last sentence that states one value, but not the last item of a list or a record.
func closingSentence(p passage) (Finding, bool) {
	text := withoutSignOff(p, p.text)
	before, sentence := lastSentence(p, text)
	line := lastLine(before)
	item, listed := value.CutBullet(lastLine(text))
	_, followsItem := value.CutBullet(lastLine(strings.TrimSpace(text[:len(text)-len(lastLine(text))])))
	if listed && followsItem && !p.words(item).Has(lexicon.Conclusion|lexicon.Final) || len(sentence) > value.MaxSentence ||
		isRecordLine(p, sentence) && isRecordLine(p, line) && !isHeading(p, line) && fieldOf(sentence).name != fieldOf(line).name {
		return Finding{}, false
	}
	if listed && len(item) < len(sentence) {
		sentence = item
	}
	f, ok := loneValue(p, before, sentence)
	if !ok {
		// An essay may end on any word. Only a name or a marked word is an answer.
		f, ok = claim(p.slice(0, len(before)), sentence, false)
		ok = ok && (!f.IsText() || strings.HasSuffix(strings.TrimRight(sentence, "."), "**") || f.deliberate && !scan.Lower(f.Source[0]))
	}
	return f.at(Conclusion, len(text)-len(sentence), len(text)), ok
}

// loneValue reads a value that stands alone after the working.
func loneValue(p passage, before, sentence string) (Finding, bool) {
	if first := p.Language.First(sentence); before == "" || len(first.Text) > 1 && first.Is(lexicon.Conclusion|lexicon.Common) && !isBold(sentence) {
		return Finding{}, false
	}
	f := p.read(sentence)
	if p.Language.First(f.Source).Text == "" || f.IsText() && strings.Contains(sentence, " ") && (!isBold(sentence) || isProse(p, sentence) || fieldOf(sentence).found) {
		return f, false
	}
	_, previous := lastSentence(p, before)
	announced := strings.HasSuffix(strings.TrimRight(previous, "*"), ":") || p.words(previous).At(-1).Is(lexicon.Copula)
	// A last word may be a signature. It needs to be announced, bold or a known label.
	marked := announced || isBold(sentence) && !strings.Contains(sentence, "!") || isOutcome(p, f)
	if f.deliberate = true; strings.HasSuffix(f.Subject, ":") {
		f.Subject = "" // The working in 6 × 7 = 42.
	}
	earlier := p.read(previous)
	endsList := !earlier.IsText() && earlier.Key != f.Key && (earlier.Bare() || !f.Bare()) || f.Kind == value.Choice && f.Detail != "" && !announced
	return f, !endsList && (marked || !f.IsText())
}
