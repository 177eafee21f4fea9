package admin_test

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/admin"
)

// request is a request handed straight to the handler, by default from and to loopback.
type request struct{ peer, host, header string }

func (v request) to(h http.Handler, path string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.RemoteAddr, r.Host = cmp.Or(v.peer, "127.0.0.1:5000"), cmp.Or(v.host, "127.0.0.1:8081")
	for line := range strings.Lines(v.header) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		r.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func withToken(token *string) http.Handler {
	return newHandler(admin.Options{Token: func() string { return *token }})
}

func expectAccess(t *testing.T, token, hint string, requests map[request]int) {
	t.Helper()
	h := withToken(&token)
	for v, want := range requests {
		for _, path := range []string{"/", "/budgets", "/status.json", "/status.js"} {
			if w := v.to(h, path); w.Code != want || (want != 200 && !strings.Contains(w.Body.String(), hint)) {
				t.Errorf("%+v to %s: got %d, want %d: %.80s", v, path, w.Code, want, w.Body)
			}
		}
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			if w := v.to(h, path); w.Code != http.StatusOK {
				t.Errorf("%+v to %s: got %d", v, path, w.Code)
			}
		}
	}
}

func basic(pair string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
}

func TestWithoutATokenOnlyThisMachineGetsIn(t *testing.T) {
	expectAccess(t, "", "admin_token_env", map[request]int{
		{}:                                       200,
		{host: "LocalHost:8081"}:                 200,
		{host: "localhost"}:                      200,
		{peer: "[::1]:5000", host: "[::1]:8081"}: 200,
		{peer: "[::ffff:127.0.0.1]:5000"}:        200,

		{peer: "192.0.2.1:5000"}:                                   403,
		{peer: "192.0.2.1:5000", header: "Authorization: Bearer "}: 403,
		{host: "rebound.example:8081"}:                             403,
		{host: "localhost.example"}:                                403,
		{host: "127.0.0.1.example"}:                                403,
		{host: "0.0.0.0:8081"}:                                     403,
		{header: "X-Forwarded-For: 192.0.2.1"}:                     403,
		{header: "Forwarded: for=192.0.2.1"}:                       403,
	})
}

func TestATokenIsNeededEverywhereOnceSet(t *testing.T) {
	expectAccess(t, "s3:cret", "admin_token_env", map[request]int{
		{peer: "192.0.2.1:5000", host: "proxy.example", header: "Authorization: Bearer s3:cret"}: 200,

		{header: "Authorization: bearer s3:cret"}:  200,
		{header: basic("anyone:s3:cret")}:          200,
		{header: basic(":s3:cret")}:                200,
		{}:                                         401,
		{header: "Authorization: Bearer s3:cre"}:   401,
		{header: "Authorization: Bearer s3:crets"}: 401,
		{header: "Authorization: s3:cret"}:         401,
		{header: basic("s3:cret")}:                 401,
	})
}

func TestOtherSitesAreRefusedEvenWithTheToken(t *testing.T) {
	const signedIn = "Authorization: Bearer secret\n"
	expectAccess(t, "secret", "Other websites", map[request]int{
		{header: signedIn + "Sec-Fetch-Site: same-origin"}:                        200,
		{header: signedIn + "Sec-Fetch-Site: none"}:                               200,
		{header: signedIn + "Origin: http://127.0.0.1:8081"}:                      200,
		{header: signedIn + "Sec-Fetch-Site: cross-site"}:                         403,
		{header: signedIn + "Sec-Fetch-Site: same-site"}:                          403,
		{header: signedIn + "Sec-Fetch-Site: cross-site\nSec-Fetch-Dest: iframe"}: 403,
		{header: signedIn + "Origin: http://127.0.0.1:3000"}:                      403,
		{header: signedIn + "Origin: null"}:                                       403,
	})
}

func TestALinkMayLeadToThePageAlone(t *testing.T) {
	h, link := withToken(new("")), request{header: "Sec-Fetch-Site: cross-site\nSec-Fetch-Dest: document"}
	if page, data := link.to(h, "/").Code, link.to(h, "/budgets").Code; page != 200 || data != 403 {
		t.Errorf("got %d for the page and %d for its data", page, data)
	}
}

func TestAReloadChangesTheToken(t *testing.T) {
	token := "old"
	h, v := withToken(&token), request{header: "Authorization: Bearer old"}
	before := v.to(h, "/").Code
	token = "new"
	after := v.to(h, "/")
	if before != 200 || after.Code != 401 || !strings.HasPrefix(after.Header().Get("WWW-Authenticate"), "Basic ") {
		t.Errorf("got %d, then %d with %v", before, after.Code, after.Header())
	}
}

func TestBrowsersAreToldToIsolateEveryResponse(t *testing.T) {
	h := withToken(new(""))
	for _, path := range []string{"/", "/budgets", "/metrics", "/missing"} {
		header := request{}.to(h, path).Header()
		for name, want := range map[string]string{
			"Content-Security-Policy": "frame-ancestors 'none'", "X-Content-Type-Options": "nosniff",
			"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			if !strings.Contains(header.Get(name), want) {
				t.Errorf("%s: %s is %q", path, name, header.Get(name))
			}
		}
	}
}

func TestAWrongTokenIsToldFromAMissingOne(t *testing.T) {
	h := withToken(new("secret"))
	for header, want := range map[string]string{"": "needs", "Authorization: Bearer typo": "wrong", basic("me:typo"): "wrong"} {
		if body := (request{header: header}).to(h, "/").Body.String(); !strings.Contains(body, want) || strings.Contains(body, "typo") {
			t.Errorf("%q: got %q", header, body)
		}
	}
}
