package main

import (
	"fmt"
	"time"
)

func measureRateLimit(b *bench) {
	const (
		distance = 20 * time.Millisecond
		clients  = 256
		rates    = "[[upstream]]\nrequests_per_minute = 6_000_000\ntokens_per_minute = 2_000_000_000\n"
	)
	if !installed(redisServer) {
		return
	}
	store := b.startRedis()
	defer store.stop()
	relay := startRelay(store.address, distance)
	defer relay.Close()
	shared := fmt.Sprintf("[store]\nurl = 'redis://%s'\n", relay.Addr())

	heading("Shared rate limits", fmt.Sprintf("Upstream calls a second through one replica, under %d clients, with a round trip of %v to Redis. "+
		"The limits on requests and tokens are too high to be reached, and the upstream answers at once.", clients, distance),
		"Case", "Calls a second", "Redis reads a second")
	b.eachRow([]call{
		{Name: "Unvoted, limits not shared", Clients: clients, Config: rates},
		{Name: "Unvoted", Clients: clients, Config: rates + shared},
		{Name: "Unvoted, with `max_concurrent = 256` too", Clients: clients, Config: rates + "max_concurrent = 256\n" + shared},
		{Name: "Votes of 5", Samples: 5, Clients: clients, Config: rates + shared},
	}, func(c call) { throughput(b, c, store) })
}

func throughput(b *bench, c call, store *process) {
	t := startTrial(b, c, c.canned())
	defer t.stop()
	t.load(b.perRow / 5)
	readsBefore, began := redisReads(store), time.Now()
	calls := float64(t.load(2*b.perRow)) * float64(max(c.Samples, 1))
	seconds := time.Since(began).Seconds()
	reads := redisReads(store) - readsBefore
	if t.metric("scproxy_rate_limits_unshared") != 0 {
		fail("the proxy gave up on Redis, and counted alone")
	}
	row(c.Name, fmt.Sprintf("%.0f", calls/seconds), fmt.Sprintf("%.0f", reads/seconds))
}
