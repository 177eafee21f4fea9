// Package find picks out the part of a reply that is its answer. It tries a list of
// small finders, the most deliberate mark first. Their words come from package
// lexicon, and package value reads what they find.
package find

import (
	"strings"
	"unicode"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// Rule names the kind of mark that gave an answer.
type Rule string

// The rules.
const (
	Tag        Rule = "tag"
	Verdict    Rule = "verdict"
	JSON       Rule = "json"
	Boxed      Rule = "boxed"
	Code       Rule = "code"
	Phrase     Rule = "phrase"
	Opening    Rule = "opening"
	Conclusion Rule = "conclusion"
	Short      Rule = "short"
)

// Finding is an answer. Its Key is empty if the reply has none.
type Finding struct {
	value.Value
	Rule    Rule
	Source  string // the answer as it was written
	Measure string // a unit beside a tag or a box, outside Source
	JSON    bool   // Source is an object or an array, which the caller compares

	start, end int  // where the mark is in its passage
	deliberate bool // marked by a label, by "final", by "so" or in bold
	prose      bool // sentences from which no value could be read
}

func (f Finding) at(rule Rule, start, end int) Finding {
	f.Rule, f.start, f.end = rule, start, end
	return f
}

// A finder looks for one kind of mark. It reports true with no answer where the mark says that there is none.
type finder func(passage) (Finding, bool)

// finders are tried in order, and the first that reports true decides. A mark that
// may be only a step on the way yields to some marks that come after it.
var finders = []struct {
	find     finder
	yieldsTo []finder
}{
	{tagged, []finder{bracketedVerdict, verdictLine, judgement}},
	{taggedFields, nil},
	{bracketedVerdict, nil},
	{jsonBlock, []finder{boxed, answerLine}},
	{record, nil},
	{verdictLine, []finder{boxed, answerLine, drawnConclusion}},
	{boxed, []finder{answerLine, judgement, answerPhrase}},
	{codeBlock, nil},
	{answerLine, []finder{judgement, answerPhrase}},
	{openingWord, []finder{answerPhrase}},
	{openingValue, []finder{answerPhrase}},
	{judgement, nil},
	{answerPhrase, []finder{closingScore}},
	{drawnConclusion, nil},
	{abstention, nil},
	{shortSentence, nil},
	{openingName, nil},
	{closingSentence, nil},
	{openingSentence, nil},
	{wholeReply, nil},
}

// Answer finds the answer in a reply that has no reasoning left in it.
func Answer(reply string, r value.Reader) Finding {
	p := passage{Reader: r}.with(withoutGreeting(r.Language, strings.ReplaceAll(reply, "~~~", fence)))
	for _, step := range finders {
		f, ok := step.find(p)
		if !ok || isRetracted(p, f) {
			continue
		}
		f = withScore(p, f)
		if rest := p.slice(f.end, len(p.text)); p.Language.First(rest.text).Text != "" {
			for _, find := range step.yieldsTo {
				if later, ok := find(rest); ok && !isRetracted(rest, later) && overrules(p, later, f) {
					return withScore(p, later)
				}
			}
			if later := laterFields(rest, f); later != f.Detail {
				f.Detail += later
			}
			if comment := gradersComment(p, f); comment != "" {
				f.Subject, f.Remark = f.Subject+comment, true
			}
		}
		return withParts(p, f, step.find)
	}
	return Finding{}
}

// overrules reports whether a later mark replaces an answer, and does not just talk about it.
func overrules(p passage, later, f Finding) bool {
	switch lead := p.lineBefore(f.start); {
	case f.Rule == Tag:
		return p.words(lead).Has(lexicon.Attribution | lexicon.Graded) // A grader quotes the tag.
	case f.Rule == Verdict && (f.Kind == value.Words || f.Kind == value.Choice || len(lead) == f.start):
		return false // Only a score in the middle of a reply can be part of its working.
	case f.prose || f.Key == "" || later.Rule == Verdict:
		return true
	case later.prose || f.JSON && strings.Contains(f.Source, later.Source):
		return false
	case later.IsText():
		return later.deliberate && !strings.Contains(later.Source, f.Source) && !p.words(later.Source).Has(lexicon.Praise)
	}
	return later.deliberate || later.Rule == Boxed || later.Kind == f.Kind || f.IsText()
}

// Stated reads text that was given as the answer, but may still have a label or a sentence around it.
func Stated(text string, r value.Reader) Finding {
	p := passage{Reader: r}
	f := p.read(text)
	if f.Key == "" || f.JSON || !f.IsText() || f.Renamed || len(text) > value.MaxParsed || strings.Contains(text, fence) || value.IsProgram(text) {
		return f
	}
	// Bare words, such as a name, hold no value unless one of these leads to it.
	const leads = keywordClasses | lexicon.Copula | lexicon.Conclusion | lexicon.Approval | lexicon.Cardinal
	if !strings.ContainsFunc(value.Unwrap(text), func(c rune) bool { return c != ' ' && !unicode.IsLetter(c) }) && !p.has(text, leads) {
		return f
	}
	p = p.with(f.Source)
	for _, find := range []finder{boxed, answerLine, answerPhrase} {
		if marked, ok := find(p); ok && !isRetracted(p, marked) && (!strings.Contains(p.text, "\n") || len(p.keywords()) < 2) {
			return marked
		}
	}
	// "total = 5" states a value, and "let n = 5" is code.
	name, _, _ := strings.Cut(p.text, " = ")
	if isOneSentence(p, p.text) && (f.Kind == value.Words || !scan.Lower(name[0]) || !strings.Contains(name, " ")) {
		if c, ok := claim(p.slice(0, 0), p.text, false); ok {
			f.Value = c.Value
		}
	}
	return f
}
