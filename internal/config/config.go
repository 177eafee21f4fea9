// Package config defines the configuration, loads it from TOML, and validates
// it into the [Settings] that requests use.
package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/price"
)

// Config is everything that can be set, as the TOML file spells it. Start from
// [Default] or [Load]: the zero value is not valid.
type Config struct {
	Listen      string `toml:"listen"`
	AdminListen string `toml:"admin_listen"`
	// AdminTokenEnv names the variable that holds the token for /budgets and
	// the status page. Without one they answer only on loopback.
	AdminTokenEnv string `toml:"admin_token_env"`

	TLS      TLSConfig     `toml:"tls"`
	Timeouts TimeoutConfig `toml:"timeouts"`
	// Upstreams are tried in order. With none, calls go to OpenAI.
	Upstreams []UpstreamConfig `toml:"upstream"`
	Models    []ModelConfig    `toml:"model"`
	Vote      VoteConfig       `toml:"vote"`
	Judge     JudgeConfig      `toml:"judge"`
	Budgets   []BudgetConfig   `toml:"budget"`
	Tenants   []TenantConfig   `toml:"tenant"`
	Prices    PricesConfig     `toml:"prices"`
	Store     StoreConfig      `toml:"store"`
	Review    ReviewConfig     `toml:"review"`
}

// TLSConfig makes the main port serve HTTPS. The files are read again on reload.
type TLSConfig struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
}

// TimeoutConfig limits waiting without progress. A vote has its own timeout too.
type TimeoutConfig struct {
	// Upstream is how long an upstream may stay silent. Default 15m.
	Upstream Duration `toml:"upstream"`
	// Client is how long a client may stall in sending or reading a body, or how far
	// it may fall behind 512 bytes a second. Default 60s.
	Client Duration `toml:"client"`
	// Shutdown is how long requests get to finish. Default 10m.
	Shutdown Duration `toml:"shutdown"`
}

// UpstreamConfig is one provider's API.
type UpstreamConfig struct {
	// URL is the base URL that an SDK would be given. Default: OpenAI's, for
	// the catch-all upstream only.
	URL string `toml:"url"`
	// Models are patterns, in which * stands for any text. Default: all models.
	Models []string `toml:"models"`
	// APIKeyEnv names the variable that holds a key to use in place of the callers'.
	APIKeyEnv string `toml:"api_key_env"`
	// APIKey is that key itself, for Go callers. A file cannot set it.
	APIKey string `toml:"-"`
	// APIKeyHeader is where that key goes. Default: Authorization, as a bearer
	// token, or x-api-key on Anthropic's routes.
	APIKeyHeader string `toml:"api_key_header"`
	// ForwardKey sends callers' own keys here. Default: only to the catch-all
	// upstream, or to the only one.
	ForwardKey *bool `toml:"forward_key"`
	// NativeN asks for a round of chat samples in one call. Default: only at api.openai.com.
	NativeN *bool `toml:"native_n"`
	// PromptCache lets the samples of a long prompt share one cached copy of it.
	// Default: only at api.openai.com and api.anthropic.com.
	PromptCache *bool `toml:"prompt_cache"`

	// The limits are off at 0.
	RequestsPerMinute int `toml:"requests_per_minute"`
	TokensPerMinute   int `toml:"tokens_per_minute"`
	MaxConcurrent     int `toml:"max_concurrent"`
	// MaxWaiting bounds the votes and calls held back by limits. Default 1000.
	MaxWaiting int `toml:"max_waiting"`
}

// ModelConfig applies to the models that match a pattern.
type ModelConfig struct {
	Match string `toml:"match"`
	// Drop lists parameters to leave out of samples.
	Drop []string `toml:"drop"`
	// Default is the header value for calls that send none. It beats the tenant's.
	Default string `toml:"default"`
	// Price is what the model costs. The first matching rule that has one applies.
	Price *PriceConfig `toml:"price"`
}

// PriceConfig is a model's prices, in US dollars per million tokens.
type PriceConfig = price.PerMillion

// PricesConfig prices the models that no rule does.
type PricesConfig struct {
	// Path is a JSON table in LiteLLM's format. It is read again on reload.
	Path string `toml:"path"`
}

// VoteConfig applies to every vote.
type VoteConfig struct {
	// MaxSamples lowers any larger number of samples. Default 40.
	MaxSamples int `toml:"max_samples"`
	// Default is the header value for calls that send none. Default "off".
	Default string `toml:"default"`
	// Auto is what the header value "auto" stands for. Default "40; mode=adaptive".
	Auto string `toml:"auto"`
	// Timeout ends a vote with the samples that have arrived. Default 9m.
	Timeout Duration `toml:"timeout"`
	// KeepAlive is how long a streamed vote may stay silent. Default 45s.
	KeepAlive Duration `toml:"keepalive"`
	// MaxMemoryMB bounds the MiB that all votes hold between them. Default 1024.
	MaxMemoryMB int `toml:"max_memory_mb"`
	// AllowTools lists types of hosted tool that may run once for each sample.
	AllowTools []string `toml:"allow_tools"`
	// KeepLosers leaves losing responses stored at the upstream.
	KeepLosers bool `toml:"keep_losers"`
	// Synonyms maps an answer to others that mean the same.
	Synonyms map[string][]string `toml:"synonyms"`
	// Instruction is what the instruct option adds to a prompt.
	Instruction string `toml:"instruction"`
	// Hints are what the vary option adds, one to each sample.
	Hints []string `toml:"hints"`
}

// JudgeConfig sets up the judge option.
type JudgeConfig struct {
	// Model is the judge's. Default: that of the first sample.
	Model       string `toml:"model"`
	PickPrompt  string `toml:"pick_prompt"`
	MergePrompt string `toml:"merge_prompt"`
	GroupPrompt string `toml:"group_prompt"`
}

// BudgetConfig caps spending in samples, tokens, dollars, or several of them.
type BudgetConfig struct {
	// Scope is "caller", the default, for each key or tenant, or "total".
	Scope   string   `toml:"scope"`
	Samples *int64   `toml:"samples"`
	Tokens  *int64   `toml:"tokens"`
	USD     *float64 `toml:"usd"`
	// Per is "minute", "hour", "day" or "month", by the calendar in UTC. Default "day".
	Per string `toml:"per"`
	// WhenSpent is "reject", the default, or "degrade", which turns votes into plain calls.
	WhenSpent string `toml:"when_spent"`
}

// TenantConfig is a named caller. With any tenant, the server lets no one else in.
type TenantConfig struct {
	Name string `toml:"name"`
	// KeySHA256 has the hash of each of the tenant's keys, from [NewKey].
	KeySHA256 []string `toml:"key_sha256"`
	// MaxSamples lowers the vote's cap for this tenant.
	MaxSamples *int   `toml:"max_samples"`
	Default    string `toml:"default"`
	// Budgets take the place of those with scope "caller".
	Budgets []BudgetConfig `toml:"budget"`
	// Routes add to those that the tenant may use on a key that the proxy
	// holds: "/v1/files" or "POST /v1/audio", each with all that is below it.
	Routes []string `toml:"routes"`
	// APIKeyEnv names the variable that holds the tenant's own key for the catch-all upstream.
	APIKeyEnv string `toml:"api_key_env"`
}

// StoreConfig says where budgets are counted.
type StoreConfig struct {
	// Path is the embedded store's file. Default: in the user's state folder.
	Path string `toml:"path"`
	// URL is that of a Redis or Valkey server, which replicas share.
	URL string `toml:"url"`
}

// ReviewConfig switches on a log of doubtful votes, with their prompts and replies.
type ReviewConfig struct {
	Path string `toml:"path"`
	// Below is the agreement under which a vote is logged. Ties always are. Default 0.6.
	Below float64 `toml:"below"`
}

// Duration is a time.Duration that is written as "90s" or "9m".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil {
		return fmt.Errorf(`%q is not a duration, such as "90s" or "9m"`, text)
	}
	return nil
}

// Default returns the settings that apply without a file.
func Default() Config {
	return Config{
		Listen:      "127.0.0.1:8080",
		AdminListen: "127.0.0.1:8081",
		Timeouts: TimeoutConfig{
			Upstream: Duration{15 * time.Minute},
			Client:   Duration{time.Minute},
			Shutdown: Duration{10 * time.Minute},
		},
		Vote: VoteConfig{
			MaxSamples:  40,
			Default:     "off",
			Auto:        "40; mode=adaptive",
			Timeout:     Duration{9 * time.Minute},
			KeepAlive:   Duration{45 * time.Second},
			MaxMemoryMB: 1024,
			Instruction: defaultInstruction,
			Hints:       defaultHints(),
		},
		Judge:  JudgeConfig{PickPrompt: defaultPickPrompt, MergePrompt: defaultMergePrompt, GroupPrompt: defaultGroupPrompt},
		Review: ReviewConfig{Below: 0.6},
	}
}

// SetUpstream points the catch-all upstream at a URL, keeping its other
// settings, or adds one if there is none.
func (c *Config) SetUpstream(url string) {
	c.Upstreams = slices.Clone(c.Upstreams)
	if at := slices.IndexFunc(c.Upstreams, UpstreamConfig.catchAll); at >= 0 {
		c.Upstreams[at].URL = url
	} else {
		c.Upstreams = append(c.Upstreams, UpstreamConfig{URL: url})
	}
}

func (u UpstreamConfig) catchAll() bool { return len(u.Models) == 0 || slices.Contains(u.Models, "*") }
