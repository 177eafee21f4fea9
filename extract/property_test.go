package extract_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/extract"
	_ "github.com/scproxy/scproxy/internal/seeded"
)

func keyOf(t *rapid.T, answer string) string {
	form := rapid.SampledFrom([]string{"We add the parts. <answer>%s</answer>", `Hence it is $\boxed{%s}$.`, "Working.\nFinal answer: %s", "The answer is $%s$. It checks out."}).Draw(t, "form")
	found, ok := extract.Options{}.Find(extract.Reply{Text: fmt.Sprintf(form, answer)})
	if !ok {
		t.Fatalf("%q has no answer", answer)
	}
	return found.Key
}

func grouped(digits, separator string) string {
	if len(digits) <= 3 {
		return digits
	}
	return grouped(digits[:len(digits)-3], separator) + separator + digits[len(digits)-3:]
}

// spellNumber writes n thousandths in one of many ways.
func spellNumber(t *rapid.T, n int64) string {
	sign := ""
	if n < 0 {
		sign, n = rapid.SampledFrom([]string{"-", "−"}).Draw(t, "minus"), -n
	}
	whole, rest, k := strconv.FormatInt(n/1000, 10), n%1000, rapid.Int64Range(1, 99).Draw(t, "factor")
	return sign + rapid.SampledFrom([]string{
		fmt.Sprintf("%s.%03d", whole, rest),
		fmt.Sprintf("%s.%03d00", grouped(whole, ","), rest),
		fmt.Sprintf("%s.%03d", grouped(whole, "{,}"), rest),
		fmt.Sprintf("%dE-3", n),
		fmt.Sprintf(`%d \times 10^{-3}`, n),
		fmt.Sprintf("%d/%d", n*k, 1000*k),
		fmt.Sprintf(`\dfrac{%d}{%d}`, n*k, 1000*k),
		fmt.Sprintf(`%s\frac{%d}{1000}`, whole, rest),
	}).Draw(t, "spelling")
}

func TestNumbersShareAKeyExactlyWhenEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.Int64Range(-1e15, 1e15).Draw(t, "a")
		b := rapid.SampledFrom([]int64{a, a, a + 1, -a, a * 10, a / 10}).Draw(t, "b")
		if x, y := spellNumber(t, a), spellNumber(t, b); (keyOf(t, x) == keyOf(t, y)) != (a == b) {
			t.Fatalf("%q and %q", x, y)
		}
	})
}

func TestRootsShareAKeyExactlyWhenEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.IntRange(1, 300).Draw(t, "a"), rapid.IntRange(1, 300).Draw(t, "b")
		square := a*a*b + rapid.IntRange(0, 1).Draw(t, "error")
		other := rapid.SampledFrom([]string{`\sqrt{%d}`, `%d^{1/2}`, `\frac{%d}{\sqrt{%[1]d}}`, `e^{\frac12\ln %d}`}).Draw(t, "other")
		if x, y := fmt.Sprintf(`%d\sqrt{%d}`, a, b), fmt.Sprintf(other, square); (keyOf(t, x) == keyOf(t, y)) != (square == a*a*b) {
			t.Fatalf("%q and %q", x, y)
		}
	})
}

func TestPolynomialsShareAKeyExactlyWhenEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		factored, coefficients := "", []int{1}
		for _, root := range rapid.SliceOfN(rapid.IntRange(-20, 20), 1, 5).Draw(t, "roots") {
			factored += fmt.Sprintf("(x%+d)", root)
			coefficients = slices.Insert(coefficients, 0, 0)
			for i := range len(coefficients) - 1 {
				coefficients[i] += root * coefficients[i+1]
			}
		}
		change := rapid.IntRange(-1, 1).Draw(t, "change")
		coefficients[rapid.IntRange(0, len(coefficients)-1).Draw(t, "changed")] += change
		var terms []string
		for power, c := range coefficients {
			terms = append(terms, fmt.Sprintf(`%+d \cdot x^{%d}`, c, power))
		}
		expanded := strings.Join(rapid.Permutation(terms).Draw(t, "terms"), "")
		if (keyOf(t, factored) == keyOf(t, expanded)) != (change == 0) {
			t.Fatalf("%q and %q", factored, expanded)
		}
	})
}

func TestAnagramsNeverShareAKey(t *testing.T) {
	whole := options(t, "from=text")
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`[a-z]{2,6}`), rapid.StringMatching(`[A-Z]{2,6}`), rapid.StringMatching(`[α-ρ]{2,6}`)).Draw(t, "word")
		other := string(rapid.Permutation([]rune(word)).Draw(t, "other"))
		a, _ := whole.Parse(word)
		b, _ := whole.Parse(other)
		if (a.Key == b.Key) != (word == other) {
			t.Fatalf("%q and %q", word, other)
		}
	})
}

func TestRoundingAgreesWithBigRat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[19][049]{0,3})\.[0459]{1,6}`).Draw(t, "number")
		decimals := rapid.IntRange(0, 5).Draw(t, "decimals")
		exact, _ := new(big.Rat).SetString(text)
		got, _ := extract.Options{Round: &decimals}.Parse(text)
		if want, _ := (extract.Options{}).Parse(exact.FloatString(decimals)); got.Key != want.Key {
			t.Fatalf("%s rounds to %s, want %s", text, got.Text, want.Text)
		}
	})
}

func TestArgumentsShareAKeyExactlyWhenEqual(t *testing.T) {
	object := rapid.MapOfN(rapid.StringMatching(`[aA<é"]{0,2}`), rapid.SliceOfN(rapid.StringMatching(`[aA,"]{0,2}`), 0, 2), 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		a := object.Draw(t, "a")
		b := rapid.OneOf(rapid.Just(a), object).Draw(t, "b")
		compactA, _ := json.Marshal(a)
		compactB, _ := json.Marshal(b)
		spacedB, _ := json.MarshalIndent(b, "", "\t")
		x, _ := extract.Options{}.Find(calling("f " + string(compactA)))
		y, _ := extract.Options{}.Find(calling("f " + strings.ReplaceAll(string(spacedB), "A", `\u0041`)))
		if (x.Key == y.Key) != slices.Equal(compactA, compactB) {
			t.Fatalf("%s and %s", compactA, spacedB)
		}
	})
}
