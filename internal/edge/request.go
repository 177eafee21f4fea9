package edge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"
)

var errTarget = errors.New("edge: the request's target is not a path")

// newRequest builds a request with no body, sharing no memory with fasthttp's buffers.
func newRequest(ctx context.Context, head *fasthttp.RequestHeader) (*http.Request, error) {
	if head.IsConnect() {
		return nil, errTarget
	}
	target, err := parseTarget(string(head.RequestURI()))
	if err != nil {
		return nil, err
	}
	// The raw lines are used because fasthttp's parsed view rewrites cookies and drops some repeats.
	header, err := parseHeader(string(head.RawHeaders()))
	if err != nil {
		return nil, err
	}
	keepEndToEnd(header, head.IsHTTP11())
	request := http.Request{
		Method: string(head.Method()), URL: target, Header: header, Body: http.NoBody,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}
	return request.WithContext(ctx), nil
}

// parseTarget returns the path and query of a request's target, not normalised.
func parseTarget(target string) (*url.URL, error) {
	u, err := url.ParseRequestURI(target)
	if err != nil || u.Opaque != "" || u.Path == "*" {
		return nil, errTarget
	}
	u.Scheme, u.User, u.Host, u.OmitHost = "", nil, "", false
	if u.Path == "" {
		u.Path = "/"
	}
	if u.RawPath != "" {
		u.RawPath = escapeIllegal(u.RawPath)
	}
	return u, nil
}

// escapeIllegal escapes the bytes that a path may not hold. Given even one,
// net/url would encode the whole path afresh and turn %2F into a slash.
func escapeIllegal(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
