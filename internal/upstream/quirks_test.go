package upstream

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

func TestTableKnowsWhichModelsTakeTemperature(t *testing.T) {
	for takes, cases := range map[bool]string{
		true: `gpt-4o gpt-4.1-mini gpt-5-chat-latest gpt-5.1 gpt-5.4-mini@none gpt-5.3-codex gpt-5.6-sol@none gpt-6-luna@none
			llama-3.3-70b o3po gpt-oss-20b ft:gpt-4o:acme:o3:1 claude-opus-4-5 claude-sonnet-4-5`,
		false: `o1 o3-mini o4-mini-2025-04-16 openai/o3 ft:o4-mini:acme::1 O3 gpt-5 gpt-5-nano@none gpt-5.2-pro gpt-5.2-codex
			gpt-5.2-chat-latest gpt-5.4@high gpt-5.5 gpt-5.6-terra@low gpt-6-astra@none gpt-6.1-sol gpt-6-sol@high
			gpt-4o-mini-search-preview anthropic/claude-opus-4.7 claude-opus-4-8 claude-sonnet-5`,
	} {
		for word := range strings.FieldsSeq(cases) {
			model, effort, _ := strings.Cut(word, "@")
			if got := !slices.Contains(refusedByTable(model, effort), "temperature"); got != takes {
				t.Errorf("%s takes temperature: got %v", word, got)
			}
		}
	}
}

func TestOnlyAnUnsupportedParameterIsBlamed(t *testing.T) {
	sent := func(name string) bool { return name != "seed" }
	for body, want := range map[string]string{
		`{"error":{"message":"Unsupported parameter: 'top_p' is not supported.","param":"top_p"}}`:                      "top_p",
		`{"error":{"message":"Only the default (1) is supported.","param":"temperature","code":"unsupported_value"}}`:   "temperature",
		`{"error":{"message":"Model incompatible request arguments supplied: temperature, top_p"}}`:                     "temperature top_p",
		`{"error":{"message":"Provider returned error","code":400,"metadata":{"raw":"temperature is deprecated."}}}`:    "temperature",
		`{"error":{"message":"logprobs are not supported.","param":"top_logprobs"}}`:                                    "logprobs top_logprobs",
		`{"error":"Argument not supported on this model: presence_penalty"}`:                                            "presence_penalty",
		`{"error":{"message":"Invalid 'temperature'.","param":"temperature","code":"decimal_above_max_value"}}`:         "",
		`{"error":{"message":"Unsupported temperature: it must be between 0 and 1."}}`:                                  "",
		`{"error":{"message":"Unsupported parameter: 'max_tokens'. It is not like temperature.","param":"max_tokens"}}`: "",
		`{"error":{"message":"invalid temperature: only 0.6 is allowed here"}}`:                                         "temperature",
		`{"error":{"message":"top_p and temperature cannot both be set."}}`:                                             "top_p",
		`{"error":{"message":"Using more than 16 stop strings is not supported."}}`:                                     "",
		`{"error":{"message":"seed is not supported"}}`:                                                                 "",
		`{"error":{"message":"The prompt asks about temperature and is too long.","code":"context_length_exceeded"}}`:   "",
	} {
		if got := strings.Join(blamed(dialect.ReadProblem(body), sent), " "); got != want {
			t.Errorf("%s: blamed %q, want %q", body, got, want)
		}
	}
}

func TestQuirksAreKeptApartAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := func(path string, m Model) Model {
			link := Destination{Endpoint: endpointAt(t, "https://api.openai.com/v1")}.Link(request(path, http.Header{}), nil)
			m.Link = &link
			return m
		}
		parse := func(body string) *dialect.Request {
			r, err := dialect.Parse(registry.For("/chat/completions", nil), body)
			if err != nil {
				t.Fatal(err)
			}
			return r
		}
		pair, lone := parse(`{"temperature":0.5,"top_p":0.9}`), parse(`{"top_p":0.9}`)
		quirks, learned := NewQuirks(), model("/a", Model{Name: "m"})
		refused := func(m Model, r *dialect.Request) string {
			return strings.Join(quirks.Refused(m, r, dialect.Variation{}), " ")
		}
		quirks.LearnRefused(learned, pair, dialect.Variation{}, []string{"top_p"})
		quirks.LearnMaxN(learned, 8)
		if refused(learned, pair) != "top_p" || refused(learned, lone) != "" || quirks.TakesN(learned, 9) || !quirks.TakesN(learned, 8) {
			t.Errorf("refused %q of the pair and %q alone, or the bound on n is not 8", refused(learned, pair), refused(learned, lone))
		}
		for _, other := range []Model{
			model("/b", Model{Name: "m"}), model("/a", Model{Name: "n"}), model("/a", Model{Name: "m", Effort: "none"}),
			model("/a", Model{Name: "m", Version: "2"}), model("/a", Model{Name: "m", Caller: "another"}),
		} {
			if refused(other, pair) != "" || !quirks.TakesN(other, 9) {
				t.Errorf("%+v was taken for another model", other)
			}
		}
		time.Sleep(quirkLife + time.Second) // on synctest's clock
		if refused(learned, pair) != "" || !quirks.TakesN(learned, 9) {
			t.Error("a quirk outlived its time")
		}
	})
}
