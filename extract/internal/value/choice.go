package value

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

const maxOptionWords = 3

func isOption(c byte) bool { return scan.Letter(c) && c|0x20 <= 'j' }

// cutOption removes a leading B, (B), [B] or B). It reports whether brackets or
// the word "option" marked the letter as one.
func (r Reader) cutOption(s string) (letter, rest string, marked bool) {
	s, marked = r.Language.Cut(s, lexicon.Option)
	s = strings.TrimLeft(s, ": ")
	switch a, b, c := scan.At(s, 0), scan.At(s, 1), scan.At(s, 2); {
	case isOption(b) && (a == '(' && c == ')' || a == '[' && c == ']'):
		return strings.ToUpper(s[1:2]), s[3:], true
	case isOption(a) && b == ')':
		return strings.ToUpper(s[:1]), s[2:], true
	case isOption(a) && (b == 0 || b == ' ' || b == ',' || b == ':' || b == '.'):
		return strings.ToUpper(s[:1]), s[1:], marked
	case isOption(a) && r.Language.Lookup(s[1:]).Is(lexicon.Option):
		return strings.ToUpper(s[:1]), "", true
	}
	return "", s, false
}

// choice reads one or more option letters. A short option's text is its detail,
// so "B) 45" equals B but not "B) 54".
func (r Reader) choice(s string) (Value, bool) {
	letters, rest, marked := r.cutOption(s)
	if letters == "" || s == "i" {
		return Value{}, false
	}
	for rest != "" {
		tail, and := r.Language.Cut(strings.Replace(strings.TrimLeft(rest, ", "), "&", "and", 1), lexicon.And)
		letter, after, _ := r.cutOption(tail)
		if letter == "" || !and && rest[0] != ',' {
			break
		}
		letters, rest = letters+", "+letter, after
	}
	v := Value{Key: "option:" + letters, Text: letters, Kind: Choice}
	if rest == "" {
		return v, true
	}
	if !marked {
		rest, marked = r.setOff(letters, rest)
		marked = marked && scan.Upper(s[0])
	}
	if !marked || len(letters) > 1 || !strings.ContainsAny(rest[:1], " :.") || r.namesOption(rest) {
		return Value{}, false
	}
	text := strings.TrimLeft(rest, " :.")
	text = strings.TrimPrefix(text, "- ")
	option, _ := unwrap(text)
	// A model copies a short option, but puts a long one in its own words.
	if described, ok := r.simple(option); ok {
		v.Detail = described.Key
	} else if strings.Count(option, " ") < maxOptionWords && !looksLikeCode(option) {
		v.Detail = words(option).Key
	} else if strings.Count(option, " ") < 2*maxOptionWords && strings.ContainsAny(option, "0123456789") && !r.Language.Words(option).Has(lexicon.Reason) {
		v.Detail = strings.Join(strings.FieldsFunc(option, func(r rune) bool { return r < '0' || r > '9' }), " ") // (a) may be a part: "(a) x = 5"
	}
	return v, true
}

// setOff returns the words that punctuation sets off from a bare letter, as in
// "B: Paris" and "B (Paris)". A full stop will not do, as B may be an
// initial, and nor will a word in lower case, as in "B - flat".
func (r Reader) setOff(letter, rest string) (string, bool) {
	text, found := scan.CutWord(rest, ": ", " - ", " — ")
	if inside, ok := between(rest, [][2]string{{" (", ")"}}); ok {
		text, found = inside, true
	}
	// The letter may as well label a speaker or a list's first item, so no word may be lost.
	words := splitWords(text)
	isName := len(words) <= maxOptionWords && !slices.ContainsFunc(words, func(w string) bool { return isOption(w[0]) && !scan.Letter(scan.At(w, 1)) })
	return " " + text, found && isName && letter != "I" && scan.Upper(scan.At(text, 0)) && scan.Lower(scan.At(text, 1)) && !r.Language.Words(text).Has(changesValue)
}

var anotherOption = regexp.MustCompile(` \(?[A-Ja-j]\)`)

// namesOption reports whether the text after a letter takes it back or adds another.
func (r Reader) namesOption(text string) bool {
	said := r.Language.Words(text[:min(len(text), 40)])
	first := said.At(0)
	undoes := first.Is(lexicon.And|lexicon.Or|lexicon.Negation|lexicon.Modifier) || first.Is(lexicon.Copula|lexicon.Approval) && said.At(1).Is(lexicon.Negation|lexicon.Condition)
	runsOn := first.Text == strings.ToLower(first.Text) && !strings.ContainsAny(text[:first.Start], ":.")
	return undoes && runsOn || anotherOption.MatchString(text)
}

// echoes are the words of "yes, it certainly is", which only repeat the question.
const echoes = lexicon.Common | lexicon.Copula | lexicon.Verb | lexicon.Filler | lexicon.Praise | lexicon.Approval | lexicon.Ending

// yesOrNo reads "yes", "no", "true" or "false" in any language. A further claim is its detail.
func (r Reader) yesOrNo(s string) (Value, bool) {
	w := r.Language.First(s)
	truth := r.Language.Meaning(w, lexicon.Truth)
	if truth == "" || w.Start > 0 {
		return Value{}, false
	}
	v := Value{Key: textPrefix + truth, Text: lower(w.Text), Kind: Choice}
	claim := strings.TrimLeft(s[w.End():], ",.;:!。—- ")
	if claim == "" {
		return v, true
	}
	mark, said := s[w.End():len(s)-len(claim)], r.Language.Words(claim)
	first, echo := said.At(0), echoes
	if truth == "no" || truth == "false" {
		echo |= lexicon.Negation
	}
	switch {
	case mark == "" || mark == " " || mark == "-" || len(said) == 0:
		return Value{}, false // "No one", "no-go".
	case first.Is(lexicon.Reason) || !slices.ContainsFunc(said, func(w lexicon.Word) bool { return !w.Is(echo) }):
		return v, true
	case first.Is(lexicon.Condition | lexicon.Doubt | lexicon.Or | lexicon.Correction | lexicon.Decline):
		return Value{}, false
	case len(said) <= maxOptionWords && !said.Has(lexicon.Copula|lexicon.Verb|lexicon.Ending) &&
		(scan.Digit(claim[0]) || said.Has(lexicon.Preposition|lexicon.Bound|lexicon.Truth|lexicon.Negation)):
		return Value{}, false // "No. 10", "Yes, within 30 days" and "yes, no, yes".
	}
	v.Detail = lower(claim)
	return v, true
}
