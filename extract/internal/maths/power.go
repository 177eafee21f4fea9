package maths

import "math/cmplx"

func (n number) pow(power number) number {
	r, rational := power.rational()
	switch {
	case n.isZero():
		require(rational && r.Sign() > 0)
		return n
	case !rational || bits(r) > 16:
		return power.mul(n.log()).exp()
	}
	return n.root(r.Denom().Int64()).integerPower(r.Num().Int64())
}

// root is the principal root, but for the real odd root of a negative number.
func (n number) root(degree int64) number {
	switch {
	case degree == 1:
		return n
	case degree == 2 && n.isNegative():
		return n.neg().root(degree).mul(unitI)
	case degree == 2 && n.isReal():
		return inexact(newFloat().Sqrt(n.approximate().re), zero)
	case degree%2 == 1 && n.isNegative():
		return n.neg().root(degree).neg()
	}
	return n.log().div(exactly(degree)).exp()
}

func (n number) integerPower(power int64) number {
	switch {
	case power < 0:
		return n.inv().integerPower(-power)
	case power == 0:
		return exactly(1)
	case power == 1:
		return n
	case power%2 == 1:
		return n.integerPower(power - 1).mul(n)
	}
	half := n.integerPower(power / 2)
	return half.mul(half)
}

func (n number) exp() number {
	n = n.approximate()
	require(-maxGap/2 <= n.scale() && n.scale() <= 14)
	n = exponential(n)
	return inexact(n.re, n.im)
}

// log corrects the float64 logarithm y by log(1+w), where 1+w = n/exp(y) and w is tiny.
func (n number) log() number {
	require(!n.isZero())
	n = n.approximate()
	re, _ := n.re.Float64()
	im, _ := n.im.Float64()
	guess := cmplx.Log(complex(re, im))
	y := inexact(float(real(guess)), float(imag(guess)))
	w := n.mul(exponential(y.neg())).sub(one)
	// log(1+w) = w(1 - w(1/2 - w(1/3 - …))).
	series := realOf(0)
	for k := 6.0; k > 0; k-- {
		series = w.mul(realOf(k).inv().addAcrossGap(series.neg()))
	}
	y = y.addAcrossGap(series)
	return inexact(denoised(y.re), denoised(y.im))
}
