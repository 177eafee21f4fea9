// Package maths gives LaTeX and plain algebra a key that depends on the value
// and not on how it is written.
//
// A formula is parsed to a tree. Rational arithmetic is exact. Anything else is
// evaluated with 256 bits, at three fixed points if it has variables. Where that
// could hide a difference, because a term is too large, too small or undefined,
// the key is the tree itself with its sums and products sorted.
package maths

import (
	"math/big"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
)

// NumberPrefix starts the key of every rational number.
const NumberPrefix = "n:"

const maxCostly = 32

// Result is a formula's value.
type Result struct {
	Key string
	// Name is what the value was said to be: the "x=" of x = 3.
	Name string
	// Rational is the value, if it is a rational number or was rounded to one.
	Rational *big.Rat
	// Scalar is set for a single number, rational or not.
	Scalar bool

	// order sorts solutions. It is the real part of a number, and otherwise 0.
	order float64
}

// Read evaluates a formula. If round is set, real numbers are rounded to that
// many decimals. It returns false for what is not unambiguously mathematics.
func Read(s string, round *int) (Result, bool) {
	defer recoverRefusal()
	tokens, ok := lex(s)
	if !ok {
		return Result{}, false
	}
	tree := parse(tokens)
	require(tree.count(isCostly) <= maxCostly)
	return keyer{round: round}.statement(tree), true
}

// isCostly reports a node that may need a series.
func isCostly(n *node) bool {
	return n.kind == call && n.text != "°" && n.text != "!" || n.kind == power && !n.args[1].isInteger()
}

// Rational returns the value of an exact number.
func Rational(r *big.Rat, round *int) Result {
	if round != nil {
		r, _ = new(big.Rat).SetString(r.FloatString(*round))
	}
	decimals, terminates := r.FloatPrec()
	if !terminates {
		return Result{Key: NumberPrefix + r.String(), Rational: r, Scalar: true}
	}
	d, _ := canon.ParseDecimal(r.FloatString(decimals))
	return Result{Key: NumberPrefix + d.String(), Rational: r, Scalar: true}
}

// Digits returns a rational result as a decimal, or failing that as a fraction.
func (r Result) Digits() string { return strings.TrimPrefix(r.Key, NumberPrefix) }
