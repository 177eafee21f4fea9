package main

import (
	"context"
	"errors"
	"fmt"
)

func measureBudgets(ctx context.Context, b *bench) error {
	const budget = "[[model]]\nmatch = '*'\nprice = { input = 0.15, output = 0.6 }\n" +
		"[[budget]]\nsamples = 1_000_000_000\ntokens = 1_000_000_000_000\nusd = 1_000_000\nper = 'month'\n[store]\n"
	vote := call{Samples: 5}
	trials := []*trial{
		{namedCall: namedCall{"No budget", vote}, baseline: true},
		{namedCall: namedCall{"No budget again, to show the noise", vote}},
		{namedCall: namedCall{"Embedded", vote}, config: budget + "path = 'budgets.db'"},
	}
	shared := &trial{namedCall: namedCall{"Redis", vote}}
	store, err := startRedis(ctx, b)
	if err == nil {
		defer store.stop()
		shared.config = budget + "url = 'redis://" + store.address + "'"
		trials = append(trials, shared)
	} else if !errors.Is(err, errSkipped) {
		return err
	}
	if err := runTrials(ctx, b, 3*b.perRow, trials); err != nil { // longer, since the differences are small
		return err
	}
	heading("Budgets", "A vote of 5 over plain HTTP, under a budget in samples, tokens and dollars. Redis's own CPU time is not counted.",
		"Store", "CPU per vote", "Added", "Redis reads per vote")
	for _, t := range trials {
		if t.cpu == 0 {
			continue
		}
		var reads float64
		if t == shared {
			if reads, err = redisReads(ctx, store.address); err != nil {
				return err
			}
		}
		row(t.name, brief(t.cpu), fmt.Sprintf("%+.1f%%", 100*(float64(t.cpu)/float64(trials[0].cpu)-1)), fmt.Sprintf("%.2f", reads/float64(t.sent)))
	}
	return nil
}
