package upstream

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// cacheSwitches are the request headers that turn on a gateway's response cache.
var cacheSwitches = []string{
	"X-Openrouter-Cache", "X-Openrouter-Cache-Ttl", "Helicone-Cache-Enabled",
	"Cf-Aig-Cache-Ttl", "Cf-Aig-Cache-Key", "Cf-Aig-Skip-Cache", "X-Portkey-Cache", "X-Bf-Cache-Key",
}

// BypassResponseCaches edits a request's headers so that gateways ask the model
// again. Samples that are replays of one response would agree for no reason.
func BypassResponseCaches(h http.Header) {
	// These two gateways keep the switch in their own settings, and heed no Cache-Control.
	var cloudflare, portkey bool
	for name := range h {
		cloudflare = cloudflare || strings.HasPrefix(name, "Cf-Aig-")
		portkey = portkey || strings.HasPrefix(name, "X-Portkey-")
	}
	for _, name := range cacheSwitches {
		delete(h, name)
	}
	if cloudflare {
		h.Set("Cf-Aig-Skip-Cache", "true")
	}
	if portkey {
		h.Set("X-Portkey-Cache-Force-Refresh", "true")
	}
	directives := "no-cache"
	if httpguts.HeaderValuesContainsToken(h["Cache-Control"], "no-store") {
		directives += ", no-store"
	}
	h.Set("Cache-Control", directives)
}

var saysHit = regexp.MustCompile(`(?i)(^|[^a-z])hit($|[^a-z])`)

// IsCacheHit reports whether a gateway says that it answered from its response cache.
func IsCacheHit(h http.Header) bool {
	for name, values := range h {
		if strings.Contains(name, "Cache") && !strings.Contains(name, "Prompt") && slices.ContainsFunc(values, saysHit.MatchString) {
			return true
		}
	}
	return h["X-Litellm-Cache-Key"] != nil // LiteLLM sends it only with a hit
}
