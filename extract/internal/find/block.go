package find

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract/internal/canon"
	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
	"github.com/scproxy/scproxy/extract/internal/value"
)

// isJSON reports text that is one JSON object or array, fenced or not.
func isJSON(text string) bool {
	_, ok := canon.Document(text)
	return ok
}

// jsonBlock finds the last JSON object or array among prose, with any that are listed
// just before it. A grader's verdict on it comes first.
func jsonBlock(p passage) (Finding, bool) {
	var listed []string
	var last span
	first := len(p.text) // where the first block starts
	for i, tried := 0, 0; tried < maxCandidates && strings.IndexByte(p.text[i:], '"') >= 0; i++ {
		i += strings.IndexByte(p.text[i:], '"')
		start, opens := blockStart(p.text[:i])
		if !opens {
			continue
		}
		tried++
		// Models break lines inside strings, which JSON does not allow.
		var raw json.RawMessage
		err := json.NewDecoder(strings.NewReader(strings.ReplaceAll(p.text[start:], "\n", " "))).Decode(&raw)
		if errors.Is(err, io.ErrUnexpectedEOF) && strings.Trim(p.text[:start], "`json \r\n") == "" {
			return Finding{Rule: JSON, end: len(p.text)}, true
		}
		s := span{start, start + len(raw), string(raw)}
		if i = max(i, s.end-1); err != nil || p.inCode(start) || isQuoted(p, s) {
			continue
		}
		if gap := p.text[last.end:start]; len(gap) > maxContext || p.words(gap).Has(revises) || slices.Contains(listed, s.content) {
			listed = nil
		}
		listed, last, first = append(listed, s.content), s, min(first, start)
	}
	if len(listed) > 1 {
		last.content = "[" + strings.Join(listed, ",") + "]"
	} else if listed == nil {
		return Finding{}, false
	}
	verdict, judged := verdictLine(p)
	label := p.Language.First(p.text[verdict.start:]).Text
	restated := strings.Contains(strings.ToLower(last.content), strings.ToLower(label)) || strings.Contains(last.content, verdict.Source)
	f := p.read(last.content).at(JSON, last.start, last.end)
	f.Detail = statedAround(p, first, last.end)
	return f, !judged || verdict.prose || restated
}

// statedAround returns the keys of what a reply states on its first line, and on the lines
// next to its blocks. Labels further away are usually part of its working.
func statedAround(p passage, start, end int) string {
	before := strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(p.text[:start]), fence+"json"), "` \r\n")
	var keys []string
	for _, line := range []string{scan.UpTo(before, "\n"), lastLine(before), scan.UpTo(trimPadding(p.text[end:], "` \r\n"), "\n")} {
		switch f := fieldOf(line); {
		case onlyExplains(p, f.name):
		case isRecordLine(p, line), isHeading(p, line) && f.text != "" && !isProse(p, f.text):
			keys = append(keys, readScore(p, p.read(f.text)).Key)
		case p.Language.Lookup(f.name).Is(lexicon.Outcome|lexicon.Truth) && !f.found:
			keys = append(keys, p.read(f.name).Key)
		}
	}
	return strings.Join(slices.Compact(keys), "")
}

// blockStart returns where the brackets that end a text begin, unless they index a name,
// are assigned to one or follow a special token.
func blockStart(text string) (start int, ok bool) {
	brackets := strings.TrimLeft(text[len(strings.TrimRight(text, "{[ \r\n\t")):], " \r\n\t")
	before := strings.TrimSuffix(text, brackets)
	isCode := scan.Letter(scan.At(before, len(before)-1)) || strings.HasSuffix(before, " = ") || strings.HasSuffix(before, "|>")
	return len(before), brackets != "" && !isCode
}

// isQuoted reports a block that a sentence runs through.
func isQuoted(p passage, s span) bool {
	before := strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(p.text[:s.start]), fence+"json"), "` \r\n")
	return scan.Letter(scan.At(before, len(before)-1)) && scan.Lower(scan.At(trimPadding(p.text[s.end:], "`, \r\n"), 0))
}

func fenceLanguage(block string) string {
	name := trimPadding(block, "`")
	return strings.ToLower(name[:scan.Run(name, scan.Letter)])
}

var shells = scan.Words("bash sh shell console zsh")

// codeBlock finds a reply's code: all its blocks, less commands and output beside the longest. A label
// that gives an answer comes first, and so does a phrase after a script that worked it out.
func codeBlock(p passage) (Finding, bool) {
	if value.IsProgram(p.text) && !strings.Contains(p.text, fence) && !value.IsSQL(p.text) {
		return p.read(p.text).at(Code, 0, len(p.text)), true
	}
	blocks := codeSpans(p)
	if blocks == nil {
		return Finding{}, false
	}
	language := fenceLanguage(slices.MaxFunc(blocks, func(a, b span) int { return len(a.content) - len(b.content) }).content)
	var found []Finding
	for _, s := range blocks {
		if l := fenceLanguage(s.content); l == language || value.IsProgrammingLanguage(l) && !shells[l] {
			found = append(found, p.read(s.content).at(Code, s.start, s.end))
		}
	}
	f, _ := together(found)
	if opening, ok := openingWord(p.slice(0, f.start)); ok {
		f.Detail = opening.Key // "Yes" and "No" may quote the same code.
	}
	line, labelled := answerLine(p)
	phrase, phrased := answerPhrase(p.slice(f.end, len(p.text)))
	labelled = labelled && !line.prose && (line.Kind != value.Code || line.start > f.end)
	return f, !labelled && (!phrased || phrase.IsText() || !phrase.deliberate && strings.Contains(f.Source, "return"))
}

// afterQuery matches the start of a sentence after a SQL statement.
var afterQuery = regexp.MustCompile(`[;\n]\r?\n\**(?:[A-Z][a-z]|[^\x00-\x7f])`)

// codeSpans returns the first fenced blocks of code, or failing that a SQL statement on lines of its own.
func codeSpans(p passage) (spans []span) {
	parts := strings.SplitN(p.text, fence, 2*maxParts)
	for i, start := 1, len(parts[0]); i+1 < len(parts); i += 2 {
		s := span{start, start + len(parts[i]) + 2*len(fence), fence + parts[i] + fence}
		inside, language, _ := scan.Unfence(s.content)
		introduced := s.end == len(p.text) && (start == 0 || strings.HasSuffix(strings.TrimSpace(parts[i-1]), ":"))
		if (value.IsProgrammingLanguage(language) || language == "json" || value.IsProgram(strings.TrimSpace(inside)) || introduced) && !isQuoted(p, s) {
			spans = append(spans, s)
		}
		start = s.end + len(parts[i+1])
	}
	start := strings.Index(p.text, "SELECT ")
	// An INSERT or a WITH may start its paragraph.
	if paragraph := max(0, start) - len(afterLast(p.text[:max(0, start)], "\n\n", ":\n")); value.IsSQL(p.text[paragraph:]) {
		start = paragraph
	}
	if spans == nil && start >= 0 && (start == 0 || strings.ContainsAny(p.text[start-1:start], "\n`")) {
		query := p.text[start:]
		if end := afterQuery.FindStringIndex(head(query, 4*value.MaxParsed)); scan.At(p.text, start-1) == '`' {
			query = scan.UpTo(query, "`")
		} else if end != nil {
			query = query[:end[0]]
		}
		return []span{{start, start + len(query), query}}
	}
	return spans
}
