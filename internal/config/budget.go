package config

import (
	"cmp"
	"strings"

	"github.com/scproxy/scproxy/limits"
)

// A Budget is a configured limit. Its Owner is empty if each caller has its own.
type Budget struct {
	limits.Budget
	Degrade bool
}

// Total reports whether all callers share the budget.
func (b Budget) Total() bool { return b.Owner == TotalOwner }

// Of returns the budget as it applies to one caller.
func (b Budget) Of(owner string) limits.Budget {
	if !b.Total() {
		b.Owner = owner
	}
	return b.Budget
}

func readBudgets(c *validator, array string, configs []BudgetConfig) []Budget {
	var budgets []Budget
	for i, config := range configs {
		key := entry(array, i)
		per, err := limits.ParsePeriod(cmp.Or(config.Per, "day"))
		c.check(key+".per", err)
		scope, whenSpent := strings.ToLower(config.Scope), strings.ToLower(config.WhenSpent)
		c.require(scope == "" || scope == "caller" || scope == "total", key+".scope", `must be "caller" or "total", not %q`, config.Scope)
		c.require(whenSpent == "" || whenSpent == "reject" || whenSpent == "degrade", key+".when_spent",
			`must be "reject" or "degrade", not %q`, config.WhenSpent)
		c.require(config.Samples != nil || config.Tokens != nil, key, "needs samples, tokens or both")
		c.require(whenSpent != "degrade" || config.Samples != nil, key+".when_spent", "only a budget in samples can degrade")
		for unit, limit := range []*int64{limits.Samples: config.Samples, limits.Tokens: config.Tokens} {
			if limit == nil {
				continue
			}
			b := Budget{Budget: limits.Budget{Unit: limits.Unit(unit), Per: per, Limit: *limit}}
			b.Degrade = whenSpent == "degrade" && b.Unit == limits.Samples
			if scope == "total" {
				b.Owner = TotalOwner
			}
			c.require(b.Limit >= 0, key+"."+b.Unit.String(), "must not be negative")
			budgets = append(budgets, b)
		}
	}
	return budgets
}

func readStore(c *validator, s *Settings) {
	c.require(s.Store.Path == "" || s.Store.URL == "", "store", "takes a path or a url, not both")
	if s.Store.URL != "" {
		redis, err := limits.OpenRedis(s.Store.URL) // it connects only when used
		if c.check("store.url", err); err == nil {
			redis.Close()
		}
	}
}
