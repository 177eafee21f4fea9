package maths

import (
	"math/big"
	"slices"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

const maxFactorial = 500

var (
	unitI     = inexact(zero, one.re)
	constants = map[string]number{"π": inexact(pi, zero), "e": exactly(1).exp(), "i": unitI}
	// unknownBase divides a plain log, which may be to base 10, e or 2 and so
	// equals none of them.
	unknownBase = realOf(1.7390851332151607)
)

// unary are the functions of one argument.
var unary = map[string]func(number) number{
	"abs":    number.abs,
	"floor":  floor,
	"ceil":   func(x number) number { return floor(x.neg()).neg() },
	"exp":    number.exp,
	"ln":     number.log,
	"log":    func(x number) number { return x.log().div(unknownBase) },
	"sin":    func(x number) number { return circular(x).sin },
	"cos":    func(x number) number { return circular(x).cos },
	"tan":    func(x number) number { return circular(x).tan() },
	"cot":    func(x number) number { return circular(x).cot() },
	"sec":    func(x number) number { return circular(x).cos.inv() },
	"csc":    func(x number) number { return circular(x).sin.inv() },
	"sinh":   func(x number) number { return hyperbolic(x).sin },
	"cosh":   func(x number) number { return hyperbolic(x).cos },
	"tanh":   func(x number) number { return hyperbolic(x).tan() },
	"arcsin": arcsin,
	"arccos": func(x number) number { return constants["π"].div(exactly(2)).sub(arcsin(x)) },
	"arctan": func(x number) number { return arcsin(x.div(exactly(1).add(x.mul(x)).root(2))) },
}

var (
	// uneven functions have steps or branches.
	uneven = scan.Words("floor ceil arcsin arccos arctan")
	// trigonometric functions take an angle, which may be in degrees.
	trigonometric = scan.Words("sin cos tan sec csc cot")
)

// sinCos is a sine and a cosine, which one series gives together.
type sinCos struct{ sin, cos number }

func (s sinCos) tan() number { return s.sin.div(s.cos) }
func (s sinCos) cot() number { return s.cos.div(s.sin) }

func circular(x number) sinCos {
	if !x.isReal() {
		h := hyperbolic(unitI.mul(x))
		return sinCos{h.sin.div(unitI), h.cos}
	}
	turn := unitI.mul(x).exp()
	return sinCos{inexact(turn.im, zero), inexact(turn.re, zero)}
}

func hyperbolic(x number) sinCos {
	up := x.exp()
	down := up.inv()
	return sinCos{up.sub(down).div(exactly(2)), up.add(down).div(exactly(2))}
}

func arcsin(x number) number {
	cos := exactly(1).sub(x.mul(x)).root(2)
	return cos.add(unitI.mul(x)).log().div(unitI)
}

func floor(x number) number {
	r, ok := x.rational()
	if !ok {
		require(x.isReal() && x.scale() <= 50)
		r, _ = x.re.Rat(nil)
	}
	return exact(new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())))
}

// discrete applies a function that is worked out only for rational arguments.
func discrete(name string, args []number) (number, bool) {
	rationals := make([]*big.Rat, len(args))
	for i, arg := range args {
		var ok bool
		if rationals[i], ok = arg.rational(); !ok {
			return number{}, false
		}
	}
	switch name {
	case "max":
		return exact(slices.MaxFunc(rationals, (*big.Rat).Cmp)), true
	case "min":
		return exact(slices.MinFunc(rationals, (*big.Rat).Cmp)), true
	case "!", "binom", "gcd", "lcm":
		return exact(new(big.Rat).SetInt(counting(name, each(rationals, natural)))), true
	}
	return number{}, false
}

func natural(r *big.Rat) int64 {
	require(r.IsInt() && r.Sign() >= 0 && bits(r) <= 31)
	return r.Num().Int64()
}

// counting applies a function of natural numbers.
func counting(name string, args []int64) *big.Int {
	n, k, result := args[0], args[len(args)-1], new(big.Int)
	switch {
	case name == "!" && n <= maxFactorial:
		return result.MulRange(1, n)
	case name == "binom" && min(k, n-k) <= maxFactorial:
		return result.Binomial(n, k)
	case name == "gcd" && len(args) == 2:
		return result.GCD(nil, nil, big.NewInt(n), big.NewInt(k))
	case name == "lcm" && len(args) == 2 && n > 0:
		return result.Quo(big.NewInt(n*k), counting("gcd", args))
	}
	panic(refusal{})
}
