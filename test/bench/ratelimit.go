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
	store, err := startRedis(ctx, b)
	if err != nil {
		return ignoreSkipped(err)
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
	for _, t := range []*trial{
		{namedCall: namedCall{"Unvoted, limits not shared", call{}}, config: rates},
		{namedCall: namedCall{"Unvoted", call{}}, config: rates + shared},
		{namedCall: namedCall{"Unvoted, with `max_concurrent = 256` too", call{}}, config: rates + "max_concurrent = 256\n" + shared},
		{namedCall: namedCall{"Votes of 5", call{Samples: 5}}, config: rates + shared},
	} {
		t.clients = clients
		if err := ignoreSkipped(throughput(ctx, b, t, store)); err != nil {
			return err
		}
	}
	return nil
}

func throughput(ctx context.Context, b *bench, t *trial, store *process) error {
	stop, err := startTrial(ctx, b, t, t.canned)
	if err != nil {
		return err
	}
	defer stop()
	if err := t.load(ctx, b.perRow/5); err != nil {
		return err
	}
	readsBefore, err := redisReads(ctx, store.address)
	if err != nil {
		return err
	}
	t.sent = 0
	began := time.Now()
	if err := t.load(ctx, 2*b.perRow); err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	reads, readsErr := redisReads(ctx, store.address)
	unshared, err := t.process.metric("scproxy_rate_limits_unshared")
	if err := errors.Join(readsErr, err); err != nil {
		return err
	}
	if unshared != 0 {
		return fmt.Errorf("%s: the proxy gave up on Redis, and counted alone", t.name)
	}
	row(t.name, fmt.Sprintf("%.0f", float64(t.sent)*float64(max(t.Samples, 1))/seconds), fmt.Sprintf("%.0f", (reads-readsBefore)/seconds))
	return nil
}
