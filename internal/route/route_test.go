package route

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
)

// sharedPaths says again, as an upstream would see it, what every tenant may GET.
var sharedPaths = regexp.MustCompile(`(?s)^(/(api|openai|v[0-9][^/]*|deployments/[^/]+))*/(models(/.+)?|responses/.+)$`)

func FuzzTenantRoutes(f *testing.F) {
	for _, seed := range []string{"/v1/models", "/v1/models/../files", "/openai/deployments/d/responses/r", "/v1/responses/..;/files"} {
		f.Add(seed, "GET /v1/files")
	}
	f.Fuzz(func(t *testing.T, target, rule string) {
		req := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/" + strings.TrimPrefix(target, "/")}}
		if Allowed(req, nil) {
			if resolved := path.Clean(req.URL.Path); !sharedPaths.MatchString(resolved) || lenientPath(resolved) != strings.ToLower(resolved) {
				t.Errorf("%q is allowed", target)
			}
		}
		rules, err := ParseRules(rule)
		if err == nil && Allowed(req, nil) && !Allowed(req, rules) {
			t.Errorf("the route %q takes %q away", rule, target)
		}
	})
}

func FuzzGenerationIsRecognisedUnderAnyPrefix(f *testing.F) {
	f.Add("/v1;a")
	f.Add(`/..\x`)
	f.Fuzz(func(t *testing.T, prefix string) {
		for _, end := range []string{"/responses", "/chat/completions"} {
			if r := Of(&http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/" + prefix + end}}); r.Dialect == nil || !r.Generates {
				t.Errorf("%q is not taken for generation", prefix+end)
			}
		}
	})
}

func TestCompactionIsCountedButTakesNoHeader(t *testing.T) {
	r := Of(&http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/v1/responses/compact"}})
	if !r.Generates || r.Answers {
		t.Errorf("got %+v", r)
	}
}
