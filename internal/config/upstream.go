package config

import (
	"cmp"
	"net/url"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

const defaultUpstream = "https://api.openai.com/v1"

func readUpstreams(c *validator, s *Settings) {
	configs := s.Upstreams
	if len(configs) == 0 {
		configs = []UpstreamConfig{{}}
	}
	for i, u := range configs {
		key := entry("upstream", i)
		c.require(i == 0 || !configs[i-1].catchAll(), key,
			"would never be used, because the upstream before it takes every model: give that one a models list, or put it last")
		s.Endpoints = append(s.Endpoints, readUpstream(c, key, u, len(configs) == 1))
	}
	if s.Judge.Model != "" {
		c.require(upstream.Route(s.Endpoints, s.Judge.Model) != nil, "judge.model", "no upstream serves %q", s.Judge.Model)
	}
}

func readUpstream(c *validator, key string, u UpstreamConfig, only bool) *upstream.Endpoint {
	if u.URL == "" && u.catchAll() {
		u.URL = defaultUpstream
	}
	// The messages do not repeat the URL, which may hold a secret.
	base, err := url.Parse(u.URL)
	valid := err == nil && (base.Scheme == "http" || base.Scheme == "https") && base.Hostname() != "" && base.Fragment == ""
	c.require(valid, key+".url", "must be an http or https base URL, such as %q", defaultUpstream)
	c.require(!valid || base.User == nil, key+".url", "must not hold a user or password: use api_key_env")
	c.require(!slices.Contains(u.Models, ""), key+".models", "has an empty pattern")
	c.require(u.Models == nil || len(u.Models) > 0, key+".models", `is empty: list some patterns, or "*" for every model`)
	c.require(u.APIKeyHeader == "" || httpguts.ValidHeaderFieldName(u.APIKeyHeader), key+".api_key_header", "is not a header name")
	c.require(u.RequestsPerMinute >= 0, key+".requests_per_minute", "must not be negative")
	c.require(u.TokensPerMinute >= 0, key+".tokens_per_minute", "must not be negative")
	c.require(u.MaxConcurrent >= 0, key+".max_concurrent", "must not be negative")
	c.require(u.MaxWaiting >= 0, key+".max_waiting", "must not be negative")
	c.require(u.APIKey == "" || u.APIKeyEnv == "", key+".api_key_env", "cannot be set together with APIKey")
	e := &upstream.Endpoint{
		URL:         base,
		Models:      u.Models,
		Key:         cmp.Or(u.APIKey, c.secret(key+".api_key_env", u.APIKeyEnv)),
		KeyHeader:   u.APIKeyHeader,
		ForwardKey:  only || u.catchAll(),
		NativeN:     u.NativeN,
		PromptCache: u.PromptCache,
		Rates: ratelimit.Rates{
			RequestsPerMinute: u.RequestsPerMinute, TokensPerMinute: u.TokensPerMinute,
			MaxConcurrent: u.MaxConcurrent, MaxWaiting: u.MaxWaiting,
		},
	}
	if len(u.Models) == 0 {
		e.Models = []string{"*"}
	}
	if u.ForwardKey != nil {
		e.ForwardKey = *u.ForwardKey
		c.require(!e.ForwardKey || e.Key == "", key+".forward_key", "cannot be true together with api_key_env")
	}
	return e
}
