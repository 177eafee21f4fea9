package upstream

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

func endpointAt(t *testing.T, base string) *Endpoint {
	t.Helper()
	u, err := url.Parse(base)
	if err != nil {
		t.Fatal(err)
	}
	return &Endpoint{URL: u, Models: []string{"*"}, ForwardKey: true, Limiter: ratelimit.New("", ratelimit.Rates{}, nil)}
}

func request(target string, header http.Header) *http.Request {
	u, _ := url.ParseRequestURI(target)
	return &http.Request{Method: http.MethodPost, URL: u, Header: header}
}

func newTransport(t *testing.T, stallTimeout time.Duration) *Transport {
	transport := NewTransport(stallTimeout)
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func TestBaseURLStandsInForV1(t *testing.T) {
	for _, c := range [][3]string{
		{"http://h", "/v1/responses", "http://h/v1/responses"},
		{"http://h/", "/responses", "http://h/responses"},
		{"http://h/v1/", "/v1/responses?a=%2F&b", "http://h/v1/responses?a=%2F&b"},
		{"http://h/v1", "/responses", "http://h/v1/responses"},
		{"http://h/v1", "/v1beta/models", "http://h/v1/v1beta/models"},
		{"https://h/openai/v1", "/v1/models/org%2Fname", "https://h/openai/v1/models/org%2Fname"},
		{"https://h/a%2Fb", "/v1/a/../b", "https://h/a%2Fb/a/../b"},
		{"https://h/d?api-version=2", "/v1/responses", "https://h/d/responses?api-version=2"},
		{"https://h/d?api-version=2", "/v1/responses?api-version=1&x=y", "https://h/d/responses?api-version=2&x=y"},
	} {
		link := Destination{Endpoint: endpointAt(t, c[0])}.Link(request(c[1], http.Header{}), nil)
		if got := link.Request.URL.String(); got != c[2] {
			t.Errorf("%s under %s: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestRouteTakesTheFirstMatch(t *testing.T) {
	local, rest := &Endpoint{Models: []string{"llama*", "*/qwen*"}}, &Endpoint{Models: []string{"*"}}
	for model, want := range map[string]*Endpoint{"llama-3": local, "org/qwen/x": local, "gpt-4o": rest, "": rest} {
		if Route([]*Endpoint{local, rest}, model) != want {
			t.Errorf("%q went to the wrong upstream", model)
		}
	}
	if Route([]*Endpoint{local}, "gpt-4o") != nil {
		t.Error("a model that nothing serves was routed")
	}
}

func TestCredentialsGoOnlyWhereTheyMay(t *testing.T) {
	for name, c := range map[string]struct {
		endpoint *Endpoint
		to       Destination
		want     string
	}{
		"forwarded":        {&Endpoint{ForwardKey: true}, Destination{}, "Api-Key: own; Authorization: Bearer own; Openai-Project: own; key=own&x=1"},
		"another provider": {&Endpoint{}, Destination{}, "x=1"},
		"the proxy's own":  {&Endpoint{ForwardKey: true}, Destination{Private: true}, "x=1"},
		"held":             {&Endpoint{ForwardKey: true, Key: "held"}, Destination{}, "Authorization: Bearer held; x=1"},
		"held for Azure":   {&Endpoint{Key: "held", KeyHeader: "api-key"}, Destination{}, "Api-Key: held; x=1"},
		"the tenant's":     {&Endpoint{Key: "held"}, Destination{Key: "theirs"}, "Authorization: Bearer theirs; x=1"},
	} {
		c.endpoint.URL = &url.URL{Scheme: "http", Host: "h"}
		req := request("/v1/responses?key=own&x=1", http.Header{"Authorization": {"Bearer own"}, "Api-Key": {"own"}, "Openai-Project": {"own"}})
		c.to.Endpoint = c.endpoint
		c.to.Link(req, nil)
		var sent strings.Builder
		if err := req.Header.Write(&sent); err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(sent.String(), "\r\n", "; ") + req.URL.RawQuery; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestHeldKeyIsTakenOutOfErrors(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusUnauthorized)
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = io.WriteString(packed, "Incorrect key: "+r.Header.Get("Authorization"))
	}))
	defer server.Close()
	endpoint := endpointAt(t, server.URL)
	endpoint.Key = "sk-secret"
	link := Destination{Endpoint: endpoint}.Link(request("/v1/responses", http.Header{}), newTransport(t, time.Minute))
	resp, err := link.Forward()
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if string(body) != "Incorrect key: Bearer [the proxy's key]" || resp.ContentLength != int64(len(body)) ||
		strings.Contains(resp.Header.Get("X-Echo"), "sk-secret") || resp.Header.Get("Content-Encoding") != "" {
		t.Errorf("got %q with %v", body, resp.Header)
	}
}

func TestKeyOfferedAsASubprotocolIsRemoved(t *testing.T) {
	for offered, want := range map[string]string{
		"realtime, openai-insecure-api-key.sk-own, openai-beta.v1": "realtime, openai-beta.v1",
		"openai-insecure-api-key.sk-own, openai-project.p":         "",
	} {
		req := request("/v1/realtime", http.Header{"Sec-Websocket-Protocol": {offered}})
		if removeCredentials(req); req.Header.Get("Sec-WebSocket-Protocol") != want {
			t.Errorf("%s: got %v", offered, req.Header)
		}
	}
}

func TestHeldKeyIsTakenOutOfRedirects(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/login?key="+r.Header.Get("Api-Key"), http.StatusFound)
	}))
	defer server.Close()
	endpoint := endpointAt(t, server.URL)
	endpoint.Key, endpoint.KeyHeader = "sk-secret", "api-key"
	link := Destination{Endpoint: endpoint}.Link(request("/v1/responses", http.Header{}), newTransport(t, time.Minute))
	resp, err := link.Forward()
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got := resp.Header.Get("Location"); got != "/login?key="+hiddenKey {
		t.Errorf("redirected to %s", got)
	}
}

func TestAHeldKeyIsMaskedWhereverAStreamIsCut(t *testing.T) {
	const key = "sk-sk-held"
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{key, "sk-", "sk-held", "s", "\n\n", strings.Repeat("a", 4090)})).Draw(t, "pieces")
		stream := strings.Join(pieces, "")
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			got, err := io.ReadAll(transform.NewReader(source, keyMask{key: []byte(key)}))
			if want := strings.ReplaceAll(stream, key, "**********"); string(got) != want || err != nil {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
	})
}
