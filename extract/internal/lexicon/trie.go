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
	labels []byte // the byte that leads to each node
	senses []sense
}

type node struct {
	children, senses span
	// below has the classes of the phrases that pass through here.
	below Class
}

type span struct{ start, end int32 }

func newTrie(senses map[string][]sense) trie {
	t := trie{nodes: []node{{}}, labels: []byte{0}}
	root := t.build(slices.Sorted(maps.Keys(senses)), 0, senses)
	t.nodes[0] = root
	return t
}

// build returns the node for sorted phrases that share their first depth bytes, and adds those below it.
func (t *trie) build(phrases []string, depth int, senses map[string][]sense) (n node) {
	if len(phrases) > 0 && len(phrases[0]) == depth {
		n.senses.start = int32(len(t.senses))
		for _, s := range senses[phrases[0]] {
			t.senses, n.below = append(t.senses, s), n.below|s.class
		}
		n.senses.end, phrases = int32(len(t.senses)), phrases[1:]
	}
	var groups [][]string
	for i, phrase := range phrases {
		if i == 0 || phrase[depth] != phrases[i-1][depth] {
			groups, t.labels = append(groups, nil), append(t.labels, phrase[depth])
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], phrase)
	}
	n.children = span{int32(len(t.nodes)), int32(len(t.labels))}
	t.nodes = append(t.nodes, make([]node, len(groups))...)
	for i, group := range groups {
		child := t.build(group, depth+1, senses)
		t.nodes[int(n.children.start)+i], n.below = child, n.below|child.below
	}
	return n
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
