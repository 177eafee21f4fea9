package edge

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/scproxy/scproxy/internal/dialect/registry"
)

// apiError is an error response from the server itself. None quotes the request.
type apiError struct {
	status        int
	code, message string
}

var (
	malformed = apiError{http.StatusBadRequest, "invalid_request",
		"The request is not valid HTTP/1.1: its first line, a header or its body is malformed or cut short."}
	badTarget = apiError{http.StatusBadRequest, "invalid_request",
		"The request's target is not a valid path. Use scproxy as the base URL, not as a forward proxy, and write a literal % as %25."}
	timedOut = apiError{http.StatusRequestTimeout, "request_timeout",
		fmt.Sprintf("The request stopped arriving, or its body came at under %d bytes a second. Send it again.", minRate)}
	headersTooLarge = apiError{http.StatusRequestHeaderFieldsTooLarge, "request_too_large",
		fmt.Sprintf("The request's URL and headers are over %d KiB. Send fewer or shorter headers.", maxHeaderBytes>>10)}
	internalError = apiError{http.StatusInternalServerError, "internal_error",
		"scproxy failed while handling the request."}
)

// readError explains why a request could not be read.
func readError(err error) apiError {
	_, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case tooLarge:
		return headersTooLarge
	case errors.Is(err, errTarget):
		return badTarget
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, fasthttp.ErrTimeout):
		return timedOut
	}
	return malformed
}

// write replaces the response by the error, and ends the connection. The error has
// the shape of the request's API, or OpenAI's if too little of the request was read.
func (e apiError) write(fast *fasthttp.RequestCtx) {
	header, _ := parseHeader(string(fast.Request.Header.RawHeaders()))
	path, _, _ := strings.Cut(string(fast.Request.Header.RequestURI()), "?")
	fast.Response.Reset()
	fast.SetStatusCode(e.status)
	fast.SetContentType("application/json")
	fast.SetConnectionClose()
	fast.SetBodyString(registry.ProviderFor(path, header).ErrorBody(e.status, e.code, e.message))
}
