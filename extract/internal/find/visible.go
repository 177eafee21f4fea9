package find

import (
	"regexp"
	"strings"
)

var (
	reasoningTags = []string{"think", "thinking", "thought", "reasoning"}
	// endTokens are end-of-turn markers that some servers leak into the text.
	endTokens = strings.Fields("<|im_end|> <|eot_id|> <|endoftext|> <|end_of_text|> <|end|> <|return|> <end_of_turn> <eos> </s> <｜end▁of▁sentence｜>")
	// channels start a reply with reasoning, and then end it: gpt-oss with and without its special tokens, and Magistral.
	channels    = regexp.MustCompile(`^(?:<\|channel\|>analysis|analysis[A-Z]\w* |\[THINK\])`)
	channelEnds = []string{"<|channel|>final<|message|>", "[/THINK]"}
)

// Visible returns text without its reasoning.
func Visible(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "\ufeff"))
	for _, token := range endTokens {
		text = strings.TrimSuffix(text, token)
	}
	visible := text
	if strings.HasPrefix(text, "analysis") {
		visible = afterLast(text, "assistantfinal")
	}
	if visible = afterLast(visible, channelEnds...); channels.MatchString(head(visible, maxContext)) {
		return ""
	}
	if visible = withoutReasoningTags(visible); len(visible) < len(text) && isJSON(text) {
		return text // A tag inside a JSON string is data.
	}
	return strings.TrimSpace(visible)
}

func withoutReasoningTags(text string) string {
	var kept []string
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
