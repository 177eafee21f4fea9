package admin

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/scproxy/scproxy/internal/observe"
)

// metricsHandler serves what the observer has counted, with the figures that are read at each scrape.
func metricsHandler(o Options) http.Handler {
	current := prometheus.NewRegistry()
	current.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewBuildInfoCollector(),
		gauges{o},
	)
	return promhttp.HandlerFor(prometheus.Gatherers{o.Observer.Gatherer(), current}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// gauges collects the figures that other parts of the proxy keep.
type gauges struct{ Options }

// Describe names no metrics, which lets Collect make them as it goes.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(observe.MetricPrefix+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	load := g.Load()
	send("held_bytes", "Bytes of bodies that votes hold in memory.", float64(load.HeldBytes), nil)
	send("votes_in_flight", "Votes that have not ended.", float64(load.VotesInFlight), nil)
	send("votes_waiting", "Votes and plain calls queued behind rate limits.", float64(load.Waiting), nil)
	send("rate_limits_unshared", "Upstreams whose rate limits this replica applies alone, because Redis is failing.", float64(load.Unshared), nil)

	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	budgets, err := g.Budgets(ctx, false) // no keys, since callers choose them
	up := 0.0
	if err == nil && g.PingStore(ctx) == nil {
		up = 1
	}
	send("budget_store_up", "1 if the budget store is working, otherwise 0.", up, nil)
	for _, b := range tightest(budgets) {
		labels := prometheus.Labels{"scope": b.Scope, "tenant": b.Name, "unit": b.Unit.String(), "per": b.Per.String()}
		send("budget_limit", "A budget's size, in its unit.", b.Unit.Value(b.Limit), labels)
		send("budget_spent", "What is spent of a budget in its current window.", b.Unit.Value(b.Spent), labels)
		send("budget_reset_timestamp_seconds", "When a budget's current window ends.", float64(b.Resets.Unix()), labels)
	}
}

// tightest keeps one budget for each set of labels, because a repeated series would fail the whole scrape.
func tightest(budgets []BudgetUse) map[[4]string]BudgetUse {
	kept := map[[4]string]BudgetUse{}
	for _, b := range budgets {
		labels := [4]string{b.Scope, b.Name, b.Unit.String(), b.Per.String()}
		if old, ok := kept[labels]; !ok || b.Limit < old.Limit {
			kept[labels] = b
		}
	}
	return kept
}
