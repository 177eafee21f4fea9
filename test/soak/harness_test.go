package soak

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/scproxy/scproxy/internal/redistest"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/proxy"
)

const (
	shortTimeout  = 400 * time.Millisecond // the proxy's, with timing faults
	stuckAfter    = time.Minute
	maxConcurrent = 32  // calls at each upstream
	reloadEvery   = 100 // requests
	redisPoolSize = 16

	// These apply in the overload scenarios.
	lowRequestsPerMinute = 12_000
	lowMaxWaiting        = 4
	lowMemoryMB          = 4
)

// The tenants. Each one's name is also its key.
const (
	metered   = "metered"   // its calls either report usage or are refused
	faulty    = "faulty"    // meets every fault
	unmetered = "unmetered" // has only a sample budget, so its uploads stream through

	// These keep running out, and get a further grant at each reload.
	fewSamples  = "few-samples"
	fewTokens   = "few-tokens"
	fewDollars  = "few-dollars"
	sampleGrant = 30
	tokenGrant  = 5000
)

// tokensPerDollar sets the price of input and output alike.
const tokensPerDollar = 1e6

var (
	smallBudgets = []string{fewSamples, fewTokens, fewDollars}
	tenants      = append([]string{metered, faulty, unmetered}, smallBudgets...)
)

// A harness is a proxy between clients and two upstreams, for HTTP/1.1 and HTTP/2.
type harness struct {
	scenario
	t     *testing.T
	began time.Time
	store proxy.StoreConfig
	logs  logWatcher

	proxy     *proxy.Proxy
	address   string
	stopped   chan struct{} // closed when the proxy accepts no more connections
	closing   atomic.Bool
	transport *http.Transport
	upstreams [2]*upstream
	onCall    func(request)

	accounts     map[string]*account
	responseUses *lru.Cache[string, string] // of recent responses, by id: returned or deleted
	callLogs     sync.Map                   // by request id, a *callLog
	reloading    sync.Mutex

	requests, grants, idleCloses atomic.Int64

	mu     sync.Mutex
	events map[string]int
}

// A logWatcher discards the proxy's log, but notes whether the budget store
// failed. Redis has a second to reply, which a loaded machine can miss.
type logWatcher struct{ storeFailed atomic.Bool }

func (w *logWatcher) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(budget.ErrStoreUnavailable.Error())) {
		w.storeFailed.Store(true)
	}
	return len(line), nil
}

func newHarness(t *testing.T, s scenario) *harness {
	h := &harness{
		t: t, scenario: s, began: time.Now(),
		stopped: make(chan struct{}), transport: &http.Transport{MaxIdleConnsPerHost: clients, DisableCompression: true},
		onCall: func(request) {}, accounts: map[string]*account{}, events: map[string]int{},
	}
	if s.redis {
		h.store.URL = fmt.Sprint(redistest.Start(t).URL, "?pool_size=", redisPoolSize)
	} else {
		h.store.Path = filepath.Join(t.TempDir(), "budgets.db")
	}
	h.responseUses, _ = lru.New[string, string](2048)
	for _, name := range tenants {
		h.accounts[name] = &account{}
	}
	h.upstreams = [2]*upstream{h.startUpstream(1), h.startUpstream(2)}

	var err error
	if h.proxy, err = proxy.New(h.nextConfig(), proxy.WithLogger(slog.New(slog.NewJSONHandler(&h.logs, nil)))); err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	h.address = l.Addr().String()
	go func() {
		defer close(h.stopped)
		h.check(h.proxy.Serve(l))
	}()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), stuckAfter)
		defer cancel()
		h.check(h.proxy.Shutdown(ctx))
		<-h.stopped
		h.check(h.proxy.Close())
	})
	return h
}

// nextConfig grants more to the tenants that run out, and varies the upstreams' settings.
func (h *harness) nextConfig() proxy.Config {
	grants := h.grants.Add(1)
	cfg := proxy.DefaultConfig()
	cfg.Store = h.store
	cfg.Models = []proxy.ModelConfig{{Match: "*", Price: &proxy.PriceConfig{Input: new(1e6 / tokensPerDollar), Output: new(1e6 / tokensPerDollar)}}}
	if h.lowMemory {
		cfg.Vote.MaxMemoryMB = lowMemoryMB
	}
	if h.timingFaults {
		cfg.Timeouts.Upstream.Duration, cfg.Timeouts.Client.Duration = shortTimeout, shortTimeout
		cfg.Vote.Timeout.Duration, cfg.Vote.KeepAlive.Duration = 4*shortTimeout, shortTimeout/4
	}
	for i, u := range h.upstreams {
		cfg.Upstreams = append(cfg.Upstreams, proxy.UpstreamConfig{
			URL: u.URL + "/v1", Models: []string{u.model}, ForwardKey: new(true),
			NativeN: new((grants+int64(i))%2 == 0), MaxConcurrent: maxConcurrent,
		})
		if h.lowRateLimits {
			cfg.Upstreams[i].RequestsPerMinute, cfg.Upstreams[i].MaxWaiting = lowRequestsPerMinute, lowMaxWaiting
		}
	}
	// Choosing an upstream by model means reading the whole upload first, so
	// every third config has only one upstream. It is always the same one, whose
	// rate limiter therefore lasts until the final checks.
	if h.timingFaults && grants%3 == 0 {
		cfg.Upstreams = cfg.Upstreams[1-*seed%2:][:1]
		cfg.Upstreams[0].Models = nil
	}
	for _, name := range tenants {
		limit := proxy.BudgetConfig{Per: "month", Samples: new(int64(math.MaxInt32)), Tokens: new(int64(1 << 50)), USD: new(1e6)}
		switch {
		case name == unmetered:
			limit.Tokens, limit.USD = nil, nil
		case !h.upstreamFaults:
		case name == fewSamples:
			limit.Samples = new(grants * sampleGrant)
		case name == fewTokens:
			limit.Tokens = new(grants * tokenGrant)
		case name == fewDollars:
			limit.USD = new(float64(grants*tokenGrant) / tokensPerDollar)
		}
		cfg.Tenants = append(cfg.Tenants, proxy.TenantConfig{
			Name: name, KeySHA256: []string{fmt.Sprintf("%x", sha256.Sum256([]byte(name)))}, Budgets: []proxy.BudgetConfig{limit},
		})
	}
	return cfg
}

func (h *harness) reloadNowAndThen() {
	if h.requests.Add(1)%reloadEvery == 0 {
		h.reload()
	}
}

func (h *harness) reload() {
	h.reloading.Lock()
	defer h.reloading.Unlock()
	h.check(h.proxy.Reload(func() (proxy.Config, error) { return h.nextConfig(), nil }))
	if h.proxy.Reload(func() (proxy.Config, error) { return proxy.Config{}, nil }) == nil {
		h.t.Error("a bad config was loaded")
	}
	h.count("reload")
}

// eachClient runs all the clients at once, and waits for them.
func (h *harness) eachClient(run func(*client)) {
	var all sync.WaitGroup
	for i := range uint64(clients) {
		all.Go(func() { run(&client{h, rand.New(rand.NewPCG(*seed, i))}) })
	}
	all.Wait()
}

// admin returns a page of the admin port.
func (h *harness) admin(path string) string {
	req := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+path, nil)
	req.RemoteAddr = "127.0.0.1:1"
	w := httptest.NewRecorder()
	h.proxy.Admin().ServeHTTP(w, req)
	if w.Code != http.StatusOK {
		h.t.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	return w.Body.String()
}

// count counts an event, for the report and for checkCoverage.
func (h *harness) count(event string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events[event]++
}

// recordResponseUse fails if a response is both returned to a client and deleted.
// A deletion may be repeated.
func (h *harness) recordResponseUse(id, use string) {
	if earlier, found, _ := h.responseUses.PeekOrAdd(id, use); found && (earlier != use || use != "deleted") {
		h.t.Errorf("%s was %s and then %s", id, earlier, use)
	}
}

func (h *harness) check(err error) {
	if h.t.Helper(); err != nil {
		h.t.Error(err)
	}
}

func (h *harness) await(what string, done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(stuckAfter):
		h.t.Errorf("still waiting for %s", what)
	}
}

// eventually waits for check to pass.
func (h *harness) eventually(check func() error) {
	h.t.Helper()
	err := check()
	for start := time.Now(); err != nil && time.Since(start) < stuckAfter; err = check() {
		time.Sleep(20 * time.Millisecond)
	}
	h.check(err)
}
