package proxy_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

const (
	callerKey = "sk-caller"

	versionHeader, anthropicVersion = "Anthropic-Version", "2023-06-01"

	responsesPath = "/v1/responses"
	responsesBody = `{"model":"m","input":"What is 2+2?"}`
	chatPath      = "/v1/chat/completions"
	chatBody      = `{"model":"m","messages":[{"role":"user","content":"What is 2+2?"}]}`
)

// A model is a scripted upstream that remembers what it was asked.
type model struct {
	*sim.Server
	URL string // the base URL, with /v1; empty unless it listens
	// Deletions has a value for each of the first DELETE requests that were served.
	Deletions chan struct{}

	mu   sync.Mutex
	seen []sim.Call
}

// newModel returns a model that does not listen.
func newModel(script sim.Script) *model {
	m := &model{Deletions: make(chan struct{}, 100)}
	m.Server = sim.New(func(ctx context.Context, c sim.Call) sim.Reply {
		m.mu.Lock()
		m.seen = append(m.seen, c)
		m.mu.Unlock()
		return script(ctx, c)
	})
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	m.Server.ServeHTTP(w, req)
	if req.Method == http.MethodDelete {
		select {
		case m.Deletions <- struct{}{}:
		default:
		}
	}
}

// startModel serves a model on loopback until the test ends.
func startModel(t testing.TB, script sim.Script) *model {
	m := newModel(script)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL + "/v1"
	return m
}

// Seen returns the samples asked for so far, in order of arrival.
func (m *model) Seen() []sim.Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(slices.Values(m.seen), func(a, b sim.Call) int { return a.Index - b.Index })
}

// A testProxy is a real server on loopback, with clients for it.
type testProxy struct {
	*proxy.Proxy
	Model  *model        // set by start
	URL    string        // the server's root, without /v1
	Client openai.Client // sends callerKey, and never retries
	HTTP   *http.Client  // adds no Accept-Encoding

	// Stop waits for requests to end and closes the proxy, after which its logs
	// and metrics are complete, and in a bubble its deletions. It also runs when the test ends.
	Stop func()

	t testing.TB
}

// start runs a proxy in front of a scripted model. The model's URL takes the
// place of $MODEL in the TOML text; without that, it is the catch-all upstream.
func start(t testing.TB, script sim.Script, toml string, options ...proxy.Option) *testProxy {
	t.Helper()
	m := startModel(t, script)
	cfg := configFrom(t, strings.ReplaceAll(toml, "$MODEL", m.URL))
	if !strings.Contains(toml, "$MODEL") {
		cfg.SetUpstream(m.URL)
	}
	r := startProxy(t, cfg, options...)
	r.Model = m
	return r
}

// configFrom loads TOML text. Unless that names a store, budgets go in a temporary one.
func configFrom(t testing.TB, toml string) proxy.Config {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "config.toml")
	if err := os.WriteFile(path, []byte(toml), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := proxy.LoadConfig(path)
	if err != nil {
		t.Fatal(err)
	}
	if cfg.Store == (proxy.StoreConfig{}) {
		cfg.Store.Path = filepath.Join(dir, "budgets")
	}
	return cfg
}

// startProxy serves a config on loopback until the test ends.
func startProxy(t testing.TB, cfg proxy.Config, options ...proxy.Option) *testProxy {
	t.Helper()
	if len(cfg.Upstreams) == 0 {
		t.Fatal("the config names no upstream, so calls would go to OpenAI")
	}
	skipAtMonthEnd(t)
	p, err := proxy.New(cfg, options...)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- p.Serve(listener) }()

	r := &testProxy{Proxy: p, t: t, URL: "http://" + listener.Addr().String()}
	r.HTTP = &http.Client{Transport: &http.Transport{DisableCompression: true}}
	r.Client = newClient(r.URL, r.HTTP)
	r.Stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		r.HTTP.CloseIdleConnections()
		if err := p.Shutdown(ctx); err != nil {
			t.Errorf("Shutdown: %v", err)
		}
		if err := <-served; err != nil {
			t.Errorf("Serve: %v", err)
		}
		if err := p.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	t.Cleanup(r.Stop)
	return r
}

func newClient(root string, via *http.Client) openai.Client {
	return openai.NewClient(option.WithBaseURL(root+"/v1"), option.WithAPIKey(callerKey),
		option.WithHTTPClient(via), option.WithMaxRetries(0))
}

// A result is a whole HTTP response.
type result struct {
	Status int
	Header http.Header
	Body   string
}

// Verdict returns one verdict header, such as "Outcome".
func (r result) Verdict(name string) string { return r.Header.Get(proxy.Header + "-" + name) }

// Get returns a part of a JSON body, such as "error.code".
func (r result) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// String shows the status and body, for failure messages.
func (r result) String() string { return strconv.Itoa(r.Status) + " " + r.Body }

// Vote posts a body with a value for the vote header. Headers are as for Request.
func (r *testProxy) Vote(path, vote, body string, headers ...string) result {
	r.t.Helper()
	return r.Do(r.Request(http.MethodPost, path, body, append([]string{proxy.Header, vote}, headers...)...))
}

// Request builds a JSON request with callerKey. Headers are pairs of name and
// value, which replace those defaults; an empty value removes the header.
func (r *testProxy) Request(method, path, body string, headers ...string) *http.Request {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+callerKey)
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		if req.Header.Del(pair[0]); pair[1] != "" {
			req.Header.Set(pair[0], pair[1])
		}
	}
	return req
}

// Do sends a request and reads the whole response. Any goroutine may call it.
func (r *testProxy) Do(req *http.Request) result {
	r.t.Helper()
	resp, err := r.HTTP.Do(req)
	if err != nil {
		r.t.Errorf("%s %s: %v", req.Method, req.URL.Path, err)
		return result{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		r.t.Errorf("%s %s: reading the body: %v", req.Method, req.URL.Path, err)
	}
	return result{resp.StatusCode, resp.Header, string(body)}
}

// AdminGet returns the body of an admin page, such as "/metrics", as seen from loopback.
func (r *testProxy) AdminGet(path string) string {
	req, page := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+path, nil), httptest.NewRecorder()
	req.RemoteAddr = "127.0.0.1:1"
	r.Admin().ServeHTTP(page, req)
	return page.Body.String()
}
