package maths

import "slices"

const (
	// matrixBrackets marks a matrix, whose key is that of [[1, 2], [3, 4]].
	matrixBrackets = "[ ]"
	// maxSide bounds the matrices that are added or multiplied.
	maxSide = 4
)

func (p *parser) matrix() *node {
	m := newNode(brackets, matrixBrackets)
	for !p.accept(`\end`) {
		m.args = append(m.args, newNode(brackets, "[]", p.separated("&", p.sum)...))
		require(p.accept(`\\`) || p.at(`\end`))
	}
	return m
}

func (n *node) isMatrix() bool { return n.kind == brackets && n.text == matrixBrackets }

// size returns the rows and columns of a small matrix, and zeros for anything else.
func (n *node) size() (rows, columns int) {
	if !n.isMatrix() || len(n.args) == 0 {
		return 0, 0
	}
	rows, columns = len(n.args), len(n.args[0].args)
	if max(rows, columns) > maxSide || slices.ContainsFunc(n.args, func(row *node) bool { return len(row.args) != columns }) {
		return 0, 0
	}
	return rows, columns
}

func (n *node) entry(i, j int) *node { return n.args[i].args[j] }

func newMatrix(rows, columns int, entry func(i, j int) *node) *node {
	m := newNode(brackets, matrixBrackets)
	for i := range rows {
		row := newNode(brackets, "[]")
		for j := range columns {
			row.args = append(row.args, entry(i, j))
		}
		m.args = append(m.args, row)
	}
	return m
}

// combined works out one transpose, or one sum or product that has a matrix on its right.
func combined(n *node) *node {
	require(len(n.args) == 2)
	a, b := n.args[0], n.args[1]
	rows, inner := a.size()
	height, columns := b.size()
	if n.kind == power && rows > 0 && b.kind == variable && b.text == "T" {
		return newMatrix(inner, rows, func(i, j int) *node { return a.entry(j, i) })
	}
	require(height > 0)
	switch {
	case n.kind == sum && rows == height && inner == columns:
		return newMatrix(rows, columns, func(i, j int) *node { return newNode(sum, "", a.entry(i, j), b.entry(i, j)) })
	case n.kind == product && a.isScalar():
		return newMatrix(height, columns, func(i, j int) *node { return newNode(product, "*", a, b.entry(i, j)) })
	}
	require(n.kind == product && inner == height)
	return newMatrix(rows, columns, func(i, j int) *node {
		terms := newNode(sum, "")
		for k := range inner {
			terms.args = append(terms.args, newNode(product, "*", a.entry(i, k), b.entry(k, j)))
		}
		return terms
	})
}
