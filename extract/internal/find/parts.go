package find

import (
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

const maxParts = 32

// withParts returns the answers of all the parts, if the reply has numbered or lettered
// parts that each mark one as the last does. Steps and options are numbered too, but do not.
func withParts(p passage, last Finding, find finder) Finding {
	if last.Rule != Tag && last.Rule != Boxed && last.Rule != Phrase || last.start == 0 || !strings.Contains(p.text, "\n") {
		return last
	}
	for _, starts := range partStarts(p) {
		var answers []Finding
		marksTwice := make([]bool, len(starts))
		for i, start := range starts {
			part := p.slice(start, append(starts, len(p.text))[i+1])
			f, ok := find(part)
			// Attempts at one question are numbered too, and a step may say what the answer will be like.
			if !ok || p.words(head(part.text[:f.start], maxContext)).Has(lexicon.Draft|lexicon.Correction) || f.Rule == Phrase && !f.deliberate && f.Kind < last.Kind {
				break
			}
			earlier, twice := find(part.slice(0, f.start))
			answers, marksTwice[i] = append(answers, f), twice && (i == 0 || earlier.Key != answers[0].Key)
		}
		// A second mark in the last part alone answers the whole question.
		if n := len(answers); n > 1 && n == len(starts) && (marksTwice[0] || !marksTwice[n-1]) {
			last, _ = together(answers)
			break
		}
	}
	return last
}

// partStarts returns where the lines start that count up from "Part 1", from "(a)" and from "1.".
func partStarts(p passage) (starts [3][]int) {
	const byName, byLetter, byNumber = 0, 1, 2
	end := 0
	for line := range strings.Lines(p.text) {
		end += len(line)
		label, named := p.Language.Cut(trimPadding(line, "#* "), lexicon.Part)
		label = strings.TrimPrefix(label, "(")
		var style int
		switch {
		case named:
			style = byName
		case scan.Digit(scan.At(label, 0)):
			style = byNumber
		case scan.At(label, 1) == ')' || scan.At(label, 1) == ' ' && scan.At(label, 2) == ')':
			style = byLetter
		default:
			continue
		}
		n := len(starts[style])
		_, nextLetter := scan.CutWord(label, string(rune('a'+n)))
		rest, nextNumber := strings.CutPrefix(label, strconv.Itoa(n+1))
		punctuated := strings.ContainsAny(head(rest, 1), ".)") && !scan.Digit(scan.At(rest, 1))
		if n < maxParts && (nextLetter || nextNumber && (named || punctuated)) {
			starts[style] = append(starts[style], end-len(line))
		}
	}
	return starts
}

// together joins answers in order. If they are all one, they were only different ways to reach it.
func together(answers []Finding) (Finding, bool) {
	if answers == nil {
		return Finding{}, false
	}
	one, alike := answers[0], true
	var keys, texts []string
	for _, f := range answers {
		keys, texts = append(keys, f.Whole()), append(texts, f.Text)
		if alike = alike && f.Joins(one.Value); one.Bare() {
			one = f
		}
	}
	if text := strings.Join(texts, ", "); !alike {
		one = Finding{Value: value.Value{Key: "parts:" + value.Join(keys), Text: text, Kind: one.Kind}, Source: text}
	}
	return one.at(answers[0].Rule, answers[0].start, answers[len(answers)-1].end), true
}
