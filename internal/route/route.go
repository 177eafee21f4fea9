// Package route classifies requests by method and path, and says which paths a
// tenant may use.
package route

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// A Route is the kind of call that a request makes.
type Route struct {
	// Dialect is nil where there can be no vote.
	Dialect dialect.Dialect
	// Provider says how keys are sent and errors are shaped.
	Provider dialect.Provider
	// Generates is set where a model writes text. Budgets count these calls.
	Generates bool
	// Answers is set where that text is a reply to the caller. Elsewhere the header is ignored.
	Answers bool
	// UsesTokens is set where a call counts against a rate limit in tokens.
	UsesTokens bool
	// MayNameModel is set where the body is worth reading for a model.
	MayNameModel bool
}

// Of classifies a request.
func Of(req *http.Request) Route {
	clean := lenientPath(req.URL.Path)
	d := registry.For(clean, req.Header)
	r := Route{Provider: registry.ProviderFor(clean, req.Header)}
	if req.Method != http.MethodPost {
		r.Answers = d != nil && Upgrades(req)
		r.Generates = r.Answers
		return r
	}
	r.Dialect, r.Answers = d, d != nil || registry.Unvotable(clean, req.Header)
	r.Generates = r.Answers || strings.HasSuffix(clean, "/responses/compact")
	r.UsesTokens = r.Generates || strings.HasSuffix(clean, "/embeddings")
	r.MayNameModel = r.UsesTokens || strings.Contains(strings.ToLower(req.Header.Get("Content-Type")), "json")
	return r
}

// Name labels the route in logs and metrics.
func (r Route) Name() string {
	if r.Dialect == nil {
		return "other"
	}
	return r.Dialect.Name()
}

// lenientPath reads a path as the most lenient server would, so that no other
// spelling of it gets round a token budget.
func lenientPath(p string) string {
	p = strings.ToLower(p)
	if strings.ContainsAny(p, "; \t\\") {
		segments := strings.Split(strings.ReplaceAll(p, `\`, "/"), "/")
		for i, segment := range segments {
			name, _, _ := strings.Cut(segment, ";")
			segments[i] = strings.TrimSpace(name)
		}
		p = strings.Join(segments, "/")
	}
	return path.Clean(p)
}

// Upgrades reports whether a request asks to switch protocol, as to a WebSocket.
func Upgrades(req *http.Request) bool { return req.Header["Upgrade"] != nil }

// ModelInURL returns the model of /models/NAME or of /realtime?model=NAME.
func ModelInURL(u *url.URL) string {
	model, ok := strings.CutPrefix(withoutPrefix(u.Path), "/models/")
	if !ok {
		model = u.Query().Get("model")
	}
	return model[:min(len(model), dialect.MaxModelName)]
}

// withoutPrefix removes what providers put before the API's own paths, such as
// /v1, /v1beta/openai and /openai/deployments/NAME.
func withoutPrefix(path string) string {
	for {
		segment, rest, more := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		switch {
		case !more:
			return path
		case segment == "deployments" && strings.Contains(rest, "/"):
			path = rest[strings.IndexByte(rest, '/'):]
		case segment == "api", segment == "openai", isVersion(segment),
			segment == "models" && (rest == "chat/completions" || rest == "embeddings"):
			path = path[len(path)-len(rest)-1:]
		default:
			return path
		}
	}
}

// isVersion reports whether a path's segment is like v1 or v1beta.
func isVersion(segment string) bool {
	return len(segment) > 1 && segment[0] == 'v' && '0' <= segment[1] && segment[1] <= '9'
}

// Deployment returns the name in an Azure path, which stands in for the model.
func Deployment(path string) string {
	_, rest, _ := strings.Cut(path, "/deployments/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// modelInPath matches the paths of Azure, Gemini and Bedrock.
var modelInPath = regexp.MustCompile(`/deployments/([^/]+)/|/models/([^/]+):\w+$|/model/(.+)/[^/]+$`)

// ModelInPath returns the model that a generation route names in its path, if any.
func ModelInPath(path string) string {
	if match := modelInPath.FindStringSubmatch(path); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}
