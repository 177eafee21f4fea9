package find

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// bracketedVerdict finds a judge's [[A>B]] or [[7]], but not a matrix, an index or a link.
// Several on one line count together.
func bracketedVerdict(p passage) (Finding, bool) {
	var found []Finding
	for text, tried := p.text, 0; tried < maxCandidates && strings.Contains(text, "[["); tried++ {
		start := strings.LastIndex(text, "[[")
		text = text[:start]
		content, after, closed := strings.Cut(head(p.text[start+2:], maxContext), "]]")
		isCode := scan.Letter(scan.At(text, start-1)) || strings.HasSuffix(text, "= ") || strings.ContainsAny(content, "[],#'\"\n") || p.inCode(start)
		isLink := strings.HasPrefix(after, "(") || len(content) > len("A>>B") && scan.Lower(scan.At(strings.TrimLeft(after, " "), 0))
		if f := readScore(p, p.read(content)); closed && !isCode && !isLink && f.Key != "" {
			found = slices.Insert(found, 0, f.at(Verdict, start, start+len(content)+4))
			if line := lastLine(text); !strings.Contains(line, "]]") || p.words(afterLast(line, "]]")).Has(revises) {
				break
			}
		}
	}
	return together(found)
}

// verdictLine finds "Verdict:", "Score:" and their like. If one label stands several
// times, for several criteria or items, they all count, back to one that is final.
func verdictLine(p passage) (Finding, bool) {
	var verdicts []Finding
	name := ""
	for _, k := range p.keywords() {
		if !k.word.Is(lexicon.Verdict) || !k.label && !k.final && !k.colon {
			continue
		}
		f := readScore(p, following(p, k))
		// A sentence, or a word such as "Result", gives a verdict only in the last line. Elsewhere it heads a section.
		weak := !namesScore(k.word) && f.Kind != value.Choice
		if f.Key == "" || weak && f.prose || (weak || f.prose) && (strings.Contains(f.Source, "\n") || f.end < len(withoutSignOff(p, p.text))) {
			continue
		}
		if name != "" && !strings.EqualFold(name, k.word.Text) {
			if verdicts[0].Kind != value.Number || f.Kind >= value.Number {
				continue
			}
			verdicts = nil // The score only backs this verdict up.
		}
		if verdicts, name = slices.Insert(verdicts, 0, f.at(Verdict, k.start, f.end)), k.word.Text; k.final {
			break
		}
	}
	return together(verdicts)
}

// judgement finds a last or first sentence that calls a candidate's answer correct or incorrect,
// or a last line such as "PASS".
func judgement(p passage) (Finding, bool) {
	if word := value.Unwrap(lastLine(p.text)); scan.All(word, scan.Upper) && p.Language.Lookup(word).Is(lexicon.Outcome) && strings.Contains(p.text, "\n") {
		return p.read(word).at(Verdict, 0, len(p.text)), true
	}
	for _, sentence := range outerSentences(p) {
		if !p.has(sentence, lexicon.Graded) {
			continue
		}
		words := p.words(sentence)
		for i, w := range words {
			verdict, next := p.Language.Meaning(w, lexicon.Judgement), words.At(i+1)
			// "The correct answer" and "partially correct" are no verdict.
			endsClause := next.Text == "" || next.Is(lexicon.Reason|lexicon.And|lexicon.Ending) || scan.At(sentence, w.End()) == ','
			if verdict == "" || !endsClause || !words[:i].Has(lexicon.Graded) || words[i-1].Is(lexicon.Praise) || words.Has(lexicon.Condition) {
				continue
			}
			if words[max(0, i-2):i].Has(lexicon.Negation) {
				verdict = "not " + verdict
			}
			return p.read(verdict).at(Verdict, 0, len(p.text)), true
		}
	}
	return Finding{}, false
}

// isOutcome reports a known label, such as "pass" or "spam".
func isOutcome(p passage, f Finding) bool { return p.Language.Lookup(f.Text).Is(lexicon.Outcome) }

func isOutOf(p passage, s string) bool { return s == "/" || p.Language.Lookup(s).Is(lexicon.OutOf) }

var score = regexp.MustCompile(`^[^\pL\d.-]*([\d.,]+) ?(/|\D+?) ?(\d+)\D*$`)

// readScore reads "8/10" and "8 out of 10" as 8, with the scale as its unit.
func readScore(p passage, f Finding) Finding {
	m := score.FindStringSubmatch(value.Plain(value.Unwrap(head(f.Source, maxContext))))
	if m != nil && isOutOf(p, m[2]) {
		f = p.read(m[1]).at(f.Rule, f.start, f.end)
		f.Unit = "/" + m[3]
	}
	return f
}
