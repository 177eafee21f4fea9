package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/proxy"
)

// anthropicVersion is the oldest version of the Messages API. Every server has it, and it still takes a temperature.
const anthropicVersion = "2023-06-01"

// A client asks the proxy for votes. It does not retry, because the proxy does.
type client struct {
	transport   http.RoundTripper
	baseURL     string
	credentials credentials
}

type credentials struct {
	key      string
	variable string // where the key came from
	header   http.Header
}

// connect starts a proxy, and returns a client that calls it in process.
func (f modelFlags) connect(s *config.Settings, otherModels ...string) (c client, stop func() error, err error) {
	const anyHost = "https://scproxy.invalid/v1" // the proxy puts the upstream's URL in its place
	credentials, err := f.credentials(s, otherModels...)
	if err != nil {
		return c, nil, err
	}
	p, err := proxy.New(s.Config)
	if err != nil {
		return c, nil, err
	}
	return client{p, anyHost, credentials}, p.Close, nil
}

func (c client) header(a api.API) http.Header {
	h := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"scproxy"}}
	name, value := "Authorization", "Bearer "+c.credentials.key
	if a == api.Messages {
		h.Set("Anthropic-Version", anthropicVersion)
		name, value = "X-Api-Key", c.credentials.key
	}
	if c.credentials.key != "" {
		h.Set(name, value)
	}
	maps.Copy(h, c.credentials.header)
	return h
}

// A reply is what came of a vote. A failed one can still have a verdict.
type reply struct {
	dialect.Sample // the one returned
	usage          dialect.Usage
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

// vote sends a request with a value for the X-Self-Consistency header.
func (c client) vote(ctx context.Context, request api.Request, value string) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+request.API.Path(), strings.NewReader(request.Body))
	if err != nil {
		return reply{}, err
	}
	req.Header = c.header(request.API)
	req.Header.Set(proxy.Header, value)
	resp, err := c.transport.RoundTrip(req) // an http.Client would follow redirects
	if err != nil {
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
	sent, err := request.Parse()
	if err != nil {
		return r, err
	}
	response := sent.Read(text)
	if problem, ok := errors.AsType[*dialect.Problem](response.Err); ok {
		return r, &callError{problem.Status(), problem}
	}
	if response.Err == nil {
		r.Sample, r.usage = response.Samples[0], response.Usage
	}
	return r, response.Err
}
