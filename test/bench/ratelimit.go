package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

func measureRateLimit(ctx context.Context, b *bench) error {
	const (
		distance = 20 * time.Millisecond
		clients  = 256
		rates    = "[[upstream]]\nrequests_per_minute = 6_000_000\ntokens_per_minute = 2_000_000_000\n"
	)
	if !installed(redisServer) {
		return nil
	}
	store, err := b.startRedis(ctx)
	if err != nil {
		return err
	}
	defer store.stop()
	relay, err := startRelay(store.address, distance)
	if err != nil {
		return err
	}
	defer relay.Close()
	shared := fmt.Sprintf("[store]\nurl = 'redis://%s'\n", relay.Addr())

	heading("Shared rate limits", fmt.Sprintf("Upstream calls a second through one replica, under %d clients, with a round trip of %v to Redis. "+
		"The limits on requests and tokens are too high to be reached, and the upstream answers at once.", clients, distance),
		"Case", "Calls a second", "Redis reads a second")
	return b.eachRow([]call{
		{Name: "Unvoted, limits not shared", Clients: clients, Config: rates},
		{Name: "Unvoted", Clients: clients, Config: rates + shared},
		{Name: "Unvoted, with `max_concurrent = 256` too", Clients: clients, Config: rates + "max_concurrent = 256\n" + shared},
		{Name: "Votes of 5", Samples: 5, Clients: clients, Config: rates + shared},
	}, func(c call) error { return throughput(ctx, b, c, store) })
}

func throughput(ctx context.Context, b *bench, c call, store *process) error {
	t, err := startTrial(ctx, b, c, c.canned())
	if err != nil {
		return err
	}
	defer t.stop()
	if _, err := t.load(ctx, b.perRow/5); err != nil {
		return err
	}
	readsBefore, err := redisReads(ctx, store.address)
	if err != nil {
		return err
	}
	began := time.Now()
	sent, loadErr := t.load(ctx, 2*b.perRow)
	seconds := time.Since(began).Seconds()
	reads, readsErr := redisReads(ctx, store.address)
	unshared, err := t.process.metric("scproxy_rate_limits_unshared")
	if err := errors.Join(loadErr, readsErr, err); err != nil {
		return err
	}
	if unshared != 0 {
		return errors.New("the proxy gave up on Redis, and counted alone")
	}
	row(t.Name, fmt.Sprintf("%.0f", float64(sent)*float64(max(t.Samples, 1))/seconds), fmt.Sprintf("%.0f", (reads-readsBefore)/seconds))
	return nil
}
