package maths

import (
	"math/big"
	"slices"
	"strings"
)

type kind uint8

const (
	// Scalars.
	literal  kind = iota // value
	constant             // π, e or i
	variable
	sum
	product
	negative
	plusMinus
	inverse
	power
	call // the function named text

	// Everything else.
	atom     // ∞, ∅ or a set such as ℝ
	brackets // text holds the opening and closing bracket
	union
	relation // text holds one operator between each two args
	list     // text is "and", "or" or empty
)

// node is a formula's tree.
type node struct {
	kind  kind
	text  string
	value *big.Rat
	args  []*node
}

func newNode(k kind, text string, args ...*node) *node {
	return &node{kind: k, text: text, args: args}
}

// gather is newNode, but leaves a single argument as it is.
func gather(k kind, text string, args []*node) *node {
	if len(args) == 1 {
		return args[0]
	}
	return newNode(k, text, args...)
}

// each applies a function to every item.
func each[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func integer(n int64) *node { return &node{kind: literal, value: big.NewRat(n, 1)} }

func quotient(a, b *node) *node { return newNode(product, "/", a, newNode(inverse, "", b)) }

func difference(a, b *node) *node { return newNode(sum, "", a, newNode(negative, "", b)) }

func (n *node) isInteger() bool { return n.kind == literal && n.value.IsInt() }

func (n *node) count(test func(*node) bool) int {
	total := 0
	if test(n) {
		total++
	}
	for _, arg := range n.args {
		total += arg.count(test)
	}
	return total
}

func (n *node) has(k kind) bool { return n.count(func(m *node) bool { return m.kind == k }) > 0 }

func (n *node) isScalar() bool { return n.count(func(m *node) bool { return m.kind >= atom }) == 0 }

// variables returns the names of the variables, sorted and without repeats.
func (n *node) variables() []string {
	var names []string
	n.count(func(m *node) bool {
		if m.kind == variable {
			names = append(names, m.text)
		}
		return false
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// withSign returns a copy in which ± is the given kind: sum for +, or negative.
func (n *node) withSign(sign kind) *node {
	c := *n
	if c.kind == plusMinus {
		c.kind = sign
	}
	c.args = each(n.args, func(arg *node) *node { return arg.withSign(sign) })
	return &c
}

// shape writes the tree so that only the order of terms and factors is lost.
func (n *node) shape() string {
	switch n.kind {
	case literal:
		return n.value.RatString()
	case constant, variable, atom:
		return n.text
	}
	name, args := n.text, each(n.args, (*node).shape)
	if n.kind == sum || n.kind == product {
		slices.Sort(args)
		name = ""
	}
	return string(rune('a'+n.kind)) + name + "(" + strings.Join(args, ";") + ")"
}
