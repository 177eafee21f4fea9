package dialect

import (
	"bytes"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// maxCapture is the most that a usageScanner keeps of one value.
const maxCapture = 64 << 10

// A usageScanner follows the structure of JSON values that arrive in pieces, to
// find their usage and the size of their output. Searching for the key would not
// do: a response repeats the caller's tool schemas, which can hold anything.
type usageScanner struct {
	counts      usageCounts
	usage       Usage // the last one that had any tokens
	model, tier string
	since       outputEstimate // the output of the values after that usage's
	values      int            // how many top-level values have ended

	position
	captured []byte // the value that is being captured
}

// position is where a usageScanner is within one top-level value.
type position struct {
	depth           int
	quoted, escaped bool
	text            [len("prompt_eval_count")]byte // the start of the latest string
	textSize        int
	key, topKey     keyKind // of the value being read, and of the top-level member around it

	capturing    keyKind
	captureDepth int
	output       int  // bytes of generated text
	reports      bool // the value has usage, which covers its output
}

type keyKind uint8

const (
	otherKey keyKind = iota
	usageKey
	modelKey
	tierKey
	inputCountKey // Ollama has its counts at the top level
	outputCountKey
	envelopeKey // of an object that has the usage in it
	messageKey  // of an object that has the usage or the text in it
	choicesKey
	deltaKey
	textKey
)

func (s *usageScanner) write(p []byte) {
	captureFrom := 0
	for i := s.skipString(p); i < len(p); i++ {
		switch p[i] {
		case '"':
			s.quoted, s.textSize = true, 0
			i += s.skipString(p[i+1:])
		case ':':
			if s.key = s.textAsKey(); s.depth == 1 {
				s.topKey = s.key
			}
			if s.wanted() {
				s.captured, s.capturing, s.captureDepth, captureFrom = s.captured[:0], s.key, s.depth, i+1
			}
		case ',':
			if s.key = otherKey; s.capturing != otherKey && s.depth == s.captureDepth {
				s.endCapture(p[captureFrom:i])
			}
		case '{', '[':
			if s.depth > 0 || p[i] == '{' { // Gemini streams the elements of one array
				s.depth, s.key = s.depth+1, otherKey
			}
		case '}', ']':
			s.depth--
			if s.capturing != otherKey && s.depth <= s.captureDepth {
				s.endCapture(p[captureFrom : i+1+s.depth-s.captureDepth]) // with the bracket if that is the value's own
			}
			if s.depth <= 0 {
				s.values++
				s.endValue()
			}
		}
	}
	if s.capturing != otherKey {
		s.capture(p[captureFrom:])
	}
}

// endValue prepares for the next top-level value, even if this one was broken.
func (s *usageScanner) endValue() {
	if !s.reports {
		s.since.add(s.output)
	}
	s.position = position{}
}

// unreported estimates the tokens of output that no usage has covered.
func (s *usageScanner) unreported() int64 {
	since := s.since
	if !s.reports {
		since.add(s.output)
	}
	return since.tokens()
}

// skipString returns how much of p is the rest of an open string.
func (s *usageScanner) skipString(p []byte) (size int) {
	for s.quoted && size < len(p) {
		if s.escaped {
			s.escaped = false
			size++
			continue
		}
		run := p[size:]
		end := bytes.IndexByte(run, '"')
		if end >= 0 {
			run = run[:end]
		}
		size += len(run)
		for i := len(run) - 1; i >= 0 && run[i] == '\\'; i-- {
			s.escaped = !s.escaped
		}
		if end >= 0 && !s.escaped {
			s.quoted = false
			s.keepText(p[:size])
			return size + 1
		}
	}
	s.keepText(p[:size])
	return size
}

func (s *usageScanner) keepText(text []byte) {
	switch {
	case s.key == otherKey && s.textSize < len(s.text):
		copy(s.text[s.textSize:], text)
	case s.key == textKey && (s.topKey == choicesKey || s.topKey == deltaKey || s.topKey == messageKey),
		s.depth == 1 && (s.key == deltaKey || s.key == envelopeKey):
		s.output += len(text)
	}
	s.textSize += len(text)
}

func (s *usageScanner) textAsKey() keyKind {
	if s.textSize > len(s.text) {
		return otherKey
	}
	switch string(s.text[:s.textSize]) {
	case "usage", "usageMetadata":
		return usageKey
	case "model", "modelVersion":
		return modelKey
	case "service_tier":
		return tierKey
	case "prompt_eval_count":
		return inputCountKey
	case "eval_count":
		return outputCountKey
	case "response", "x_groq":
		return envelopeKey
	case "message":
		return messageKey
	case "choices", "candidates":
		return choicesKey
	case "delta":
		return deltaKey
	case "content", "text", "refusal", "reasoning", "reasoning_content", "thinking", "name", "arguments", "input", "partial_json", "transcript":
		return textKey
	}
	return otherKey
}

// wanted reports whether the value after the current key is to be captured.
func (s *usageScanner) wanted() bool {
	if s.key < usageKey || s.key > outputCountKey || s.capturing != otherKey {
		return false
	}
	return s.depth == 1 || s.depth == 2 && (s.topKey == envelopeKey || s.topKey == messageKey) ||
		s.depth == 3 && s.topKey == choicesKey && s.key == usageKey
}

func (s *usageScanner) capture(part []byte) {
	s.captured = append(s.captured, part[:min(len(part), maxCapture-len(s.captured))]...)
}

func (s *usageScanner) endCapture(last []byte) {
	s.capture(last)
	switch v := jsonedit.Value(jsonedit.View(bytes.TrimSpace(s.captured))); s.capturing {
	case modelKey:
		setText(&s.model, v.Text())
	case tierKey:
		setText(&s.tier, v.Text())
	case inputCountKey:
		s.report(`{"prompt_eval_count":` + v + "}")
	case outputCountKey:
		s.report(`{"eval_count":` + v + "}")
	default:
		s.report(v)
	}
	s.capturing = otherKey
}

func (s *usageScanner) report(usage jsonedit.Value) {
	if !usage.IsObject() || Usage(usage).Tokens().Total() == 0 {
		return
	}
	s.counts.read(usage)
	s.usage, s.since, s.reports = Usage(strings.Clone(string(usage))), outputEstimate{}, true
	setText(&s.tier, s.usage.ServiceTier())
}

// setText stores a copy of text, unless that is empty or already there.
func setText(field *string, text string) {
	if text != "" && text != *field {
		*field = strings.Clone(text)
	}
}
