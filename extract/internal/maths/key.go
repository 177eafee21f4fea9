package maths

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// keyer turns a tree into a Result.
type keyer struct {
	round *int
	// combining is set inside a sum or product of matrices.
	combining bool
}

// statement is a whole answer, or one item of a list.
func (k keyer) statement(n *node) Result {
	switch {
	case n.kind == list || n.kind != brackets && n.has(plusMinus):
		return k.list(n)
	case n.kind == relation:
		return k.relation(n)
	}
	return k.side(n)
}

// side is a value that stands alone, where numerals joined by one kind of sign
// are seldom arithmetic: 10-15, 1920×1080, 3/4/25.
func (k keyer) side(n *node) Result {
	span := joined(n, sum, negative)
	size := joined(n, product, literal) && strings.Trim(n.text, "×") == ""
	date := joined(n, product, inverse) && len(n.args) > 2
	require(!span && !size && !date)
	return k.value(n)
}

// joined reports whether n is numerals that are all joined in the same way.
func joined(n *node, whole, later kind) bool {
	if n.kind != whole || len(n.args) < 2 || !isNumeral(n.args[0]) {
		return false
	}
	return !slices.ContainsFunc(n.args[1:], func(m *node) bool { return m.kind != later || !isNumeral(m) })
}

func isNumeral(n *node) bool {
	return n.kind == literal || (n.kind == negative || n.kind == inverse) && n.args[0].kind == literal
}

func (k keyer) value(n *node) Result {
	switch {
	case n.isScalar():
		return k.scalar(n)
	case n.kind == atom && n.text == "ℝ":
		return compose("()", minusInfinity, infinity)
	case n.kind == atom:
		return Result{Key: n.text}
	case n.kind == negative && n.args[0].text == infinity.Key:
		return minusInfinity
	case n.kind == union:
		return compose("∪", sorted(each(n.args, k.value))...)
	case n.kind == brackets && n.text == "{}":
		return compose(n.text, sorted(each(bothSigns(n.args), k.side))...)
	case n.kind == brackets:
		return compose(strings.ReplaceAll(n.text, " ", ""), each(n.args, k.value)...)
	}
	// Entries are shared, so arithmetic inside them would multiply the work.
	require(!k.combining)
	k.combining = true
	return k.value(combined(n))
}

var infinity, minusInfinity = Result{Key: "∞"}, Result{Key: "-∞"}

// compose gives the key of a value that is made of others. The form of a tuple,
// an interval or a set is its brackets.
func compose(form string, parts ...Result) Result {
	keys := each(parts, func(r Result) string { return r.Key })
	return Result{Key: form + "<" + strings.Join(keys, ",") + ">"}
}

func (r Result) named(name string) Result {
	r.Name = name
	return r
}

func sorted(results []Result) []Result {
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.Key, b.Key))
	})
	return results
}

// bothSigns replaces each item that has one ± by its two values. With several,
// it is not clear whether they go together.
func bothSigns(items []*node) []*node {
	var expanded []*node
	for _, n := range items {
		if n.count(func(m *node) bool { return m.kind == plusMinus }) == 1 {
			expanded = append(expanded, n.withSign(sum), n.withSign(negative))
		} else {
			expanded = append(expanded, n)
		}
	}
	return expanded
}

func hashed(prefix string, hash [sha256.Size]byte) string {
	return prefix + hex.EncodeToString(hash[:16])
}

func shapeKey(n *node) string { return hashed("shape:", sha256.Sum256([]byte(n.shape()))) }

func (k keyer) scalar(n *node) Result {
	var e evaluator
	values, ok := e.try(n)
	if !ok {
		return Result{Key: shapeKey(n)}
	}
	if e.standIn {
		k.round = nil // The values are arbitrary, so rounding them would merge at random.
	}
	result := k.sampled(values)
	result.Scalar = result.Scalar && (!e.standIn || result.Rational != nil)
	return result
}

func (k keyer) sampled(values samples) Result {
	if !values.allEqual() {
		return Result{Key: hashed("f:", digest("", values[:]...))}
	}
	n := values[0]
	r, ok := n.rational()
	if !ok && k.round != nil && n.isReal() && n.scale() < maxGap/2 {
		r, _ = n.re.Rat(nil)
	}
	if r != nil {
		result := Rational(r, k.round)
		result.order, _ = result.Rational.Float64()
		return result
	}
	order, _ := n.re.Float64()
	return Result{Key: hashed("f:", digest("", n)), Scalar: true, order: order}
}
