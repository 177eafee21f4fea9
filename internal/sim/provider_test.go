package sim_test

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestEachAPIReportsItsCacheReadsAndWrites(t *testing.T) {
	const (
		openAI    = "[*_tokens_details.cached_tokens,*_tokens_details.cache_write_tokens]"
		anthropic = "[cache_read_input_tokens,cache_creation_input_tokens,input_tokens]"
		mark      = `"cache_control":{"type":"ephemeral"}`
	)
	for _, test := range []struct {
		path, body          string
		tokens              int
		pick, first, second string
	}{
		{"/responses", `{"input":%q}`, 2000, openAI, "[0,2000]", "[2000]"},
		{"/responses", `{"input":%q}`, 1000, openAI, "[0]", "[0]"},
		{"/chat/completions", `{"messages":[{"role":"user","content":%q}]}`, 2000, openAI, "[0,2000]", "[2000]"},
		{messagesPath, `{"max_tokens":9,"system":%q}`, 2000, anthropic, "[0,0,2000]", "[0,0,2000]"},
		{messagesPath, `{"max_tokens":9,"system":%q,` + mark + `}`, 2000, anthropic, "[0,2000,0]", "[2000,0,0]"},
		{messagesPath, `{"max_tokens":9,"system":[{"text":%q,` + mark + `},{"text":"more"}]}`, 2000, anthropic, "[0,2000,1]", "[2000,0,1]"},
	} {
		model := sim.Provider{PromptCache: true}.New(sim.Answers("1"))
		for _, want := range []string{test.first, test.second} {
			usage := gjson.Get(post(model, test.path, fmt.Sprintf(test.body, sim.Pad("q", test.tokens))).Body.String(), "usage")
			if got := usage.Get(test.pick).Raw; got != want {
				t.Errorf("%s: got %s of %s, want %s", test.body, got, usage.Raw, want)
			}
		}
	}
}

func TestOnlyASharedPrefixIsRead(t *testing.T) {
	model, long := sim.Provider{PromptCache: true}.New(sim.Answers("1")), sim.Pad("q", 2048)
	for _, step := range []struct {
		prompt, key string
		cached      int64
	}{{long, "", 0}, {long + " A hint.", "", 2048}, {"A hint. " + long, "", 0}, {long, "other", 0}, {sim.Pad("r", 2048), "", 0}} {
		body := post(model, "/responses", fmt.Sprintf(`{"input":%q,"prompt_cache_key":%q}`, step.prompt, step.key)).Body.String()
		if got := gjson.Get(body, "usage.input_tokens_details.cached_tokens").Int(); got != step.cached {
			t.Errorf("%.20q with key %q read %d tokens, want %d", step.prompt, step.key, got, step.cached)
		}
	}
}

func TestAPromptIsReadableOnlyAfterAPrefill(t *testing.T) {
	const prefill, writing = 2 * time.Second, time.Second
	provider := sim.Provider{PromptCache: true, InputPrice: 500, OutputPrice: 100, InputTokenTime: prefill / 2000}
	for name, test := range map[string]struct {
		leader    string
		followers int
		prompts   float64
		took      time.Duration
	}{
		"all at once": {"", 5, 6.25, prefill + writing},
		"a leader":    {`,"stream":true`, 4, 1.65, prefill + 2*writing},
		"a prewarm":   {`,"prompt_cache_options":{"prewarm":true}`, 5, 1.75, prefill + writing},
	} {
		synctest.Test(t, func(t *testing.T) {
			model, began := provider.New(sim.Cycle(sim.Reply{Text: strings.Repeat("word", 100), Delay: writing})), time.Now()
			ask := func(fields string) {
				post(model, "/responses", fmt.Sprintf(`{"input":%q%s}`, sim.Pad("q", 2000), fields))
			}
			if test.leader != "" {
				ask(test.leader)
			}
			var calls sync.WaitGroup
			for range test.followers {
				calls.Go(func() { ask("") })
			}
			calls.Wait()
			// A plain prompt costs a dollar, and a reply a cent.
			if took := time.Since(began); math.Abs(model.Cost()-test.prompts-0.05) > 1e-9 || took != test.took || model.Samples() != 5 {
				t.Errorf("%s: %d samples cost $%v and took %v on the test's clock", name, model.Samples(), model.Cost(), took)
			}
		})
	}
}
