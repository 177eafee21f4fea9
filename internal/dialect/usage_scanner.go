package dialect

import (
	"bytes"
	"slices"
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
	latest, topKey  shortString // the latest string, and the key of the top-level member around it
	isOutput        bool        // the value being read is generated text

	captureKey   shortString
	captureDepth int  // 0 unless that key's value is being captured
	output       int  // bytes of generated text
	reports      bool // the value has usage, which covers its output
}

// A shortString holds a string that arrives in pieces, if it is no longer than
// the keys that matter.
type shortString struct {
	start [len("prompt_eval_count")]byte
	size  int
}

// text is empty if the string did not fit.
func (s *shortString) text() string {
	if s.size > len(s.start) {
		return ""
	}
	return jsonedit.View(s.start[:s.size])
}

func (s *usageScanner) write(p []byte) {
	captureFrom := 0
	for i := s.skipString(p); i < len(p); i++ {
		switch p[i] {
		case '"':
			s.quoted, s.latest.size = true, 0
			i += s.skipString(p[i+1:])
		case ':':
			if s.readKey() && s.captureDepth == 0 {
				s.captured, s.captureKey, s.captureDepth, captureFrom = s.captured[:0], s.latest, s.depth, i+1
			}
		case ',':
			if s.isOutput = false; s.captureDepth > 0 && s.depth == s.captureDepth {
				s.endCapture(p[captureFrom:i])
			}
		case '{', '[':
			if s.depth > 0 || p[i] == '{' { // Gemini streams the elements of one array
				s.depth, s.isOutput = s.depth+1, false
			}
		case '}', ']':
			s.depth--
			if s.captureDepth > 0 && s.depth <= s.captureDepth {
				s.endCapture(p[captureFrom : i+1+s.depth-s.captureDepth]) // with the bracket if that is the value's own
			}
			if s.depth <= 0 {
				s.values++
				s.endValue()
			}
		}
	}
	if s.captureDepth > 0 {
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
	if s.isOutput {
		s.output += len(text)
	} else if s.latest.size+len(text) <= len(s.latest.start) {
		copy(s.latest.start[s.latest.size:], text)
	}
	s.latest.size += len(text)
}

// readKey takes the latest string as a key, and reports whether its value is to be captured.
func (s *usageScanner) readKey() (wanted bool) {
	s.isOutput = false
	if s.depth == 1 {
		s.topKey = s.latest
	}
	switch s.latest.text() {
	case "usage", "usageMetadata":
		return s.inResponse() || s.depth == 3 && s.within("choices", "candidates")
	case "model", "modelVersion", "service_tier", "prompt_eval_count", "eval_count":
		return s.inResponse()
	case "delta", "response", "x_groq":
		s.isOutput = s.depth == 1
	case "content", "text", "refusal", "reasoning", "reasoning_content", "thinking", "name", "arguments", "input", "partial_json", "transcript":
		s.isOutput = s.within("choices", "candidates", "delta", "message")
	}
	return false
}

// inResponse reports whether the current member describes the response as a whole.
func (s *usageScanner) inResponse() bool {
	return s.depth == 1 || s.depth == 2 && s.within("response", "x_groq", "message")
}

func (s *usageScanner) within(topKeys ...string) bool {
	return slices.Contains(topKeys, s.topKey.text())
}

func (s *usageScanner) capture(part []byte) {
	s.captured = append(s.captured, part[:min(len(part), maxCapture-len(s.captured))]...)
}

func (s *usageScanner) endCapture(last []byte) {
	s.capture(last)
	switch key, v := s.captureKey.text(), jsonedit.Value(jsonedit.View(bytes.TrimSpace(s.captured))); key {
	case "model", "modelVersion":
		setText(&s.model, v.Text())
	case "service_tier":
		setText(&s.tier, v.Text())
	case "prompt_eval_count", "eval_count": // Ollama has its counts at the top level
		s.report(`{"` + jsonedit.Value(key) + `":` + v + "}")
	default:
		s.report(v)
	}
	s.captureDepth = 0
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
