package edge

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/valyala/fasthttp"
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

// write replaces the response by the error, in OpenAI's shape, and ends the connection.
func (e apiError) write(fast *fasthttp.RequestCtx) {
	kind := "invalid_request_error"
	if e.status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	fast.Response.Reset()
	fast.SetStatusCode(e.status)
	fast.SetContentType("application/json")
	fast.SetConnectionClose()
	fmt.Fprintf(fast, `{"error":{"message":%q,"type":%q,"param":null,"code":%q}}`, e.message, kind, e.code)
}
