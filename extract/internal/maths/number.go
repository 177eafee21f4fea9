package maths

import (
	"crypto/sha256"
	"math"
	"math/big"
)

const (
	// maxExactBits bounds a numerator or denominator.
	maxExactBits = 4096
	// maxScale bounds the binary exponent of an approximation.
	maxScale = 1000
	// maxGap bounds, in bits, how much smaller one term may be than another,
	// and how much detail a rational may bring to an approximation. Beyond it,
	// a difference could fall outside the key.
	maxGap = 80
	// keyBits is how much of an approximation is compared.
	keyBits = 168
)

// number is exact if it can be, and otherwise approximate. Its arithmetic gives
// up where a result is undefined, or outside the bounds above.
type number struct {
	exact *big.Rat
	// re and im are the parts of an approximation. They are never changed.
	re, im *big.Float
}

func exactly(n int64) number { return number{exact: big.NewRat(n, 1)} }

func exact(r *big.Rat) number {
	require(bits(r) <= maxExactBits)
	return number{exact: r}
}

func inexact(re, im *big.Float) number {
	n := number{re: re, im: im}
	require(within(n.scale(), maxScale))
	return n
}

func realOf(f float64) number { return number{re: float(f), im: zero} }

func bits(r *big.Rat) int { return max(r.Num().BitLen(), r.Denom().BitLen()) }

func within(n, limit int) bool { return -limit <= n && n <= limit }

func (n number) approximate() number {
	if n.exact == nil {
		return n
	}
	require(bits(n.exact) <= maxGap)
	return number{re: newFloat().SetRat(n.exact), im: zero}
}

func (n number) isReal() bool { return n.exact != nil || n.im.Sign() == 0 }

// sign is that of the real part.
func (n number) sign() int {
	if n.exact != nil {
		return n.exact.Sign()
	}
	return n.re.Sign()
}

func (n number) isZero() bool     { return n.isReal() && n.sign() == 0 }
func (n number) isNegative() bool { return n.isReal() && n.sign() < 0 }

// scale is the binary exponent of an approximation's larger part.
func (n number) scale() int {
	switch {
	case n.isReal():
		return exponent(n.re)
	case n.re.Sign() == 0:
		return exponent(n.im)
	}
	return max(exponent(n.re), exponent(n.im))
}

// rational returns the number as an exact one, if it is or if it agrees with a
// simple fraction to within noise, as √2·√2 and sin 30° do.
func (n number) rational() (*big.Rat, bool) {
	if n.exact != nil {
		return n.exact, true
	}
	if !n.isReal() || exponent(n.re) > 50 {
		return nil, false
	}
	x, _ := n.re.Float64()
	// Convergents of the continued fraction, p/q.
	p, q, lastP, lastQ := math.Floor(x), 1.0, 1.0, 0.0
	for rest := x - p; math.Abs(p/q-x) > math.Abs(x)*1e-15; {
		term := math.Floor(1 / rest)
		rest = 1/rest - term
		p, q, lastP, lastQ = term*p+lastP, term*q+lastQ, p, q
		if !(q < 1e7 && math.Abs(p) < 1<<53) {
			return nil, false
		}
	}
	if plus(times(n.re, float(q)), float(-p)).Sign() != 0 {
		return nil, false
	}
	return big.NewRat(int64(p), int64(q)), true
}

// digest hashes a prefix and the compared bits of some numbers.
func digest(prefix string, numbers ...number) [sha256.Size]byte {
	text := []byte(prefix)
	for _, n := range numbers {
		a := n.approximate()
		for _, part := range []*big.Float{a.re, a.im} {
			if part.Sign() != 0 {
				text = new(big.Float).SetPrec(keyBits).Set(part).Append(text, 'p', 0)
			}
			text = append(text, ';')
		}
	}
	return sha256.Sum256(text)
}

func (n number) neg() number {
	if n.exact != nil {
		return exact(new(big.Rat).Neg(n.exact))
	}
	return number{re: minus(n.re), im: minus(n.im)}
}

func (n number) abs() number {
	switch {
	case !n.isReal():
		return inexact(newFloat().Sqrt(n.norm()), zero)
	case n.isNegative():
		return n.neg()
	}
	return n
}

func (n number) norm() *big.Float { return plus(times(n.re, n.re), times(n.im, n.im)) }

func (n number) inv() number {
	require(!n.isZero())
	switch {
	case n.exact != nil:
		return exact(new(big.Rat).Inv(n.exact))
	case n.isReal():
		return inexact(newFloat().Quo(one.re, n.re), zero)
	}
	scale := newFloat().Quo(one.re, n.norm())
	return inexact(times(n.re, scale), minus(times(n.im, scale)))
}

func (n number) add(m number) number {
	if n.exact != nil && m.exact != nil {
		return exact(new(big.Rat).Add(n.exact, m.exact))
	}
	n, m = n.approximate(), m.approximate()
	require(n.isZero() || m.isZero() || within(n.scale()-m.scale(), maxGap))
	return n.addAcrossGap(m)
}

// addAcrossGap adds approximations of any two sizes.
func (n number) addAcrossGap(m number) number { return inexact(plus(n.re, m.re), plus(n.im, m.im)) }

func (n number) mul(m number) number {
	if n.exact != nil && m.exact != nil {
		return exact(new(big.Rat).Mul(n.exact, m.exact))
	}
	n, m = n.approximate(), m.approximate()
	return inexact(plus(times(n.re, m.re), minus(times(n.im, m.im))), plus(times(n.re, m.im), times(n.im, m.re)))
}

func (n number) sub(m number) number { return n.add(m.neg()) }
func (n number) div(m number) number { return n.mul(m.inv()) }
