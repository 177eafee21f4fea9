// Package api writes the requests that the ask, eval and demo commands send.
package api

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// DefaultMaxTokens is the output limit on Messages, where a request must have one.
const DefaultMaxTokens = 4096

// JSONString matches a string in a request's body, with its quotes.
var JSONString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// An API is one of the generation APIs. Its name is part of a saved sample's key.
type API string

// The APIs.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Messages  API = "messages"
)

// All lists the APIs.
var All = []API{Chat, Responses, Messages}

var names = map[API]struct{ path, conversation, outputLimit, textPart string }{
	Chat:      {"/chat/completions", "messages", "max_completion_tokens", "text"},
	Responses: {"/responses", "input", "max_output_tokens", "input_text"},
	Messages:  {"/messages", "messages", "max_tokens", "text"},
}

// OfModel returns the only API on which a model's own provider serves it, or "" if there is a choice.
func OfModel(model string) API {
	if strings.HasPrefix(model, "claude-") {
		return Messages
	}
	return ""
}

// Path returns the API's route, under a base URL that ends in /v1.
func (a API) Path() string { return names[a].path }

// Conversation returns the name of the member that holds the messages.
func (a API) Conversation() string { return names[a].conversation }

// Request writes a call that puts one question to a model. The images are URLs, which may be data URLs.
func (a API) Request(model, question string, images ...string) Request {
	content := jsonedit.Quote(question) // some servers take no list of parts
	if len(images) > 0 {
		parts := []string{fmt.Sprintf(`{"type":%q,"text":%s}`, names[a].textPart, content)}
		for _, url := range images {
			parts = append(parts, a.imagePart(url))
		}
		content = "[" + strings.Join(parts, ",") + "]"
	}
	if a != Responses || len(images) > 0 {
		content = `[{"role":"user","content":` + content + "}]"
	}
	if a == Responses {
		return Request{a, fmt.Sprintf(`{"model":%s,"input":%s,"store":false}`, jsonedit.Quote(model), content)}
	}
	return Request{a, fmt.Sprintf(`{"model":%s,"messages":%s}`, jsonedit.Quote(model), content)}
}

func (a API) imagePart(url string) string {
	header, data, _ := strings.Cut(url, ";base64,")
	switch mediaType, inline := strings.CutPrefix(header, "data:"); {
	case a == Chat:
		return fmt.Sprintf(`{"type":"image_url","image_url":{"url":%s}}`, jsonedit.Quote(url))
	case a == Responses:
		return fmt.Sprintf(`{"type":"input_image","image_url":%s,"detail":"auto"}`, jsonedit.Quote(url))
	case inline:
		return fmt.Sprintf(`{"type":"image","source":{"type":"base64","media_type":%s,"data":%s}}`, jsonedit.Quote(mediaType), jsonedit.Quote(data))
	}
	return fmt.Sprintf(`{"type":"image","source":{"type":"url","url":%s}}`, jsonedit.Quote(url))
}

// A Request is the JSON body of a call, and the API that it is written for.
type Request struct {
	API  API
	Body string
}

// Parse reads the request as the proxy will.
func (r Request) Parse() (*dialect.Request, error) {
	return dialect.Parse(registry.For("/v1"+r.API.Path(), nil), r.Body)
}

// Vary returns the request with a variation applied. One that does not
// parse stays as it is, and fails when it is parsed or sent.
func (r Request) Vary(v dialect.Variation) Request {
	if parsed, err := r.Parse(); err == nil {
		r.Body = parsed.Vary(v).String()
	}
	return r
}

// WithLimit gives a request that has no limit on its output tokens this one. With 0,
// only a Messages request gets one.
func (r Request) WithLimit(tokens int) Request {
	if r.API == Messages {
		tokens = cmp.Or(tokens, DefaultMaxTokens)
	}
	body := jsonedit.Index(jsonedit.Value(r.Body))
	if tokens > 0 && !slices.ContainsFunc(All, func(a API) bool { return body.Has(names[a].outputLimit) }) {
		r.Body = body.Edit(jsonedit.Set(names[r.API].outputLimit, strconv.Itoa(tokens))).String()
	}
	return r
}
