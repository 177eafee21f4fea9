// Package dialect lets the rest of the proxy treat every generation API alike.
// It has the [Dialect] interface and the types that all APIs share. The
// subpackages chat, responses and messages implement it, and registry lists them.
//
// A vote parses the caller's [Request] once, and has it [Request.Vary] a body
// for each sample. A [Reader] turns each response into a [Reply] as it arrives,
// and the winner's [Reply.Response] goes to the client. Bodies are read in place
// and edited by splicing, so unknown fields survive and all samples share one
// copy of the prompt.
package dialect

import (
	"io"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/sse"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

// A Body is an HTTP body in pieces, most of them slices of another body.
type Body = jsonedit.Body

// A Provider is what all routes of one vendor's API have in common.
type Provider interface {
	// Vendor is the name that traces give the API's maker, such as "openai".
	Vendor() string
	// CallerKey returns the key that the provider would know the caller by.
	CallerKey(http.Header) string
	// KeyHeader names the header for a key that the proxy holds. In
	// Authorization, the key is a bearer token.
	KeyHeader() string
	// RateLimits reads a response's rate-limit headers.
	RateLimits(http.Header) (requests, tokens ratelimit.Quota)
	// ErrorBody returns an error of the proxy's own in the provider's shape.
	ErrorBody(status int, code, message string) string
}

// A Dialect is a generation API that can be voted on. The methods that take a
// body are called through [Request], and are documented there.
type Dialect interface {
	Provider
	// Name is "responses", "chat" or "messages".
	Name() string
	// Version returns the API version that a request's headers ask for, if any.
	Version(http.Header) string
	// Guarded lists the parameters that decide whether and how a request is
	// sampled, and what it may cost.
	Guarded() []string
	// KeepAlive returns what to send on a stream that has nothing to say yet.
	KeepAlive() string
	// ErrorEvent wraps an error body as the last event of a stream.
	ErrorEvent(body jsonedit.Value) string

	Describe(body jsonedit.Object) Traits
	HasTools(body jsonedit.Object) bool
	CheckRepeatable(body jsonedit.Object, allowedTools []string) error
	CheckPromptEdit(body jsonedit.Object, model string) error
	Unsupported(body jsonedit.Object, model, version string) []string
	Prompt(body jsonedit.Object) Prompt
	Ask(body jsonedit.Object, p Prompt) Body
	// Prewarm returns the changes that make a request only fill the prompt
	// cache, or nil if the model or the API has no such request.
	Prewarm(body jsonedit.Object, model string) []jsonedit.Change
	// Vary returns the changes for a variation's Instruction, Hint, Cache and Usage.
	Vary(body jsonedit.Object, v Variation) []jsonedit.Change

	// NewDecoder returns a decoder that fills in reply.
	NewDecoder(r *Request, reply *Reply) Decoder
}

// A Decoder reads one response, either whole or event by event, and later edits
// it for the client. The text that it is given is overwritten after each call,
// so it must copy what it keeps, or pass it through [Reply.Keep].
type Decoder interface {
	ReadWhole(body jsonedit.Object)
	ReadEvent(e sse.Event)
	// Finish is called once nothing more will be read.
	Finish()

	// EditWhole returns the changes that make a whole response the winner.
	EditWhole(body jsonedit.Object, w Winner) []jsonedit.Change
	// EditStream does so for a stream. It returns an editor for [sse.Edit], to be
	// called on each event that starts at the offset from or later.
	EditStream(w Winner) (from int, edit func(sse.Event) (Body, bool))
}

// A UsageAsker is a Dialect whose streams report their usage only on request.
type UsageAsker interface {
	// AskForUsage returns the body with usage asked for and every other byte as
	// it was. It returns false unless the body is a JSON object that asks for a
	// stream without usage.
	AskForUsage(body string) (Body, bool)
	// HideUsage removes from an uncompressed stream what asking added to it. It
	// passes each event on as soon as that is complete.
	HideUsage(stream io.Reader) io.Reader
}
