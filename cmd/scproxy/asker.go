package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/registry"
	"github.com/scproxy/scproxy/proxy"
)

// inProcessClient returns a client whose calls go through p with OPENAI_API_KEY.
func inProcessClient(p *proxy.Proxy) openai.Client {
	const anywhere = "https://scproxy.invalid/v1/" // the engine puts the upstream's in its place
	return newClient(p, anywhere, os.Getenv("OPENAI_API_KEY"))
}

// newClient returns a client that does not retry, because the engine does.
func newClient(via http.RoundTripper, baseURL, key string) openai.Client {
	return openai.NewClient(
		option.WithHTTPClient(&http.Client{
			Transport:     via,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
		option.WithBaseURL(baseURL),
		option.WithAPIKey(key),
		option.WithAdminAPIKey(""), // or, with no other key, the SDK would send OPENAI_ADMIN_KEY
		option.WithMaxRetries(0))
}

// An asker puts questions to one model through the proxy.
type asker struct {
	client     openai.Client
	api, model string
}

type prompt struct {
	system, question string
	images           []string // URLs
}

// A reply is what came of a vote. A failed one can still have a verdict.
type reply struct {
	dialect.Sample // the one returned
	verdict        proxy.Verdict
	header         http.Header
}

// A callError is an error response, from the upstream or the proxy.
type callError struct {
	status int
	*dialect.Problem
}

func (e *callError) Error() string {
	const longest = 500 // a gateway may send a whole page
	message := strings.Join(strings.Fields(cmp.Or(e.Message, http.StatusText(e.status))), " ")
	return printable(fmt.Sprintf("HTTP %d: %.*s", e.status, longest, message))
}

// ask holds the vote that the header value describes.
func (a asker) ask(ctx context.Context, p prompt, header string, options ...option.RequestOption) (reply, error) {
	path, params := "chat/completions", json.Marshaler(p.chat(a.model))
	if a.api == "responses" {
		path, params = "responses", p.responses(a.model)
	}
	body, err := params.MarshalJSON()
	if err != nil {
		return reply{}, err
	}
	// The response is read here because the SDK knows only OpenAI's shape of error.
	var resp *http.Response
	err = a.client.Post(ctx, path, body, &resp, append(options, option.WithHeader(proxy.Header, header))...)
	if resp == nil {
		return reply{}, cmp.Or(ctx.Err(), err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply{}, err
	}
	r, text := reply{header: resp.Header}, string(data)
	var voted bool
	if r.verdict, voted = proxy.VerdictOf(text); !voted && resp.StatusCode == http.StatusOK {
		r.verdict, _ = proxy.VerdictOfHeader(resp.Header) // a skipped vote leaves the body alone
	}
	if resp.StatusCode != http.StatusOK {
		return r, &callError{resp.StatusCode, dialect.ReadProblem(text)}
	}
	r.Sample, err = readSample(path, string(body), text)
	return r, err
}

func readSample(path, requestBody, responseBody string) (dialect.Sample, error) {
	request, err := dialect.Parse(registry.For("/"+path, nil), requestBody)
	if err != nil {
		return dialect.Sample{}, err
	}
	response := request.Read(responseBody)
	if problem, ok := errors.AsType[*dialect.Problem](response.Err); ok {
		return dialect.Sample{}, &callError{problem.Status(), problem}
	}
	if response.Err != nil {
		return dialect.Sample{}, response.Err
	}
	return response.Samples[0], nil
}

// Text is sent as a plain string where it can be, since some servers take no list of parts.
func (p prompt) chat(model string) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: model}
	if p.system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(p.system))
	}
	message := openai.UserMessage(p.question)
	if len(p.images) > 0 {
		parts := []openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(p.question)}
		for _, url := range p.images {
			parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: url}))
		}
		message = openai.UserMessage(parts)
	}
	params.Messages = append(params.Messages, message)
	return params
}

func (p prompt) responses(model string) responses.ResponseNewParams {
	params := responses.ResponseNewParams{Model: model, Store: openai.Bool(false)}
	if p.system != "" {
		params.Instructions = openai.String(p.system)
	}
	if len(p.images) == 0 {
		params.Input.OfString = openai.String(p.question)
		return params
	}
	parts := responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(p.question)}
	for _, url := range p.images {
		image := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
		image.OfInputImage.ImageURL = openai.String(url)
		parts = append(parts, image)
	}
	params.Input.OfInputItemList = responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleUser)}
	return params
}
