package maths

import (
	"math/cmplx"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

func TestExpAndLogAreInverseToFullPrecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		re, im := float64(rapid.IntRange(-9999, 9999).Draw(t, "re"))/100, float64(rapid.IntRange(-9999, 9999).Draw(t, "im"))/100
		z := inexact(float(re), float(im))
		gotRe, _ := z.exp().re.Float64()
		gotIm, _ := z.exp().im.Float64()
		if want := cmplx.Exp(complex(re, im)); cmplx.Abs(complex(gotRe, gotIm)/want-1) > 1e-12 {
			t.Fatalf("exp is %v%+vi, want %v", gotRe, gotIm, want)
		}
		if z.isZero() {
			return
		}
		if gap := z.log().exp().sub(z); !gap.isZero() && gap.scale() > -200 {
			t.Fatalf("exp(log z) is off by 2^%d", gap.scale())
		}
	})
}

func TestConstantsAgreeWithTheSeries(t *testing.T) {
	for formula, want := range map[string]string{`4\arctan 1 / \pi`: "1", `e^{10\ln 2}`: "1024", `\ln e^{30}`: "30", `\cos(101\pi)`: "-1"} {
		if got, _ := Read(formula, nil); got.Digits() != want {
			t.Errorf("%s is %s, want %s", formula, got.Key, want)
		}
	}
}

func TestOnlyRefusalsAreRecovered(t *testing.T) {
	defer func() {
		if got := recover(); got != "a bug" {
			t.Errorf("the panic that came through is %v", got)
		}
	}()
	defer recoverRefusal()
	panic("a bug")
}

func FuzzRead(f *testing.F) {
	for _, s := range []string{
		`\frac{-1 \pm \sqrt[3]{13}}{4}`, `9^{9^{9^9}}`, `\sin^2 30° + \log_2 x`, `1 < |x| \le 2`, `(1, \infty) \cup \{0\}`, `x=1, y=2 \approx 2`,
		`2\begin{pmatrix}1&2\\3&4\end{pmatrix}`, `\binom{9}{2}! + \lfloor e^{i\pi} \rfloor`, `0.1\overline{6}`, `2 1/2 or f(a_1)'`, `2x+y=\tanh 1/0`,
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if len(s) > 2048 {
			return
		}
		result, ok := Read(s, nil)
		if ok && result.Key == "" {
			t.Fatalf("%q has an empty key", s)
		}
		// A rational's own digits are a spelling of it.
		if ok && result.Rational != nil && len(result.Key) < 40 {
			if again, ok := Read(result.Rational.RatString(), nil); ok && again.Key != result.Key {
				t.Fatalf("%q is %s, which reads back as %s", s, result.Key, again.Key)
			}
		}
		Read(s, new(2))
	})
}
