package proxy_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/proxy"
)

// A recorder is an upstream that keeps every request, on whatever route.
type recorder struct {
	URL string // the base URL, with /v1

	mu   sync.Mutex
	seen []recorded
}

type recorded struct {
	Method, URI, Body string
	Header            http.Header
}

func startRecorder(t testing.TB, next http.Handler) *recorder {
	r := &recorder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.seen = append(r.seen, recorded{req.Method, req.RequestURI, string(body), req.Header.Clone()})
		r.mu.Unlock()
		next.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/v1"
	return r
}

// Take returns the requests since it was last called.
func (r *recorder) Take() []recorded {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.seen
	r.seen = nil
	return seen
}

// startBefore runs a proxy in front of any handler, whose URL takes the place of $UP as in start.
func startBefore(t testing.TB, handler http.Handler, toml string, options ...proxy.Option) (*testProxy, *recorder) {
	t.Helper()
	up := startRecorder(t, handler)
	cfg := configFrom(t, strings.ReplaceAll(toml, "$UP", up.URL))
	if !strings.Contains(toml, "$UP") {
		cfg.SetUpstream(up.URL)
	}
	return startProxy(t, cfg, options...), up
}

func always(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// monthly returns a budget whose window is unlikely to end during a test.
func monthly(lines ...string) string {
	return "[[budget]]\nper = 'month'\n" + strings.Join(lines, "\n") + "\n"
}

// tenantTOML returns a tenant whose key is "key-" and its name.
func tenantTOML(name string, lines ...string) string {
	return fmt.Sprintf("[[tenant]]\nname = %q\nkey_sha256 = ['%x']\n%s\n", name, sha256.Sum256([]byte("key-"+name)), strings.Join(lines, "\n"))
}

// withKey returns the headers of a caller with the given key, and any more.
func withKey(key string, more ...string) []string {
	return append([]string{"Authorization", "Bearer " + key}, more...)
}

// Call makes a request with no vote header.
func (r *testProxy) Call(method, path, body string, headers ...string) result {
	r.t.Helper()
	return r.Do(r.Request(method, path, body, headers...))
}

// Spent returns what /budgets shows as spent in a unit, summed over a scope.
func (r *testProxy) Spent(scope, unit string) (sum int) {
	r.t.Helper()
	for _, b := range gjson.Get(r.AdminGet("/budgets"), "budgets").Array() {
		if b.Get("scope").Str == scope && b.Get("unit").Str == unit {
			sum += int(b.Get("spent").Int())
		}
	}
	return sum
}

// statusesOf makes n calls at once, and counts them by status.
func statusesOf(n int, call func(i int) result) map[int]int {
	statuses := make(chan int, n)
	for i := range n {
		go func() { statuses <- call(i).Status }()
	}
	counts := map[int]int{}
	for range n {
		counts[<-statuses]++
	}
	return counts
}

func gzipOf(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// A logBook collects log lines from any goroutine.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// newLogBook also returns the option that makes a proxy write in it.
func newLogBook() (*logBook, proxy.Option) {
	l := &logBook{}
	return l, proxy.WithLogger(slog.New(slog.NewJSONHandler(l, nil)))
}

// closedAddress returns a loopback address that refuses connections. It is the
// client's end of an open one, so no server can take its port during the test.
func closedAddress(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}} // bound, so that no other client shares the port
	conn, err := dialer.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// skipAtMonthEnd skips a test whose monthly budgets could begin again while it runs.
func skipAtMonthEnd(t testing.TB) {
	t.Helper()
	if now := time.Now().UTC(); now.Add(2*time.Minute).Month() != now.Month() {
		t.Skip("the month is about to end")
	}
}
