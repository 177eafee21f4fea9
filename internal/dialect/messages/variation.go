package messages

import (
	"regexp"
	"slices"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const (
	cacheControl        = "cache_control"
	defaultCacheControl = `{"type":"ephemeral"}`
)

// hasCacheControl finds the member at any depth. Text cannot match, because its
// quotes are escaped.
var hasCacheControl = regexp.MustCompile(`"cache_control"\s*:\s*\{`)

// Vary implements [dialect.Dialect]. Malformed prompts are left for the upstream to report.
func (Dialect) Vary(body jsonedit.Object, v dialect.Variation) (changes []jsonedit.Change) {
	if v.Instruction != "" {
		if system := instruct(body.Get("system"), v.Instruction); system != nil {
			changes = append(changes, jsonedit.Change{Name: "system", Value: system})
		}
	}
	control, added := body.Get(cacheControl), v.Cache && !hasCacheControl.MatchString(body.String())
	if added {
		control = defaultCacheControl
	}
	if v.Hint != "" {
		// At the top level, cache_control would cache the hint too, and so share nothing.
		if hinted := addHint(body.Get("messages"), v.Hint, control); hinted != nil {
			return append(changes, jsonedit.Change{Name: "messages", Value: hinted}, jsonedit.Remove(cacheControl))
		}
	}
	if added {
		changes = append(changes, jsonedit.Set(cacheControl, defaultCacheControl))
	}
	return changes
}

func instruct(system jsonedit.Value, instruction string) dialect.Body {
	if system.IsNull() || system.IsArray() && !system.HasElements() {
		return dialect.Body{jsonedit.Quote(instruction)}
	}
	return dialect.ExtendContent(system, "text", instruction)
}

// addHint adds a block to the last user message, and puts the cache control, if
// there is one, on the block before it. It returns nil if there is no such message.
func addHint(messages jsonedit.Value, hint string, control jsonedit.Value) dialect.Body {
	for i, message := range slices.Backward(jsonedit.Split(messages)) {
		if message.Get("role").Text() != "user" {
			continue
		}
		content := hintedContent(message.Get("content"), hint, control)
		if content == nil {
			return nil
		}
		edited := message.Edit(jsonedit.Change{Name: "content", Value: content})
		return jsonedit.ReplaceElements(messages, map[int]dialect.Body{i: edited})
	}
	return nil
}

func hintedContent(content jsonedit.Value, hint string, control jsonedit.Value) dialect.Body {
	if !control.IsObject() {
		return dialect.ExtendContent(content, "text", hint)
	}
	hintBlock := dialect.Body{`,{"type":"text","text":`, jsonedit.Quote("\n\n" + hint), "}"}
	if content.IsString() {
		return slices.Concat(dialect.Body{`[{"type":"text","text":`, string(content), `,"cache_control":`, string(control), "}"}, hintBlock, dialect.Body{"]"})
	}
	blocks := jsonedit.Split(content)
	last := len(blocks) - 1
	if last < 0 || !blocks[last].IsObject() {
		return nil
	}
	marked := dialect.Body{string(blocks[last])}
	if blocks[last].Get(cacheControl).IsNull() {
		marked = blocks[last].Edit(jsonedit.Set(cacheControl, string(control)))
	}
	return jsonedit.ReplaceElements(content, map[int]dialect.Body{last: append(marked, hintBlock...)})
}
