package upstream

import "net/http"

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

func withIDSuffix(h http.Header, names []string, suffix string) http.Header {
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

// RemoveBodyHeaders removes the headers that describe a body before it was decoded and edited.
func RemoveBodyHeaders(h http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest", "Etag"} {
		delete(h, name)
	}
}
