package proxy

import "net/http"

// AsServer treats requests as the server's own, but makes their calls with
// next, so that a test needs no socket.
func (p *Proxy) AsServer(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		origin := p.through(next.RoundTrip)
		origin.Remote = true
		return p.service.Handle(own(req.Context(), req), origin)
	})
}
