package observe

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// MetricPrefix starts the name of each of the proxy's own metrics.
const MetricPrefix = "scproxy_"

// metrics are the series that events change.
type metrics struct {
	plain, voted, shadow traffic
	errors               *prometheus.CounterVec
	waits, agreement     prometheus.Observer

	votes, shadowVotes                             *prometheus.CounterVec
	ties, overruled, shadowOverruled               prometheus.Counter
	asked, used, saved, failed, cancelled, retries prometheus.Counter

	deletions, reloads *prometheus.CounterVec
	lastReloadOK       prometheus.Gauge
}

// traffic holds the series for one value of the label "voted". Every request
// changes some, so they are looked up once.
type traffic struct {
	requests            [len(routes)][len(statuses)]prometheus.Counter
	durations           [len(routes)]prometheus.Observer
	input, output, cost prometheus.Counter
}

// newMetrics creates every series at zero, so that a query sees its first event.
func newMetrics(f factory) *metrics {
	seconds := []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 600}
	tenths := []float64{0, .1, .2, .3, .4, .5, .6, .7, .8, .9, 1}
	m := &metrics{
		waits: f.histograms("rate_limit_wait_seconds", "The longest wait for rate limits of each request that waited.", seconds).WithLabelValues(),
		errors: f.countersBy("errors_total", "Errors that the proxy itself returned.", "code",
			"invalid_self_consistency", "cannot_fan_out", "invalid_request", "invalid_api_key", "request_timeout",
			"route_not_allowed", "request_too_large", "vote_uncertain", "budget_exceeded", "unpriced_model", "overloaded",
			"upstream_unreachable", "upstream_timeout", "reply_too_large", "out_of_memory", "budget_store_unavailable", "internal_error"),

		votes:     f.countersBy("votes_total", "Finished votes.", "outcome", outcomes[:]...),
		agreement: f.histograms("vote_agreement_ratio", "The winner's share of each vote's samples.", tenths).WithLabelValues(),
		ties:      f.counter("votes_tied_total", "Tied votes, including those that a judge settled."),
		overruled: f.counter("votes_overruled_total", "Votes whose winner differs from the first sample's answer."),
		asked:     f.counter("samples_asked_total", "Samples that votes asked for."),
		used:      f.counter("samples_used_total", "Calls that votes started, tie-breaks and judges included."),
		saved:     f.counter("samples_saved_total", "Samples that votes did not need, because they were decided early."),
		failed:    f.counter("samples_failed_total", "Samples that cast no vote."),
		cancelled: f.counter("samples_cancelled_total", "Samples that were stopped early."),
		retries:   f.counter("retries_total", "Calls repeated within votes."),

		shadowVotes:     f.countersBy("shadow_votes_total", "Finished shadow votes.", "outcome", outcomes[:]...),
		shadowOverruled: f.counter("shadow_overruled_total", "Shadow votes whose winner differs from the answer that the client got."),

		deletions:    f.countersBy("deletions_total", "Attempts to delete stored losing responses.", "outcome", "deleted", "failed", "dropped", other),
		reloads:      f.countersBy("config_reloads_total", "Attempts to reload the config.", "outcome", "ok", "failed"),
		lastReloadOK: f.NewGauge(prometheus.GaugeOpts{Name: MetricPrefix + "config_last_reload_successful", Help: "0 while the last reload has failed, otherwise 1."}),
	}
	m.lastReloadOK.Set(1)

	requests := f.counters("requests_total", "Finished requests.", "route", "voted", "status")
	durations := f.histograms("request_duration_seconds", "Time from a request's arrival to its end.", seconds, "route", "voted")
	for voted, t := range map[string]*traffic{"false": &m.plain, "true": &m.voted} {
		for i, route := range routes {
			t.durations[i] = durations.WithLabelValues(route, voted)
			for j, status := range statuses {
				t.requests[i][j] = requests.WithLabelValues(route, voted, status)
			}
		}
	}
	tokens := f.counters("tokens_total", "Tokens used upstream, where the proxy reads them.", "direction", "voted")
	cost := f.counters("cost_usd_total", "The cost in US dollars of the calls that could be priced.", "voted")
	for voted, t := range map[string]*traffic{"false": &m.plain, "true": &m.voted, "shadow": &m.shadow} {
		t.input, t.output, t.cost = tokens.WithLabelValues("input", voted), tokens.WithLabelValues("output", voted), cost.WithLabelValues(voted)
	}
	return m
}

func (m *metrics) countRequest(r *Record) {
	t, route := &m.plain, labelIndex(routes[:], r.Route)
	if r.voted() {
		t = &m.voted
	}
	t.requests[route][labelIndex(statuses[:], statusLabel(r.Status))].Inc()
	t.durations[route].Observe(r.Duration.Seconds())
	t.countUsage(r)
	if r.Code != "" {
		m.errors.WithLabelValues(r.Code).Inc()
	}
	if wait := r.wait(); wait > 0 {
		m.waits.Observe(wait.Seconds())
	}
	if r.outcome() != "" {
		m.countVote(r)
	}
}

func (t *traffic) countUsage(r *Record) {
	add(t.input, r.InputTokens)
	add(t.output, r.OutputTokens)
	add(t.cost, dollars(r.Cost))
}

func (m *metrics) countShadow(r *Record) {
	m.shadow.countUsage(r)
	m.shadowVotes.WithLabelValues(outcomes[r.outcomeIndex()]).Inc()
	if r.overruled() {
		m.shadowOverruled.Inc()
	}
}

func (m *metrics) countVote(r *Record) {
	m.votes.WithLabelValues(outcomes[r.outcomeIndex()]).Inc()
	if v := &r.Vote; r.voted() {
		add(m.asked, v.Asked)
		add(m.used, v.Used)
		add(m.saved, r.saved())
		add(m.failed, v.Failed)
		add(m.cancelled, v.Cancelled)
		add(m.retries, v.Retries)
	}
	if r.counted() {
		m.agreement.Observe(r.Vote.Agreement)
	}
	if r.tied() {
		m.ties.Inc()
	}
	if r.overruled() {
		m.overruled.Inc()
	}
}

// add ignores a negative n, which an upstream may report and a counter panics on.
func add[N int | int64 | float64](c prometheus.Counter, n N) {
	if n > 0 {
		c.Add(float64(n))
	}
}

// factory makes registered metrics under the proxy's prefix.
type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.counters(name, help).WithLabelValues()
}

func (f factory) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: MetricPrefix + name, Help: help}, labels)
}

// countersBy makes a counter with one label, and its series for these values.
func (f factory) countersBy(name, help, label string, values ...string) *prometheus.CounterVec {
	vec := f.counters(name, help, label)
	for _, value := range values {
		vec.WithLabelValues(value)
	}
	return vec
}

func (f factory) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Name: MetricPrefix + name, Help: help, Buckets: buckets}, labels)
}
