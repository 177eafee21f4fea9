package maths

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// points are roughly where variables are sampled. Each variable gets its own
// values near them.
var points = [...]float64{0.6, -1.3, 4.7}

// samples are a scalar's values at the points.
type samples [len(points)]number

func same(n number) samples { return samples{n, n, n} }

// allEqual is false also for values that are too far apart to subtract.
func (s samples) allEqual() bool {
	defer recoverRefusal()
	return !slices.ContainsFunc(s[1:], func(v number) bool { return v != s[0] && !v.sub(s[0]).isZero() })
}

// evaluator evaluates a scalar tree at each point.
type evaluator struct {
	// pinned, if set, names a variable that has the value pin at every point.
	pinned string
	pin    number
	// standIn is set once an arbitrary value has stood in for an unknown one.
	standIn bool
}

// try is eval, but returns false where the arithmetic gives up.
func (e *evaluator) try(n *node) (values samples, ok bool) {
	defer recoverRefusal()
	values, _ = e.eval(n)
	return values, true
}

// eval returns the values, and whether they depend on a variable. If they do
// not, the work is done once.
func (e *evaluator) eval(n *node) (values samples, varies bool) {
	switch {
	case n.kind == variable && n.text == e.pinned:
		return same(e.pin), false
	case n.kind == variable:
		return sampled(n.text), true
	case n.kind == power && n.args[0].kind == constant && n.args[0].text == "e":
		return e.eval(newNode(call, "exp", n.args[1]))
	}
	operands := n.args
	if n.kind == call && trigonometric[n.text] {
		operands = each(operands, inRadians)
	}
	args := make([]samples, len(operands))
	for i, operand := range operands {
		var v bool
		args[i], v = e.eval(operand)
		varies = varies || v
	}
	if varies && n.kind == power && mayHideAbs(args[0], args[1][0]) {
		for p, radicand := range args[0] {
			args[0][p] = e.opaque("radicand", radicand)
		}
	}
	if varies && n.kind == call && n.text == "abs" && len(args) == 1 {
		return e.magnitude(args[0]), true
	}
	row := make([]number, len(args))
	for p := range values {
		for i := range args {
			row[i] = args[i][p]
		}
		if values[p] = e.apply(n, row, varies); !varies {
			return same(values[0]), false
		}
	}
	return values, true
}

// magnitude stands for the absolute value of something that varies. It knows
// only that a constant factor comes out: |1-x| is |x-1|, and |2x| is 2|x|.
func (e *evaluator) magnitude(x samples) (values samples) {
	size := x[0].abs()
	for p := range x {
		values[p] = size.mul(e.opaque("abs", x[p].div(x[0])))
	}
	return values
}

// sampled gives a variable unrelated values. Neighbouring letters get opposite
// signs at the last point, so that products take both signs too.
func sampled(name string) (values samples) {
	hash := sha256.Sum256([]byte(name))
	for p, near := range points {
		if p == len(points)-1 && name[0]%2 == 1 {
			near = -near
		}
		values[p] = realOf(near * jitter(hash[8*p:]))
	}
	return values
}

// jitter turns eight bytes into a number from 1 to 1.5.
func jitter(b []byte) float64 { return 1 + float64(binary.BigEndian.Uint64(b)>>12)/(1<<53) }

// mayHideAbs reports an even root of something that is never seen to be
// negative. √(x²-100x+2500) is |x-50|, and turns where no point can tell.
func mayHideAbs(radicand samples, power number) bool {
	if power.exact == nil || power.exact.Denom().Bit(0) == 1 || radicand.allEqual() {
		return false
	}
	return !slices.ContainsFunc(radicand[:], func(v number) bool { return v.exact == nil && v.isNegative() })
}

// inRadians converts degrees in an angle. Elsewhere 180° is not π.
func inRadians(n *node) *node {
	switch {
	case n.kind == call && n.text == "°":
		return quotient(newNode(product, "*", n.args[0], newNode(constant, "π")), integer(180))
	case n.kind == sum || n.kind == product || n.kind == negative:
		return newNode(n.kind, n.text, each(n.args, inRadians)...)
	}
	return n
}

func (e *evaluator) apply(n *node, args []number, varies bool) number {
	switch n.kind {
	case literal:
		return exact(n.value)
	case constant:
		return constants[n.text]
	case sum:
		return fold(args, number.add)
	case product:
		return fold(args, number.mul)
	case negative:
		return args[0].neg()
	case inverse:
		return args[0].inv()
	case power:
		return args[0].pow(args[1])
	case call:
		return e.call(n.text, args, varies)
	}
	panic(refusal{})
}

func fold(args []number, combine func(a, b number) number) number {
	result := args[0]
	for _, arg := range args[1:] {
		result = combine(result, arg)
	}
	return result
}

// call works out a function. A few points can stand for a smooth function, but
// not for one with corners, steps or branches: |x-1|+|x-2| and |2x-3| differ
// only between 1 and 2. Those are worked out only for known arguments.
func (e *evaluator) call(name string, args []number, varies bool) number {
	known := !varies && !e.standIn
	if name == "abs" && len(args) == 1 && !known {
		return e.opaque(name, args[0].abs()) // |log 2 - 1| is still |1 - log 2|.
	}
	if f := unary[name]; f != nil && len(args) == 1 && (known || !uneven[name]) {
		e.standIn = e.standIn || name == "log"
		return f(args[0])
	}
	if known {
		if result, ok := discrete(name, args); ok {
			return result
		}
	}
	return e.opaque(name, args...)
}

// opaque stands for a function about which nothing is assumed, except that
// equal arguments give equal values.
func (e *evaluator) opaque(name string, args ...number) number {
	e.standIn = true
	hash := digest(name+"(", args...)
	return realOf(jitter(hash[:]))
}
