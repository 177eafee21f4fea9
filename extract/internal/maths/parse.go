package maths

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

const maxDepth = 24

// parser is a recursive descent over tokens.
type parser struct {
	tokens []token
	depth  int
	// inBars is set inside |…|, where a bar closes rather than opens.
	inBars bool
}

func parse(tokens []token) *node {
	p := parser{tokens: tokens}
	tree := p.formula()
	require(len(p.tokens) == 0)
	return tree
}

func (p *parser) peek(ahead int) token { return tokenAt(p.tokens, ahead) }

func (p *parser) advance() token {
	require(len(p.tokens) > 0)
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) at(signs ...string) bool {
	return p.peek(0).kind == sign && slices.Contains(signs, p.peek(0).text)
}

func (p *parser) accept(signs ...string) bool {
	found := p.at(signs...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(sign string) { require(p.accept(sign)) }

// separated reads one or more operands with the sign between them.
func (p *parser) separated(sign string, operand func() *node) []*node {
	operands := []*node{operand()}
	for p.accept(sign) {
		operands = append(operands, operand())
	}
	return operands
}

// formula reads a list, or {x | x > 2} or {x ∈ ℝ : x > 2} as its condition.
func (p *parser) formula() *node {
	name, bar := p.peek(1), 2
	if p.peek(2).text == "∈" && p.peek(3).text == "ℝ" {
		bar = 4
	}
	if !p.at(`\{`) || name.kind != symbol || p.peek(bar).text != "|" && p.peek(bar).text != ":" {
		return p.list()
	}
	p.tokens = p.tokens[bar+1:]
	condition := p.list()
	p.expect(`\}`)
	require(condition.has(relation) && slices.Equal(condition.variables(), []string{name.text}))
	return condition
}

// list reads "a, b and c" or "a, b or c".
func (p *parser) list() *node {
	items, conjunction := []*node{p.relation()}, ""
	for p.accept(",", ";") || p.at("and", "or") {
		if p.at("and", "or") {
			require(conjunction == "" || p.at(conjunction))
			conjunction = p.advance().text
		}
		items = append(items, p.relation())
	}
	return gather(list, conjunction, items)
}

func (p *parser) relation() *node {
	sides, operators := []*node{p.union()}, ""
	for p.at("=", "<", ">", "≤", "≥", "≠", "≈", "∈") {
		operators += p.advance().text
		sides = append(sides, p.union())
	}
	return gather(relation, operators, sides)
}

func (p *parser) union() *node { return gather(union, "", p.separated("∪", p.sum)) }

func (p *parser) sum() *node {
	terms := []*node{p.signed(p.product)}
	for p.at("+", "-", "±") {
		if p.at("+") && p.peek(1).text == "-" {
			p.advance()
		}
		terms = append(terms, p.signed(p.product))
	}
	return gather(sum, "", terms)
}

func (p *parser) signed(operand func() *node) *node {
	switch {
	case p.accept("-"):
		return newNode(negative, "", operand())
	case p.accept("±"):
		return newNode(plusMinus, "", operand())
	}
	p.accept("+")
	return operand()
}

// product keeps its operators in the node's text, so that 3×4 can be told from 3·4.
func (p *parser) product() *node {
	factors, operators := []*node{p.mixedNumber()}, ""
	for {
		switch {
		case p.at("*", "×"):
			operators += p.advance().text
			factors = append(factors, p.signed(p.power))
		case p.at("/"):
			operators += p.advance().text
			factors = append(factors, newNode(inverse, "", p.signed(p.power)))
		case p.atFactor():
			require(!strings.HasSuffix(operators, "/")) // 1/2x is read both ways.
			operators += " "
			factors = append(factors, p.adjacent(factors[len(factors)-1]))
		default:
			require(!isOrdered(factors, operators))
			return gather(product, operators, factors)
		}
	}
}

// isOrdered reports a product that may be of matrices or vectors: A·B, u×v.
func isOrdered(factors []*node, operators string) bool {
	variables, capitals := 0, 0
	for _, factor := range factors {
		if factor.kind == power {
			factor = factor.args[0]
		}
		if factor.kind == variable {
			variables++
			if scan.Upper(factor.text[0]) {
				capitals++
			}
		}
	}
	return capitals > 1 || variables > 1 && strings.Contains(operators, "×")
}

// isDifferential reports the dx of dy/dx, which does not cancel.
func isDifferential(n *node) bool {
	return n.kind == product && n.text == " " && n.args[0].kind == variable && n.args[0].text == "d"
}

// atFactor reports whether a factor follows with no sign before it. A numeral
// cannot: H2O, A4 and 3x4 are not products.
func (p *parser) atFactor() bool {
	k := p.peek(0).kind
	return k == symbol || k == function || p.at("(", "{", `\begin`, `\frac`, `\binom`, "√", "∛", "⌊", "⌈") || p.at("|") && !p.inBars
}

func (p *parser) adjacent(previous *node) *node {
	next := p.peek(0)
	factor := p.power()
	if previous.kind == literal {
		// 0xA is not 0, 1.23(4) has an error bar, and 42 (6×7) a remark.
		errorBar := (next.text == "(" || next.text == "{") && factor.kind == literal
		remark := next.text == "(" && next.spaced && !factor.has(variable)
		require(previous.value.Sign() != 0 && !errorBar && !remark)
	}
	return factor
}

// mixedNumber reads 2 1/2 and 2\frac{1}{2}, or else a power.
func (p *parser) mixedNumber() *node {
	bare := p.peek(0).kind == numeral
	whole := p.power()
	slashed := p.peek(0).kind == numeral && p.peek(1).text == "/" && p.peek(2).kind == numeral
	if !bare || !whole.isInteger() || !slashed && !p.at(`\frac`) {
		return whole
	}
	fraction := p.atom()
	if slashed {
		p.advance()
		fraction = quotient(fraction, p.atom())
	}
	top, bottom := fraction.args[0], fraction.args[1].args[0]
	if !top.isInteger() || !bottom.isInteger() {
		require(!slashed)
		return newNode(product, " ", whole, fraction)
	}
	require(top.value.Cmp(bottom.value) < 0)
	return newNode(sum, "", whole, fraction)
}

func (p *parser) power() *node {
	p.depth++
	require(p.depth <= maxDepth)
	n := p.atom()
	if p.at("!", "°") {
		n = newNode(call, p.advance().text, n)
	}
	if p.accept("^") {
		n = newNode(power, "", n, p.signed(p.power))
	}
	p.depth--
	return n
}
