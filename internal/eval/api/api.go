// Package api writes the requests that the ask, eval and demo commands send.
package api

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// DefaultMaxTokens is the output limit on Messages, where a request must have one.
const DefaultMaxTokens = 4096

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

// Path returns the API's route, under a base URL that ends in /v1.
func (a API) Path() string {
	if a == Chat {
		return "/chat/completions"
	}
	return "/" + string(a)
}

// Conversation returns the name of the member that holds the messages.
func (a API) Conversation() string {
	if a == Responses {
		return "input"
	}
	return "messages"
}

// OutputLimit returns the name of the member that limits the output tokens.
func (a API) OutputLimit() string {
	switch a {
	case Chat:
		return "max_completion_tokens"
	case Responses:
		return "max_output_tokens"
	}
	return "max_tokens"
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

// WithLimit gives a request that has no limit on its output tokens this one. With 0,
// only a Messages request gets one.
func (r Request) WithLimit(tokens int) Request {
	if r.API == Messages {
		tokens = cmp.Or(tokens, DefaultMaxTokens)
	}
	body := jsonedit.Index(jsonedit.Value(r.Body))
	if tokens > 0 && !slices.ContainsFunc(All, func(a API) bool { return body.Has(a.OutputLimit()) }) {
		r.Body = body.Edit(jsonedit.Set(r.API.OutputLimit(), strconv.Itoa(tokens))).String()
	}
	return r
}

// A Prompt is a single question.
type Prompt struct {
	System, Question string
	Images           []string // URLs, which may be data URLs
}

// Request writes the prompt as a call to a model.
func (a API) Request(model string, p Prompt) Request {
	switch a {
	case Responses:
		return Request{a, responsesBody(model, p)}
	case Messages:
		return Request{a, messagesBody(model, p)}
	}
	return Request{a, chatBody(model, p)}
}

type message struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
}

// A part is a piece of a message, in any of the APIs.
type part struct {
	Type     string          `json:"type"`
	Text     string          `json:"text,omitempty"`
	ImageURL json.RawMessage `json:"image_url,omitempty"`
	Detail   string          `json:"detail,omitempty"`
	Source   *imageSource    `json:"source,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	URL       string `json:"url,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Data      string `json:"data,omitempty"`
}

// content is a plain string unless there are images, since some servers take no list of parts.
func (p Prompt) content(textType string, image func(url string) part) json.RawMessage {
	if len(p.Images) == 0 {
		return encode(p.Question)
	}
	parts := []part{{Type: textType, Text: p.Question}}
	for _, url := range p.Images {
		parts = append(parts, image(url))
	}
	return encode(parts)
}

func chatBody(model string, p Prompt) string {
	var messages []message
	if p.System != "" {
		messages = append(messages, message{"system", encode(p.System)})
	}
	content := p.content("text", func(url string) part {
		return part{Type: "image_url", ImageURL: encode(map[string]string{"url": url})}
	})
	return string(encode(struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
	}{model, append(messages, message{"user", content})}))
}

func responsesBody(model string, p Prompt) string {
	input := p.content("input_text", func(url string) part {
		return part{Type: "input_image", ImageURL: encode(url), Detail: "auto"}
	})
	if len(p.Images) > 0 {
		input = encode([]message{{"user", input}})
	}
	return string(encode(struct {
		Model        string          `json:"model"`
		Instructions string          `json:"instructions,omitempty"`
		Input        json.RawMessage `json:"input"`
		Store        bool            `json:"store"`
	}{Model: model, Instructions: p.System, Input: input}))
}

func messagesBody(model string, p Prompt) string {
	content := p.content("text", func(url string) part {
		source := imageSource{Type: "url", URL: url}
		if header, data, _ := strings.Cut(url, ";base64,"); strings.HasPrefix(header, "data:") {
			source = imageSource{Type: "base64", MediaType: strings.TrimPrefix(header, "data:"), Data: data}
		}
		return part{Type: "image", Source: &source}
	})
	return string(encode(struct {
		Model    string    `json:"model"`
		System   string    `json:"system,omitempty"`
		Messages []message `json:"messages"`
	}{model, p.System, []message{{"user", content}}}))
}

// encode writes a value that cannot fail to encode, and leaves <tags> readable.
func encode[T any](v T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return json.RawMessage(strings.TrimSuffix(out.String(), "\n"))
}
