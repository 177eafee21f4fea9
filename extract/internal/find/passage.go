package find

import (
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/value"
)

const (
	maxCandidates = 16 // how many tags, boxes or phrases are tried, from the last
	maxContext    = 48 // how much of the line is read on each side of a mark
	fence         = "```"
)

// passage is a reply or a part of one, with the reader for its language.
type passage struct {
	value.Reader
	text   string
	offset int // where the text starts in the reply
	reply  *reply
}

// reply is the whole of a text. It is scanned once, when a finder first needs its keywords.
type reply struct {
	text     string
	keywords []keyword
	scanned  bool
}

// with returns a passage of other text in the same language.
func (p passage) with(text string) passage {
	return passage{Reader: p.Reader, text: text, reply: &reply{text: text}}
}

func (p passage) slice(start, end int) passage {
	p.text, p.offset = p.text[start:end], p.offset+start
	return p
}

// keywords returns the keywords in the passage, the last first.
func (p passage) keywords() (found []keyword) {
	if r := p.reply; !r.scanned {
		r.keywords, r.scanned = scanKeywords(p.with(r.text)), true
	}
	for _, k := range p.reply.keywords {
		if k.start, k.end = k.start-p.offset, k.end-p.offset; k.start >= 0 && k.end <= len(p.text) {
			found = append(found, k)
		}
	}
	return found
}

// words returns the words of a sentence, or of the start of a longer text.
func (p passage) words(s string) lexicon.Words { return p.Language.Words(head(s, value.MaxSentence)) }

// has reports whether a sentence has a word of the class, and skips the others quickly.
func (p passage) has(s string, class lexicon.Class) bool {
	for range p.Language.Find(head(s, value.MaxSentence), class) {
		return true
	}
	return false
}

func (p passage) lineBefore(i int) string { return lastLine(p.text[max(0, i-maxContext):i]) }

// inCode reports whether an offset is inside a block of some programming language.
func (p passage) inCode(i int) bool {
	before := p.text[:i]
	return strings.Count(before, fence)%2 == 1 && value.IsProgrammingLanguage(fenceLanguage(before[strings.LastIndex(before, fence):]))
}

// read takes text as the answer. A placeholder or "I don't know" is no answer.
func (p passage) read(text string) Finding {
	switch text = strings.TrimSpace(text); {
	case isPlaceholder(p, text) || declines(p, text):
		return Finding{}
	case isJSON(text):
		return Finding{Value: value.JSON(text), Source: text, JSON: true}
	}
	if v, ok := p.Auto(text); ok {
		return Finding{Value: v, Source: text}
	}
	return Finding{}
}

func head(s string, n int) string { return s[:min(len(s), n)] }

func lastLine(s string) string { return s[strings.LastIndexByte(s, '\n')+1:] }

// afterLast returns what comes after the last of the marks.
func afterLast(s string, marks ...string) string {
	for _, mark := range marks {
		for strings.Contains(s, mark) {
			_, s, _ = strings.Cut(s, mark)
		}
	}
	return s
}

// trimPadding trims a few leading characters, so that a long run of them is not read again for each mark.
func trimPadding(s, cutset string) string {
	padding := head(s, 12)
	return s[len(padding)-len(strings.TrimLeft(padding, cutset)):]
}
