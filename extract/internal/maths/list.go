package maths

import (
	"slices"
	"strings"
)

// list keeps its order, unless names or ± show that there is none.
func (k keyer) list(n *node) Result {
	nodes := []*node{n}
	if n.kind == list {
		nodes = n.args
	}
	expanded := bothSigns(nodes)
	require(!slices.ContainsFunc(expanded, func(m *node) bool { return m.has(plusMinus) }))
	items := each(expanded, k.statement)
	names := each(items, func(r Result) string { return r.Name })
	first, either := names[0], n.kind == list && n.text == "or"
	distinct := len(slices.Compact(slices.Sorted(slices.Values(names))))
	solved := strings.HasSuffix(first, "=")
	switch {
	case either && distinct == 1 && sameKeys(items):
		return items[0] // 3/4 or 0.75.
	case either && distinct == 1 && strings.HasSuffix(first, "∈"):
		return compose("∪", sorted(items)...).named(first)
	case distinct == 1 && (solved || first == "" && len(expanded) > len(nodes)),
		solved && strings.Join(names[1:], "") == "" && !slices.ContainsFunc(expanded[1:], isRelation):
		return compose("list", sorted(items)...).named(first)
	case either:
		return compose("or", sorted(each(items, withName))...)
	case distinct == len(items) && !slices.ContainsFunc(names, isNotSolved):
		return assignment(items)
	}
	return compose("list", each(items, withName)...)
}

func isRelation(n *node) bool { return n.kind == relation }

func isNotSolved(name string) bool { return !strings.HasSuffix(name, "=") }

func sameKeys(items []Result) bool {
	return !slices.ContainsFunc(items, func(r Result) bool { return r.Key != items[0].Key })
}

func withName(r Result) Result {
	r.Key = r.Name + r.Key
	return r
}

// assignment reads y = 2, x = 1 as (x, y) = (1, 2).
func assignment(items []Result) Result {
	slices.SortFunc(items, func(a, b Result) int { return strings.Compare(a.Name, b.Name) })
	names := each(items, func(r Result) string { return strings.TrimSuffix(r.Name, "=") })
	return compose("()", items...).named("(" + strings.Join(names, ",") + ")=")
}
