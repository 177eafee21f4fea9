package find

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

var quotes = map[rune]string{'"': `"`, '\'': "'", '“': "”", '「': "」", '«': "»"}

// following reads the answer after a keyword: a block, or else one sentence less its comments.
func following(p passage, k keyword) Finding {
	p.Language = p.Language.Of(k.word)
	rest := p.text[k.end:]
	line := scan.UpTo(rest, "\n")
	if after := trimPadding(rest, "*_}"); scan.At(after, 0) <= ' ' || strings.Count(line, "**")%2 == 1 {
		rest = after // The **, __ or } that closes a bold label.
	}
	ownLines := strings.Trim(line, "*_} \r") == ""
	if rest = strings.TrimLeftFunc(rest, unicode.IsSpace); ownLines {
		rest = strings.TrimPrefix(rest, "> ")
	}
	text := leadingBlock(p, rest, ownLines)
	f := p.read(text)
	if text == "" {
		text = answerSentence(p, rest)
		if opening, _ := utf8.DecodeLastRuneInString(p.text[:k.start]); quotes[opening] != "" && !strings.Contains(p.text[k.start:k.end], quotes[opening]) {
			text = scan.UpTo(text, quotes[opening]) // The label and its answer are in quotes together.
		}
		f = readSentence(p, text)
	}
	start := len(p.text) - len(rest)
	if f.end = len(text); f.prose {
		f = readProse(p.slice(start, start+len(withoutSignOff(p, beforeHeading(p, rest)))), k, f)
	}
	f.deliberate = k.label || k.final
	return f.at(Phrase, k.start, start+f.end)
}

// beforeHeading returns the lines of s up to the next heading.
func beforeHeading(p passage, s string) string {
	end := 0
	for line := range strings.Lines(head(s, 4*value.MaxParsed)) {
		if end > 0 && isHeading(p, line) {
			return s[:end]
		}
		end += len(line)
	}
	return s
}

// readProse reads the section after a keyword, given its first sentence. It may lead to a
// value. If it does not, all of it is the answer, or essays would agree on how they start.
func readProse(section passage, k keyword, first Finding) Finding {
	// Only a label's section is searched. If a phrase's were, each phrase would search all the later ones again.
	var within []finder
	if k.label && k.word.Is(lexicon.Verdict) {
		within = []finder{judgement}
	} else if k.label {
		within = []finder{answerPhrase, drawnConclusion}
	}
	for _, find := range within {
		if f, ok := find(section); ok {
			return f
		}
	}
	if f, ok := claim(section.slice(0, 0), first.Source, k.label); ok {
		return f.at(Phrase, 0, first.end)
	}
	if len(section.text) > first.end && (k.label || k.colon) {
		first = section.read(section.text).at(Phrase, 0, len(section.text))
		first.prose = true
	}
	return first
}

// readSentence reads the answer that starts a sentence, less any comment on it. Words
// need a "because" or a clause to end them, and a value only a pause.
func readSentence(p passage, sentence string) Finding {
	s := tidied(p, sentence)
	f, words := p.read(s), p.words(s)
	if f.Kind == value.Choice && words.At(0).Is(lexicon.Truth) && explainsYesOrNo(s, words[1:]) {
		f.Detail = ""
	}
	for i := 1; i < min(len(words), 2*maxNameWords) && f.Key != "" && f.IsText() && !f.JSON; i++ {
		w, comment := words[i], words[i:]
		answer := strings.TrimRight(s[:w.Start], " ,;:(—–-，；（")
		pause := s[len(answer):w.Start]
		paused := len(pause) > 1 && strings.TrimSpace(pause) != ""
		if !paused && !w.Is(lexicon.Reason|lexicon.Filler) || i == 1 && words[0].Is(lexicon.Truth) {
			continue
		}
		if comment.Has(lexicon.Or|lexicon.Doubt) || w.Is(lexicon.Condition|lexicon.And) || comment.At(-2).Is(lexicon.And) && scan.Digit(comment.At(-1).Text[0]) {
			break // The answer goes on, or is in doubt.
		}
		isClause := w.Is(lexicon.Negation) || isProse(p, s[w.Start:]) || pause != ", " && len(comment) > 3 && !isName(comment)
		isAside := !scan.Digit(w.Text[0]) && (paused && (len(comment) > 1 || lexicon.Unspaced(w.Text)) || w.Is(lexicon.Filler) && len(comment) == 1)
		endsWords := w.Is(lexicon.Reason) && len(comment) > 2 || paused && i <= 4 && isClause
		if !endsWords && !isAside {
			continue
		}
		if shorter := p.read(tidied(p, answer)); endsWords || !shorter.IsText() {
			f = shorter
			break
		}
	}
	f.prose = f.Key != "" && f.IsText() && !f.JSON && (isProse(p, f.Source) || strings.HasSuffix(f.Source, ":"))
	return f
}

// explainsYesOrNo reports a clause that only explains: it does not start with "within", and
// has no "if", and no "but" after a comma.
func explainsYesOrNo(sentence string, words lexicon.Words) bool {
	isClause := len(words) > 3 || words.Has(lexicon.Copula|lexicon.Verb|lexicon.Ending|lexicon.Negation)
	return isClause && !words[0].Is(lexicon.Preposition) && !slices.ContainsFunc(words, func(w lexicon.Word) bool {
		return w.Is(lexicon.Condition) && (w.Is(lexicon.Attribution) || strings.HasSuffix(sentence[:w.Start], ", "))
	})
}

var (
	// "[42]" fills a prompt's slot, and nobody leaves a large factorial such as "42!" in a sentence.
	decoratedNumber = regexp.MustCompile(`^(?:[\[<](\d+)[\]>]([^\d,]*)|(\d\d+)!)$`)
	// "B. Paris" is an option, but "B. B. King" and "E. coli" are names.
	dottedOption = regexp.MustCompile(`^(\**[A-E])(?:\.[* ]+|．|\.([^\x00-\x7f]))([^.a-z][^.]|[a-z]+ )`)
)

// tidied drops what is left around an answer of the sentence or the template that held it.
func tidied(p passage, s string) string {
	s = strings.TrimSpace(scan.UpTo(s, "<|", "<eo")) // <|end|>, <eoa>
	if len(s) > value.MaxSentence {
		return s
	}
	if last := p.words(s).At(-1); last.Is(lexicon.Ending) && last.Start > 0 {
		s = s[:last.Start]
	}
	s = dottedOption.ReplaceAllString(decoratedNumber.ReplaceAllString(s, "$1$2$3"), "$1) $2$3")
	if before, after, _ := strings.Cut(s, "**"); strings.Count(s, "**") == 1 && (before == "" || !strings.ContainsAny(after, "0123456789(")) {
		return before + after
	}
	return s
}

// leadingBlock returns the code block, JSON, matrix, list or lines that start s.
// Unless they are set apart from their label, lines must be alike.
func leadingBlock(p passage, s string, setApart bool) string {
	if rest, fenced := strings.CutPrefix(s, fence); fenced {
		return head(s, len(scan.UpTo(rest, fence))+2*len(fence))
	}
	if paragraph := scan.UpTo(s, "\n\n"); isJSON(paragraph) && len(paragraph) > len("[1234]") || strings.HasPrefix(s, `\begin`) || value.IsProgram(paragraph) {
		return paragraph
	}
	_, listed := value.CutBullet(s)
	end := 0
	for line := range strings.Lines(beforeHeading(p, head(s, 4*value.MaxParsed))) {
		text := strings.TrimSpace(line)
		_, item := value.CutBullet(text)
		isItem := item || text == "" || line[0] == ' '
		isFragment := strings.Trim(text, "-*_=#") != "" && !strings.ContainsAny(text[len(text)-1:], ".!?`>") && !isProse(p, text) && value.MathSpan(s) <= len(line)
		if listed && !isItem || !listed && strings.HasPrefix(text, fence) || !listed && (!isFragment || !setApart && end > 0 && isWordy(p, text) && !isWordy(p, s[:end])) {
			break
		}
		end += len(line)
	}
	if block := strings.TrimSpace(s[:end]); strings.Contains(block, "\n") {
		return block
	}
	return ""
}
