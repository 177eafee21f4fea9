package lexicon

import "unicode"

const trieBuckets = 1 << 16

// A trie holds phrases in lower case, character by character. Its nodes are in
// one slice, since thousands of linked ones would slow every garbage collection.
// They are found by a hash of parent and character: with a map in its place,
// finding an answer in prose takes up to a fifth longer.
type trie struct {
	nodes   []node // the first is the root, which also stands for no node: it has no class below it
	buckets [trieBuckets]int32
	senses  []sense
}

type node struct {
	parent     int32
	char       rune
	next       int32 // in the same bucket
	start, end int32 // the senses of the phrase that ends here
	below      Class // the classes of the phrases that pass through here
}

func (t *trie) bucket(parent int32, char rune) *int32 {
	return &t.buckets[uint32(parent*31+char)%trieBuckets]
}

// child returns the node that char leads to, or 0.
func (t *trie) child(parent int32, char rune) int32 {
	n := *t.bucket(parent, char)
	for n != 0 && (t.nodes[n].parent != parent || t.nodes[n].char != char) {
		n = t.nodes[n].next
	}
	return n
}

func (t *trie) add(phrase string, senses []sense) {
	var n int32
	for _, char := range phrase {
		if first := t.bucket(n, char); t.child(n, char) == 0 {
			t.nodes = append(t.nodes, node{parent: n, char: char, next: *first})
			*first = int32(len(t.nodes) - 1)
		}
		n = t.child(n, char)
		for _, s := range senses {
			t.nodes[n].below |= s.class
		}
	}
	t.nodes[n].start, t.nodes[n].end = int32(len(t.senses)), int32(len(t.senses)+len(senses))
	t.senses = append(t.senses, senses...)
}

// fold returns a character as phrases are written.
func fold(char rune) rune {
	switch {
	case char == '’':
		return '\''
	case isUnspaced(char):
		return char
	}
	return unicode.ToLower(char)
}
