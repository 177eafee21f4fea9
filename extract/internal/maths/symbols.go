package maths

import (
	"regexp"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// spellings maps commands and signs to the one spelling that the parser knows.
var spellings = scan.Aliases(`
	* \cdot \ast · ⋅ ∙ ∗
	× \times
	/ \div ÷
	^ **
	± \pm +/- +-
	≤ \le \leq \leqslant <= ⩽ ≦
	≥ \ge \geq \geqslant >= ⩾ ≧
	< \lt
	> \gt
	≠ \ne \neq !=
	≈ \approx
	∈ \in
	∪ \cup
	∞ \infty infinity Infinity inf
	∅ \emptyset \varnothing \{\} {}
	ℝ \mathbb{R}
	ℤ \mathbb{Z}
	ℕ \mathbb{N}
	∠ \angle
	√ \sqrt sqrt
	∛ cbrt
	° ^\circ ^{\circ} \degree
	| \mid \vert \lvert \rvert
	⌊ \lfloor
	⌋ \rfloor
	⌈ \lceil
	⌉ \rceil
	⟨ \langle
	⟩ \rangle
	\{ \lbrace
	\} \rbrace
	\frac \dfrac \tfrac \cfrac
	\binom \dbinom \tbinom
	or \lor
	and \land
	π \pi pi
	α \alpha
	β \beta
	γ \gamma
	δ \delta
	ε \epsilon \varepsilon
	ζ \zeta
	η \eta
	κ \kappa
	ν \nu
	ξ \xi
	χ \chi
	ℏ \hbar
	θ \theta theta
	λ \lambda
	μ \mu
	ρ \rho
	σ \sigma
	τ \tau
	φ \phi \varphi
	ψ \psi
	ω \omega
	Δ \Delta
	Θ \Theta
	Ω \Omega
	arcsin asin
	arccos acos
	arctan atan
	csc cosec`)

// longSigns are the signs of several characters that are not one command.
var longSigns = []string{`**`, `+/-`, `+-`, `<=`, `>=`, `!=`, `\{\}`, `{}`, `\mathbb{R}`, `\mathbb{Z}`, `\mathbb{N}`, `^\circ`, `^{\circ}`, `\{`, `\}`, `\\`}

var functions = scan.Words(`sin cos tan sec csc cot arcsin arccos arctan sinh cosh tanh
	exp ln log lg abs floor ceil max min gcd lcm`)

// layout commands change only how a formula looks.
var layout = scan.Words(`\left \right \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr`)

// rowGap is the space after a row, in \\[2pt].
var rowGap = regexp.MustCompile(`^\[[\d.]*(?:pt|ex|em|mm)\]`)

// These are LaTeX environments. A vmatrix is neither: it is a determinant.
var (
	matrices = scan.Words("pmatrix bmatrix matrix array")
	systems  = scan.Words("cases aligned align align* gathered")
)
