package value

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

// Auto reads s as the kind of value that it is. It returns false if s is blank.
func (r Reader) Auto(s string) (Value, bool) {
	v := r.read(strings.TrimSpace(s))
	return r.Synonyms.apply(v), v.Text != ""
}

func (r Reader) read(s string) Value {
	if scan.All(s, scan.Digit) && s[0] != '0' {
		v, _ := numberReader(r).numeral(s)
		return v
	}
	backticked := strings.Contains(s, "`")
	if inside, language, ok := scan.Unfence(s); ok {
		if IsProgrammingLanguage(language) || language == "json" {
			return r.codeBlock(inside, language)
		}
		s, backticked = dedent(inside), language == ""
	}
	if len(s) > MaxParsed {
		return textOrCode(s, s)
	}
	s, r.typeset = unwrap(s)
	r.upright = setsApart(s)
	// Lines are separate items, except in LaTeX.
	if strings.Contains(s, "\n") && !r.typeset && !strings.Contains(s, `\`) {
		return textOrCode(s, Plain(s))
	}
	tidy, _ := scan.CutWord(Plain(s), "answer:")
	tidy, _ = unwrap(tidy)
	standard, unambiguous := withDecimalPoints(tidy, r.Language)
	v, ok := r.parse(standard)
	switch {
	case !ok || !unambiguous:
		return textOrCode(s, tidy)
	case backticked && v.Kind == Formula && !r.typeset && !strings.Contains(s, `\`) && strings.ContainsFunc(s, unicode.IsLetter):
		return code(s) // In code, a+b need not equal b+a.
	}
	return v
}

// codeBlock reads a code block, in which a+b need not equal b+a.
func (r Reader) codeBlock(s, language string) Value {
	if v, ok := numberReader(r).numeral(strings.TrimSpace(s)); ok && !strings.Contains(s, ",") {
		return v
	}
	if strings.Contains(language, "sql") {
		return sql(s)
	}
	return code(s)
}

// parse tries each kind of value, the more particular first.
func (r Reader) parse(s string) (Value, bool) {
	return firstOf(s, r.yesOrNo, r.simple, r.choice, r.remarked, numberReader(r).formula, r.sequence)
}

// simple reads the values that a sentence can hold without marking them.
func (r Reader) simple(s string) (Value, bool) {
	n, w := numberReader(r), wordReader{r.Language}
	return firstOf(s, n.numeral, w.date, clock, n.quantity, n.compound, chained, w.inBase, w.ordinal)
}

// firstOf returns the value from the first reader that accepts s. No reader is given an empty s.
func firstOf(s string, readers ...func(string) (Value, bool)) (Value, bool) {
	if s == "" {
		return Value{}, false
	}
	for _, read := range readers {
		if v, ok := read(s); ok {
			return v, true
		}
	}
	return Value{}, false
}

// maxSequence is the most items that are read as values in order.
const maxSequence = 12

// sequence reads a list of values that have units, or a gap: "10% and 20%".
func (r Reader) sequence(s string) (Value, bool) {
	if !strings.ContainsAny(s, "0123456789") {
		return Value{}, false
	}
	items := slices.DeleteFunc(splitItems(s), func(item string) bool { return item == " " })
	if len(items) < 2 || len(items) > maxSequence {
		return Value{}, false
	}
	for i, item := range items {
		v, ok := r.simple(strings.TrimSpace(item))
		if !ok && strings.TrimSpace(item) != "..." {
			return Value{}, false
		}
		items[i] = v.Whole()
	}
	return Value{Key: "sequence:" + Join(items), Text: s, Kind: Formula}, true
}

// changesValue are the words that make a remark part of the value before it.
const changesValue = lexicon.Or | lexicon.Negation | lexicon.Doubt | lexicon.Condition | lexicon.Modifier | lexicon.Bound | lexicon.Operator

// remarked reads a value with a remark in brackets, which becomes its detail.
func (r Reader) remarked(s string) (Value, bool) {
	head, remark, _ := strings.Cut(s, " (")
	remark, closed := strings.CutSuffix(remark, ")")
	if !closed || strings.ContainsAny(remark, "()") {
		return Value{}, false
	}
	said := r.Language.Words(remark)
	if said.Has(changesValue) {
		return Value{}, false
	}
	if v, ok := numberReader(r).quantity(head + " " + remark); ok && len(said) == 1 && said.Has(lexicon.Scale|lexicon.Unit|lexicon.Currency) || IsMeasure(v.Unit) && ok && isWords(remark) {
		return v, true
	}
	v, ok := r.simple(head)
	if !ok {
		return Value{}, false
	}
	if again, ok := r.parse(remark); ok && again.Kind != Choice && (again.Bare() || again.Key == v.Key) {
		// 0.5 (1/2) only says it twice, and 2 (x+1) is a product.
		return v, again.Key == v.Key
	}
	v.Detail += "(" + words(remark).Text + ")"
	// One unknown word may be a scale: "5 (miljard)".
	return v, len(said) != 1 || said[0].Class != 0 || v.Kind != Number || r.Language.Singular(remark) != remark
}

func isWords(s string) bool {
	return scan.All(s, func(c byte) bool { return scan.Letter(c) || c == ' ' })
}

func hasWord(s string, set scan.Set) bool {
	for w := range strings.FieldsFuncSeq(strings.ToLower(s), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if set[w] {
			return true
		}
	}
	return false
}

// Text reads s as text, whatever it holds.
func (r Reader) Text(s string) (Value, bool) {
	s, _, _ = scan.Unfence(strings.TrimSpace(s))
	s, _ = unwrap(s)
	s = lower(oneLine(unify(s)))
	return r.Synonyms.apply(Value{Key: textPrefix + folded(s), Text: s}), s != ""
}

// Number reads the one number in s. It keeps a unit of measure, because 5 km is
// not 5 m, and drops any other qualifier.
func (r Reader) Number(s string) (Value, bool) {
	r.padded = true
	v, ok := r.Auto(s)
	if ok && v.Kind == Words {
		mentions := r.Mentions(s)
		if len(mentions) != 1 || !mentions[0].Firm || mentions[0].Direction != "" {
			return Value{}, false
		}
		v = mentions[0].Value
	}
	if v.Qualifiers = (Qualifiers{Unit: v.Unit}); !IsMeasure(v.Unit) {
		v.Unit = ""
	}
	return v, ok && v.Kind == Number
}

// Set reads s as a list without order or repeats.
func (r Reader) Set(s string) (Value, bool) {
	s, _, _ = scan.Unfence(strings.TrimSpace(s))
	if len(s) > maxList {
		return r.Auto(s)
	}
	return r.SetOf(listItems(s))
}

// SetOf is Set for a list that is already split.
func (r Reader) SetOf(items []string) (Value, bool) {
	texts := map[string]string{}
	for _, item := range items {
		if v, ok := r.Auto(item); ok {
			key := v.Whole()
			texts[key] = cmp.Or(texts[key], v.Text)
		}
	}
	text := strings.Join(slices.Sorted(maps.Values(texts)), ", ")
	return Value{Key: "set:" + Join(slices.Sorted(maps.Keys(texts))), Text: cmp.Or(text, "{}"), Kind: Formula}, true
}
