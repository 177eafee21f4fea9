package dialect

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// MaxModelName is the longest model name, in bytes, that a request may have.
const MaxModelName = 512

// A Request is a caller's generation request. It is never modified.
type Request struct {
	Dialect Dialect
	Model   string
	Stream  bool
	// MaxOutputTokens is 0 when the request sets no limit.
	MaxOutputTokens int
	Traits

	body         jsonedit.Object
	promptTokens int
}

// Traits are the facts about a request that each API states in its own way.
type Traits struct {
	// Effort is the reasoning effort asked for, if any.
	Effort string
	// TakesN reports whether one call can return several samples.
	TakesN bool
	// HidesUsage is set for a stream that will not report its usage unless
	// [Variation.Usage] asks for it.
	HidesUsage bool
	// Follows is the id of the stored response that this one continues.
	Follows string
	// Prefill is the start of the reply, where the request writes that itself.
	Prefill string
}

// Parse reads a request's body. It refuses whatever a server might read
// differently, since the proxy's limits would then not hold.
func Parse(d Dialect, body string) (*Request, error) {
	o, err := parseBody(body)
	if err != nil {
		return nil, err
	}
	seen, guarded := map[string]bool{}, d.Guarded()
	for key := range o.Names {
		if seen[key] {
			return nil, fmt.Errorf("the body has the key %.60q twice", key)
		}
		seen[key] = true
		for _, name := range guarded {
			if key != name && strings.EqualFold(key, name) {
				return nil, fmt.Errorf("the body has the key %q, which some servers read as %q: write it that way", key, name)
			}
		}
	}
	return newRequest(d, o), nil
}

func newRequest(d Dialect, o jsonedit.Object) *Request {
	return &Request{
		Dialect:         d,
		Model:           o.Get("model").Text(),
		Stream:          o.Get("stream") == "true",
		MaxOutputTokens: maxOutputTokens(o),
		Traits:          d.Describe(o),
		body:            o,
		promptTokens:    promptTokens(o.String()),
	}
}

// A Summary is what routing and accounting need to know of any JSON request.
type Summary struct {
	Model                         string
	PromptTokens, MaxOutputTokens int
	Background                    bool
}

// Summarize reads a request that is to be passed on as it is, so unlike [Parse]
// it takes any JSON object.
func Summarize(body string) (Summary, error) {
	o, err := parseBody(body)
	if err != nil {
		return Summary{}, err
	}
	return Summary{o.Get("model").Text(), promptTokens(body), maxOutputTokens(o), InBackground(o)}, nil
}

func parseBody(body string) (jsonedit.Object, error) {
	o, err := jsonedit.Parse(body)
	switch {
	case err != nil:
		return jsonedit.Object{}, fmt.Errorf("the body must be one JSON object, but %w", err)
	case len(o.Get("model")) > MaxModelName+len(`""`):
		return jsonedit.Object{}, fmt.Errorf("the model's name is longer than %d bytes", MaxModelName)
	}
	return o, nil
}

func maxOutputTokens(o jsonedit.Object) int {
	return cmp.Or(o.Get("max_output_tokens").Count(), o.Get("max_completion_tokens").Count(), o.Get("max_tokens").Count())
}

// InBackground reports whether a request is answered before its output exists.
func InBackground(body jsonedit.Object) bool {
	return body.Has("background") && body.Get("background") != "false"
}

// Body returns the request as the caller sent it.
func (r *Request) Body() string { return r.body.String() }

// Get returns a top-level parameter.
func (r *Request) Get(name string) jsonedit.Value { return r.body.Get(name) }

// Has reports whether the request sets a top-level parameter.
func (r *Request) Has(name string) bool { return r.body.Has(name) }

// Greedy reports whether the request asks for temperature 0.
func (r *Request) Greedy() bool {
	temperature, ok := r.Get("temperature").Number()
	return ok && temperature == 0
}

// HasTools reports whether the model may answer with a tool call.
func (r *Request) HasTools() bool { return r.Dialect.HasTools(r.body) }

// PromptTokens estimates the size of the prompt.
func (r *Request) PromptTokens() int { return r.promptTokens }

// CheckRepeatable says why the request must not be run several times, or
// returns nil. allowedTools lists the types of hosted tool that may be.
func (r *Request) CheckRepeatable(allowedTools []string) error {
	return r.Dialect.CheckRepeatable(r.body, allowedTools)
}

// HostedToolError is why a request with that type of tool is not repeatable.
func HostedToolError(kind string) error {
	return fmt.Errorf("the upstream would run the %.60q tool for each sample, and vote.allow_tools does not list it", kind)
}

// CheckPromptEdit says why a reply of this model to an edited prompt would
// break the conversation, or returns nil. Any variation with an Instruction or
// a Hint edits the prompt.
func (r *Request) CheckPromptEdit(model string) error {
	return r.Dialect.CheckPromptEdit(r.body, model)
}

// Unsupported lists the parameters that the API is known to refuse in this
// request, given its headers and the model that it is sent to.
func (r *Request) Unsupported(model string, h http.Header) []string {
	return r.Dialect.Unsupported(r.body, model, r.Dialect.Version(h))
}

// Prompt returns what a judge needs to know of the request.
func (r *Request) Prompt() Prompt { return r.Dialect.Prompt(r.body) }

// Ask returns a new request that has only p's System and Question. It has this
// request's API, model, streaming and privacy settings, and is not stored.
func (r *Request) Ask(p Prompt) *Request {
	return newRequest(r.Dialect, jsonedit.Index(jsonedit.Value(r.Dialect.Ask(r.body, p).String())))
}

// NewReader returns a reader for one response to a variation of the request.
// It calls claim before it holds more memory, and with a negative number when
// it holds less.
func (r *Request) NewReader(claim func(bytes int) error) *Reader {
	reply := &Reply{body: store{claim: claim}}
	reply.decoder = r.Dialect.NewDecoder(r, reply)
	return &Reader{reply: reply}
}

// Read reads a response that is already in memory.
func (r *Request) Read(body string) *Reply {
	reader := r.NewReader(func(int) error { return nil })
	_, _ = reader.WriteString(body) // Finish reports the error
	return reader.Finish()
}
