package main

import "fmt"

func measureBudgets(b *bench) {
	const budget = "[[model]]\nmatch = '*'\nprice = { input = 0.15, output = 0.6 }\n" +
		"[[budget]]\nsamples = 1_000_000_000\ntokens = 1_000_000_000_000\nusd = 1_000_000\nper = 'month'\n[store]\n"
	calls := []call{
		{Name: "No budget", Samples: 5, Baseline: true},
		{Name: "No budget again, to show the noise", Samples: 5},
		{Name: "Embedded", Samples: 5, Config: budget + "path = 'budgets.db'"},
	}
	var store *process
	if installed(redisServer) {
		store = b.startRedis()
		defer store.stop()
		calls = append(calls, call{Name: "Redis", Samples: 5, Config: budget + "url = 'redis://" + store.address + "'"})
	}
	used := measureUsage(b, 3*b.perRow, calls...) // longer, since the differences are small
	heading("Budgets", "A vote of 5 over plain HTTP, under a budget in samples, tokens and dollars. Redis's own CPU time is not counted.",
		"Store", "CPU per vote", "Added", "Redis reads per vote")
	b.eachRow(calls, func(c call) {
		var reads float64
		if c.Name == "Redis" {
			reads = redisReads(store)
		}
		u, base := used[c], used[calls[0]]
		row(c.Name, brief(u.cpu), fmt.Sprintf("%+.1f%%", 100*(float64(u.cpu)/float64(base.cpu)-1)), fmt.Sprintf("%.2f", reads/float64(u.requests)))
	})
}
