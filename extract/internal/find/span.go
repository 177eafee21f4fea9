package find

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// span is a tag, a box or a block: where it is in the text, and what it holds.
type span struct {
	start, end int
	content    string
}

var boxStart = regexp.MustCompile(`^\\(?:boxed|fbox|framebox) ?(?:\{|(\d+)(?:[\s$]|$))`)

// boxed finds the last \boxed{}. If that is never closed, the model has no answer.
func boxed(p passage) (Finding, bool) {
	var boxes []span
	for i := strings.LastIndex(p.text, "box"); i >= 0 && len(boxes) < maxCandidates; i = strings.LastIndex(p.text[:i], "box") {
		start := max(0, i-len(`\frame`))
		start += max(0, strings.LastIndexByte(p.text[start:i], '\\'))
		m := boxStart.FindStringSubmatch(head(p.text[start:], maxContext))
		if m == nil {
			continue
		}
		s := span{start, start + len(strings.TrimRight(m[0], "{$ \n")), m[1]}
		if s.content == "" {
			s.end = start + len(m[0])
			n := scan.Closing(p.text[s.end-1:])
			if n < 0 && boxes == nil {
				return Finding{Rule: Boxed, end: len(p.text)}, true
			}
			s.content, s.end = p.text[s.end:s.end+max(0, n-1)], s.end+n
		}
		boxes = slices.Insert(boxes, 0, s)
	}
	return lastListed(p, Boxed, slices.DeleteFunc(boxes, func(s span) bool { return p.inCode(s.start) }))
}

// lastListed reads the last span that is filled in, with those that are listed before it.
func lastListed(p passage, rule Rule, spans []span) (Finding, bool) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return isPlaceholder(p, s.content) })
	if len(spans) == 0 {
		return Finding{}, false
	}
	all := spans[len(spans)-1]
	last, list := all, ""
	for _, s := range slices.Backward(spans[:len(spans)-1]) {
		joint := jointBetween(p, rule, s, all)
		if joint == "" {
			break
		}
		if all.start = s.start; list != "" || p.read(s.content).Whole() != p.read(last.content).Whole() {
			list = variableBefore(p.lineBefore(s.start)) + s.content + joint + list
			all.content = list + variableBefore(p.lineBefore(last.start)) + last.content
		}
	}
	all.content = strings.TrimSpace(all.content)
	return inContext(p, rule, all).at(rule, all.start, all.end), true
}

var variable = regexp.MustCompile(`(?:^|[^-+/^\d\s] |[$(*,])([a-zA-Z]) ?=[ $*(\\]*$`)

// variableBefore returns the "x=" that ends a text, unless it is the end of a word or of a sum.
func variableBefore(s string) string {
	if m := variable.FindStringSubmatch(s); m != nil {
		return m[1] + "="
	}
	return ""
}

// revises are the words by which a later answer replaces an earlier one.
const revises = lexicon.Correction | lexicon.Draft | lexicon.Negation | lexicon.Conclusion | lexicon.Condition | lexicon.Final | lexicon.Answer | lexicon.Truth | lexicon.Filler

var spacing = strings.NewReplacer(`\qquad`, " ", `\quad`, " ", `\text`, " ", `\,`, " ", `\;`, " ")

// jointBetween returns what lists two spans together, or "" if the second replaces the first.
func jointBetween(p passage, rule Rule, a, b span) string {
	gap := p.text[min(a.end, b.start):b.start]
	words := p.words(spacing.Replace(head(gap, 2*maxContext)))
	first, second := fieldOf(p.lineBefore(a.start)), fieldOf(p.lineBefore(b.start))
	var listed bool
	switch {
	case a.end > b.start || len(gap) > 2*maxContext || strings.Contains(gap, ". ") || strings.Contains(gap, ".\n") || words.Has(revises):
	case words.Has(lexicon.Or):
		return " or "
	case strings.Contains(gap, "\n") && first.found && second.found:
		listed = first.name != second.name && !p.words(first.name).Has(revises)
	case len(words) > 0: // "and", ", y =" or "(b)"
		listed = words.Has(lexicon.And) && (rule == Boxed || len(words) <= 3) || len(words) == 1 && len(words[0].Text) <= 3 && strings.ContainsAny(gap, ",)")
	case rule == Tag: // Attributes may tell two tags apart.
		listed = strings.Contains(gap, ",") || !strings.EqualFold(scan.UpTo(p.text[a.start:], ">"), scan.UpTo(p.text[b.start:], ">"))
	default:
		listed = !strings.ContainsAny(gap, "\n=") || fieldOf(a.content).found && fieldOf(a.content).name != fieldOf(b.content).name
	}
	if listed {
		return ", "
	}
	return ""
}
