package route

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// A Rule lets a tenant use some paths. Its method is empty for any.
type Rule struct{ method, pattern string }

// sharedRoutes cannot reach anything that another tenant has stored, short of
// knowing its id.
var sharedRoutes = []Rule{
	{http.MethodPost, "/responses"}, {http.MethodPost, "/chat/completions"},
	{http.MethodPost, "/completions"}, {http.MethodPost, "/embeddings"},
	{http.MethodPost, "/messages"}, {http.MethodPost, "/messages/count_tokens"},
	{http.MethodGet, "/models"}, {http.MethodGet, "/models/?*"},
	{http.MethodGet, "/responses/?*"}, {http.MethodPost, "/responses/?*"}, {http.MethodDelete, "/responses/?*"},
}

// overrideHeaders make some gateways serve another method or path than the request's own.
var overrideHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url"}

// ParseRules reads one of a tenant's routes, as rules for the path and for all that is below it.
func ParseRules(text string) ([]Rule, error) {
	var method string
	words := strings.Fields(text)
	if len(words) == 2 {
		method, words = strings.ToUpper(words[0]), words[1:]
	}
	if len(words) != 1 || words[0] != "*" && words[0][0] != '/' || strings.ContainsAny(words[0], "?{}") ||
		!slices.Contains([]string{"", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}, method) {
		return nil, fmt.Errorf(`%q is not a route, such as "/v1/files", "POST /v1/audio" or "GET /v1/files/*/content"`, text)
	}
	pattern := strings.TrimRight(withoutPrefix(strings.TrimRight(words[0], "/")+"/"), "/")
	return []Rule{{method, pattern}, {method, pattern + "/*"}}, nil
}

// Allowed reports whether a tenant with these rules may make a request on a key that the proxy holds.
func Allowed(req *http.Request, rules []Rule) bool {
	target, ok := plainTarget(req)
	allows := func(r Rule) bool {
		return (r.method == "" || r.method == req.Method) && match.Match(target, r.pattern)
	}
	return ok && (slices.ContainsFunc(sharedRoutes, allows) || slices.ContainsFunc(rules, allows))
}

// OpensSocket reports whether a request asks for Responses over a WebSocket. A
// server without that may take it for a request to list everyone's responses.
func OpensSocket(req *http.Request) bool {
	target, ok := plainTarget(req)
	return ok && target == "/responses" && req.Method == http.MethodGet && Upgrades(req)
}

// plainTarget returns a request's path without a provider's prefix, or false if
// an upstream might resolve the request into another.
func plainTarget(req *http.Request) (string, bool) {
	full := strings.TrimSuffix(req.URL.Path, "/")
	plain := path.Clean(full) == full &&
		!strings.ContainsFunc(full, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`%;?#\`, r) }) &&
		!slices.ContainsFunc(overrideHeaders, func(name string) bool { return req.Header[name] != nil })
	return withoutPrefix(full), plain
}
