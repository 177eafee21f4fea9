// Package admin serves the admin port: health checks and metrics for anyone,
// and budgets and the status page for the operator alone.
package admin

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/scproxy/scproxy/internal/observe"
)

//go:embed page
var page embed.FS

// pageBudgets is how many budgets the page shows; /budgets has them all.
const pageBudgets = 50

// Options connects the admin port to the proxy. The functions are all required.
// They are called for each request, so a reload may change what they return.
type Options struct {
	Observer *observe.Observer
	Version  string
	Token    func() string // "" for none
	Load     func() Load

	// Budgets lists the total's and the tenants' budgets, and if asked, those of keys.
	Budgets func(ctx context.Context, withKeys bool) ([]BudgetUse, error)
	// PingStore says why the budget store cannot take charges.
	PingStore func(context.Context) error
}

// Load is what the proxy is doing at one moment.
type Load struct {
	HeldBytes, VotesInFlight int64

	Waiting  int    // votes and plain calls queued behind rate limits
	Unshared int    // upstreams whose rate limits this replica applies alone
	NotReady string // why the proxy should get no traffic, which /readyz tells anyone
}

type server struct{ Options }

// New returns the admin port's handler.
func New(o Options) http.Handler {
	s, mux := server{o}, http.NewServeMux()
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", metricsHandler(o))
	mux.Handle("GET /budgets", s.private(s.budgets))
	mux.Handle("GET /status.json", s.private(s.status))
	mux.Handle("GET /{$}", s.private(asset("index.html", "text/html")))
	mux.Handle("GET /status.css", s.private(asset("status.css", "text/css")))
	for _, script := range []string{"status.js", "budgets.js", "charts.js", "dom.js", "effect.js", "format.js", "verdicts.js"} {
		mux.Handle("GET /"+script, s.private(asset(script, "text/javascript")))
	}
	return withSecurityHeaders(mux)
}

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s server) ready(w http.ResponseWriter, r *http.Request) {
	if reason := s.Load().NotReady; reason != "" {
		http.Error(w, "not ready: "+reason, http.StatusServiceUnavailable)
		return
	}
	healthy(w, r)
}

// status serves the page's data, which is useful even while the store is down.
func (s server) status(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	budgets, err := s.Budgets(ctx, true)
	storeDown := err != nil || s.PingStore(ctx) != nil
	load, shown := s.Load(), inOrder(budgets)[:min(len(budgets), pageBudgets)]
	writeJSON(w, struct {
		observe.Status
		Version     string      `json:"version"`
		InFlight    int64       `json:"in_flight"`
		NotReady    string      `json:"not_ready"`
		Budgets     []BudgetUse `json:"budgets"`
		MoreBudgets int         `json:"more_budgets"`
		StoreDown   bool        `json:"store_down"`
	}{s.Observer.Status(), s.Version, load.VotesInFlight, load.NotReady, shown, len(budgets) - len(shown), storeDown})
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only when the client has left
}

// asset serves one file of the page. It sets the type itself: the host's MIME
// table may be wrong, and under nosniff a browser rejects a mistyped file.
func asset(name, mediaType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}
