package jsonedit

import (
	"encoding/json"
	"testing"
)

func examplePattern(t tester) Pattern {
	o, err := Parse(`{"id":"a","delta":{"text":"a"},"pad":"a"}`)
	same(t, err, nil)
	return NewPattern(o, "text", "pad")
}

func TestPattern(t *testing.T) {
	p := examplePattern(t)
	for source, want := range map[string]Value{
		`{"id":"a","delta":{"text":"\"b"},"pad":""  }`:    `"\"b"`,
		`{"id":"b","delta":{"text":"a"},"pad":"a"}`:       "",
		`{"id":"a","delta":{"text":null},"pad":"a"}`:      "",
		`{"id":"a","delta":{"text":"\x"},"pad":"a"}`:      "",
		`{"id":"a","delta":{"text":"a"},"pad":"a","b":1}`: "",
	} {
		got, ok := p.Match(source)
		same(t, ok, want != "")
		if ok {
			same(t, got, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`{"id":"a","delta":{"text":"\u00e9\\"},"pad":"b" }`)
	f.Fuzz(func(t *testing.T, source string) {
		if got, ok := examplePattern(t).Match(source); ok {
			same(t, json.Valid([]byte(source)), true)
			same(t, got, Value(source).Get("delta").Get("text"))
		}
	})
}
