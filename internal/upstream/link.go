package upstream

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/scproxy/scproxy/internal/dialect"
)

// A Link is one caller's request, addressed to an endpoint.
type Link struct {
	Endpoint  *Endpoint
	Request   *http.Request
	Transport http.RoundTripper
	// Key is the key that the proxy put in the request, if any.
	Key string

	// UpgradeOnly is set for a call that is allowed only if it becomes a WebSocket.
	UpgradeOnly bool
	// Unverified, if set, gives the calls their grace while Caller's key is unverified.
	Unverified *UnverifiedKeys
	Caller     string
}

// A Destination is an endpoint as one caller reaches it.
type Destination struct {
	Endpoint *Endpoint
	// Key, if set, is used in place of the endpoint's.
	Key string
	// KeyHeader is where the API takes a key, unless the endpoint names a header.
	KeyHeader string
	// Private marks credentials that are for the proxy alone.
	Private bool
}

// Link addresses req, in place, to the endpoint.
func (d Destination) Link(req *http.Request, transport http.RoundTripper) Link {
	e := d.Endpoint
	key := cmp.Or(d.Key, e.Key)
	if key != "" || d.Private || !e.ForwardKey {
		removeCredentials(req)
	}
	switch header := cmp.Or(e.KeyHeader, d.KeyHeader, "Authorization"); {
	case key == "":
	case strings.EqualFold(header, "Authorization"):
		req.Header.Set("Authorization", "Bearer "+key)
	default:
		req.Header.Set(header, key)
	}
	if _, ok := req.Header["User-Agent"]; !ok {
		req.Header["User-Agent"] = nil // or net/http would add its own
	}
	req.Host = ""
	e.locate(req.URL)
	return Link{Endpoint: e, Request: req, Key: key, Transport: transport}
}

// Forward sends the link's request as it is, once.
func (l *Link) Forward() (*http.Response, error) { return l.send(l.Request) }

// ForwardBody sends the link's request once with another body, and asks for an uncompressed response.
func (l *Link) ForwardBody(body dialect.Body) (*http.Response, error) {
	req := l.Request.Clone(l.Request.Context())
	RemoveBodyHeaders(req.Header)
	req.Header.Del("Accept-Encoding")
	req.Body, req.GetBody, req.ContentLength = io.NopCloser(body.Reader()), nil, int64(body.Len())
	return l.send(req)
}

// CachesPrompts reports whether the upstream keeps a prompt for later calls to read at a lower price.
func (l *Link) CachesPrompts() bool { return l.uses(l.Endpoint.PromptCache, openAIHost, anthropicHost) }

// uses reads a setting that by default is on only at some hosts.
func (l *Link) uses(setting *bool, hosts ...string) bool {
	if setting != nil {
		return *setting
	}
	return slices.Contains(hosts, l.Request.URL.Hostname())
}

func (l *Link) send(req *http.Request) (*http.Response, error) {
	if req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil {
		req.GetBody = nil // with it, net/http would resend after a dropped connection
	}
	resp, err := l.Unverified.roundTrip(l, req)
	switch {
	case err != nil, l.Key == "":
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = hideKey(resp, l.Key)
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"):
		resp.Body = keyMaskingBody{transform.NewReader(resp.Body, keyMask{key: []byte(l.Key)}), resp.Body}
	}
	return resp, err
}
