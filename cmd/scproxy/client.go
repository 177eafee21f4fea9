package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/eval/api"
	"github.com/scproxy/scproxy/proxy"
)

// A client asks a proxy in this process for votes. It does not retry, because the proxy does.
type client struct {
	proxy    *proxy.Proxy
	provider *provider // whose credentials to send; nil for none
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
	const anyHost = "https://scproxy.invalid/v1" // the proxy puts the upstream's URL in its place
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, anyHost+request.API.Path(), strings.NewReader(request.Body))
	if err != nil {
		return reply{}, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"scproxy"}}
	if c.provider != nil {
		c.provider.setHeaders(req.Header, request.API)
	}
	req.Header.Set(proxy.Header, value)
	resp, err := c.proxy.RoundTrip(req) // an http.Client would follow redirects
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
