package messages

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// harmlessTools has the starts of the types of tool that the client runs, that
// only read, or that run in a container made for one sample. Any other type is
// assumed to have side effects.
var harmlessTools = []string{
	"custom", "bash_", "text_editor_", "computer_", "browser_toolset_", "memory_", "wait_",
	"web_search_", "web_fetch_", "tool_search_tool_", "advisor_", "code_execution_",
}

// HasTools implements [dialect.Dialect].
func (Dialect) HasTools(body jsonedit.Object) bool { return body.Get("tools").HasElements() }

// CheckRepeatable implements [dialect.Dialect].
func (Dialect) CheckRepeatable(body jsonedit.Object, allowedTools []string) error {
	container := body.Get("container")
	if limit, ok := body.Get("max_tokens").Number(); ok && limit == 0 {
		return errors.New("a request with max_tokens 0 has no output to vote on")
	}
	if container.IsString() || container.Get("id").IsString() {
		return errors.New("each sample would run code in the same container")
	}
	if body.Has("thread") { // the SDKs' tool runners use one by default
		return &dialect.FallbackError{Reason: "each sample would be added to its thread", ErrorCode: "thread_unsupported_request"}
	}
	for _, name := range []string{"compaction", "fallback_credit_token"} {
		if body.Has(name) {
			return fmt.Errorf("its %s is for one call only", name)
		}
	}
	if body.Get("mcp_servers").HasElements() && !slices.Contains(allowedTools, "mcp") {
		return dialect.HostedToolError("mcp")
	}
	for _, tool := range body.Get("tools").Elements() {
		kind := tool.Get("type").Text()
		if kind == "mcp_toolset" {
			kind = "mcp" // one name allows it on every API
		}
		harmless := kind == "" || slices.ContainsFunc(harmlessTools, func(start string) bool { return strings.HasPrefix(kind, start) })
		if !harmless && !slices.Contains(allowedTools, kind) {
			return dialect.HostedToolError(kind)
		}
	}
	return nil
}

// bindsThinking matches the models that are known to bind their thinking to the
// prompt before it. They may think without being asked to.
var bindsThinking = regexp.MustCompile(`claude-(fable-5[-.][1-9]\b|(opus|sonnet|haiku)-5[-.][5-9]\b|(fable|opus|sonnet|haiku)-[6-9]\b)`)

var errSignedThinking = errors.New("signed thinking is bound to the prompt, so the API could refuse the conversation's next turn; " +
	`turn thinking off, or set thinking.block_binding.prefix_mismatch_behavior to "drop_block"`)

// CheckPromptEdit implements [dialect.Dialect]. Thinking that is asked for counts
// as bound on every model, because an alias can hide the model, and the
// conversation can move to another.
func (Dialect) CheckPromptEdit(body jsonedit.Object, model string) error {
	switch thinking := body.Get("thinking"); {
	case thinking.Get("block_binding").Get("prefix_mismatch_behavior").Text() == "drop_block":
		return nil
	case asksForThinking(body), thinking.IsNull() && bindsThinking.MatchString(model), replaysThinking(body):
		return errSignedThinking
	}
	return nil
}

func asksForThinking(body jsonedit.Object) bool {
	return body.Has("thinking") && body.Get("thinking").Get("type").Text() != "disabled"
}

func replaysThinking(body jsonedit.Object) bool {
	for _, message := range body.Get("messages").Elements() {
		for _, block := range message.Get("content").Elements() {
			if kind := block.Get("type").Text(); kind == "thinking" || kind == "redacted_thinking" {
				return true
			}
		}
	}
	return false
}
