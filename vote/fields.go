package vote

import (
	"hash/maphash"
	"iter"
	"slices"
)

// MaxFields is the most values, objects and lists that [Fields] can hold. A
// larger answer has no fields, and is counted only as a whole.
const MaxFields = 1 << 15

// maxPath is the most bytes kept of a name, or of a path of names.
const maxPath = 512

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// Fields are the values of a structured answer, in their objects and lists. They
// hold hashes, not the values, and do not change once a [FieldsBuilder] has made them.
type Fields struct {
	nodes []node // in depth-first order, the root first
	names []byte

	// Each of these has a hash for every value.
	facts  []uint64 // its path and loose form, sorted
	paths  []uint64 // its path, sorted
	placed []uint64 // its path with list indexes, and its loose form

	items      []int // the nodes of the objects and lists that are in a list
	loneNumber bool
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
	content            uint64
	fact               uint64 // a value's entry in Fields.facts
	nameStart, nameEnd int32
	end                int32 // the index of the first node that is not inside it
	shape              shape
}

func (f *Fields) size() int {
	if f == nil {
		return 0
	}
	const header, nodeSize, hashSize = 160, 40, 8
	return header + nodeSize*cap(f.nodes) + cap(f.names) + hashSize*(cap(f.facts)+cap(f.paths)+cap(f.placed)+cap(f.items))
}

func (f *Fields) name(at int) []byte { return f.names[f.nodes[at].nameStart:f.nodes[at].nameEnd] }

// children yields the nodes directly inside one.
func (f *Fields) children(at int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := at + 1; i < int(f.nodes[at].end) && yield(i); {
			i = int(f.nodes[i].end)
		}
	}
}

// spellings returns a hash of each value's path and exact form, sorted.
func (f *Fields) spellings() []uint64 {
	hashes := make([]uint64, 0, len(f.facts))
	for _, n := range f.nodes {
		if n.shape == leaf {
			hashes = append(hashes, n.content)
		}
	}
	slices.Sort(hashes)
	return hashes
}

// containers returns the paths of the objects and lists that hold something, each once.
func (f *Fields) containers() []uint64 {
	var paths []uint64
	for at, n := range f.nodes {
		if int(n.end) > at+1 {
			paths = append(paths, n.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// itemsWith hashes the values that pass a test: all of them together, and those of
// each list item, sorted. Items that differ only in the other values are equal.
func (f *Fields) itemsWith(test func(fact uint64) bool) (all uint64, items []uint64) {
	if len(f.items) == 0 {
		return 0, nil
	}
	before := make([]uint64, len(f.nodes)+1) // the sum of the values before each node
	for at, n := range f.nodes {
		if n.shape == leaf && test(n.fact) {
			all += n.fact
		}
		before[at+1] = all
	}
	items = make([]uint64, 0, len(f.items))
	for _, at := range f.items {
		if sum := before[f.nodes[at].end] - before[at]; sum != 0 {
			items = append(items, mix(f.nodes[at].path, sum))
		}
	}
	slices.Sort(items)
	return all, items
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
	parents []parent
	numbers int
	full    bool
}

type parent struct {
	at    int
	place uint64 // the hash of its path with list indexes
}

// Grow makes room for about this many values.
func (b *FieldsBuilder) Grow(values int) {
	f, values := &b.fields, min(values, MaxFields)
	f.nodes, f.placed, f.names = slices.Grow(f.nodes, values), slices.Grow(f.placed, values), slices.Grow(f.names, 8*values)
}

// Object adds an object. Its members follow, and then a call of End.
func (b *FieldsBuilder) Object(name string) { b.begin(name, object) }

// List adds a list. Its items follow, and then a call of End.
func (b *FieldsBuilder) List(name string) { b.begin(name, list) }

func (b *FieldsBuilder) begin(name string, s shape) {
	if at, place, ok := b.add(name, s); ok {
		b.parents = append(b.parents, parent{at, place})
	}
}

// End closes the latest object or list.
func (b *FieldsBuilder) End() {
	if b.full {
		return
	}
	f, at := &b.fields, b.parents[len(b.parents)-1].at
	b.parents = b.parents[:len(b.parents)-1]
	n := &f.nodes[at]
	if at > 0 && at == len(f.nodes)-1 {
		f.names, f.nodes = f.names[:n.nameStart], f.nodes[:at]
		return
	}
	n.end = int32(len(f.nodes))
	var sum uint64
	for child := range f.children(at) {
		sum += f.nodes[child].content
	}
	n.content = mix(n.path, sum)
	if at > 0 && f.nodes[b.parents[len(b.parents)-1].at].shape == list {
		f.items = append(f.items, at)
	}
}

// Value adds a value to the latest object or list.
func (b *FieldsBuilder) Value(name string, v Value) {
	at, place, ok := b.add(name, leaf)
	if !ok {
		return
	}
	n, loose := &b.fields.nodes[at], maphash.Bytes(seed, v.Loose)
	n.content, n.fact = mix(n.path, maphash.Bytes(seed, v.Exact)), mix(n.path, loose)
	b.fields.placed = append(b.fields.placed, mix(place, loose))
	if v.Number {
		b.numbers++
	}
}

func (b *FieldsBuilder) add(name string, s shape) (at int, place uint64, ok bool) {
	f := &b.fields
	if b.full = b.full || len(f.nodes) == MaxFields; b.full {
		return 0, 0, false
	}
	n := node{nameStart: int32(len(f.names)), end: int32(len(f.nodes) + 1), shape: s}
	f.names = append(f.names, name[:min(len(name), maxPath)]...)
	n.nameEnd = int32(len(f.names))
	if len(b.parents) > 0 {
		p, step := b.parents[len(b.parents)-1], maphash.String(seed, name)
		place = mix(p.place, step)
		if n.path = f.nodes[p.at].path; f.nodes[p.at].shape != list {
			n.path = mix(n.path, step)
		}
	}
	f.nodes = append(f.nodes, n)
	return len(f.nodes) - 1, place, true
}

// Full reports whether the answer has passed [MaxFields], so that the walk can stop.
func (b *FieldsBuilder) Full() bool { return b.full }

// Fields returns what was built, or nil if that is nothing or too much.
func (b *FieldsBuilder) Fields() *Fields {
	if b.full || len(b.fields.nodes) == 0 {
		return nil
	}
	f := b.fields
	f.facts, f.paths = make([]uint64, 0, len(f.placed)), make([]uint64, 0, len(f.placed))
	for _, n := range f.nodes {
		if n.shape == leaf {
			f.facts, f.paths = append(f.facts, n.fact), append(f.paths, n.path)
		}
	}
	slices.Sort(f.facts)
	slices.Sort(f.paths)
	f.loneNumber = len(f.facts) == 1 && b.numbers == 1
	return &f
}
