package consensus

import (
	"hash/maphash"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/vote"
)

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

type shape uint8

const (
	scalar shape = iota
	object
	array
)

// A node is a JSON value. A nil node is a member that is missing.
type node struct {
	name, rawName string // if it is a member of an object
	raw           string
	shape         shape
	children      []*node
	// empty is set for null, "", and an object or array with only empty values.
	empty bool
	// hash covers the node's path, without array indexes, and its content.
	hash        uint64
	sortedFacts []uint64 // kept by facts
}

func (n *node) isEmpty() bool { return n == nil || n.empty }

// facts returns the hashes of the scalars in n, sorted and without repeats.
func (n *node) facts() []uint64 {
	if n.sortedFacts == nil {
		n.sortedFacts = slices.Compact(slices.Sorted(slices.Values(n.appendFacts(nil))))
	}
	return n.sortedFacts
}

func (n *node) appendFacts(facts []uint64) []uint64 {
	if n.shape == scalar && !n.empty {
		return append(facts, n.hash)
	}
	for _, child := range n.children {
		facts = child.appendFacts(facts)
	}
	return facts
}

// parse returns the tree of a document, or nil if it has too many values.
func parse(v gjson.Result, writer canon.Writer) *node {
	p := parser{writer: writer}
	if root := p.node(v, 0, 0); p.nodes <= vote.MaxFields {
		return root
	}
	return nil
}

type parser struct {
	writer canon.Writer
	nodes  int
	buffer []byte
}

func (p *parser) node(v gjson.Result, path uint64, depth int) *node {
	p.nodes++
	n := &node{raw: v.Raw}
	if v.Type != gjson.JSON || depth >= canon.MaxDepth {
		p.buffer = p.writer.Append(p.buffer[:0], v)
		n.empty, n.hash = v.Type == gjson.Null || v.Raw == `""`, mix(path, maphash.Bytes(seed, p.buffer))
		return n
	}
	if n.shape, n.empty = array, true; v.IsObject() {
		n.shape = object
	}
	var sum uint64
	v.ForEach(func(key, member gjson.Result) bool {
		child := p.node(member, mix(path, maphash.String(seed, key.Str)), depth+1)
		child.name, child.rawName = key.Str, key.Raw
		n.children, n.empty, sum = append(n.children, child), n.empty && child.empty, sum+child.hash
		return p.nodes <= vote.MaxFields
	})
	n.hash = mix(path+uint64(n.shape), sum)
	return n
}
