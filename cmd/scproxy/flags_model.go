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

// credentials reads the same variables as the provider's SDKs.
func (p provider) credentials() credentials {
	c := credentials{variable: p.keyVariable(), key: strings.TrimSpace(os.Getenv(p.keyVariable())), header: http.Header{}}
	set := func(name, value string) {
		if value = strings.TrimSpace(value); value != "" {
			c.header.Set(strings.TrimSpace(name), value)
		}
	}
	if p == openAI {
		set("OpenAI-Organization", os.Getenv("OPENAI_ORG_ID"))
		set("OpenAI-Project", os.Getenv("OPENAI_PROJECT_ID"))
	} else if key := os.Getenv(openAI.keyVariable()); strings.HasPrefix(key, "sk-ant-") {
		c.key = cmp.Or(c.key, key) // where OpenAI's SDKs want it for Anthropic's chat route
	}
	for line := range strings.Lines(os.Getenv(p.prefix + "CUSTOM_HEADERS")) {
		name, value, _ := strings.Cut(line, ":")
		set(name, value)
	}
	return c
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

// settings checks the config. If it names no upstream, the calls go to the provider of their API.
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
	return config.New(cfg)
}

// credentials returns those for the model's upstream. It fails if a vote
// would also take them to another provider, for one of the other models.
func (f modelFlags) credentials(s *config.Settings, otherModels ...string) (credentials, error) {
	own := upstream.Route(s.Endpoints, f.Model)
	if own == nil {
		return credentials{}, fmt.Errorf("no upstream in the config serves the model %q", f.Model)
	}
	p := f.keyProvider(own)
	for _, model := range otherModels {
		if e := upstream.Route(s.Endpoints, model); e != nil && e.Key == "" && e.ForwardKey && f.keyProvider(e) != p {
			return credentials{}, fmt.Errorf("%s would also go to %s, for %q: give that upstream an api_key_env", p.keyVariable(), e.URL.Hostname(), model)
		}
	}
	return p.credentials(), nil
}
