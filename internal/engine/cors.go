package engine

import (
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
)

const allowOriginHeader = "Access-Control-Allow-Origin"

// A corsPolicy keeps the first CORS headers that an upstream sent, for a
// response that is not the upstream's. It is safe for concurrent use.
type corsPolicy struct{ header atomic.Pointer[http.Header] }

func (p *corsPolicy) learn(h http.Header) {
	if h[allowOriginHeader] == nil || p.header.Load() != nil {
		return
	}
	cors := http.Header{}
	for _, name := range []string{allowOriginHeader, "Access-Control-Allow-Credentials", "Vary"} {
		if values := h[name]; values != nil {
			cors[name] = slices.Clone(values)
		}
	}
	p.header.Store(&cors)
}

func (p *corsPolicy) copyTo(h http.Header) {
	if cors := p.header.Load(); cors != nil {
		maps.Copy(h, cors.Clone())
	}
}
