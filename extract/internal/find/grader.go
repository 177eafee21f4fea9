package find

import (
	"regexp"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// gradersComment returns what a grader says after a value that it quotes or works out.
// Its verdict is in there, in words that may be unknown, so replies must agree on all of it.
func gradersComment(p passage, f Finding) string {
	if f.Kind == value.Choice || f.Rule == Verdict || isOutcome(p, f) {
		return ""
	}
	text := withoutSignOff(p, p.text)
	_, lead := lastSentence(p, p.lineBefore(f.start))
	_, last := lastSentence(p, text)
	// A value in a tag, in JSON or at the very start is the grader's own score, not one that it worked out.
	workedOut := f.Rule == Code || f.Rule == Phrase && !f.deliberate || (f.Rule == Phrase || f.Rule == Boxed) && f.start > 0
	if !isAboutCandidate(p, lead) && (!workedOut || !isAboutCandidate(p, last)) {
		return ""
	}
	comment := text[min(len(text), f.end):]
	if f.Rule != Phrase {
		comment = comment[len(scan.UpTo(comment, ",", ".", ";", "\n", "，", "。")):] // A unit may come first.
	}
	return strings.Trim(comment, ",.;，。$* \r\n")
}

// isAboutCandidate reports a sentence that starts as "The student" or "Assistant A" does.
func isAboutCandidate(p passage, sentence string) bool {
	first := p.Language.First(sentence)
	return first.Is(lexicon.Graded) || first.Is(lexicon.Common) && p.Language.First(sentence[first.End():]).Is(lexicon.Graded)
}

// The groups of these patterns are the score, a joint such as "/" or "out of", and the scale.
var (
	scoreAfterLabel = regexp.MustCompile(`^[^\d\n.(]{0,10}?(-?\d+(?:[.,]\d+)?)(?: ?(/|\pL[\pL ]*?) ?(\d+))?`)
	scoreOnScale    = regexp.MustCompile(`(\d+(?:[.,]\d+)?) ?(/|\pL[\pL ]*?) ?(5|10|100)\b`)
)

// withScore adds to a verdict the last score that the reply gives. The two are also
// fields, so that a vote can say which of them is in dispute.
func withScore(p passage, f Finding) Finding {
	if f.Rule != Verdict || f.Key == "" || f.Kind > value.Choice || f.JSON {
		return f
	}
	var score []string
	for _, sentence := range outerSentences(p) {
		if m := scoreOnScale.FindStringSubmatch(head(sentence, value.MaxSentence)); m != nil && score == nil && isOutOf(p, m[2]) {
			score = m
		}
	}
	text := p.text[max(0, len(p.text)-4*value.MaxParsed):]
	for w := range p.Language.Find(text, lexicon.Verdict) {
		m := scoreAfterLabel.FindStringSubmatch(head(text[w.End():], maxContext))
		if m != nil && namesScore(w) && !p.Language.Before(text, w.Start).At(-1).Is(lexicon.Heading) {
			score = m
		}
	}
	if score == nil || strings.Contains(f.Source, score[1]) {
		return f
	}
	if n := p.read(score[1]); n.Kind == value.Number {
		f.Document = `{"verdict":` + scan.Quote(f.Text) + `,"score":` + n.Text + "}"
		if f.Subject, f.Remark = n.Key, true; isOutOf(p, score[2]) {
			f.Subject += "/" + score[3]
		}
	}
	return f
}
