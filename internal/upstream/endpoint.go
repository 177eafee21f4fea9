// Package upstream calls the providers.
//
// An [Endpoint] is a configured provider. A [Link] is one request addressed to
// it, with the credentials that may go there. Over a link, a call is either
// forwarded once, as it is, or made as a [Job]: one sample of a vote, paced by
// the rate limits, retried, and fitted to what the model accepts.
package upstream

import (
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/match"

	"github.com/scproxy/scproxy/limits/ratelimit"
)

const (
	openAIHost    = "api.openai.com"
	anthropicHost = "api.anthropic.com"
)

// An Endpoint is a provider's API.
type Endpoint struct {
	URL *url.URL
	// Models are patterns, in which * stands for any text.
	Models []string
	// Key, if set, is sent in KeyHeader in place of the caller's credentials.
	Key, KeyHeader string
	// ForwardKey lets the caller's credentials through when no key is held.
	ForwardKey bool
	// NativeN says whether one chat call may ask for several samples. When
	// nil, only OpenAI is asked.
	NativeN *bool
	// PromptCache says whether samples should share one cached prompt. When nil,
	// they do at OpenAI and Anthropic.
	PromptCache *bool
	Rates       ratelimit.Rates
	Limiter     *ratelimit.Limiter
	// OmitsCost is set while the endpoint's usage reports are known to have no cost in them.
	OmitsCost atomic.Bool
}

// CatchAll reports whether the endpoint takes every model.
func (e *Endpoint) CatchAll() bool { return slices.Contains(e.Models, "*") }

// Route returns the first endpoint that serves the model, or nil. A call with
// no model goes to the catch-all.
func Route(endpoints []*Endpoint, model string) *Endpoint {
	for _, e := range endpoints {
		if e.CatchAll() || model != "" && matchesAny(model, e.Models) {
			return e
		}
	}
	return nil
}

func matchesAny(text string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(text, pattern) })
}

// locate moves a request's URL under the endpoint's, whose path stands in for a
// leading /v1. The rest keeps its escaping.
func (e *Endpoint) locate(u *url.URL) {
	u.Scheme, u.Host = e.URL.Scheme, e.URL.Host
	if base := strings.TrimSuffix(e.URL.Path, "/"); base != "" && (base != "/v1" || !versioned(u.Path)) {
		escaped := u.EscapedPath()
		if versioned(escaped) {
			u.Path, escaped = u.Path[len("/v1"):], escaped[len("/v1"):]
		}
		u.Path, u.RawPath = base+u.Path, strings.TrimSuffix(e.URL.EscapedPath(), "/")+escaped
	}
	if e.URL.RawQuery != "" {
		own := e.URL.Query()
		u.RawQuery = strings.TrimSuffix(e.URL.RawQuery+"&"+without(u.RawQuery, own.Has), "&")
	}
}

func versioned(path string) bool { return path == "/v1" || strings.HasPrefix(path, "/v1/") }

// without removes parameters from a query and leaves the rest as written.
func without(query string, unwanted func(name string) bool) string {
	if query == "" {
		return ""
	}
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return unwanted(name)
	}), "&")
}
