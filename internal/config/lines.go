package config

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A keyIndex says on which line of a file each key stands, for error messages.
type keyIndex struct {
	first   map[string]spelling
	onLine  map[int]string
	entries map[string]int // of each array of tables, so far
	err     error

	text         []byte
	offset, line int // how far the text has been read
}

// A spelling is how and where a key was first written.
type spelling struct {
	name string
	line int
}

// indexKeys reads as much of a file as parses. It refuses a key that is spelled
// in two ways, because the decoder would let [[Budget]] replace [[budget]].
func indexKeys(text []byte) (*keyIndex, error) {
	k := &keyIndex{first: map[string]spelling{}, onLine: map[int]string{}, entries: map[string]int{}, text: text, line: 1}
	var parser unstable.Parser
	var table string
	for parser.Reset(text); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			k.addValue(k.addKey(table, node), node.Value())
		case unstable.ArrayTable:
			table = k.addEntry(k.addKey("", node))
		default:
			table = k.addKey("", node)
		}
	}
	return k, k.err
}

func (k *keyIndex) addKey(key string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		k.advance(parts.Node())
		if n := k.entries[key]; n > 0 {
			key = entry(key, n-1)
		}
		name, freeForm := string(parts.Node().Data), key == "vote.synonyms"
		key = strings.TrimPrefix(key+"."+strings.ToLower(name), ".")
		first := cmp.Or(k.first[key], spelling{name, k.line})
		if k.first[key] = first; first.name != name && !freeForm && k.err == nil {
			k.err = fmt.Errorf("line %d: %s is written as %s on line %d: spell it one way", k.line, name, first.name, first.line)
		}
	}
	k.onLine[k.line] = cmp.Or(k.onLine[k.line], key)
	return key
}

func (k *keyIndex) addEntry(array string) string {
	key := entry(array, k.entries[array])
	k.entries[array]++
	k.first[key] = spelling{line: k.line}
	return key
}

func (k *keyIndex) addValue(key string, value *unstable.Node) {
	for children := value.Children(); children.Next(); {
		if child := children.Node(); value.Kind == unstable.InlineTable {
			k.addValue(k.addKey(key, child), child.Value())
		} else {
			k.advance(child)
			k.addValue(k.addEntry(key), child)
		}
	}
}

func (k *keyIndex) advance(node *unstable.Node) {
	if offset := int(node.Raw.Offset); offset > k.offset {
		k.offset, k.line = offset, k.line+bytes.Count(k.text[k.offset:offset], []byte("\n"))
	}
}

// lineOf returns the line of a key, or else of the nearest table that would hold it.
func (k *keyIndex) lineOf(key string) int {
	for ; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		// A lone [upstream] is read as the first [[upstream]].
		if line := cmp.Or(k.first[key].line, k.first[strings.ReplaceAll(key, "[1]", "")].line); line > 0 {
			return line
		}
	}
	return 1
}
