package find

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// keyword is a word such as "answer" or "verdict", with the colon or the "is" that leads to what it names.
type keyword struct {
	word       lexicon.Word
	start, end int  // where the word starts, and where what it names starts
	label      bool // a colon, a dash or a line break leads on, and no verb
	colon      bool // a colon leads on, after a verb or not
	final      bool // it follows "final", "overall" or "my"
	graded     bool // it names an answer that is being graded
}

const (
	keywordClasses = lexicon.Answer | lexicon.Label | lexicon.Verdict
	maxKeywords    = 256
	// maxReread bounds the text that follows the keywords, as each may read all that follows it.
	maxReread = 128 << 10
)

// namesScore reports a word that names a verdict anywhere. One such as "correct" or
// "evaluation" has other uses, and does so only as the label of a line.
func namesScore(w lexicon.Word) bool {
	return w.Is(lexicon.Verdict) && !w.Is(lexicon.Praise|lexicon.Heading|lexicon.Final)
}

// scanKeywords returns the last keywords by which a reply gives its own answer, the last first.
func scanKeywords(p passage) (found []keyword) {
	var words lexicon.Words
	for w := range p.Language.Find(p.text, keywordClasses) {
		words = append(words[max(0, len(words)-maxKeywords):], w)
	}
	grades, toRead := false, 0
	for _, w := range slices.Backward(words) {
		k, ok := keywordAt(p, w)
		if grades = grades || k.graded; ok && len(found) < 2*maxCandidates && toRead < maxReread {
			found, toRead = append(found, k), toRead+len(p.text)-k.end
		}
	}
	// To a grader, "the correct answer is 42" is only the key.
	return slices.DeleteFunc(found, func(k keyword) bool {
		return p.inCode(k.start) || grades && !k.label && !k.final && !k.word.Is(lexicon.Verdict)
	})
}

func keywordAt(p passage, w lexicon.Word) (k keyword, ok bool) {
	l := p.Language.Of(w)
	k = keyword{word: w, start: w.Start}
	rest := trimPadding(p.text[w.End():], `*_}" `)
	if aside, _, found := strings.Cut(head(rest, maxContext/2), ":"); found && (scan.At(aside, 0) == '(' || l.First(p.text[w.Start:]).Is(lexicon.Part)) {
		rest = rest[len(aside):] // "Score (1-10):", "Answer to part 2:"
	}
	heading := strings.ContainsAny(head(rest, 1), "\r\n")
	rest, dash := scan.CutWord(rest, "= ", "- ", "– ", "— ", "→")
	rest, k.colon = scan.CutWord(rest, ":", "：", "】:", "】：", "】")
	if k.label = k.colon || dash || heading; !k.label {
		rest, _ = l.Cut(rest, lexicon.Filler)
		if rest, ok = l.Cut(rest, lexicon.Copula); !ok || w.Is(lexicon.Label) {
			return k, false
		}
		rest, _ = l.Cut(trimPadding(rest, ",、， "), lexicon.Filler)
		rest = trimPadding(rest, ", ")
		if after, colon := scan.CutWord(trimPadding(rest, "* "), ":", "：", "...", "…"); colon {
			rest, k.colon = after, true
		}
	}
	k.end = len(p.text) - len(rest)

	lead := l.Before(p.text, w.End())
	partOfWord := len(lead.At(-1).Text) > len(w.Text) && !lead.At(-1).Is(keywordClasses)
	lead = lead[max(0, len(lead)-4):max(0, len(lead)-1)]
	k.final = lead.Has(lexicon.Final) || slices.ContainsFunc(strings.Fields(w.Text), func(s string) bool { return l.Lookup(s).Is(lexicon.Final) })
	k.graded = lead.Has(lexicon.Graded) && w.Is(lexicon.Answer)
	switch {
	case partOfWord || k.graded || lead.Has(lexicon.Attribution|lexicon.Negation):
		return k, false
	case !k.label && strings.Count(p.lineBefore(w.Start), ` "`) == 1 && strings.Count(p.lineBefore(w.Start), `"`) == 1:
		return k, false // It is part of a quotation.
	case w.Is(lexicon.Verdict) && (lead.Has(lexicon.Preposition) || !k.label && !k.final && len(lead.TrimRight(lexicon.Common)) > 0):
		return k, false // "Votes for the winner:" and "the highest score is" are working.
	case heading || w.Is(lexicon.Verdict) && !namesScore(w): // These must start their line.
		return k, k.label && len(p.words(p.lineBefore(w.Start)).TrimRight(lexicon.Final)) == 0
	}
	return k, !dash || isCapitalised(w.Text) || len(lead) > 0 // answer = 1 is code.
}
