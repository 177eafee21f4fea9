// Package observe tells operators what the proxy is doing.
//
// Each finished request becomes one [Record], which an [Observer] turns into a
// log line, Prometheus metrics and the history behind the status page. A
// [Tracer] adds spans. None of these holds a key, a prompt or an answer; only
// the opt-in [ReviewLog] holds prompts and answers.
package observe

import (
	"cmp"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Observer records finished requests. It is safe for concurrent use.
type Observer struct {
	log      slog.Handler
	registry *prometheus.Registry
	metrics  *metrics
	history  *history
}

// New returns an Observer with a metrics registry of its own. A nil logger logs
// nothing. For one from [LogWriter.Logger], the lines that it loses are a metric.
func New(logger *slog.Logger) *Observer {
	registry := prometheus.NewRegistry()
	f, log := factory{promauto.With(registry)}, cmp.Or(logger, slog.New(slog.DiscardHandler)).Handler()
	if h, ok := log.(batchedHandler); ok {
		f.NewCounterFunc(prometheus.CounterOpts{Name: MetricPrefix + "log_lines_dropped_total", Help: "Log lines lost to a stuck or broken reader."},
			func() float64 { return float64(h.out.Dropped()) })
	}
	return &Observer{log, registry, newMetrics(f), newHistory()}
}

// Record logs and counts one request. It does not keep r or anything r points to.
func (o *Observer) Record(r *Record) {
	o.metrics.countRequest(r)
	o.history.add(r)
	writeLog(o.log, "request", r)
}

// RecordShadow logs and counts a shadow vote, which is not a request: its plain
// call goes to [Observer.Record], with the same Vote.ID and the Outcome "shadow".
//
// The tokens and Cost in r are those of the extra calls alone, and Priced covers
// the plain call too. Status is the plain call's, or an error's if the vote
// failed. A vote that could not start or finish has the Outcome "dropped".
func (o *Observer) RecordShadow(r *Record) {
	shadow := *r
	shadow.Vote.Shadow = true
	o.metrics.countShadow(&shadow)
	o.history.add(&shadow)
	writeLog(o.log, "shadow vote", &shadow)
}

// Deletion counts an attempt to delete a losing response that the upstream
// stored. The outcome is "deleted", "failed" or "dropped".
func (o *Observer) Deletion(outcome string) { o.metrics.deletions.WithLabelValues(outcome).Inc() }

// Reloaded counts an attempt to reload the config.
func (o *Observer) Reloaded(ok bool) {
	if ok {
		o.metrics.reloads.WithLabelValues("ok").Inc()
		o.metrics.lastReloadOK.Set(1)
	} else {
		o.metrics.reloads.WithLabelValues("failed").Inc()
		o.metrics.lastReloadOK.Set(0)
	}
}

// Gatherer gives access to the metrics.
func (o *Observer) Gatherer() prometheus.Gatherer { return o.registry }

// Status returns a copy of what the status page shows.
func (o *Observer) Status() Status { return o.history.status() }
