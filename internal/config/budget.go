package config

import (
	"cmp"
	"math"
	"strings"

	"github.com/scproxy/scproxy/limits/budget"
)

// readBudgets leaves a budget's Owner empty where each caller has its own.
func readBudgets(c *validator, array string, configs []BudgetConfig) []budget.Budget {
	var budgets []budget.Budget
	for i, config := range configs {
		key := entry(array, i)
		per, err := budget.ParsePeriod(cmp.Or(config.Per, "day"))
		c.check(key+".per", err)
		scope, whenSpent := strings.ToLower(config.Scope), strings.ToLower(config.WhenSpent)
		c.require(scope == "" || scope == "caller" || scope == "total", key+".scope", `must be "caller" or "total", not %q`, config.Scope)
		c.require(whenSpent == "" || whenSpent == "reject" || whenSpent == "degrade", key+".when_spent",
			`must be "reject" or "degrade", not %q`, config.WhenSpent)
		c.require(config.Samples != nil || config.Tokens != nil || config.USD != nil, key, "needs samples, tokens or usd")
		for unit, limit := range []*int64{budget.Samples: config.Samples, budget.Tokens: config.Tokens, budget.USD: nanodollars(c, key+".usd", config.USD)} {
			if limit == nil {
				continue
			}
			b := budget.Budget{Unit: budget.Unit(unit), Per: per, Limit: *limit}
			b.Degrade = whenSpent == "degrade"
			if scope == "total" {
				b.Owner = TotalOwner
			}
			c.require(b.Limit >= 0, key+"."+b.Unit.String(), "must not be negative")
			budgets = append(budgets, b)
		}
	}
	return budgets
}

func nanodollars(c *validator, key string, dollars *float64) *int64 {
	if dollars == nil {
		return nil
	}
	most := budget.USD.Value(budget.MaxCount)
	c.require(*dollars >= 0 && *dollars <= most, key, "must be from 0 to %.0f", most)
	return new(int64(math.Round(*dollars * 1e9)))
}

func readStore(c *validator, s *Settings) {
	c.require(s.Store.Path == "" || s.Store.URL == "", "store", "takes a path or a url, not both")
	if s.Store.URL != "" {
		c.check("store.url", budget.ValidateRedisURL(s.Store.URL))
	}
}

func isTotal(b budget.Budget) bool { return b.Owner == TotalOwner }
