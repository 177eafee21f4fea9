package openai

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// HasTools implements [dialect.Dialect].
func (API) HasTools(body jsonedit.Object) bool {
	return body.Get("functions").HasElements() || slices.ContainsFunc(toolLists(body), jsonedit.Value.HasElements)
}

// CheckRepeatable implements [dialect.Dialect].
func (API) CheckRepeatable(body jsonedit.Object, allowedTools []string) error {
	n, _ := body.Get("n").Number()
	switch {
	case body.Has("conversation"):
		return errors.New("each sample would be added to its conversation")
	case dialect.InBackground(body):
		return errors.New("a background response has no output to vote on")
	case body.Has("n") && n != 1:
		return errors.New("n already asks for several choices")
	case body.Get("prompt_cache_options").Get("prewarm") == "true":
		return errors.New("a prewarm request has no output to vote on")
	}
	if err := checkHiddenTools(body, allowedTools); err != nil {
		return err
	}
	for _, tools := range toolLists(body) {
		for _, tool := range tools.Elements() {
			if kind := tool.Get("type").Text(); !harmless(kind, tool) && !slices.Contains(allowedTools, kind) {
				return dialect.HostedToolError(kind)
			}
		}
	}
	return nil
}

// checkHiddenTools refuses an agent or a prompt that the upstream stores, since
// it can bring tools that the request does not list.
func checkHiddenTools(body jsonedit.Object, allowedTools []string) error {
	if (body.Has("agent") || body.Has("agent_reference")) && !slices.Contains(allowedTools, "agent") {
		return fmt.Errorf(hiddenTools, "agent")
	}
	overridden := body.Get("tools").IsArray() || body.Get("tool_choice").Text() == "none"
	if body.Get("prompt").IsObject() && !overridden && !slices.Contains(allowedTools, "prompt") {
		return fmt.Errorf(hiddenTools+`, nor does the request set "tools"`, "prompt")
	}
	return nil
}

const hiddenTools = "the stored %[1]s may have tools that the upstream would run for each sample, and vote.allow_tools does not list %[1]q"

// toolLists returns the request's tools, and those that items of its input add.
// Approving an MCP call has it made, so that counts as the tool too.
func toolLists(body jsonedit.Object) []jsonedit.Value {
	lists := []jsonedit.Value{body.Get("tools")}
	for _, item := range body.Get("input").Elements() {
		switch kind := item.Get("type").Text(); {
		case kind == "additional_tools", kind == "tool_search_output":
			lists = append(lists, item.Get("tools"))
		case kind == "mcp_approval_response" && item.Get("approve") != "false":
			lists = append(lists, `[{"type":"mcp"}]`)
		}
	}
	return lists
}

// harmless reports whether a tool is run by the client, or only reads. A type
// that is not known here is assumed to have side effects.
func harmless(kind string, tool jsonedit.Value) bool {
	switch kind {
	case "", "function", "custom", "namespace", "computer", "computer_use_preview",
		"local_shell", "apply_patch", "tool_search", "file_search", "browser_search":
		return true
	case "code_interpreter":
		return isolated(tool.Get("container"))
	case "shell":
		return isolated(tool.Get("environment"))
	}
	return strings.Contains(kind, "web_search")
}

// isolated reports whether code runs on the client, or in a container that is
// made for one sample and has no network.
func isolated(container jsonedit.Value) bool {
	if container.IsNull() {
		return true
	}
	kind, network := container.Get("type").Text(), container.Get("network_policy").Get("type").Text()
	return kind == "local" || (kind == "auto" || kind == "container_auto") && (network == "" || network == "disabled")
}
