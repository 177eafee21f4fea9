package maths

import (
	"strings"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

func (p *parser) atom() *node {
	t := p.advance()
	switch t.kind {
	case numeral:
		return &node{kind: literal, value: numeralValue(t.text)}
	case symbol:
		return p.symbol(t.text)
	case function:
		return p.function(t.text)
	}
	switch t.text {
	case "∞", "∅", "ℝ", "ℤ", "ℕ":
		return newNode(atom, t.text)
	case "(", "[", "{", `\{`, "⟨":
		return p.brackets(t.text)
	case "|":
		return p.enclosed("abs", "|")
	case "⌊":
		return p.enclosed("floor", "⌋")
	case "⌈":
		return p.enclosed("ceil", "⌉")
	case `\frac`:
		top, bottom := p.argument(), p.argument()
		require(!isDifferential(bottom))
		return quotient(top, bottom)
	case `\binom`:
		return newNode(call, "binom", p.argument(), p.argument())
	case "√":
		return p.root(integer(2))
	case "∛":
		return p.root(integer(3))
	case `\begin`:
		return p.matrix()
	}
	panic(refusal{})
}

// symbol reads a constant, a variable or an unknown function. x(x+1) is a
// product, but f(x+1), P(A+B) and y(0) are not.
func (p *parser) symbol(name string) *node {
	if name == "π" || name == "e" || name == "i" {
		return newNode(constant, name)
	}
	namesFunction := scan.Upper(name[0]) || strings.ContainsAny(name, "fghΘΩφ") || len(name) > 2
	if p.at("(") && (namesFunction || !p.sumFollows()) {
		return newNode(call, "?"+name, p.arguments()...)
	}
	return newNode(variable, name)
}

// sumFollows reports whether the brackets ahead hold a sum.
func (p *parser) sumFollows() bool {
	depth := 0
	for i, t := range p.tokens {
		switch t.text {
		case "(", "{":
			depth++
		case ")", "}":
			if depth--; depth == 0 {
				return false
			}
		case "+", "-":
			if depth == 1 && i > 1 {
				return true
			}
		}
	}
	return false
}

func (p *parser) arguments() []*node {
	p.expect("(")
	args := p.items()
	p.expect(")")
	return args
}

func (p *parser) items() []*node {
	inBars := p.inBars
	p.inBars = false
	items := p.separated(",", p.union)
	p.inBars = inBars
	return items
}

var closers = map[string][]string{"(": {")", "]"}, "[": {"]", ")"}, "{": {"}"}, `\{`: {`\}`}, "⟨": {"⟩"}}

// brackets reads a group, or a tuple, interval or set.
func (p *parser) brackets(opening string) *node {
	items := p.items()
	if len(items) == 1 && p.accept(`\over`) {
		items[0] = quotient(items[0], p.sum())
	} else if len(items) == 1 && p.accept(`\choose`) {
		items[0] = newNode(call, "binom", items[0], p.sum())
	}
	require(p.at(closers[opening]...))
	pair := opening + p.advance().text
	// [5] is a list of one, where [x+1] is a group.
	first := items[0]
	groups := pair == "()" || pair == "{}" || pair == "[]" && (first.isMatrix() || first.kind == sum || first.kind == product)
	if groups && len(items) == 1 {
		return first
	}
	return newNode(brackets, strings.ReplaceAll(pair, `\`, ""), items...)
}

func (p *parser) enclosed(name, closing string) *node {
	inBars := p.inBars
	p.inBars = closing == "|"
	n := newNode(call, name, p.sum())
	p.inBars = inBars
	p.expect(closing)
	return n
}

// argument reads a command's argument, which without braces is one character.
func (p *parser) argument() *node {
	t := p.peek(0)
	if t.kind == numeral && len(t.text) > 1 && scan.Digit(t.text[0]) {
		p.tokens[0].text = t.text[1:]
		return integer(int64(t.text[0] - '0'))
	}
	require(t.kind == numeral || t.kind == symbol || p.at("{"))
	return p.atom()
}

func (p *parser) root(degree *node) *node {
	if p.accept("[") {
		degree = p.sum()
		p.expect("]")
	}
	require(!p.at("√", "∛"))
	radicand := p.atom()
	if degree.shape() == "2" && radicand.kind == power && radicand.args[1].shape() == "2" && radicand.has(variable) {
		return newNode(call, "abs", radicand.args[0])
	}
	return newNode(power, "", radicand, newNode(inverse, "", degree))
}

// function reads sin x, sin(x), sin^2 x, sin^{-1} x and log_2 x.
func (p *parser) function(name string) *node {
	var base, exponent *node
	if name == "log" && p.accept("_") {
		base = p.script()
	}
	if p.accept("^") {
		exponent = p.script()
	}
	if exponent != nil && exponent.kind == negative {
		name = "arc" + name
		require(functions[name] && exponent.args[0].shape() == "1")
		exponent = nil
	}
	n := newNode(call, name, p.operands()...)
	if base != nil {
		n = quotient(newNode(call, "ln", n.args...), newNode(call, "ln", base))
	}
	if exponent != nil {
		n = newNode(power, "", n, exponent)
	}
	return n
}

// script reads a subscript or superscript, which a bracket after it is not part of.
func (p *parser) script() *node {
	if t := p.peek(0); t.kind == symbol && p.peek(1).text == "(" && t.text != "e" {
		return newNode(variable, p.advance().text)
	}
	require(p.peek(0).kind != function)
	return p.atom()
}

func (p *parser) operands() []*node {
	if p.at("(") {
		return p.arguments()
	}
	if p.at("{", "|") {
		return []*node{p.atom()}
	}
	factors := []*node{p.power()}
	for p.peek(0).kind == symbol {
		factors = append(factors, p.power())
	}
	require(!p.at("/") || p.peek(1).kind != numeral) // sin x/2 is read both ways.
	return []*node{gather(product, " ", factors)}
}
