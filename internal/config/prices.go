package config

import "github.com/scproxy/scproxy/internal/price"

func readPrices(c *validator, s *Settings) {
	var rules []price.Rule
	for i, m := range s.Models {
		if m.Price != nil {
			p, err := price.New(*m.Price)
			c.check(entry("model", i)+".price", err)
			rules = append(rules, price.Rule{Match: m.Match, Price: p})
		}
	}
	var table *price.Table
	if s.Prices.Path != "" {
		var err error
		table, err = price.LoadTable(s.Prices.Path)
		c.check("prices.path", err)
	}
	s.PriceBook = price.NewBook(rules, table)
}
