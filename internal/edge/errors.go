package edge

import (
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// readError explains why a request could not be read. It never quotes the request.
func readError(err error) *apierror.Error {
	_, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case tooLarge:
		return apierror.New(http.StatusRequestHeaderFieldsTooLarge, "request_too_large",
			"The request's URL and headers are over %d KiB. Send fewer or shorter headers.", maxHeaderBytes>>10)
	case errors.Is(err, errTarget):
		return apierror.New(http.StatusBadRequest, "invalid_request",
			"The request's target is not a valid path. Use scproxy as the base URL, not as a forward proxy, and write a literal %% as %%25.")
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, fasthttp.ErrTimeout):
		return apierror.New(http.StatusRequestTimeout, "request_timeout",
			"The request stopped arriving, or its body came at under %d bytes a second. Send it again.", minRate)
	}
	return apierror.New(http.StatusBadRequest, "invalid_request",
		"The request is not valid HTTP/1.1: its first line, a header or its body is malformed or cut short.")
}

// writeError replaces the response by an error, and ends the connection. The error has
// the shape of the request's API, or OpenAI's if too little of the request was read.
func writeError(fast *fasthttp.RequestCtx, e *apierror.Error) {
	header, _ := parseHeader(string(fast.Request.Header.RawHeaders()))
	path, _, _ := strings.Cut(string(fast.Request.Header.RequestURI()), "?")
	fast.Response.Reset()
	fast.SetStatusCode(e.Status)
	fast.SetContentType("application/json")
	fast.SetConnectionClose()
	fast.SetBodyString(registry.ProviderFor(path, header).ErrorBody(e.Status, e.Code, e.Message))
}
