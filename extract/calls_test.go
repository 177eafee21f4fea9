package extract_test

import (
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
)

// calling makes a reply from calls written as "name arguments", with " + " between them.
// The tool sh is a custom one.
func calling(calls string) extract.Reply {
	r := extract.Reply{Text: "<answer>ignored</answer>"}
	for call := range strings.SplitSeq(calls, " + ") {
		name, arguments, _ := strings.Cut(call, " ")
		r.Calls = append(r.Calls, extract.Call{Name: name, Arguments: arguments, Custom: name == "sh"})
	}
	return r
}

func TestToolCallsCompareExactly(t *testing.T) {
	deep := func(s string) string { return "f " + strings.Repeat("[", 5000) + s + strings.Repeat("]", 5000) }
	for _, c := range []struct {
		header, a, b string
		same         bool
	}{
		{"", `f {"a":1,"b":"é"}`, `f { "b": "\u00e9", "a": 10e-1 }`, true},
		{"", `f {"a":1} + g {}`, `g + f {"a":1}`, true},
		{"", deep("1"), deep("1"), true},
		{"", deep("1"), deep("2"), false},
		{"", `f {"a":1} + g {"a":2}`, `f {"a":2} + g {"a":1}`, false},
		{"", `f {} + f {}`, `f {}`, false},
		{"", `f {"to":"Ann"}`, `f {"to":"ann"}`, false},
		{"", `f {"n":"1"}`, `f {"n":1}`, false},
		{"", `f {"n":1e999999999999}`, `f {"n":1e999999999998}`, false},
		{"", `f {"reasoning":"a","n":1}`, `f {"reasoning":"b","n":1}`, false},
		{"", `f {"n":1,"n":2}`, `f {"n":2}`, false},
		{"", `sh rm a`, `sh rm  a`, false},
		{"", `a,b {}`, `a {} + b {}`, false},
		{"as=set", `f {} + f {}`, `f {}`, true},
		{"from=tool-name", `f {"a":1} + g {}`, `g {"b":1} + f {}`, true},
		{"from=tool-name", `f {}`, `F {}`, false},
		{"from=args:a", `f {"a":1,"b":1}`, `f {"a":1,"b":2}`, true},
		{"from=args:a", `f {"a":1}`, `g {"a":1}`, false},
		{"from=args:a", `f {"a":"Ann"}`, `f {"a":"ann"}`, false},
		{"from=args:a", `f {"a":null}`, `f {}`, false},
		{"from=args:a; as=text", `f {"a":"Ann"}`, `f {"a":"ann"}`, true},
		{"from=args:a; round=1", `f {"a":0.11}`, `f {"a":0.12}`, true},
	} {
		o := options(t, c.header)
		a, okA := o.Find(calling(c.a))
		b, okB := o.Find(calling(c.b))
		if !okA || !okB || together(a, b) != c.same {
			t.Errorf("%s %.50q and %.50q: got %+v and %+v, want together = %v", c.header, c.a, c.b, a, b, c.same)
		}
	}
}

func TestToolCallsShowOnlyTheirNames(t *testing.T) {
	answer, _ := extract.Options{}.Find(calling(`pay {"card":"4111"} + log {}`))
	if answer.Text != "log,pay" || answer.Rule != extract.RuleTool {
		t.Errorf("got %+v", answer)
	}
	if text, _ := (extract.Options{}).Find(tagged("log,pay")); together(text, answer) {
		t.Error("a reply that names the tools votes with one that calls them")
	}
}
