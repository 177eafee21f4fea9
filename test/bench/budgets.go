package main

import (
	"context"
	"fmt"
)

func measureBudgets(ctx context.Context, b *bench) error {
	const budget = "[[model]]\nmatch = '*'\nprice = { input = 0.15, output = 0.6 }\n" +
		"[[budget]]\nsamples = 1_000_000_000\ntokens = 1_000_000_000_000\nusd = 1_000_000\nper = 'month'\n[store]\n"
	calls := []call{
		{Name: "No budget", Samples: 5, Baseline: true},
		{Name: "No budget again, to show the noise", Samples: 5},
		{Name: "Embedded", Samples: 5, Config: budget + "path = 'budgets.db'"},
	}
	var store *process
	var err error
	if installed(redisServer) {
		if store, err = b.startRedis(ctx); err != nil {
			return err
		}
		defer store.stop()
		calls = append(calls, call{Name: "Redis", Samples: 5, Config: budget + "url = 'redis://" + store.address + "'"})
	}
	used, err := measureUsage(ctx, b, 3*b.perRow, calls) // longer, since the differences are small
	if err != nil {
		return err
	}
	heading("Budgets", "A vote of 5 over plain HTTP, under a budget in samples, tokens and dollars. Redis's own CPU time is not counted.",
		"Store", "CPU per vote", "Added", "Redis reads per vote")
	return b.eachRow(calls, func(c call) (err error) {
		var reads float64
		if c.Name == "Redis" {
			reads, err = redisReads(ctx, store.address)
		}
		u, base := used[c.Name], used[calls[0].Name]
		row(c.Name, brief(u.cpu), fmt.Sprintf("%+.1f%%", 100*(float64(u.cpu)/float64(base.cpu)-1)), fmt.Sprintf("%.2f", reads/float64(u.warmUp+u.sent)))
		return err
	})
}
