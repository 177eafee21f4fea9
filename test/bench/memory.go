package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

func measureMemory(b *bench) {
	votes := sized(b, 2000, 100)
	heading("Votes in flight", fmt.Sprintf("%d votes of 5, each with a 1 KB prompt. The upstream holds all the samples, and then answers them at once.", votes),
		"Upstream", "Peak while held", "Peak by the end")
	calls := []call{{Name: "HTTP/1.1", Samples: 5}, {Name: "HTTP/2 over TLS", Samples: 5, Secure: true}}
	if err := try(func() { b.eachRow(calls, func(c call) { holdVotes(b, c, votes) }) }); err != nil {
		fail("%w (this needs a limit of over 12,000 open files: see ulimit -Hn)", err)
	}
}

func holdVotes(b *bench, c call, votes int) {
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	var arrived atomic.Int64
	answer, release := c.canned(), make(chan struct{})
	t := startTrial(b, c, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		arrived.Add(1)
		<-release
		answer.ServeHTTP(w, req)
	}))
	defer t.stop()

	all, going := errgroup.WithContext(ctx)
	for i := 1; i <= votes && going.Err() == nil; i++ {
		all.Go(func() error {
			_, err := t.send(t.newRequest().WithContext(going))
			return err
		})
		// In batches, which fit the queue of a listening socket.
		for i%20 == 0 && arrived.Load() < int64(i*t.Samples) && going.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}
	held := t.peakMemory()
	close(release)
	check(all.Wait())
	row(t.Name, held, t.peakMemory())
}
