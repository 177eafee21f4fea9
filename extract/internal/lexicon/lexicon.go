// Package lexicon holds the words that answers are found and read by, with one
// file in languages/ for each language. Adding a language needs only a file.
package lexicon

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// Files are the built-in languages.
//
//go:embed languages/*.toml
var Files embed.FS

// fallback is the language whose words also count in every other.
const fallback = "languages/en.toml"

var builtIn = sync.OnceValue(func() *lexicon {
	l, err := Load(Files)
	if err != nil {
		panic(err) // The files are embedded, and a test loads them.
	}
	return l.lexicon
})

// file is a language file. Each string is a list with commas between its phrases.
type file struct {
	Decimal, Plural string
	Words           map[string]string
	Meanings        map[string]map[string]string
}

const startKeys = 1 << 12

type lexicon struct {
	// files starts with the fallback language.
	files   []file
	phrases trie
	// starts has the classes of the phrases with each startKey, to rule out most words at a glance.
	starts [startKeys]Class
}

// sense is one role of a phrase in one language.
type sense struct {
	language int
	class    Class
	meaning  string
	// stem is set for a phrase that may take any ending.
	stem bool
}

// Load reads languages/*.toml. Call For on the result to read a reply with them.
func Load(fsys fs.FS) (Language, error) {
	names, _ := fs.Glob(fsys, "languages/*.toml") // The pattern is valid.
	names = slices.DeleteFunc(names, func(name string) bool { return name == fallback })
	l, phrases := &lexicon{phrases: trie{nodes: []node{{}}}}, map[string][]sense{}
	for _, name := range append([]string{fallback}, names...) {
		if err := l.addFile(fsys, name, phrases); err != nil {
			return Language{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	for phrase, senses := range phrases {
		l.phrases.add(phrase, senses)
	}
	return Language{lexicon: l}, nil
}

func (l *lexicon) addFile(fsys fs.FS, name string, into map[string][]sense) error {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return err
	}
	var f file
	if err := toml.NewDecoder(strings.NewReader(string(data))).DisallowUnknownFields().Decode(&f); err != nil {
		return err
	}
	if f.Decimal != "." && f.Decimal != "," {
		return fmt.Errorf(`decimal is %q: use "." or ","`, f.Decimal)
	}
	for class, phrases := range f.Words {
		if err := l.addPhrases(class, "", phrases, into); err != nil {
			return err
		}
	}
	for class, meanings := range f.Meanings {
		for meaning, phrases := range meanings {
			if err := l.addPhrases(class, meaning, phrases, into); err != nil {
				return err
			}
		}
	}
	l.files = append(l.files, file{Decimal: f.Decimal, Plural: f.Plural})
	return nil
}

func (l *lexicon) addPhrases(className, meaning, phrases string, into map[string][]sense) error {
	class, known := classNames[className]
	if !known || (class >= Truth) != (meaning != "") {
		return fmt.Errorf("%q is not a class of words, or is in the wrong table", className)
	}
	for phrase := range strings.SplitSeq(strings.ToLower(phrases), ",") {
		phrase, stem := strings.CutSuffix(strings.TrimSpace(phrase), "*")
		if phrase == "" {
			return fmt.Errorf("%s has an empty phrase", className)
		}
		l.starts[startKey(phrase)] |= class
		into[phrase] = append(into[phrase], sense{len(l.files), class, meaning, stem})
	}
	return nil
}

// startKey hashes the first three letters of a word. It is 0 unless they are ASCII.
func startKey(s string) uint {
	a, b, c := scan.At(s, 0), scan.At(s, 1), scan.At(s, 2)
	if a|b|c >= utf8.RuneSelf {
		return 0
	}
	return (alphabet[a]*27*27 + alphabet[b]*27 + alphabet[c]*min(1, alphabet[b])) % startKeys
}

// alphabet numbers the ASCII letters from 1.
var alphabet = func() (place [utf8.RuneSelf]uint) {
	for i := range uint(26) {
		place['a'+i], place['A'+i] = i+1, i+1
	}
	return place
}()
