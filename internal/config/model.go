package config

import (
	"slices"

	"github.com/tidwall/match"

	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/price"
)

// A modelPlan is the default vote of the models that match a pattern.
type modelPlan struct {
	match string
	plan  *plan.Plan
}

// readModels reads the rules for models, and the price table for those that have no rule.
func readModels(c *validator, s *Settings) {
	var prices []price.Rule
	for i, m := range s.Models {
		key := entry("model", i)
		c.require(m.Match != "", key+".match", `needs a pattern, such as "my-deployment*"`)
		for _, name := range m.Drop {
			c.require(!slices.Contains([]string{"", "model", "stream", "input", "messages", "store"}, name),
				key+".drop", "%q cannot be dropped", name)
		}
		if p := c.defaultPlan(key+".default", s.Plans, m.Default); p != nil {
			s.modelPlans = append(s.modelPlans, modelPlan{m.Match, p})
		}
		if m.Price != nil {
			p, err := price.New(*m.Price)
			c.check(key+".price", err)
			prices = append(prices, price.Rule{Match: m.Match, Price: p})
		}
	}
	var err error
	s.PriceBook, err = price.NewBook(prices, s.Prices.Path)
	c.check("prices.path", err)
}

// HasModelPlans reports whether a call's model can decide its default vote.
func (s *Settings) HasModelPlans() bool { return len(s.modelPlans) > 0 }

// ModelPlan returns the default vote of the first matching rule that has one.
func (s *Settings) ModelPlan(model string) *plan.Plan {
	for _, m := range s.modelPlans {
		if match.Match(model, m.match) {
			return m.plan
		}
	}
	return nil
}

// Dropped returns the parameters that any matching rule drops.
func (s *Settings) Dropped(model string) []string {
	var names []string
	for _, m := range s.Models {
		if match.Match(model, m.Match) {
			names = append(names, m.Drop...)
		}
	}
	return names
}
