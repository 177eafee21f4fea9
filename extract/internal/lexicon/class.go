package lexicon

// Class is a set of roles that a word can play. languages/en.toml explains each.
type Class uint64

// The classes. Those from Truth on also give each word a meaning.
const (
	Common Class = 1 << iota
	Pronoun
	Person
	Preposition
	Copula
	Verb
	Generic
	Noun
	Ending
	And
	Or
	Negation
	Answer
	Label
	Option
	Verdict
	Outcome
	Heading
	Final
	Part
	Numbered
	Draft
	Placeholder
	Instruction
	Conclusion
	Reason
	Condition
	Correction
	Attribution
	Graded
	Doubt
	Filler
	Praise
	Approval
	Courtesy
	Decline
	Missing
	Operator
	Modifier
	OutOf
	Abbreviation
	Truth
	Judgement
	Scale
	Bound
	Direction
	Unit
	Currency
	Cardinal
	Ordinal
	Month

	// Any matches every word that a language file has.
	Any = ^Class(0)
)

// international words count in a reply of any language: a prompt may ask for its
// label in another one, and a scale word must never pass for a noun.
const international = Answer | Label | Verdict | Outcome | Truth | Decline | Scale | Modifier

var classNames = map[string]Class{
	"common": Common, "pronoun": Pronoun, "outcome": Outcome, "preposition": Preposition, "copula": Copula, "verb": Verb, "generic": Generic, "noun": Noun,
	"ending": Ending, "and": And, "or": Or, "negation": Negation, "answer": Answer, "label": Label, "option": Option, "verdict": Verdict,
	"heading": Heading, "final": Final, "part": Part, "numbered": Numbered, "draft": Draft, "placeholder": Placeholder, "conclusion": Conclusion,
	"reason": Reason, "condition": Condition, "correction": Correction, "attribution": Attribution, "graded": Graded, "doubt": Doubt,
	"filler": Filler, "praise": Praise, "approval": Approval, "courtesy": Courtesy, "decline": Decline, "missing": Missing,
	"operator": Operator, "modifier": Modifier, "out_of": OutOf, "abbreviation": Abbreviation, "truth": Truth,
	"judgement": Judgement, "scale": Scale, "bound": Bound, "direction": Direction, "unit": Unit, "currency": Currency, "cardinal": Cardinal,
	"ordinal": Ordinal, "month": Month, "person": Person, "instruction": Instruction,
}
