package extract

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

type sourceKind uint8

const (
	fromAuto sourceKind = iota
	fromTool
	fromToolName
	fromText
	fromNone
	fromTag
	fromJSON
	fromArgs
	fromRegex
)

var sourceNames = []string{"auto", "tool", "tool-name", "text", "none", "tag", "json", "args", "regex"}

// A source comes from a caller, and its cost multiplies the length of a reply.
const (
	maxSource     = 512
	maxPaths      = 16
	maxRegexSteps = 500
	// maxRegexWork bounds a pattern's steps times the bytes that it reads.
	maxRegexWork = 10 << 20
)

// Source is where the answer is. The zero value searches automatically.
type Source struct {
	kind    sourceKind
	tag     string
	paths   []path
	pattern *regexp.Regexp
	// window is how much of the end of a reply the pattern reads.
	window int
}

// ParseSource reads the value of the from= option: auto, tag:NAME,
// json:PATH[,PATH], regex:RE, tool, tool-name, args:PATH[,PATH], text or none.
// The keyword ignores case.
func ParseSource(s string) (Source, error) {
	keyword, argument, hasArgument := strings.Cut(s, ":")
	keyword = strings.ToLower(strings.TrimSpace(keyword))
	i := slices.Index(sourceNames, keyword)
	if i < 0 {
		return Source{}, fmt.Errorf("unknown source %.40q: use auto, tag:NAME, json:PATH, regex:RE, tool, tool-name, args:PATH, text or none", s)
	}
	if len(argument) > maxSource {
		return Source{}, fmt.Errorf("%s: is followed by %d bytes, and the limit is %d", keyword, len(argument), maxSource)
	}
	source := Source{kind: sourceKind(i)}
	var err error
	switch source.kind {
	case fromTag:
		source.tag, err = parseTagName(argument)
	case fromJSON, fromArgs:
		source.paths, err = parsePaths(keyword, argument)
	case fromRegex:
		source.pattern, source.window, err = parseRegex(argument)
	default:
		if hasArgument {
			err = fmt.Errorf("%s takes nothing after it", keyword)
		}
	}
	if err != nil {
		return Source{}, err
	}
	return source, nil
}

// IsNone reports whether the source is none, which finds no answer.
func (s Source) IsNone() bool { return s.kind == fromNone }

// ReadsJSON reports whether the source can find its answer in a JSON reply.
func (s Source) ReadsJSON() bool {
	return s.kind == fromAuto || s.kind == fromJSON || s.kind == fromTag
}

// ReadsCalls reports whether the source looks only at tool calls.
func (s Source) ReadsCalls() bool {
	return s.kind == fromTool || s.kind == fromToolName || s.kind == fromArgs
}

// Keyword returns the source's name, without what follows it: "json" for json:a.b.
func (s Source) Keyword() string { return sourceNames[s.kind] }

// Tag returns the NAME of a tag:NAME source.
func (s Source) Tag() (name string, ok bool) { return s.tag, s.kind == fromTag }

func parseTagName(s string) (string, error) {
	name := strings.TrimSpace(s)
	if name == "" || strings.ContainsAny(name, "<>/\"'=&, \t\r\n") {
		return "", fmt.Errorf("tag needs a name without spaces or brackets, as in tag:verdict, not %.40q", name)
	}
	return name, nil
}

func parsePaths(keyword, s string) ([]path, error) {
	var paths []path
	for text := range strings.SplitSeq(s, ",") {
		p, ok := parsePath(strings.TrimSpace(text))
		if !ok || slices.Contains(p, wildcard) {
			return nil, fmt.Errorf("%s needs paths of names and indexes, as in %[1]s:label,items.0.id, not %.40q", keyword, s)
		}
		paths = append(paths, p)
	}
	if len(paths) > maxPaths {
		return nil, fmt.Errorf("%s has %d paths, and the limit is %d", keyword, len(paths), maxPaths)
	}
	return paths, nil
}

// parseRegex compiles a pattern so that its groups hold its last match. Looking
// for each match in turn could take quadratic time.
func parseRegex(s string) (pattern *regexp.Regexp, window int, err error) {
	if s == "" {
		return nil, 0, fmt.Errorf("regex needs a pattern, as in regex:%s", `Score (\d+)`)
	}
	tree, err := syntax.Parse(s, syntax.Perl)
	if err != nil {
		return nil, 0, fmt.Errorf("bad regex: %w", err)
	}
	steps := regexSteps(tree)
	if steps > maxRegexSteps {
		return nil, 0, fmt.Errorf("regex expands to over %d steps: use + or * in place of large counts", maxRegexSteps)
	}
	pattern, err = regexp.Compile(`\A(?:(?s:.*?)(` + tree.String() + `))+`)
	return pattern, maxRegexWork / (steps + 1), err
}

// regexSteps estimates a pattern's compiled size without compiling it.
func regexSteps(tree *syntax.Regexp) int {
	steps := 0
	for _, sub := range tree.Sub {
		steps += regexSteps(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpRepeat:
		return steps * max(tree.Min, tree.Max, 1)
	default:
		return steps + 1
	}
}

// lastMatch returns the first group of the pattern's last match, or the whole
// match if it has no group.
func (s Source) lastMatch(text string) string {
	if len(text) > s.window {
		text = text[len(text)-s.window:]
		// A match that starts at the cut could be the end of a longer one.
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	match := s.pattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[min(2, len(match)-1)]
}
