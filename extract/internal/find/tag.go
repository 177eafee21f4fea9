package find

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

const maxTag = 200

// tag is an opening or closing XML tag.
type tag struct {
	name       string
	start, end int
	closing    bool
}

// tags yields the tags that have one of the names, in any case.
func tags(text string, names ...string) iter.Seq[tag] {
	return func(yield func(tag) bool) {
		for _, rest, found := strings.Cut(text, "<"); found; _, rest, found = strings.Cut(rest, "<") {
			n := strings.IndexByte(head(rest, maxTag+1), '>')
			if n < 0 {
				continue
			}
			inside, closing := strings.CutPrefix(strings.TrimSpace(rest[:n]), "/")
			name, attributes, _ := strings.Cut(strings.TrimSpace(inside), " ")
			i, start := slices.IndexFunc(names, func(s string) bool { return strings.EqualFold(s, name) }), len(text)-len(rest)-1
			isTag := attributes == "" || strings.Contains(attributes, "=") && !strings.Contains(attributes, "<")
			if i >= 0 && isTag && !yield(tag{names[i], start, start + n + 2, closing}) {
				return
			}
		}
	}
}

// isMentioned reports what follows a tag that is only talked about: "between <answer> and </answer>", "in <answer> tags".
func isMentioned(content string) bool {
	const quoting = "`'\" "
	content = head(content, maxContext)
	rest := strings.TrimLeft(content, quoting)
	_, named := scan.CutWord(rest, "tag", "tags", "element", "block", "format")
	return rest != content && scan.Lower(scan.At(rest, 0)) && (named || rest != "and" && strings.TrimRight(rest, quoting) == "and")
}

// appendElements appends the last elements with this name, up to a limit.
// One that is not closed runs to the next tag, or to the end.
func appendElements(spans []span, text, name string, limit int) []span {
	open := tag{closing: true}
	for t := range tags(text, name) {
		if !open.closing {
			spans = append(spans, span{open.start, t.end, text[open.end:t.start]})
		}
		open, spans = t, spans[max(0, len(spans)-limit):]
	}
	if !open.closing {
		// A stop sequence may leave "</ans".
		spans = append(spans, span{open.start, len(text), scan.UpTo(text[open.end:], "</"+name[:1])})
	}
	return slices.DeleteFunc(spans, func(s span) bool { return isMentioned(s.content) })
}

// Elements returns the content of each element with this name that has any.
func Elements(text, name string) (contents []string) {
	for _, s := range appendElements(nil, text, name, math.MaxInt) {
		if content := strings.TrimSpace(s.content); content != "" {
			contents = append(contents, content)
		}
	}
	return contents
}

// InTag reads the last element with this name that is filled in, and nothing outside it.
func InTag(text, name string, r value.Reader) Finding {
	if !slices.Contains(reasoningTags, strings.ToLower(name)) {
		text = Visible(text)
	}
	for _, s := range slices.Backward(appendElements(nil, text, name, maxCandidates)) {
		if !isPlaceholder(passage{Reader: r}, s.content) {
			return Stated(s.content, r)
		}
	}
	return Finding{}
}

// otherTags are the marks that some models and prompts have in place of <answer>.
var otherTags = [][2]string{{"<|begin_of_box|>", "<|end_of_box|>"}, {"[ANSWER]", "[/ANSWER]"}, {"[RESULT]", "\n"}, {": Finish[", "]\n"}}

// tagged finds <answer>, or a last tag such as <verdict> that any language names an answer or a verdict.
func tagged(p passage) (Finding, bool) {
	names := []string{"answer", "final_answer"}
	if rest, closed := strings.CutSuffix(p.text, ">"); closed {
		if name, found := strings.CutPrefix(rest[strings.LastIndexByte(rest, '<')+1:], "/"); found && name != "answer" && p.words(name).At(-1).Is(lexicon.Answer|lexicon.Verdict) && siblings(p.text) == nil {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if f, ok := lastListed(p, Tag, appendElements(make([]span, 0, 2), p.text, name, maxCandidates)); ok {
			return f, true
		}
	}
	for _, pair := range otherTags {
		if strings.Contains(p.text, pair[0]) {
			start := strings.LastIndex(p.text, pair[0])
			if content, after, _ := strings.Cut(p.text[start+len(pair[0]):]+"\n", pair[1]); !isMentioned(content) {
				return lastListed(p, Tag, []span{{start, len(p.text) - max(0, len(after)-1), content}})
			}
		}
	}
	return Finding{}, false
}
