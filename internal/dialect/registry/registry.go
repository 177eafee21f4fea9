// Package registry says which API a route belongs to.
//
// Paths are matched by their end, since providers put their own prefixes before
// them. The caller first cleans a path and puts it in lower case.
package registry

import (
	"net/http"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/chat"
	"github.com/scproxy/scproxy/internal/dialect/messages"
	"github.com/scproxy/scproxy/internal/dialect/openai"
	"github.com/scproxy/scproxy/internal/dialect/responses"
)

// For returns the dialect that is spoken on a POST to path, or nil.
func For(path string, h http.Header) dialect.Dialect {
	switch {
	case strings.HasSuffix(path, "/responses"):
		return responses.Dialect{}
	case strings.HasSuffix(path, "/chat/completions"):
		return chat.Dialect{}
	case strings.HasSuffix(path, "/v1/messages"), strings.HasSuffix(path, "/messages") && h.Get(messages.VersionHeader) != "":
		return messages.Dialect{}
	}
	return nil
}

// ProviderFor returns the conventions of any route. They are OpenAI's unless
// the route belongs to another vendor's dialect.
func ProviderFor(path string, h http.Header) dialect.Provider {
	if d := For(path, h); d != nil {
		return d
	}
	if base, _, found := strings.Cut(path, "/messages/"); found && For(base+"/messages", h) != nil {
		return messages.API{} // count_tokens and batches
	}
	return openai.API{}
}

// unvotable has the endings of the generation routes that have no dialect.
var unvotable = []string{
	"/completions", "/v1/complete", // OpenAI, Anthropic
	":generatecontent", ":streamgeneratecontent", ":rawpredict", ":streamrawpredict", "/interactions", // Google
	"/api/chat", "/api/generate", // Ollama
	"/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream", // Bedrock
	"/v1/chat", "/v2/chat", "/v1/generate", // Cohere
	"/completion", "/infill", "/generate", "/generate_stream", // llama.cpp, TGI and SGLang
}

// Unvotable reports whether a POST to path has a model generate text, in an API
// that cannot be voted on.
func Unvotable(path string, h http.Header) bool {
	path = strings.ToLower(path)
	return For(path, h) == nil && slices.ContainsFunc(unvotable, func(ending string) bool { return strings.HasSuffix(path, ending) })
}
