package observe

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
)

// Gauges are figures that other parts of the proxy keep, read at each scrape.
// A nil function leaves its metric out.
type Gauges struct {
	HeldBytes     func() int64 // bodies that votes hold in memory
	VotesInFlight func() int64
	Waiting       func() int64 // votes and plain calls queued behind rate limits
	Unshared      func() int64 // upstreams whose rate limits this replica applies alone

	// Budgets lists what has been spent. Entries of scope "key" are ignored,
	// since callers choose their keys.
	Budgets func(context.Context) ([]BudgetUse, error)

	// StoreUp says why the budget store cannot take charges. The store is also
	// down whenever Budgets fails.
	StoreUp func(context.Context) error
}

func (g Gauges) register(registry prometheus.Registerer) {
	gauge := func(name, help string, read func() int64) {
		if read != nil {
			registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(read()) }))
		}
	}
	gauge("held_bytes", "Bytes of bodies that votes hold in memory.", g.HeldBytes)
	gauge("votes_in_flight", "Votes that have not ended.", g.VotesInFlight)
	gauge("votes_waiting", "Votes and plain calls queued behind rate limits.", g.Waiting)
	gauge("rate_limits_unshared", "Upstreams whose rate limits this replica applies alone, because Redis is failing.", g.Unshared)
	if g.Budgets != nil || g.StoreUp != nil {
		registry.MustRegister(budgetCollector{g})
	}
}

// budgetCollector reads the budget store at each scrape.
type budgetCollector struct{ Gauges }

// Describe names no metrics, which lets Collect make them as it goes.
func (budgetCollector) Describe(chan<- *prometheus.Desc) {}

func (c budgetCollector) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), BudgetTimeout)
	defer cancel()
	var budgets []BudgetUse
	var err error
	if c.Budgets != nil {
		budgets, err = c.Budgets(ctx)
	}
	up := 0.0
	if err == nil && c.storeUp(ctx) {
		up = 1
	}
	send("budget_store_up", "1 if the budget store is working, otherwise 0.", up, nil)
	for _, b := range leastRemaining(budgets) {
		labels := prometheus.Labels{"scope": b.Scope, "tenant": b.Name, "unit": b.Unit, "per": b.Per}
		send("budget_limit", "A budget's size, in its unit.", b.inUnit(b.Limit), labels)
		send("budget_spent", "What is spent of a budget in its current window.", b.inUnit(b.Spent), labels)
		send("budget_reset_timestamp_seconds", "When a budget's current window ends.", float64(b.Resets.Unix()), labels)
	}
}

func (g Gauges) storeUp(ctx context.Context) bool { return g.StoreUp == nil || g.StoreUp(ctx) == nil }

// leastRemaining keeps one budget for each set of labels, because a repeated series
// would fail the whole scrape.
func leastRemaining(budgets []BudgetUse) map[[4]string]BudgetUse {
	kept := map[[4]string]BudgetUse{}
	for _, b := range budgets {
		if b.Scope != "total" && b.Scope != "tenant" {
			continue
		}
		labels := [4]string{b.Scope, b.Name, b.Unit, b.Per}
		if old, ok := kept[labels]; !ok || b.Limit-b.Spent < old.Limit-old.Spent {
			kept[labels] = b
		}
	}
	return kept
}
