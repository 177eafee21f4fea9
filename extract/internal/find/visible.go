package find

import (
	"regexp"
	"strings"
)

var (
	reasoningTags = []string{"think", "thinking", "thought", "reasoning"}
	// endTokens are end-of-turn markers that some servers leak into the text.
	endTokens = strings.Fields("<|im_end|> <|eot_id|> <|endoftext|> <|end_of_text|> <|end|> <|return|> <end_of_turn> <eos> </s> <｜end▁of▁sentence｜>")
	// bareChannel starts gpt-oss's reasoning where the server has dropped its special tokens.
	bareChannel = regexp.MustCompile(`^analysis[A-Z]\w* `)
)

// Visible returns text without its reasoning.
func Visible(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "\ufeff"))
	for _, token := range endTokens {
		text = strings.TrimSuffix(text, token)
	}
	visible := text
	if strings.HasPrefix(text, "analysis") {
		if visible = afterLast(text, "assistantfinal"); bareChannel.MatchString(head(visible, maxContext)) {
			return ""
		}
	}
	visible = afterLast(visible, "<|channel|>final<|message|>", "[/THINK]")
	if strings.HasPrefix(visible, "<|channel|>analysis") || strings.HasPrefix(visible, "[THINK]") {
		return "" // The reasoning of gpt-oss or Magistral never ended.
	}
	if visible = withoutReasoningTags(visible); len(visible) < len(text) && isJSON(text) {
		return text // A tag inside a JSON string is data.
	}
	return strings.TrimSpace(visible)
}

func withoutReasoningTags(text string) string {
	kept := make([]string, 0, 2)
	start, open := 0, ""
	for t := range tags(text, reasoningTags...) {
		switch {
		case open == "" && !t.closing:
			kept, open = append(kept, text[start:t.start]), t.name
		case open == "":
			kept, start = nil, t.end // The prompt opened it.
		case t.closing && t.name == open:
			start, open = t.end, ""
		}
	}
	if open == "" {
		kept = append(kept, text[start:])
	}
	return strings.Join(kept, "")
}
