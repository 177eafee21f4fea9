package observe

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const prefix = "scproxy_"

// metrics looks up every series at the start. Counting a request then hashes no
// labels, and each series exists, at zero, before its first event.
type metrics struct {
	plain, voted traffic
	errors       *prometheus.CounterVec
	waits        prometheus.Observer

	votes                                          []prometheus.Counter // by outcome
	agreement                                      prometheus.Observer
	ties, overruled                                prometheus.Counter
	asked, used, saved, failed, cancelled, retries prometheus.Counter

	shadowVotes     []prometheus.Counter // by outcome
	shadowOverruled prometheus.Counter
	shadowUsage     usage

	deletions                []prometheus.Counter
	reloadsOK, reloadsFailed prometheus.Counter
	lastReloadOK             prometheus.Gauge
}

// traffic is the series that exist once for voted calls and once for the rest.
type traffic struct {
	requests  [len(routes)][len(statuses)]prometheus.Counter
	durations [len(routes)]prometheus.Observer
	usage     usage
}

// usage is what one class of calls used upstream.
type usage struct{ input, output, dollars prometheus.Counter }

func (u usage) count(r *Record) {
	add(u.input, r.InputTokens)
	add(u.output, r.OutputTokens)
	add(u.dollars, dollars(r.Cost))
}

func newMetrics(registry prometheus.Registerer) *metrics {
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewBuildInfoCollector(),
	)
	f, m := factory{promauto.With(registry)}, &metrics{}
	m.addRequests(f)
	m.addVotes(f)
	m.addMaintenance(f)
	return m
}

func (m *metrics) addRequests(f factory) {
	seconds := []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 600}
	requests := f.counters("requests_total", "Finished requests.", "route", "voted", "status")
	durations := f.histograms("request_duration_seconds", "Time from a request's arrival to its end.", seconds, "route", "voted")
	tokens := f.counters("tokens_total", "Tokens used upstream, where the proxy reads them.", "direction", "voted")
	cost := f.counters("cost_usd_total", "The cost in US dollars of the calls that could be priced.", "voted")
	newUsage := func(voted string) usage {
		return usage{tokens.WithLabelValues("input", voted), tokens.WithLabelValues("output", voted), cost.WithLabelValues(voted)}
	}
	m.shadowUsage = newUsage("shadow")
	for voted, t := range map[bool]*traffic{false: &m.plain, true: &m.voted} {
		label := strconv.FormatBool(voted)
		for i, route := range routes {
			t.durations[i] = durations.WithLabelValues(route, label)
			for j, status := range statuses {
				t.requests[i][j] = requests.WithLabelValues(route, label, status)
			}
		}
		t.usage = newUsage(label)
	}
	m.waits = f.histograms("rate_limit_wait_seconds", "The longest wait for rate limits of each request that waited.", seconds).WithLabelValues()
	m.errors = f.counters("errors_total", "Errors that the proxy itself returned.", "code")
	resolve(m.errors, "invalid_self_consistency", "cannot_fan_out", "invalid_request", "invalid_api_key",
		"route_not_allowed", "request_too_large", "vote_uncertain", "budget_exceeded", "unpriced_model", "overloaded",
		"upstream_unreachable", "upstream_timeout", "budget_store_unavailable", "internal_error")
}

func (m *metrics) addVotes(f factory) {
	tenths := []float64{0, .1, .2, .3, .4, .5, .6, .7, .8, .9, 1}
	m.votes = resolve(f.counters("votes_total", "Finished votes.", "outcome"), outcomes[:]...)
	m.agreement = f.histograms("vote_agreement_ratio", "The winner's share of each vote's samples.", tenths).WithLabelValues()
	m.ties = f.counter("votes_tied_total", "Tied votes, including those that a judge settled.")
	m.overruled = f.counter("votes_overruled_total", "Votes whose winner differs from the first sample's answer.")
	m.asked = f.counter("samples_asked_total", "Samples that votes asked for.")
	m.used = f.counter("samples_used_total", "Calls that votes started, tie-breaks and judges included.")
	m.saved = f.counter("samples_saved_total", "Samples that votes did not need, because they were decided early.")
	m.failed = f.counter("samples_failed_total", "Samples that cast no vote.")
	m.cancelled = f.counter("samples_cancelled_total", "Samples that were stopped early.")
	m.retries = f.counter("retries_total", "Calls repeated within votes.")
	m.shadowVotes = resolve(f.counters("shadow_votes_total", "Finished shadow votes.", "outcome"), outcomes[:]...)
	m.shadowOverruled = f.counter("shadow_overruled_total", "Shadow votes whose winner differs from the answer that the client got.")
}

func (m *metrics) addMaintenance(f factory) {
	m.deletions = resolve(f.counters("deletions_total", "Attempts to delete stored losing responses.", "outcome"), deletions[:]...)
	reloads := f.counters("config_reloads_total", "Attempts to reload the config.", "outcome")
	m.reloadsOK, m.reloadsFailed = reloads.WithLabelValues("ok"), reloads.WithLabelValues("failed")
	m.lastReloadOK = f.NewGauge(prometheus.GaugeOpts{Name: prefix + "config_last_reload_successful", Help: "0 while the last reload has failed, otherwise 1."})
	m.lastReloadOK.Set(1)
}

func (m *metrics) count(r *Record) {
	t := &m.plain
	if r.voted() {
		t = &m.voted
		m.countSamples(r)
	}
	route := labelIndex(routes[:], r.Route)
	t.requests[route][statusIndex(r.Status)].Inc()
	t.durations[route].Observe(r.Duration.Seconds())
	t.usage.count(r)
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

func (m *metrics) countShadow(r *Record) {
	m.shadowUsage.count(r)
	m.shadowVotes[labelIndex(outcomes[:], r.outcome())].Inc()
	if r.decided() && r.Vote.Overruled {
		m.shadowOverruled.Inc()
	}
}

func (m *metrics) countVote(r *Record) {
	m.votes[labelIndex(outcomes[:], r.outcome())].Inc()
	if !r.decided() {
		return
	}
	if r.counted() {
		m.agreement.Observe(r.Vote.Agreement)
	}
	if r.Vote.Tie {
		m.ties.Inc()
	}
	if r.Vote.Overruled {
		m.overruled.Inc()
	}
}

func (m *metrics) countSamples(r *Record) {
	v := &r.Vote
	add(m.asked, v.Asked)
	add(m.used, v.Used)
	add(m.saved, r.saved())
	add(m.failed, v.Failed)
	add(m.cancelled, v.Cancelled)
	add(m.retries, v.Retries)
}

// add ignores a negative n, which an upstream may report and a counter panics on.
func add[N int | int64 | float64](c prometheus.Counter, n N) {
	if n > 0 {
		c.Add(float64(n))
	}
}

// resolve creates the series of a one-label counter, in the order of values.
func resolve(vec *prometheus.CounterVec, values ...string) []prometheus.Counter {
	series := make([]prometheus.Counter, len(values))
	for i, value := range values {
		series[i] = vec.WithLabelValues(value)
	}
	return series
}

// factory makes registered metrics under the proxy's prefix.
type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.counters(name, help).WithLabelValues()
}

func (f factory) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

func (f factory) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}
