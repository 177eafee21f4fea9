package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// withSecurityHeaders tells browsers to let no other site read or frame a
// response, and to run only the page's own scripts.
func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "+
			"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// private lets only the operator through: whoever has the token or, when none
// is set, whoever is on this machine.
func (s server) private(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := s.Token(); {
		case fromAnotherSite(r):
			http.Error(w, "Other websites may not read this. Open the address directly.", http.StatusForbidden)
		case token == "" && !local(r):
			http.Error(w, "Without an admin token this is served only on this machine, as localhost or a loopback address. "+
				"To reach it from elsewhere, set admin_token_env in the config.", http.StatusForbidden)
		case token != "" && !sameSecret(offeredToken(r), token):
			askForToken(w, r)
		default:
			next(w, r)
		}
	})
}

// askForToken answers a request whose token is missing or wrong, and says which.
func askForToken(w http.ResponseWriter, r *http.Request) {
	problem := "This needs the admin token."
	if offeredToken(r) != "" {
		problem = "That admin token is wrong."
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="scproxy admin", charset="UTF-8"`)
	http.Error(w, problem+" Send the value of the variable that admin_token_env names, "+
		"as a Bearer token or as the password with any user name.", http.StatusUnauthorized)
}

// fromAnotherSite reports whether a browser sent r for a page of another
// origin. Following a link to the status page is allowed: the linking page
// cannot see the result.
func fromAnotherSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "": // not a browser, or one on plain HTTP off loopback
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && !strings.EqualFold(host, r.Host)
	default:
		return r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
}

// local reports whether r began on this machine and was meant for it. The peer
// alone does not show that: a website can point its own name at 127.0.0.1, and
// a reverse proxy on this machine relays remote clients.
func local(r *http.Request) bool {
	for _, relayed := range []string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"} {
		if r.Header.Get(relayed) != "" {
			return false
		}
	}
	return loopback(r.RemoteAddr) && loopback(r.Host)
}

func loopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func offeredToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameSecret compares hashes, so that its time does not reveal even the length.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
