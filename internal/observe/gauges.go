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

// gaugeCollector exports what is read at each scrape.
type gaugeCollector struct {
	read         Gauges
	droppedLines func() int64 // may be nil

	held, inFlight, waiting, unshared, dropped *prometheus.Desc
	storeUp, limit, spent, resets              *prometheus.Desc
}

func newGaugeCollector(gauges Gauges) *gaugeCollector {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+name, help, labels, nil)
	}
	budget := []string{"scope", "tenant", "unit", "per"}
	return &gaugeCollector{
		read:     gauges,
		held:     desc("held_bytes", "Bytes of bodies that votes hold in memory."),
		inFlight: desc("votes_in_flight", "Votes that have not ended."),
		waiting:  desc("votes_waiting", "Votes and plain calls queued behind rate limits."),
		unshared: desc("rate_limits_unshared", "Upstreams whose rate limits this replica applies alone, because Redis is failing."),
		dropped:  desc("log_lines_dropped_total", "Log lines lost to a stuck or broken reader."),
		storeUp:  desc("budget_store_up", "1 if the budget store is working, otherwise 0."),
		limit:    desc("budget_limit", "A budget's size, in its unit.", budget...),
		spent:    desc("budget_spent", "What is spent of a budget in its current window.", budget...),
		resets:   desc("budget_reset_timestamp_seconds", "When a budget's current window ends.", budget...),
	}
}

func (c *gaugeCollector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{c.held, c.inFlight, c.waiting, c.unshared, c.dropped, c.storeUp, c.limit, c.spent, c.resets} {
		out <- d
	}
}

func (c *gaugeCollector) Collect(out chan<- prometheus.Metric) {
	send := func(d *prometheus.Desc, kind prometheus.ValueType, read func() int64) {
		if read != nil {
			out <- prometheus.MustNewConstMetric(d, kind, float64(read()))
		}
	}
	g := c.read
	send(c.held, prometheus.GaugeValue, g.HeldBytes)
	send(c.inFlight, prometheus.GaugeValue, g.VotesInFlight)
	send(c.waiting, prometheus.GaugeValue, g.Waiting)
	send(c.unshared, prometheus.GaugeValue, g.Unshared)
	send(c.dropped, prometheus.CounterValue, c.droppedLines)
	if g.Budgets != nil || g.StoreUp != nil {
		c.collectBudgets(out)
	}
}

func (c *gaugeCollector) collectBudgets(out chan<- prometheus.Metric) {
	send := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), BudgetTimeout)
	defer cancel()
	var budgets []BudgetUse
	var err error
	if c.read.Budgets != nil {
		budgets, err = c.read.Budgets(ctx)
	}
	if err == nil && c.read.storeUp(ctx) {
		send(c.storeUp, 1)
	} else {
		send(c.storeUp, 0)
	}
	for labels, b := range leastRemaining(budgets) {
		send(c.limit, b.inUnit(b.Limit), labels[:]...)
		send(c.spent, b.inUnit(b.Spent), labels[:]...)
		send(c.resets, float64(b.Resets.Unix()), labels[:]...)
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
