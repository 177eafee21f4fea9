// Package observe tells operators what the proxy is doing.
//
// Each finished request becomes one [Record], which an [Observer] turns into a
// log line, Prometheus metrics and the history behind the status page. A
// [Tracer] adds spans. None of these holds a key, a prompt or an answer; only
// the opt-in [ReviewLog] holds prompts and answers.
package observe

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Observer records finished requests. It is safe for concurrent use.
type Observer struct {
	log      slog.Handler
	registry *prometheus.Registry
	metrics  *metrics
	gauges   *gaugeCollector
	history  *history
	errors   errorCounts
	spending spending
	requests atomic.Int64
}

// New returns an Observer with a metrics registry of its own. A nil logger logs
// nothing. For one from [LogWriter.Logger], the lines that it loses are a metric.
func New(logger *slog.Logger, gauges Gauges) *Observer {
	o := &Observer{
		log:      slog.DiscardHandler,
		registry: prometheus.NewRegistry(),
		gauges:   newGaugeCollector(gauges),
		history:  newHistory(),
	}
	if logger != nil {
		o.log = logger.Handler()
	}
	if h, ok := o.log.(batchedHandler); ok {
		o.log, o.gauges.droppedLines = h.Handler, h.out.Dropped
	}
	o.metrics = newMetrics(o.registry)
	o.registry.MustRegister(o.gauges)
	return o
}

// Record logs and counts one request. It does not keep r or anything r points to.
func (o *Observer) Record(r *Record) {
	o.requests.Add(1)
	o.metrics.count(r)
	if r.isError() {
		o.errors.add(r)
	}
	o.record("request", r)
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
	o.record("shadow vote", &shadow)
}

// record does what is the same for requests and shadow votes.
func (o *Observer) record(message string, r *Record) {
	o.spending.add(r)
	if r.outcome() != "" {
		o.history.add(r)
	}
	writeLog(o.log, message, r)
}

// Deletion counts an attempt to delete a losing response that the upstream
// stored. The outcome is "deleted", "failed" or "dropped".
func (o *Observer) Deletion(outcome string) {
	o.metrics.deletions[labelIndex(deletions[:], outcome)].Inc()
}

// Reloaded counts an attempt to reload the config.
func (o *Observer) Reloaded(ok bool) {
	if ok {
		o.metrics.reloadsOK.Inc()
		o.metrics.lastReloadOK.Set(1)
	} else {
		o.metrics.reloadsFailed.Inc()
		o.metrics.lastReloadOK.Set(0)
	}
}

// Gatherer gives access to the metrics.
func (o *Observer) Gatherer() prometheus.Gatherer { return o.registry }

// StoreUp reports whether [Gauges].StoreUp finds the budget store working.
func (o *Observer) StoreUp(ctx context.Context) bool { return o.gauges.read.storeUp(ctx) }

// Status returns a copy of what the status page shows.
func (o *Observer) Status() Status {
	s := o.history.status()
	s.Requests, s.Errors, s.Cost = o.requests.Load(), o.errors.list(), o.spending.total()
	if inFlight := o.gauges.read.VotesInFlight; inFlight != nil {
		s.InFlight = inFlight()
	}
	return s
}
