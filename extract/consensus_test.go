package extract_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// consensusOf takes the first reply as the chosen one.
func consensusOf(o extract.Options, texts ...string) json.RawMessage {
	var replies []extract.Reply
	for _, text := range texts {
		replies = append(replies, replyOf(text))
	}
	return o.Consensus(replies, replies[0])
}

func checkJSON(t *testing.T, consensus json.RawMessage) {
	t.Helper()
	if consensus != nil && !json.Valid(consensus) {
		t.Fatalf("not JSON: %s", consensus)
	}
}

func TestConsensusHasEachFieldsCommonestValue(t *testing.T) {
	for want, replies := range map[string][]string{
		`{"a":1,"b":2,"c":3}`:     {`{"a": 9, "b": 2, "c": 3}`, `{"a": 1, "b": 9, "c": 3}`, `{"c": 9, "a": 1.0, "b": 2}`},
		`{"tie":"x","n":5}`:       {`{"tie": "x", "n": 5}`, `{"tie": "y", "n": 6}`, `{"tie": "z", "n": 10}`},
		`{"k":1,"a":null,"l":[]}`: {`{"k": 1, "a": 7, "l": [7], "m": 7}`, `{"k": 1, "a": null, "l": []}`, `{"k": 1, "a": ""}`},
		`{"k":1,"late":{"x":1}}`:  {`{"k": 1}`, `{"k": 1, "late": {"x": 1}}`, `{"k": 1, "late": {"x": 1, "y": 2}}`},
		`["b","a","d"]`:           {`["b", "a", "c"]`, `["a", "b", "d"]`, `["d", "a", "b", "b"]`},
		`["x","x"]`:               {`["x", "x", "x"]`, `["x", "x"]`, `["x"]`},
		`["half"]`:                {`["half"]`, `["other"]`},
		`{"answer":4}`:            {`{"reasoning": "a", "answer": 4}`, "<answer>5</answer>", `{"answer": 4}`},
		`{"a":2}`:                 {`{"a": 1, "a": 2}`},
		`[{"id":1,"on":"Mon","n":2},{"id":2,"on":"Tue","n":4}]`: {
			`[{"id": 1, "on": "Mon", "n": 9}, {"id": 7, "on": "Sun", "n": 7}]`,
			`[{"id": 2, "on": "Tue", "n": 4}, {"id": 1, "on": "Mon", "n": 2}]`,
			`[{"id": 1, "on": "Fri", "n": 2}, {"id": 1, "on": "Mon", "n": 2}, {"id": 2, "on": "Tue", "n": 5}]`,
		},
	} {
		if got := consensusOf(extract.Options{}, replies...); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestConsensusLeavesOutIgnoredPaths(t *testing.T) {
	if got := consensusOf(ignoring(t, "", "s"), `{"n": 1, "s": "a"}`); string(got) != `{"n":1}` {
		t.Errorf("got %s", got)
	}
}

func TestOnlyJSONOfABoundedSizeHasAConsensus(t *testing.T) {
	for _, reply := range []string{"<answer>4</answer>", `@f {"a": 1}`, "[" + strings.Repeat("1,", vote.MaxFields) + "1]"} {
		if got := consensusOf(extract.Options{}, reply, `{"a": 1}`); got != nil {
			t.Errorf("%.20s: got %.20s", reply, got)
		}
	}
}

func drawJSON(t *rapid.T, depth int) string {
	var parts []string
	switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
	case depth > 0 && shape == 0 || depth == 3:
		return rapid.SampledFrom([]string{"1", "2", `"a"`, "true", "null", `""`}).Draw(t, "scalar")
	case shape == 1:
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			parts = append(parts, drawJSON(t, depth+1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{`"a":`, `"b":`, `"c":`}), rapid.ID).Draw(t, "names") {
		parts = append(parts, name+drawJSON(t, depth+1))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestAReplyThatOverHalfGiveIsTheConsensus(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		usual := drawJSON(t, 0)
		replies := []string{usual}
		for range rapid.IntRange(0, 3).Draw(t, "others") {
			replies = append(replies, drawJSON(t, 0), usual)
		}
		if got := consensusOf(extract.Options{}, replies...); string(got) != usual {
			t.Fatalf("got %s from %v", got, replies)
		}
	})
}

func FuzzConsensus(f *testing.F) {
	f.Add(`{"a": [{"b": 1, "c": 2}], "d": null}`, `{"a": [{"b": 1}, []], "d": {"": 1}}`, `[{"a": "\ud800"}]`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		checkJSON(t, consensusOf(extract.Options{}, a, b, c, b))
	})
}
