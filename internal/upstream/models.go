package upstream

import "strings"

// samplingParameters are those that reasoning models refuse.
var samplingParameters = []string{
	"temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "logit_bias", "logprobs", "top_logprobs",
}

// The reasoning efforts at which a model accepts sampling parameters, as patterns.
var (
	accepts         = []string{"*"}
	unlessReasoning = []string{"none", ""} // "none" is the model's default
	onlyAtNone      = []string{"none"}
	refuses         []string
)

// samplingRules is searched in order. A model that is missing, or wrongly said to
// accept, costs one failed call before the proxy learns better.
var samplingRules = []struct{ efforts, models []string }{
	{accepts, []string{"gpt-5-chat*"}},
	{refuses, []string{"gpt-5.?-chat*", "gpt-5*-pro*", "gpt-5.2-codex*"}},
	{unlessReasoning, []string{
		"gpt-5.1*", "gpt-5.2*", "gpt-5.3*", "gpt-5.4*", "gpt-6-sol*", "gpt-6-luna*", "gpt-6.1-terra*",
	}},
	{onlyAtNone, []string{"gpt-5.5*", "gpt-5.6*"}},
	{refuses, []string{
		"o1", "o1-*", "o3", "o3-*", "o4-*", "gpt-5*", "gpt-6*", "gpt-4o*-search-preview*",
		"*claude-opus-4?7*", "*claude-opus-4?8*", "*claude-opus-5*", "*claude-sonnet-5*", "*claude-haiku-5*", "*claude-fable*",
	}},
}

// refusedByTable returns the parameters that a model is known to refuse at a
// reasoning effort.
func refusedByTable(model, effort string) []string {
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:]) // as routers name it: openai/o3
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "ft:"), ":")
	for _, row := range samplingRules {
		if matchesAny(name, row.models) {
			if matchesAny(effort, row.efforts) {
				return nil
			}
			return samplingParameters
		}
	}
	return nil
}
