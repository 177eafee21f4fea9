package find

import (
	"cmp"
	"html"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

var (
	delimiters = strings.NewReplacer(`\$`, `\$`, "$", "", `\(`, "", `\)`, "", `\[`, "", `\]`, "", "**", "")
	relations  = scan.Aliases("≥ >= \\ge \\geq \\geqslant\n≤ <= \\le \\leq \\leqslant\n> \\gt\n< \\lt")
	// termStarts end a label, or the side of an equation that comes before a span's own.
	termStarts = []string{": ", "&", `\approx`, `\equiv`, "→", "->", "=>"}
)

// inContext reads a tag or a box with what the model left just outside it: a sign,
// a unit, a scale, a "not" or the rest of a formula.
func inContext(p passage, rule Rule, s span) Finding {
	f := readSpan(p, rule, s.content)
	if f.Key == "" || f.JSON {
		return f
	}
	left, right := around(p, rule, s)
	if strings.TrimSpace(left+right) == "" {
		return f
	}
	whole := left + s.content + right
	before, after := p.Language.Before(left, len(left)).TrimRight(lexicon.Copula|lexicon.Filler), p.words(right)
	switch previous, other := before.At(-1), after.At(1); {
	case previous.Is(lexicon.Negation) && !before.At(-2).Is(lexicon.Or) && !p.words(f.Text).Has(lexicon.Truth):
		return p.read("not " + s.content)
	case previous.Is(lexicon.Or) && !f.IsText() && p.read(before.At(-2).Text).Kind == f.Kind,
		after.At(0).Is(lexicon.Or) && !other.Is(lexicon.Filler|lexicon.Preposition) && (after[0].Start <= 1 || len(after) == 2 || other.Is(lexicon.Doubt)):
		return asWritten(whole)
	case f.Kind < value.Number:
		return f
	}
	text := whole
	if sign := strings.TrimSpace(left[strings.LastIndexByte(strings.TrimRight(left, " "), ' ')+1:]); relations[sign] != "" && sign != strings.TrimSpace(left) {
		f.Direction, text, left = relations[sign], whole[len(left):], ""
	}
	end := len(left) + len(s.content)
	for _, m := range p.Mentions(text) {
		// The "to 2" of "to 2 decimal places" is no range, and the "m" after a root is no variable.
		doubtful := m.Kind == value.Formula && m.End > end && text[end] == ' ' && (m.End <= end+2 || len(p.words(text[m.End:])) > 0)
		switch {
		case m.Start > len(left) || m.End < end || doubtful || m.IsText() && !strings.HasPrefix(right, "+"):
			continue
		case !m.Firm:
			return asWritten(whole)
		case m.Key != f.Key && m.End-m.Start > len(s.content):
			f.Value, f.Source = m.Value, text[m.Start:m.End]
		case (value.IsMeasure(m.Unit) || m.Kind == value.Moment) && (f.Unit == "" || strings.Contains(m.Unit, "/")):
			f.Unit, f.Measure, f.Detail = m.Unit, m.Unit, m.Detail
		}
		f.Direction, after = cmp.Or(f.Direction, m.Direction), p.words(text[m.End:])
	}
	if f.Direction += p.Language.Meaning(after.At(0), lexicon.Direction); after.At(0).Is(lexicon.OutOf) && scan.All(after.At(1).Text, scan.Digit) {
		f.Detail += "/" + after[1].Text
	}
	return f
}

// asWritten is an answer that agrees only with the same words.
func asWritten(text string) Finding {
	return Finding{Value: value.Exact(value.Plain(text)), Source: text}
}

func readSpan(p passage, rule Rule, content string) Finding {
	if rule == Tag {
		// A model that takes its tag for XML writes x &lt; 5. In text, an entity may be the answer itself.
		if plain := html.UnescapeString(content); plain != content && !p.read(plain).IsText() {
			content = plain
		}
		return Stated(content, p.Reader)
	}
	if isJSON(content) || declines(p, content) {
		return p.read(content)
	}
	f := p.read(`\boxed{` + content + "}")
	if f.Source = content; f.IsText() && strings.HasPrefix(content, `\text`) && strings.Count(content, "=") == 1 {
		return Stated(value.Plain(content), p.Reader) // \text{Area} = 6
	}
	return f
}

// around returns the rest of a span's sentence and formula, without delimiters.
func around(p passage, rule Rule, s span) (left, right string) {
	_, left = lastSentence(p, p.lineBefore(s.start))
	if right = firstSentence(p, head(p.text[s.end:], maxContext)); left == "" && right == "" {
		return "", ""
	}
	if strings.HasSuffix(" "+left, " $") && !strings.Contains(p.text[s.end:], "$") {
		left = left[:len(left)-1] + `\$` // Nothing closes it, so it is a currency.
	}
	left = afterLast(delimiters.Replace(left), termStarts...)
	if i := strings.LastIndexAny(left, "=>"); i >= 0 && !strings.ContainsAny(left[max(0, i-1):i], "<>") && (left[i] == '=' || strings.Contains(left, "</")) {
		left = left[i+1:] // Unlike ">=" and ">", an "=" or a closing tag ends what is before it.
	}
	if c := scan.At(left, len(left)-1); rule == Tag && (scan.Digit(c) || c == '}') {
		left = "" // A tag may touch the working, but does not carry on its last number.
	}
	right = strings.TrimRight(scan.UpTo(delimiters.Replace(right), `\approx`, `\\`, `\end`, `\pmod`), ". \r")
	if next := p.Language.First(right); strings.Contains(right, "=") || isCapitalised(next.Text) && next.Is(sentenceStarts) {
		return "", "" // The span fills a blank in an equation, or another sentence follows.
	}
	return left, right
}
