package registry_test

import (
	"net/http"
	"testing"

	"github.com/scproxy/scproxy/internal/dialect/registry"
)

func TestRoutes(t *testing.T) {
	const bearer, anthropic = "Authorization", "X-Api-Key"
	for _, c := range []struct{ path, version, kind, keyHeader string }{
		{"/v1/responses", "", "responses", bearer},
		{"/openai/deployments/d/chat/completions", "2023-06-01", "chat", bearer},
		{"/v1/messages", "", "messages", anthropic},
		{"/claude/messages", "2023-06-01", "messages", anthropic},
		{"/v1/messages/count_tokens", "", "other", anthropic},
		{"/v1/threads/t/messages", "", "other", bearer},
		{"/v1/myresponses", "", "other", bearer},
		{"/v1/embeddings", "2023-06-01", "other", bearer},
		{"/v1/responses/compact", "", "other", bearer},
		{"/v1/completions", "", "unvotable", bearer},
		{"/v1beta/models/m:streamGenerateContent", "", "unvotable", bearer},
		{"/model/m/converse", "", "unvotable", bearer},
		{"/api/chat", "", "unvotable", bearer},
	} {
		h, kind := http.Header{"Anthropic-Version": {c.version}}, "other"
		if d := registry.For(c.path, h); d != nil {
			kind = d.Name()
		}
		if registry.Unvotable(c.path, h) {
			kind = "unvotable"
		}
		if keyHeader := registry.ProviderFor(c.path, h).KeyHeader(); kind != c.kind || keyHeader != c.keyHeader {
			t.Errorf("%s: got %s and %s", c.path, kind, keyHeader)
		}
	}
}
