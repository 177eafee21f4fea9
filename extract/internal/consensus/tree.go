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

// A node is a JSON value. A nil node is a member that is missing.
type node struct {
	name, rawName string // if it is a member of an object
	raw           string
	brackets      string // "{}", "[]", or none for a scalar
	children      []*node
	// hash covers the node's path, without array indexes, and its content.
	hash uint64
	// scalars has the hash of each scalar in the node, other than null and "".
	scalars []uint64
}

// inside returns the node's children if it has these brackets.
func (n *node) inside(brackets string) []*node {
	if n == nil || n.brackets != brackets {
		return nil
	}
	return n.children
}

func (n *node) ID() uint64 { return n.hash }

func (n *node) Facts() []uint64 { return slices.Compact(slices.Sorted(slices.Values(n.scalars))) }

// An option is what a value votes for. All empty values are one option, the zero one.
// So are all objects, and all arrays: their contents are voted on next.
type option struct {
	brackets string
	hash     uint64
}

func (n *node) option() option {
	switch {
	case n == nil || len(n.scalars) == 0:
		return option{}
	case n.brackets == "":
		return option{hash: n.hash}
	}
	return option{brackets: n.brackets}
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
	writer  canon.Writer
	nodes   int
	scalars []uint64 // of the whole document, in order
	buffer  []byte
}

func (p *parser) node(v gjson.Result, path uint64, depth int) *node {
	p.nodes++
	n, start := &node{raw: v.Raw}, len(p.scalars)
	if v.Type != gjson.JSON || depth >= canon.MaxDepth {
		p.buffer = p.writer.Append(p.buffer[:0], v)
		n.hash = mix(path, maphash.Bytes(seed, p.buffer))
		if v.Type != gjson.Null && v.Raw != `""` {
			p.scalars = append(p.scalars, n.hash)
		}
	} else {
		if n.brackets = "[]"; v.IsObject() {
			n.brackets = "{}"
		}
		var sum uint64
		v.ForEach(func(key, member gjson.Result) bool {
			child := p.node(member, mix(path, maphash.String(seed, key.Str)), depth+1)
			child.name, child.rawName = key.Str, key.Raw
			n.children, sum = append(n.children, child), sum+child.hash
			return p.nodes <= vote.MaxFields
		})
		n.hash = mix(path+uint64(n.brackets[0]), sum)
	}
	n.scalars = p.scalars[start:]
	return n
}
