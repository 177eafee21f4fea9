package chat

import (
	"cmp"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// maxRepeats is the most choices whose chunks are matched rather than parsed.
const maxRepeats = 32

// repeats recognises the chunks that only add one piece of text to a choice,
// which are nearly all of a stream.
type repeats struct {
	byChoice []repeat
	next     int // servers send the choices in turn, so this one is tried first
}

// A repeat is such a chunk.
type repeat struct {
	pattern jsonedit.Pattern
	choice  int
	piece
}

// A piece says where a delta's text belongs.
type piece struct {
	kind pieceKind
	call int // the index of the tool call, for arguments
}

type pieceKind uint8

const (
	contentPiece pieceKind = iota
	reasoningPiece
	argumentsPiece
)

// match returns the earlier chunk that data is like, or nil, and data's text.
func (r *repeats) match(data string) (*repeat, string) {
	for range r.byChoice {
		like := &r.byChoice[r.next]
		r.next = (r.next + 1) % len(r.byChoice)
		if text, ok := like.pattern.Match(data); ok && !empty(text) {
			return like, text.Text()
		}
	}
	return nil, ""
}

// learn remembers a chunk if it only adds one piece to one choice.
func (r *repeats) learn(chunk jsonedit.Object) {
	if chunk.Has("usage") || chunk.Has("x_groq") {
		return
	}
	var index, delta jsonedit.Value
	for name, v := range onlyElement(chunk.Get("choices")).Members() {
		switch {
		case name == "index":
			index = v
		case name == "delta":
			delta = v
		case !empty(v):
			return
		}
	}
	p, text, duplicate := onlyPiece(delta)
	at := indexOr(index, 0)
	if text == "" || at >= maxRepeats {
		return
	}
	for len(r.byChoice) <= at {
		r.byChoice = append(r.byChoice, repeat{choice: len(r.byChoice)})
	}
	r.byChoice[at].piece = p
	r.byChoice[at].pattern.Set(chunk, text, cmp.Or(duplicate, chunk.Get("obfuscation"))) // OpenAI's random padding
}

// onlyPiece returns a delta's text if it has one piece and nothing else. vLLM
// sends reasoning twice, and the second is returned as the duplicate.
func onlyPiece(delta jsonedit.Value) (p piece, text, duplicate jsonedit.Value) {
	for name, v := range delta.Members() {
		isReasoning := name == "reasoning" || name == "reasoning_content"
		switch {
		case name == "role" || empty(v):
		case isReasoning && p.kind == reasoningPiece:
			duplicate = v
		case text != "":
			return piece{}, "", ""
		case name == "content":
			text = v
		case isReasoning:
			p.kind, text = reasoningPiece, v
		case name == "tool_calls" && onlyArguments(v) != "":
			p, text = piece{argumentsPiece, indexOr(v.First().Get("index"), 0)}, onlyArguments(v)
		default:
			return piece{}, "", ""
		}
	}
	return p, text, duplicate
}

// onlyArguments returns the arguments in a list of one fragment with no id or name.
func onlyArguments(calls jsonedit.Value) jsonedit.Value {
	call := onlyElement(calls)
	if function := call.Get("function"); empty(call.Get("id")) && empty(function.Get("name")) {
		return function.Get("arguments")
	}
	return ""
}

func onlyElement(list jsonedit.Value) (only jsonedit.Value) {
	for position, element := range list.Elements() {
		if only = element; position > 0 {
			return ""
		}
	}
	return only
}

func empty(v jsonedit.Value) bool { return v.IsNull() || v == `""` || v == "[]" }
