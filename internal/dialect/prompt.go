package dialect

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// The most that a judge is shown of a conversation's tool calls, in bytes.
const (
	maxToolText    = 16 << 10 // of one name, one call's arguments or one result
	maxToolHistory = 64 << 10
	toolUseCost    = 64 // counted for each call, so that empty ones are bounded too
)

// A Prompt is the text of a request that a judge needs.
type Prompt struct {
	System   string
	Question string // the last user message
	// Tools has the conversation's latest tool calls, oldest first.
	Tools []ToolUse
}

// A ToolUse is an earlier tool call with its result.
type ToolUse struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
}

// A PromptBuilder gathers a Prompt from a conversation, in order.
type PromptBuilder struct {
	system   []string
	question jsonedit.Value
	tools    []ToolUse
	waiting  map[string]int // the places in tools of calls without a result, by id
}

// Instructs reports whether messages of that role hold instructions.
func Instructs(role string) bool { return role == "system" || role == "developer" }

// Message adds a message.
func (b *PromptBuilder) Message(role string, content jsonedit.Value) {
	if role == "user" {
		b.question = content
	} else if Instructs(role) {
		b.system = append(b.system, TextOf(content))
	}
}

// Call adds a tool call.
func (b *PromptBuilder) Call(id, name, arguments string) {
	if b.waiting == nil {
		b.waiting = map[string]int{}
	}
	b.waiting[id] = len(b.tools)
	b.tools = append(b.tools, ToolUse{Name: shorten(name), Arguments: shorten(arguments)})
}

// Result adds a tool's result. Its call may be missing, if the upstream stores that.
func (b *PromptBuilder) Result(id string, content jsonedit.Value) {
	if _, ok := b.waiting[id]; !ok {
		b.Call(id, "", "")
	}
	b.tools[b.waiting[id]].Result = shorten(TextOf(content))
	delete(b.waiting, id)
}

// Prompt returns what has been gathered.
func (b *PromptBuilder) Prompt() Prompt {
	tools, size := b.tools, 0
	for i, use := range slices.Backward(b.tools) {
		if size += toolUseCost + len(use.Name) + len(use.Arguments) + len(use.Result); size > maxToolHistory {
			tools = slices.Clone(b.tools[i+1:])
			break
		}
	}
	return Prompt{JoinParagraphs(b.system...), TextOf(b.question), tools}
}

func shorten(text string) string {
	if len(text) <= maxToolText {
		return text
	}
	return strings.ToValidUTF8(text[:maxToolText], "") + " [cut]"
}

// TextOf reads content that is either a string or a list of parts.
func TextOf(content jsonedit.Value) string {
	if !content.IsArray() {
		return content.Text()
	}
	var parts []string
	for _, part := range content.Elements() {
		parts = append(parts, part.Get("text").Text())
	}
	return strings.Join(parts, "")
}

// ExtendContent returns content with a paragraph added, or nil if it is neither
// a string nor a list of parts. A list gains a part of the given type.
func ExtendContent(content jsonedit.Value, partType, paragraph string) Body {
	switch {
	case content.IsString():
		return jsonedit.Extend(content, paragraph)
	case content.HasElements():
		return Body{string(content[:len(content)-1]), `,{"type":"`, partType, `","text":`, jsonedit.Quote("\n\n" + paragraph), "}]"}
	}
	return nil
}

// ExtendMember is like [ExtendContent] for one member of an object, and returns the whole object.
func ExtendMember(object jsonedit.Value, name, partType, paragraph string) Body {
	if content := ExtendContent(object.Get(name), partType, paragraph); content != nil {
		return object.Edit(jsonedit.Change{Name: name, Value: content})
	}
	return nil
}

// JoinParagraphs joins the texts that are not empty with blank lines. It may change its argument.
func JoinParagraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// Inherit returns the changes that give a judge's request the named parameters of
// the original, and its privacy settings: where it may run, what may be kept of
// it, and whose it is.
func Inherit(original jsonedit.Object, names ...string) (changes []jsonedit.Change) {
	privacy := []string{"provider", "inference_geo", "prompt_cache_retention", "cache_salt", "safety_identifier", "user"}
	for _, name := range slices.Concat(names, privacy) {
		if original.Has(name) {
			changes = append(changes, jsonedit.Set(name, string(original.Get(name))))
		}
	}
	if original.Get("store") == "false" {
		changes = append(changes, jsonedit.Set("store", "false"))
	}
	return changes
}
