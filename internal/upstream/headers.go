package upstream

import (
	"net/http"
	"strconv"
	"time"
)

// uniqueHeaders identify one call.
var uniqueHeaders = []string{"Idempotency-Key", "X-Idempotency-Key", "X-Client-Request-Id", "X-Request-Id"}

// UniqueHeaders returns the headers of h that each call will have its own value of.
func UniqueHeaders(h http.Header) []string {
	var present []string
	for _, name := range uniqueHeaders {
		if h[name] != nil {
			present = append(present, name)
		}
	}
	return present
}

func withIDSuffix(h http.Header, suffix string) http.Header {
	names := UniqueHeaders(h)
	if names != nil {
		h = h.Clone()
	}
	for _, name := range names {
		const room = 490 // OpenAI takes 512 characters
		own := h.Get(name)
		h.Set(name, own[:min(len(own), room)]+suffix)
	}
	return h
}

// retryAfter returns the longest wait that the headers ask for. Azure has sent
// retry-after: 1 together with retry-after-ms: 0.
func retryAfter(h http.Header) time.Duration {
	wait := max(duration(first(h, "Retry-After-Ms"), time.Millisecond), duration(first(h, "Retry-After"), time.Second))
	if date, err := http.ParseTime(first(h, "Retry-After")); err == nil {
		wait = max(wait, time.Until(date))
	}
	return wait
}

// duration reads "6m0s", or a bare number of units. Anything else is 0.
func duration(text string, unit time.Duration) time.Duration {
	const longest = 366 * 24 * time.Hour
	if text == "" {
		return 0
	}
	if d, err := time.ParseDuration(text); err == nil {
		return min(max(d, 0), longest)
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(longest)))
	}
	return 0
}

// first is Header.Get for a name that is already canonical.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// RemoveBodyHeaders removes the headers that describe a body before it was decoded and edited.
func RemoveBodyHeaders(h http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest", "Etag"} {
		delete(h, name)
	}
}
