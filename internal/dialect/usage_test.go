package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect"
)

func TestSumUsage(t *testing.T) {
	wide := func(n int) dialect.Usage { return dialect.Usage("{" + numbered(fmt.Sprintf(`"%%d":%d`, n), 50) + "}") }
	for _, c := range []struct {
		name       string
		a, b, want dialect.Usage
	}{
		{"none", "", "", ""},
		{"one", "", `{"cost":0.12345678901234567}`, `{"cost":0.12345678901234567}`},
		{"nested, in any order", `{"a":1,"d":{"x":{"y":2}}}`, `{"d":{"z":1,"x":{"y":3}},"\u0061":4}`, `{"a":5,"d":{"x":{"y":5},"z":1}}`},
		{"fractions", `{"cost":0.1,"tiny":1e-7}`, `{"cost":0.2,"tiny":2e-7}`, `{"cost":0.3,"tiny":3e-07}`},
		{"large", `{"ticks":4000000000001}`, `{"ticks":1}`, `{"ticks":4000000000002}`},
		{"nulls", `{"a":null,"d":null,"n":null}`, `{"a":1,"d":{"x":1},"n":null}`, `{"a":1,"d":{"x":1},"n":null}`},
		{"other values", `{"s":"a","b":false,"l":[1],"e":{}}`, `{"s":"b","b":true,"l":[2],"e":{}}`, `{"s":"a","b":false,"l":[1],"e":{}}`},
		{"mixed types", `{"a":1,"b":{"x":1}}`, `{"a":{"x":1},"b":1}`, `{"a":1,"b":{"x":1}}`},
		{"overflow", `{"a":1e308}`, `{"a":1e308}`, `{"a":1e308}`},
		{"on one line", "{\n\"l\": [\n1]\n}", "", `{"l":[ 1]}`},
		{"odd keys", `{"\"\n":1}`, `{"\"\n":1}`, `{"\"\n":2}`},
		{"wide", wide(1), wide(2), wide(3)},
		{"deep", dialect.Usage(nested(8)), dialect.Usage(nested(8)), dialect.Usage(strings.Replace(nested(8), "1", "2", 1))},
		{"too deep", dialect.Usage(nested(500)), dialect.Usage(nested(500)), dialect.Usage(nested(500))},
	} {
		t.Run(c.name, func(t *testing.T) { same(t, dialect.SumUsage(c.a, c.b), c.want) })
	}
}

func TestTokens(t *testing.T) {
	for usage, want := range map[dialect.Usage]dialect.Tokens{
		``: {},
		`{"input_tokens":2,"cache_read_input_tokens":30,"cache_creation_input_tokens":10,"cache_creation":{"ephemeral_1h_input_tokens":4}}`: {Input: 42, CachedInput: 30, CacheWrite: 6, CacheWriteLong: 4},

		`{"input_tokens":42,"input_tokens_details":{"cached_tokens":30,"cache_write_tokens":10,"cache_write_tokens_details":{"ttl_12h_tokens":4}}}`: {Input: 42, CachedInput: 30, CacheWrite: 6, CacheWriteLong: 4},

		`{"input_tokens":5,"iterations":[{"type":"message","input_tokens":5},{"type":"advisor_message","input_tokens":7}]}`: {Input: 12},

		`{"prompt_tokens":42,"cache_read_input_tokens":30}`:                            {Input: 42, CachedInput: 30},
		`{"prompt_tokens":5,"prompt_cache_hit_tokens":9}`:                              {Input: 5, CachedInput: 5},
		`{"input_tokens":3,"output_tokens":4,"details":{"input_tokens":9}}`:            {Input: 3, Output: 4},
		`{"prompt_tokens":3,"completion_tokens":4,"total_tokens":10}`:                  {Input: 3, Output: 7},
		`{"prompt_tokens":3,"completion_tokens":4,"input_tokens":0,"output_tokens":0}`: {Input: 3, Output: 4},
		`{"prompt_tokens":-3,"completion_tokens":1e999}`:                               {Input: 0, Output: 1<<31 - 1},
	} {
		same(t, usage.Tokens(), want)
	}
}

func TestReportedCost(t *testing.T) {
	const none = -1
	for usage, want := range map[dialect.Usage]int64{
		`{}`: none, `{"cost":null}`: none, `{"cost":-1}`: none, `{"cost":0.1,"is_byok":true}`: none,
		`{"cost":0}`: 0, `{"cost":0.000427}`: 427_000, `{"cost":{"total_cost":0.5}}`: 5e8, `{"cost_in_usd_ticks":1230}`: 123,
		`{"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`: 21e8, `{"cost":1e999}`: 1e15,
	} {
		got, ok := usage.Cost()
		same(t, []any{got, ok}, []any{max(want, 0), want != none})
	}
}
