package chat

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
)

// maxRepeats is the most choices whose chunks are matched rather than parsed.
const maxRepeats = 32

// A repeat recognises the chunks that only add one piece of text to a choice,
// which are nearly all of a stream.
type repeat struct {
	pattern jsonedit.Pattern
	choice  *choice
	add     func(text string)
}

// readRepeat reads a chunk that is like an earlier one, and reports whether e was such.
func (d *decoder) readRepeat(e sse.Event) bool {
	for range d.repeats {
		like := &d.repeats[d.nextRepeat]
		d.nextRepeat = (d.nextRepeat + 1) % len(d.repeats)
		if text, ok := like.pattern.Match(e.Data); ok && !empty(text) {
			like.choice.lastChunk = e.Start
			like.add(text.Text())
			return true
		}
	}
	return false
}

// learnRepeat remembers a chunk if it only adds one piece of text to one choice.
func (d *decoder) learnRepeat(chunk jsonedit.Object) {
	only := onlyElement(chunk.Get("choices"))
	at, delta := indexOr(only.Get("index"), 0), only.Get("delta")
	if chunk.Has("usage") || chunk.Has("x_groq") || at >= maxRepeats || !slices.Equal(filled(only, "index"), []string{"delta"}) {
		return
	}
	ch := d.choice(at)
	addReasoning := func(text string) { d.reply.AddReasoning(&ch.reasoning, text) }
	like, keys, ignored := repeat{choice: ch}, filled(delta, "role"), "obfuscation" // OpenAI's random padding
	switch strings.Join(keys, " ") {
	case "content":
		like.add = func(text string) { d.reply.AddText(&ch.text, text) }
	case "reasoning", "reasoning_content":
		like.add = addReasoning
	case "reasoning reasoning_content", "reasoning_content reasoning": // vLLM sends the same text as both
		like.add, ignored = addReasoning, keys[1]
	case "tool_calls":
		call := onlyElement(delta.Get("tool_calls"))
		if function := call.Get("function"); !empty(call.Get("id")) || !empty(function.Get("name")) || !function.Get("arguments").IsString() {
			return
		}
		key := callKey{index: indexOr(call.Get("index"), 0)}
		keys[0], like.add = "arguments", func(text string) { d.reply.Received(ch.calls.add(fragment{callKey: key, arguments: text})) }
	default:
		return
	}
	like.pattern = jsonedit.NewPattern(chunk, keys[0], ignored)
	for len(d.repeats) <= at {
		d.repeats = append(d.repeats, repeat{})
	}
	d.repeats[at] = like
}

// filled returns the names of an object's members that are not empty, except one.
func filled(object jsonedit.Value, except string) (names []string) {
	for name, v := range object.Members() {
		if name != except && !empty(v) {
			names = append(names, name)
		}
	}
	return names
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
