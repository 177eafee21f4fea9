package proxy

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// A route is what the proxy makes of a request's method and path.
type route struct {
	// dialect is nil where there can be no vote.
	dialect dialect.Dialect
	// generates is set where a model's output is paid for in tokens.
	generates bool
	// mayNameModel is set where the body is worth reading for a model.
	mayNameModel bool
}

func routeOf(req *http.Request) route {
	clean := lenientPath(req.URL.Path)
	d := registry.For(clean, req.Header)
	if req.Method != http.MethodPost {
		return route{generates: d != nil && upgrades(req)}
	}
	generates := strings.HasSuffix(clean, "/completions") || strings.HasSuffix(clean, "/responses/compact") || d != nil
	return route{d, generates, generates || strings.HasSuffix(clean, "/embeddings") ||
		strings.Contains(strings.ToLower(req.Header.Get("Content-Type")), "json")}
}

func (r route) name() string {
	if r.dialect == nil {
		return "other"
	}
	return r.dialect.Name()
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

func upgrades(req *http.Request) bool { return req.Header["Upgrade"] != nil }

// modelInURL returns the model of /models/NAME or of /realtime?model=NAME.
func modelInURL(u *url.URL) string {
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
