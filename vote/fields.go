package vote

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// MaxFields is the most values, objects and lists that [Fields] can hold. A
// larger answer has no fields, and is counted only as a whole.
const MaxFields = 1 << 15

// maxPath is the most bytes kept of a name, or of a path of names.
const maxPath = 512

var seed = maphash.MakeSeed()

// mix combines two hashes, which seed has already made unpredictable. It runs
// several times for each value, and one multiplication is far quicker than maphash.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xC2B2AE3D27D4EB4F)
	return high ^ low
}

// Fields are the values of a structured answer, in their objects and lists. They
// hold hashes, not the values, and do not change once a [FieldsBuilder] has made them.
type Fields struct {
	nodes     []node // in depth-first order, the root first
	names     []byte
	hasNumber bool
}

type shape uint8

const (
	leaf shape = iota
	object
	list
)

// A node is a value, or an object or list that holds at least one.
type node struct {
	path uint64 // the hash of the names that lead to it, without list indexes
	// content is the hash of its path and everything in it. The order of a list
	// makes no difference.
	content uint64
	// Only a value has a fact, which is the hash of its path and its loose form.
	// placed is the hash of its path with list indexes, and of a value's loose form.
	fact, placed uint64

	nameStart, nameEnd int32
	end                int32 // the index of the first node that is not inside it
	shape              shape
	inList             bool
}

func (f *Fields) size() int {
	if f == nil {
		return 0
	}
	// Choosing among samples takes two lists of hashes for each.
	const header, nodeSize, hashSize = 64, 48, 8
	return header + (nodeSize+2*hashSize)*cap(f.nodes) + cap(f.names)
}

// A part is one node of an answer, with all that is inside it.
type part struct {
	*node
	fields *Fields
	at     int // the node's index
}

func (f *Fields) part(at int) part { return part{&f.nodes[at], f, at} }

func (p part) name() []byte { return p.fields.names[p.nameStart:p.nameEnd] }

// children yields the parts directly inside one.
func (p part) children(yield func(part) bool) {
	for at := p.at + 1; at < int(p.end) && yield(p.fields.part(at)); {
		at = int(p.fields.nodes[at].end)
	}
}

func (p part) items() []part {
	items := make([]part, 0, 4)
	for item := range p.children {
		items = append(items, item)
	}
	return items
}

// ID and Facts let package align pair the items of two lists.
func (p part) ID() uint64 { return p.content }

func (p part) Facts() []uint64 { return slices.Compact(factsOf(p.fields.nodes[p.at:p.end])) }

// hashesOf returns one hash of each value among the nodes, in their order.
func hashesOf(nodes []node, hash func(*node) uint64) []uint64 {
	hashes := make([]uint64, 0, len(nodes))
	for i := range nodes {
		if nodes[i].shape == leaf {
			hashes = append(hashes, hash(&nodes[i]))
		}
	}
	return hashes
}

func sorted(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return hashes
}

// factsOf returns the fact of each value among the nodes, sorted.
func factsOf(nodes []node) []uint64 {
	return sorted(hashesOf(nodes, func(n *node) uint64 { return n.fact }))
}

// paths returns the path of each value, sorted.
func (f *Fields) paths() []uint64 {
	return sorted(hashesOf(f.nodes, func(n *node) uint64 { return n.path }))
}

// filled returns the paths that have a value, each once.
func (f *Fields) filled() []uint64 { return slices.Compact(f.paths()) }

// containers returns the paths of the objects and lists that hold something, each once.
func (f *Fields) containers() []uint64 {
	var paths []uint64
	for at, n := range f.nodes {
		if int(n.end) > at+1 {
			paths = append(paths, n.path)
		}
	}
	return slices.Compact(sorted(paths))
}

// usualItems hashes the values that over half of the samples hold: all of them together,
// and those of each list item, sorted. Items that differ only in the other values are equal.
func (f *Fields) usualItems(facts holders, samples int) (all uint64, items []uint64) {
	isItem := func(n node) bool { return n.inList && n.shape != leaf }
	if !slices.ContainsFunc(f.nodes, isItem) {
		return 0, nil
	}
	before := make([]uint64, len(f.nodes)+1) // the sum of the values before each node
	for at, n := range f.nodes {
		if n.shape == leaf && 2*facts[n.fact] > samples {
			all += n.fact
		}
		before[at+1] = all
	}
	items = make([]uint64, 0, len(f.nodes)/2)
	for at, n := range f.nodes {
		if sum := before[n.end] - before[at]; sum != 0 && isItem(n) {
			items = append(items, mix(n.path, sum))
		}
	}
	return all, sorted(items)
}

// A Value is one value of a structured answer. The builder does not keep its bytes.
type Value struct {
	// Exact is equal for equal values. It decides whether a field is disputed.
	Exact []byte
	// Loose is also equal for values that differ only in spelling, such as letter
	// case. It decides which sample is closest to the majority.
	Loose  []byte
	Number bool
}

// A FieldsBuilder makes [Fields] from a walk over an answer, which starts with
// one call of Object or List. Leave empty values out: a field that is empty and
// one that is missing are the same. The zero value is ready to use.
//
// In a list, a name is the item's index. An empty name is left out of paths.
type FieldsBuilder struct {
	fields  Fields
	parents []int // the objects and lists that are open
	full    bool
}

// Grow makes room for about this many values, and the objects and lists around them.
func (b *FieldsBuilder) Grow(values int) {
	f, nodes := &b.fields, min(values+values/4, MaxFields)
	f.nodes, f.names = slices.Grow(f.nodes, nodes), slices.Grow(f.names, 8*nodes)
}

// Object adds an object. Its members follow, and then a call of End.
func (b *FieldsBuilder) Object(name string) { b.begin(name, object) }

// List adds a list. Its items follow, and then a call of End.
func (b *FieldsBuilder) List(name string) { b.begin(name, list) }

func (b *FieldsBuilder) begin(name string, s shape) {
	if b.add(name, s) != nil {
		b.parents = append(b.parents, len(b.fields.nodes)-1)
	}
}

// End closes the latest object or list.
func (b *FieldsBuilder) End() {
	if b.full {
		return
	}
	f, at := &b.fields, b.parents[len(b.parents)-1]
	b.parents = b.parents[:len(b.parents)-1]
	n := &f.nodes[at]
	if at > 0 && at == len(f.nodes)-1 {
		f.names, f.nodes = f.names[:n.nameStart], f.nodes[:at]
		return
	}
	n.end = int32(len(f.nodes))
	var sum uint64
	for child := range f.part(at).children {
		sum += child.content
	}
	n.content = mix(n.path, sum)
}

// Value adds a value to the latest object or list.
func (b *FieldsBuilder) Value(name string, v Value) {
	n := b.add(name, leaf)
	if n == nil {
		return
	}
	loose := maphash.Bytes(seed, v.Loose)
	n.content, n.fact, n.placed = mix(n.path, maphash.Bytes(seed, v.Exact)), mix(n.path, loose), mix(n.placed, loose)
	b.fields.hasNumber = b.fields.hasNumber || v.Number
}

// add returns a new node, or nil if there is no room.
func (b *FieldsBuilder) add(name string, s shape) *node {
	f := &b.fields
	if b.full = b.full || len(f.nodes) == MaxFields; b.full {
		return nil
	}
	n := node{nameStart: int32(len(f.names)), end: int32(len(f.nodes) + 1), shape: s}
	f.names = append(f.names, name[:min(len(name), maxPath)]...)
	n.nameEnd = int32(len(f.names))
	if len(b.parents) > 0 {
		parent, step := &f.nodes[b.parents[len(b.parents)-1]], maphash.String(seed, name)
		n.path, n.placed, n.inList = parent.path, mix(parent.placed, step), parent.shape == list
		if !n.inList {
			n.path = mix(n.path, step)
		}
	}
	f.nodes = append(f.nodes, n)
	return &f.nodes[len(f.nodes)-1]
}

// Full reports whether the answer has passed [MaxFields], so that the walk can stop.
func (b *FieldsBuilder) Full() bool { return b.full }

// Fields returns what was built, or nil if that is nothing or too much.
func (b *FieldsBuilder) Fields() *Fields {
	if b.full || len(b.fields.nodes) == 0 {
		return nil
	}
	return new(b.fields)
}
