package maths

import (
	"slices"
	"strings"
)

func (k keyer) relation(n *node) Result {
	last := len(n.args) - 1
	working, approximated := strings.CutSuffix(n.text, "≈")
	switch {
	case n.text == "∈" && n.args[0].kind == variable:
		return k.value(n.args[1]).named(n.args[0].text + "∈")
	case n.text == "≈" && n.args[0].kind == variable:
		return k.equation(n.args[0], n.args[1])
	case strings.Trim(working, "=") != "" || approximated && n.args[last].kind != literal:
		return k.comparison(n.text, n.args)
	case approximated:
		// The exact form is the answer, and the decimal a remark.
		return k.statement(gather(relation, working, n.args[:last]))
	case last > 1 && !sameKeys(each(n.args[1:], k.value)):
		return compose("=", sorted(each(n.args, k.value))...)
	}
	return k.equation(n.args[0], n.args[last]) // x = 6/2 = 3 loses its working.
}

func (k keyer) equation(left, right *node) Result {
	if nameOf(left) == "" && nameOf(right) != "" {
		left, right = right, left
	}
	gap := difference(left, right)
	subject := subjectOf(gap.variables())
	defines := nameOf(left) != "" && right.count(func(m *node) bool { return m.kind == left.kind && m.text == left.text && m.kind != brackets }) == 0
	if !defines || left.kind == variable && left.text != subject {
		if root, slope := solve(gap, subject); slope != 0 {
			return k.sampled(root).named(subject + "=")
		}
	}
	switch {
	case defines:
		return k.side(right).named(nameOf(left) + "=")
	case gap.has(variable):
		return k.scaled("=", gap)
	}
	// 3+4 = 7 is 7, but is not 2+5 = 7.
	result := k.value(right)
	require(result.Key == k.value(left).Key)
	return result.named(left.shape() + ":")
}

// nameOf returns x, f(x) or (x,y) as a name, and "" for anything else.
func nameOf(n *node) string {
	switch {
	case n.kind == variable || n.kind == call && n.text[0] == '?':
		return n.shape()
	case n.kind == brackets && n.text == "()" && !slices.ContainsFunc(n.args, func(m *node) bool { return m.kind != variable }):
		return "(" + strings.Join(each(n.args, nameOf), ",") + ")"
	}
	return ""
}

// subjectOf picks the variable to solve for: the only one, or the last of x, y
// and z, so that a line has one form however it is written.
func subjectOf(variables []string) string {
	if len(variables) == 1 || len(variables) > 1 && strings.Trim(strings.Join(variables, ""), "xyz") == "" {
		return variables[len(variables)-1]
	}
	return ""
}

// solve finds where gap is zero, if gap is a constant times the subject plus
// something else. It also returns that constant's sign, which is 0 otherwise.
func solve(gap *node, subject string) (root samples, sign int) {
	defer recoverRefusal()
	require(subject != "" && gap.isScalar())
	e := evaluator{pinned: subject, pin: exactly(0)}
	atZero, _ := e.eval(gap)
	e.pin = exactly(1)
	atOne, _ := e.eval(gap)
	e.pinned = ""
	actual, _ := e.eval(gap)
	slope := atOne[0].sub(atZero[0])
	for p, x := range sampled(subject) {
		require(actual[p].sub(atZero[p].add(slope.mul(x))).isZero())
		root[p] = atZero[p].div(slope).neg()
	}
	require(slope.isReal() && !e.standIn)
	return root, slope.sign()
}

// scaled is the key of "gap operator 0", the same for any multiple of gap that
// keeps its meaning.
func (k keyer) scaled(operator string, gap *node) Result {
	require(gap.isScalar())
	values, ok := new(evaluator).try(gap)
	if !ok || values.allEqual() {
		return Result{Key: operator + shapeKey(gap)}
	}
	scale := values[0]
	if operator != "=" && operator != "≠" {
		scale = scale.abs()
	}
	for p := range values {
		values[p] = values[p].div(scale)
	}
	return Result{Key: operator + k.sampled(values).Key}
}

var (
	mirrored = strings.NewReplacer(">", "<", "≥", "≤")
	lowerEnd = map[string]string{"<": "(", "≤": "["}
	upperEnd = map[string]string{"<": ")", "≤": "]"}
)

// comparison reads a < b ≤ c from the smaller end. Bounds on one variable are an interval.
func (k keyer) comparison(text string, sides []*node) Result {
	operators := strings.Split(text, "")
	if strings.Trim(text, ">≥=") == "" {
		operators, sides = each(operators, mirrored.Replace), slices.Clone(sides)
		slices.Reverse(operators)
		slices.Reverse(sides)
	}
	gap := difference(sides[0], sides[1])
	if len(sides) == 2 && strings.ContainsAny(operators[0], "<≤≠") && gap.isScalar() && gap.has(variable) {
		return k.inequality(operators[0], gap)
	}
	keys := each(sides, k.value)
	if len(sides) == 3 && sides[1].kind == variable && !sides[0].has(variable) && !sides[2].has(variable) {
		if opening, closing := lowerEnd[operators[0]], upperEnd[operators[1]]; opening != "" && closing != "" {
			return compose(opening+closing, keys[0], keys[2]).named(sides[1].text + "∈")
		}
	}
	return compose("chain"+strings.Join(operators, ""), keys...)
}

// inequality reads "gap operator 0".
func (k keyer) inequality(operator string, gap *node) Result {
	if variables := gap.variables(); len(variables) == 1 && operator != "≠" {
		switch root, slope := solve(gap, variables[0]); slope {
		case 1:
			return compose("("+upperEnd[operator], minusInfinity, k.sampled(root)).named(variables[0] + "∈")
		case -1:
			return compose(lowerEnd[operator]+")", k.sampled(root), infinity).named(variables[0] + "∈")
		}
	}
	return k.scaled(operator, gap)
}
