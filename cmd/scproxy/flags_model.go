package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/proxy"
)

// modelFlags are shared by the commands that put questions to a model.
type modelFlags struct {
	configFlags
	Model     string   `short:"m" placeholder:"NAME" help:"Model to ask. Required, unless eval's requests all name one."`
	API       *api.API `name:"api" enum:"chat,responses,messages" placeholder:"NAME" help:"API to call: chat, responses or messages (default: chat, or messages for Claude at Anthropic)."`
	System    string   `placeholder:"TEXT" help:"System prompt."`
	MaxTokens int      `placeholder:"N" help:"Limit on a reply's tokens (default: none, or 4096 on messages)."`
}

// chosenAPI returns the API that the flags ask for, or "" if they leave it open.
func (f modelFlags) chosenAPI(cfg proxy.Config) api.API {
	switch {
	case f.API != nil:
		return *f.API
	case len(cfg.Upstreams) == 0:
		return api.OfModel(f.Model)
	}
	return ""
}

// settings checks the config, and that it serves the model. If it names no upstream, the calls go to the provider of their API.
func (f modelFlags) settings(cfg proxy.Config, a api.API) (*config.Settings, error) {
	if f.MaxTokens < 0 {
		return nil, fmt.Errorf("--max-tokens must be at least 1, not %d", f.MaxTokens)
	}
	if p := providerOf(a); len(cfg.Upstreams) == 0 {
		if err := p.checkKeyIsOwn(); err != nil {
			return nil, err
		}
		cfg.SetUpstream(p.baseURL())
	}
	s, err := config.New(cfg)
	if err == nil && f.upstream(s) == nil {
		return nil, fmt.Errorf("no upstream in the config serves the model %q", f.Model)
	}
	return s, err
}

func (f modelFlags) upstream(s *config.Settings) *upstream.Endpoint {
	return upstream.Route(s.Endpoints, f.Model)
}

// keyProvider says whose variables hold the key for an upstream. A provider's own host
// gets only its own. For any other host the flags decide, and never a data set.
func (f modelFlags) keyProvider(e *upstream.Endpoint) provider {
	for _, p := range []provider{openAI, anthropic} {
		if strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(e.URL.Hostname()), "."), "."+p.host) {
			return p
		}
	}
	if f.API != nil {
		return providerOf(*f.API)
	}
	return openAI
}

// connect starts a proxy, which the caller must close, and returns a client with the credentials for the
// model's upstream. It fails if a vote would also take them to another provider, for one of the other models.
func (f modelFlags) connect(s *config.Settings, otherModels ...string) (c client, err error) {
	own := f.keyProvider(f.upstream(s))
	for _, model := range otherModels {
		if e := upstream.Route(s.Endpoints, model); e != nil && e.Key == "" && e.ForwardKey && f.keyProvider(e) != own {
			return c, fmt.Errorf("%s would also go to %s, for %q: give that upstream an api_key_env", own.keyVariable(), e.URL.Hostname(), model)
		}
	}
	p, err := proxy.New(s.Config)
	return client{p, &own}, err
}

// anthropicVersion is the oldest version of the Messages API. Every server has it, and it still takes a temperature.
const anthropicVersion = "2023-06-01"

// A provider is a vendor whose SDKs read variables that start with its prefix.
type provider struct{ prefix, host string }

var (
	openAI    = provider{"OPENAI_", "api.openai.com"}
	anthropic = provider{"ANTHROPIC_", "api.anthropic.com"}
)

func providerOf(a api.API) provider {
	if a == api.Messages {
		return anthropic
	}
	return openAI
}

func (p provider) keyVariable() string { return p.prefix + "API_KEY" }

func (p provider) baseURL() string { return "https://" + p.host + "/v1" }

// checkKeyIsOwn keeps a key for another server from the provider's own host. The
// base URL variable is not simply followed, since it may name a proxy that votes.
func (p provider) checkKeyIsOwn() error {
	if base := os.Getenv(p.prefix + "BASE_URL"); base != "" && !strings.HasPrefix(base+"/", "https://"+p.host+"/") {
		return fmt.Errorf("%sBASE_URL is set, so %s may not be meant for %s: name the server with --upstream", p.prefix, p.keyVariable(), p.host)
	}
	if os.Getenv(p.keyVariable()) == "" {
		return fmt.Errorf("set %s, or name another server with --upstream (scproxy demo needs neither)", p.keyVariable())
	}
	return nil
}

// setHeaders reads the same variables as the provider's SDKs.
func (p provider) setHeaders(h http.Header, a api.API) {
	set := func(name, value string) {
		if value = strings.TrimSpace(value); value != "" {
			h.Set(strings.TrimSpace(name), value)
		}
	}
	key := strings.TrimSpace(os.Getenv(p.keyVariable()))
	if p == openAI {
		set("OpenAI-Organization", os.Getenv("OPENAI_ORG_ID"))
		set("OpenAI-Project", os.Getenv("OPENAI_PROJECT_ID"))
	} else if other := os.Getenv(openAI.keyVariable()); strings.HasPrefix(other, "sk-ant-") {
		key = cmp.Or(key, other) // where OpenAI's SDKs want it for Anthropic's chat route
	}
	if a == api.Messages {
		set("Anthropic-Version", anthropicVersion)
		set("X-Api-Key", key)
	} else if key != "" {
		set("Authorization", "Bearer "+key)
	}
	for line := range strings.Lines(os.Getenv(p.prefix + "CUSTOM_HEADERS")) {
		name, value, _ := strings.Cut(line, ":")
		set(name, value)
	}
}
