package dataset

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// A shape lists the characters that a JSON value may start with.
type shape string

const (
	aNumber  shape = "-0123456789"
	aBoolean shape = "tf"
	aString  shape = `"`
	aList    shape = "["
	anObject shape = "{"
)

// parameterShapes lists the fields of a row that are sent with its prompt. A
// provider refuses a request with an unknown member, such as a row's id, so any
// other parameter has to be given in "body".
var parameterShapes = map[string]shape{
	"model": aString, "stream": aBoolean, "stream_options": anObject, "n": aNumber,

	"tools": aList, "tool_choice": aString + anObject, "parallel_tool_calls": aBoolean, "max_tool_calls": aNumber,
	"functions": aList, "function_call": aString + anObject, "web_search_options": anObject,
	"response_format": anObject, "text": anObject, "output_config": anObject, "output_format": anObject,
	"instructions": aString, "system": aList, "prompt": anObject, "previous_response_id": aString,

	"temperature": aNumber, "top_p": aNumber, "top_k": aNumber, "min_p": aNumber, "seed": aNumber, "random_seed": aNumber,
	"frequency_penalty": aNumber, "presence_penalty": aNumber, "repetition_penalty": aNumber, "logit_bias": anObject,
	"logprobs": aBoolean, "top_logprobs": aNumber, "stop": aString + aList, "stop_sequences": aList,
	"max_tokens": aNumber, "max_completion_tokens": aNumber, "max_output_tokens": aNumber, "truncation": aString,
	"reasoning": anObject, "reasoning_effort": aString, "thinking": anObject, "verbosity": aString,

	"service_tier": aString, "prompt_cache_key": aString, "cache_control": anObject,
	"safety_identifier": aString, "inference_geo": aString, "provider": anObject, "chat_template_kwargs": anObject,
	"structured_outputs": anObject, "guided_json": anObject, "guided_choice": aList, "guided_regex": aString,
}

// everydayNames are parameters that data sets also use for text of their own.
var everydayNames = []string{"text", "system", "prompt", "reasoning", "thinking", "provider", "seed", "n", "output_format"}

// wholeNumbers are parameters for which a provider refuses 100.0, as pandas writes a column with gaps.
var wholeNumbers = []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "max_tool_calls", "top_k", "top_logprobs", "seed", "random_seed"}

// parameters picks a request's parameters out of a row.
func parameters(row *row) (members []string) {
	for _, f := range row.fields {
		name := strings.ToLower(f.name)
		if _, known := parameterShapes[name]; !known || empty(f.value) {
			continue
		}
		switch value, fits := asParameter(name, f.value); {
		case fits:
			row.take(name)
			if slices.Contains(wholeNumbers, name) {
				value.Raw = strings.TrimSuffix(value.Raw, ".0")
			}
			members = append(members, member(name, value.Raw))
		case !slices.Contains(everydayNames, name) || name == "system" && f.value.Type != gjson.String:
			row.fail("%.60q is not a value for the parameter %q: write it in JSON, or rename the field", textOf(f.value), name)
		}
	}
	return members
}

// asParameter returns the value in the shape that the parameter takes.
func asParameter(name string, v gjson.Result) (gjson.Result, bool) {
	if parameterShapes[name] == aBoolean {
		v.Str = strings.ToLower(v.Str) // a spreadsheet writes TRUE, and pandas True
	}
	if v.Type == gjson.String {
		v.Raw = jsonedit.Quote(v.Str) // a CSV cell has none
	}
	for _, candidate := range []gjson.Result{unquoted(v), v} {
		if strings.Contains(string(parameterShapes[name]), candidate.Raw[:1]) {
			return candidate, true
		}
	}
	return v, false
}
