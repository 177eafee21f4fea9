package lexicon

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/scan"
)

// Word is a phrase from a language file, an unknown word or a run of digits.
type Word struct {
	Text  string
	Start int
	// Class is zero unless a language file has the word.
	Class  Class
	senses []sense
}

// End returns the offset after the word.
func (w Word) End() int { return w.Start + len(w.Text) }

// Is reports whether the word has one of the classes.
func (w Word) Is(class Class) bool { return w.Class&class != 0 }

// Words are the words of a text, in order.
type Words []Word

// Has reports whether any word has one of the classes.
func (ws Words) Has(class Class) bool {
	return slices.ContainsFunc(ws, func(w Word) bool { return w.Is(class) })
}

// At returns the word at an index, or a zero Word. An index of -1 is the last.
func (ws Words) At(i int) Word {
	if i < 0 {
		i += len(ws)
	}
	if i < 0 || i >= len(ws) {
		return Word{}
	}
	return ws[i]
}

// TrimRight drops the last words while they have only these classes.
func (ws Words) TrimRight(class Class) Words {
	for len(ws) > 0 && ws.At(-1).Is(class) && !ws.At(-1).Is(Negation|Bound) {
		ws = ws[:len(ws)-1]
	}
	return ws
}

// Words splits s, taking the longest known phrase at each place. Keep s short.
func (l Language) Words(s string) Words {
	words := make(Words, 0, len(s)/5+2)
	for w := l.next(s, 0); w.Text != ""; w = l.next(s, w.End()) {
		words = append(words, w)
	}
	return words
}

// First returns the first word of s, after any punctuation.
func (l Language) First(s string) Word { return l.next(s, 0) }

// Cut removes from the start of s a phrase of the class, and the spaces after it.
func (l Language) Cut(s string, class Class) (rest string, found bool) {
	w := l.phraseAt(s, 0, class)
	if !w.Is(class) {
		return s, false
	}
	return strings.TrimLeft(s[w.End():], " "), true
}

// Lookup returns the entry for all of s, or a zero Word.
func (l Language) Lookup(s string) Word {
	if w := l.phraseAt(s, 0, Any); w.End() == len(s) {
		return w
	}
	return Word{}
}

// Find yields the phrases of the class in a text of any length.
func (l Language) Find(s string, class Class) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		starts := &l.words().starts
		for i := 0; i < len(s); {
			if c := s[i]; c < utf8.RuneSelf && !scan.Letter(c) {
				i++
			} else if key := startKey(s[i:]); key != 0 && starts[key]&class == 0 {
				i = lettersEnd(s, i)
			} else if w := l.phraseAt(s, i, class); w.Text == "" {
				i = wordEnd(s, i)
			} else if i = w.End(); !yield(w) {
				return
			}
		}
	}
}

func (l Language) next(s string, from int) Word {
	start := skip(s, from, isGap)
	if w := l.phraseAt(s, start, Any); w.Text != "" || start == len(s) {
		return w
	}
	// In a script without spaces, an unknown word runs up to the next known one.
	end := wordEnd(s, start)
	for Unspaced(s[start:]) && Unspaced(s[end:]) && l.phraseAt(s, end, Any).Text == "" {
		end = wordEnd(s, end)
	}
	return Word{Text: s[start:end], Start: start}
}

// phraseAt returns the longest phrase of the class that starts at s[start].
func (l Language) phraseAt(s string, start int, class Class) (longest Word) {
	t := &l.words().phrases
	var at int32
	for i := start; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		at = t.child(at, fold(r))
		n := &t.nodes[at]
		if n.below&class == 0 {
			break
		}
		senses := t.senses[n.start:n.end]
		if i += size; len(senses) == 0 {
			continue
		}
		end := i
		if scan.Letter(s[i-1]) || isSpacedLetter(r) {
			end = lettersEnd(s, i)
		}
		if found := l.classOf(senses, end > i); found&class != 0 {
			longest = Word{s[start:end], start, found, senses}
		}
	}
	return longest
}

// skip returns the offset of the first character at or after i that fails the test.
func skip(s string, i int, test func(rune) bool) int {
	for j, r := range s[i:] {
		if !test(r) {
			return i + j
		}
	}
	return len(s)
}

func isGap(r rune) bool { return !isUnspaced(r) && !unicode.IsLetter(r) && (r < '0' || r > '9') }

// wordEnd returns the end of the digits, the word or the one ideograph at i.
func wordEnd(s string, i int) int {
	r, size := utf8.DecodeRuneInString(s[i:])
	switch {
	case scan.Digit(s[i]):
		return i + scan.Run(s[i:], scan.Digit)
	case !isSpacedLetter(r):
		return i + size
	}
	return lettersEnd(s, i+size)
}

func lettersEnd(s string, i int) int {
	if i += scan.Run(s[i:], scan.Letter); scan.At(s, i) < utf8.RuneSelf {
		return i
	}
	return skip(s, i, isSpacedLetter)
}

func isSpacedLetter(r rune) bool {
	return !isUnspaced(r) && (unicode.IsLetter(r) || unicode.IsMark(r))
}

// Unspaced reports whether s starts with a letter of a script in which spaces do
// not mark where words end. In Korean, particles join the word before them.
func Unspaced(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return isUnspaced(r)
}

// isUnspaced reports a letter of Han, kana, Hangul or Thai.
func isUnspaced(r rune) bool {
	return '㐀' <= r && r <= '鿿' || 'ぁ' <= r && r <= 'ー' && r != '・' || '가' <= r && r <= '힣' || 'ก' <= r && r <= '๎' && r != '฿'
}

// maxClause is how far back Before reads.
const maxClause = 48

// Before returns the last few words of the clause that leads up to s[i].
func (l Language) Before(s string, i int) Words {
	s = s[max(0, i-maxClause):i]
	if mark := strings.LastIndexAny(s, ",;:.!?=\n，。、；：！？"); mark >= 0 {
		s = s[mark:]
	}
	return l.Words(s)
}
