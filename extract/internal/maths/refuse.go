package maths

// refusal is the panic that abandons a formula, or a calculation in it, from
// any depth of recursion. It never leaves the package.
type refusal struct{}

// require gives up unless the condition holds.
func require(condition bool) {
	if !condition {
		panic(refusal{})
	}
}

// recoverRefusal is deferred by a function that returns its zero values when
// something that it calls gives up.
func recoverRefusal() {
	if r := recover(); r != nil && r != (refusal{}) {
		panic(r)
	}
}
