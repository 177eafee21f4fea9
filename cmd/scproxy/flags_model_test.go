package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/proxy"
)

// These tests send nothing: they stop at the upstream and the headers that were chosen.
func TestAKeyGoesOnlyWhereItIsMeantFor(t *testing.T) {
	const other = "https://models.example/v1"
	for name, c := range map[string]struct {
		upstream, model string
		flag, inFile    api.API
		env             []string
		want            string
	}{
		"the default":                    {want: "api.openai.com Bearer openai org"},
		"messages":                       {flag: api.Messages, want: "api.anthropic.com anthropic"},
		"Claude":                         {model: "claude-x", want: "api.anthropic.com anthropic"},
		"a file of Messages requests":    {inFile: api.Messages, want: "api.anthropic.com anthropic"},
		"chat at Anthropic":              {upstream: "https://API.anthropic.com./v1", want: "API.anthropic.com. Bearer anthropic"},
		"messages at OpenAI":             {upstream: "https://eu.api.openai.com/v1", flag: api.Messages, want: "eu.api.openai.com openai org"},
		"another server":                 {upstream: other, model: "claude-x", want: "models.example Bearer openai org"},
		"messages at another server":     {upstream: other, flag: api.Messages, want: "models.example anthropic"},
		"a file cannot pick the key":     {upstream: other, inFile: api.Messages, want: "models.example openai org"},
		"no key of Anthropic's":          {upstream: "https://api.anthropic.com", env: []string{"ANTHROPIC_API_KEY", ""}, want: "api.anthropic.com"},
		"its key under OpenAI's name":    {upstream: "https://api.anthropic.com", env: []string{"ANTHROPIC_API_KEY", "", "OPENAI_API_KEY", "sk-ant-1"}, want: "api.anthropic.com Bearer sk-ant-1"},
		"no key":                         {env: []string{"OPENAI_API_KEY", ""}, want: "set OPENAI_API_KEY, or"},
		"no key for messages":            {flag: api.Messages, env: []string{"ANTHROPIC_API_KEY", ""}, want: "set ANTHROPIC_API_KEY, or"},
		"a key for another server":       {env: []string{"OPENAI_BASE_URL", other}, want: "OPENAI_BASE_URL is set,"},
		"one for another Claude server":  {flag: api.Messages, env: []string{"ANTHROPIC_BASE_URL", other}, want: "ANTHROPIC_BASE_URL is set,"},
		"that server, named":             {upstream: other, env: []string{"OPENAI_BASE_URL", other}, want: "models.example Bearer openai org"},
		"the provider's own as base URL": {flag: api.Messages, env: []string{"ANTHROPIC_BASE_URL", "https://api.anthropic.com"}, want: "api.anthropic.com anthropic"},
	} {
		t.Run(name, func(t *testing.T) {
			env := append([]string{"OPENAI_API_KEY", "openai", "OPENAI_ORG_ID", "org", "OPENAI_BASE_URL", "", "ANTHROPIC_API_KEY", "anthropic", "ANTHROPIC_BASE_URL", ""}, c.env...)
			for i := 0; i < len(env); i += 2 {
				t.Setenv(env[i], env[i+1])
			}
			f := modelFlags{configFlags: configFlags{Upstream: c.upstream}, Model: c.model}
			if c.flag != "" {
				f.API = &c.flag
			}
			cfg, _ := f.load()
			a := cmp.Or(c.inFile, f.chosenAPI(cfg), api.Chat)
			s, err := f.settings(cfg, a)
			if err != nil {
				if !strings.HasPrefix(err.Error(), c.want) {
					t.Error(err)
				}
				return
			}
			caller, err := f.connect(s)
			if err != nil {
				t.Fatal(err)
			}
			defer caller.proxy.Close()
			h := http.Header{}
			caller.provider.setHeaders(h, a)
			got := fmt.Sprintln(s.Endpoints[0].URL.Host, h.Get("Authorization"), h.Get("X-Api-Key"), h.Get("OpenAI-Organization"))
			if got = strings.Join(strings.Fields(got), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAVoteCannotTakeAKeyToASecondProvider(t *testing.T) {
	cfg := proxy.DefaultConfig()
	cfg.Upstreams = []proxy.UpstreamConfig{{URL: "https://api.anthropic.com/v1", Models: []string{"claude-*"}, ForwardKey: new(true)}, {URL: "https://api.openai.com/v1"}}
	f := modelFlags{Model: "claude-x"}
	s, err := f.settings(cfg, api.Chat)
	if err != nil {
		t.Fatal(err)
	}
	caller, err := f.connect(s, "claude-y")
	if err != nil {
		t.Fatal(err)
	}
	defer caller.proxy.Close()
	if _, err := f.connect(s, "claude-y", "gpt-x"); !strings.Contains(fmt.Sprint(err), "ANTHROPIC_API_KEY would also go to api.openai.com") {
		t.Errorf("got %v", err)
	}
}
