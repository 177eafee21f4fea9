package maths

import "math/big"

const (
	precision = 256
	// noise is how far below its neighbours, in bits, a result must be to count
	// as rounding error.
	noise = 216
)

// These are only ever read.
var (
	zero   = newFloat()
	pi, _  = newFloat().SetString("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899863")
	ln2, _ = newFloat().SetString("0.69314718055994530941723212145817656807550013436025525412068000949339362196969471561")
	halfPi = newFloat().SetMantExp(pi, -1)
	one    = realOf(1)
)

func newFloat() *big.Float { return new(big.Float).SetPrec(precision) }

func float(f float64) *big.Float { return newFloat().SetFloat64(f) }

func exponent(f *big.Float) int { return f.MantExp(nil) }

func times(a, b *big.Float) *big.Float {
	if a.Sign() == 0 || b.Sign() == 0 {
		return zero
	}
	return newFloat().Mul(a, b)
}

// plus adds, and takes what is left of two nearly opposite numbers to be zero.
func plus(a, b *big.Float) *big.Float {
	if a.Sign() == 0 {
		return b
	}
	if b.Sign() == 0 {
		return a
	}
	s := newFloat().Add(a, b)
	if s.Sign() == 0 || exponent(s) < exponent(a)-noise {
		return zero
	}
	return s
}

func minus(a *big.Float) *big.Float {
	if a.Sign() == 0 {
		return zero
	}
	return newFloat().Neg(a)
}

// denoised is for results whose inputs were of about unit size.
func denoised(f *big.Float) *big.Float {
	if exponent(f) < -noise {
		return zero
	}
	return f
}

// exponential needs an approximation of modest size. Its result may exceed maxScale.
func exponential(z number) number {
	size, cos, sin := one.re, one.re, zero
	if z.re.Sign() != 0 {
		doublings, rest := reduce(z.re, ln2)
		size = newFloat().SetMantExp(plus(taylor(rest, false)), doublings)
	}
	if !z.isReal() {
		quarters, rest := reduce(z.im, halfPi)
		cos, sin = taylor(rest, true)
		for range quarters & 3 {
			cos, sin = minus(sin), cos
		}
	}
	return number{re: times(size, cos), im: times(size, sin)}
}

// reduce returns n and x - n·period, which is at most half a period in size.
func reduce(x, period *big.Float) (int, *big.Float) {
	periods, _ := new(big.Float).SetPrec(53).Quo(x, period).Float64()
	n := int(periods + 0.5*float64(x.Sign()))
	return n, newFloat().Sub(x, times(period, float(float64(n))))
}

// coefficients are 1/k! in fixed point, as many as an argument of π/4 needs.
var coefficients = func() (c [54]big.Int) {
	c[0].SetBit(&c[0], precision, 1)
	for k := 1; k < len(c); k++ {
		c[k].Quo(&c[k-1], big.NewInt(int64(k)))
	}
	return c
}()

// taylor returns cosh x and sinh x, or if circular cos x and sin x. It works in
// fixed point, which is several times faster than big.Float.
func taylor(x *big.Float, circular bool) (even, odd *big.Float) {
	square := newFloat().Mul(x, x)
	if circular {
		square.Neg(square)
	}
	step, _ := square.SetMantExp(square, precision).Int(nil)
	var sum, scratch big.Int
	horner := func(last int) *big.Float {
		sum.SetInt64(0)
		for k := last; k >= 0; k -= 2 {
			sum.Add(scratch.Rsh(scratch.Mul(&sum, step), precision), &coefficients[k])
		}
		f := newFloat().SetInt(&sum)
		return f.SetMantExp(f, -precision)
	}
	return horner(len(coefficients) - 2), denoised(times(x, horner(len(coefficients)-1)))
}
