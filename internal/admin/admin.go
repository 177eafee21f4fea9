// Package admin serves the admin port: health checks and metrics for anyone,
// and budgets and the status page for the operator alone.
package admin

import (
	"context"
	"embed"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/scproxy/scproxy/internal/observe"
)

//go:embed page
var page embed.FS

// Options connects the admin port to the proxy. Only Observer is required.
type Options struct {
	Observer *observe.Observer

	// Ready says why the proxy should get no traffic, such as "shutting down".
	// The status page shows the error, and /readyz gives it to anyone.
	Ready func() error

	// Token returns the admin token, or "" for none. It is called for each
	// request, so a reload may change it.
	Token func() string

	Budgets func(context.Context) ([]observe.BudgetUse, error)
	Version string
}

type server struct{ Options }

// New returns the admin port's handler.
func New(o Options) http.Handler {
	s, mux := server{o}, http.NewServeMux()
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(o.Observer.Gatherer(), promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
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
	if reason := s.notReady(); reason != "" {
		http.Error(w, "not ready: "+reason, http.StatusServiceUnavailable)
		return
	}
	healthy(w, r)
}

// notReady returns why the proxy is not ready, or "" if it is.
func (s server) notReady() string {
	if s.Ready != nil {
		if err := s.Ready(); err != nil {
			return err.Error()
		}
	}
	return ""
}

// asset serves one file of the page. It sets the type itself: the host's MIME
// table may be wrong, and under nosniff a browser rejects a mistyped file.
func asset(name, mediaType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}
