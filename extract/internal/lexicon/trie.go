package lexicon

import (
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A trie holds phrases in lower case, byte by byte. Its nodes are in one slice,
// since thousands of linked ones would slow every garbage collection.
type trie struct {
	nodes  []node // each node's children are consecutive, and sorted
	labels string // the byte that leads to each node
	senses []sense
}

type node struct {
	children, senses span
	// below has the classes of the phrases that pass through here.
	below Class
}

type span struct{ start, end int32 }

func newTrie(senses map[string][]sense) trie {
	type prefix struct {
		length  int
		phrases []string // those that start with it, sorted
	}
	var t trie
	labels, prefixes := []byte{0}, []prefix{{0, slices.Sorted(maps.Keys(senses))}}
	for i := 0; i < len(prefixes); i++ {
		at, phrases := prefixes[i].length, prefixes[i].phrases
		n := node{children: span{start: int32(len(prefixes))}}
		if len(phrases) > 0 && len(phrases[0]) == at {
			n.senses.start = int32(len(t.senses))
			t.senses, phrases = append(t.senses, senses[phrases[0]]...), phrases[1:]
			n.senses.end = int32(len(t.senses))
		}
		for len(phrases) > 0 {
			next, count := phrases[0][at], 1
			for count < len(phrases) && phrases[count][at] == next {
				count++
			}
			labels, prefixes, phrases = append(labels, next), append(prefixes, prefix{at + 1, phrases[:count]}), phrases[count:]
		}
		n.children.end = int32(len(prefixes))
		t.nodes = append(t.nodes, n)
	}
	for i := range slices.Backward(t.nodes) { // children come after their parent
		n := &t.nodes[i]
		for _, s := range t.sensesOf(n) {
			n.below |= s.class
		}
		for _, child := range t.nodes[n.children.start:n.children.end] {
			n.below |= child.below
		}
	}
	t.labels = string(labels)
	return t
}

func (t *trie) root() *node { return &t.nodes[0] }

func (t *trie) sensesOf(n *node) []sense { return t.senses[n.senses.start:n.senses.end] }

func (t *trie) child(n *node, c byte) *node {
	for i := n.children.start; i < n.children.end && t.labels[i] <= c; i++ {
		if t.labels[i] == c {
			return &t.nodes[i]
		}
	}
	return nil
}

// walk follows the edges that spell r in lower case, or returns nil.
func (t *trie) walk(n *node, r rune) *node {
	if r == '’' {
		r = '\''
	} else if !isUnspaced(r) {
		r = unicode.ToLower(r)
	}
	for _, c := range utf8.AppendRune(make([]byte, 0, utf8.UTFMax), r) {
		if n = t.child(n, c); n == nil {
			break
		}
	}
	return n
}
