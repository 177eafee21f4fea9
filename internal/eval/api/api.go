// Package api writes the requests that the ask, eval and demo commands send.
package api

import (
	"encoding/json"
	"strings"
)

// An API is one of the generation APIs. Its name is part of a saved sample's key.
type API string

// The APIs.
const (
	Chat      API = "chat"
	Responses API = "responses"
)

// Path returns the API's route, under a base URL that ends in /v1.
func (a API) Path() string {
	if a == Chat {
		return "/chat/completions"
	}
	return "/" + string(a)
}

// A Request is the JSON body of a call, and the API that it is written for.
type Request struct {
	API  API
	Body string
}

// A Prompt is a single question.
type Prompt struct {
	System, Question string
	Images           []string // URLs, which may be data URLs
}

// Request writes the prompt as a call to a model.
func (a API) Request(model string, p Prompt) Request {
	if a == Responses {
		return Request{a, responsesBody(model, p)}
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

// encode writes a value that cannot fail to encode, and leaves <tags> readable.
func encode[T any](v T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return json.RawMessage(strings.TrimSuffix(out.String(), "\n"))
}
