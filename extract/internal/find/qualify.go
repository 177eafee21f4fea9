package find

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// contentWords may have a role elsewhere, but in a sentence they name its topic.
const contentWords = lexicon.Attribution | lexicon.Graded | lexicon.Noun | lexicon.Heading | lexicon.Part | lexicon.Numbered | lexicon.Draft | lexicon.Outcome

// qualified keeps apart sentences that say different things about one value. An
// unknown word may be what tells "lost 5" from "has 5", or a width from a height.
func qualified(s sentence, m value.Mention) value.Value {
	v := m.Value
	if v.Kind == value.Choice {
		return v
	}
	if v.Direction != "" {
		v.Key, v.Text, v.Direction = v.Direction+v.Key, v.Direction+" "+v.Text, "" // "More than 5" is not 5.
	}
	var lead lexicon.Words
	for _, w := range s.all {
		if w.End() <= m.Start && (v.Kind != value.Moment || !lead.Has(lexicon.Preposition)) {
			w.Class &^= lexicon.Instruction // Outside a step, "add 5" is not "subtract 5".
			lead = append(lead, w)
		}
		direction := s.Language.Meaning(w, lexicon.Direction)
		if scan.At(s.text, w.End()) == ',' {
			direction += s.Language.Meaning(w, lexicon.Truth) // "So no, it costs $5."
		}
		if w.Start == s.all.At(-1).Start {
			direction += s.Language.Meaning(w, lexicon.Bound) // "5 days before"
		}
		if (v.Kind == value.Number || v.Kind != value.Moment && w.End() <= m.Start) && !strings.Contains(v.Direction, direction) {
			v.Direction += "(" + direction + ")"
		}
	}
	if v.Subject == "" && !isStep(s, m) {
		if v.Subject = firstName(lead); v.Subject == "" && lead.Has(lexicon.Person) {
			v.Subject = firstName(slices.DeleteFunc(s.words(s.working), func(w lexicon.Word) bool { return w.Is(lexicon.Heading) }))
			v.Remark = true // The name is a guess.
		}
		if v.Kind != value.Moment {
			v.Subject += topic(lead, v.IsText() || s.Language.Decimal() == lexicon.Foreign)
		}
	}
	if after := s.words(s.text[m.End:]); v.Kind == value.Number && after.At(0).Start == 1 && after[0].Class&^contentWords == 0 {
		v.Subject += topic(after[:min(len(after), 2)], true) // "5 students passed", "5% empty"
	}
	if v.Subject == "" && lead.Has(lexicon.Verb) && (v.Bare() || lead.Has(lexicon.Person)) {
		v.Subject = "has" // Nothing else would part "she has 5" from "she spent 5".
	}
	return v
}

// isStep reports a sum that says how its value is found, and not whose it is: "Add the two: 40 + 2 = 42".
func isStep(s sentence, m value.Mention) bool {
	i := slices.IndexFunc(s.all, func(w lexicon.Word) bool {
		return w.Is(lexicon.Instruction) || w.Class == 0 && isCapitalised(w.Text)
	})
	return i >= 0 && s.all[i].Is(lexicon.Instruction) && strings.Contains(s.text[min(s.all[i].End(), m.Start):m.Start], "=")
}

// firstName returns the first run of unknown words with capitals, such as "Ann" or "Team B".
func firstName(words lexicon.Words) (name string) {
	for _, w := range words {
		if isCapitalised(w.Text) && (w.Class&^lexicon.Heading == 0 && len(w.Text) > 1 || len(w.Text) == 1 && name != "") {
			name += strings.ToLower(w.Text) + " "
		} else if name != "" {
			break
		}
	}
	return name
}

// topic returns the stems of all the unknown words, or only of the last in the first phrase
// that has one: the "width" of "the total width of the box", or the "donated" of "she donated".
func topic(words lexicon.Words, all bool) string {
	var stems []string
	for i, w := range words {
		if w.Is(lexicon.Preposition|lexicon.Copula) && stems != nil && !all {
			break
		}
		if w.Class&^contentWords == 0 && len(w.Text) > 2 && !isName(words[i:i+1]) {
			stems = append(stems, lexicon.Stem(w.Text))
		}
	}
	if !all {
		stems = stems[max(0, len(stems)-1):]
	}
	return strings.Join(stems, " ")
}
