package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

func measureMemory(ctx context.Context, b *bench) error {
	votes := sized(b, 2000, 100)
	heading("Votes in flight", fmt.Sprintf("%d votes of 5, each with a 1 KB prompt. The upstream holds all the samples, and then answers them at once.", votes),
		"Upstream", "Peak while held", "Peak by the end")
	for _, t := range []*trial{
		{namedCall: namedCall{"HTTP/1.1", call{Samples: 5}}},
		{namedCall: namedCall{"HTTP/2 over TLS", call{Samples: 5}}, secure: true},
	} {
		if err := ignoreSkipped(holdVotes(ctx, b, t, votes)); err != nil {
			return fmt.Errorf("%w (this needs a limit of over 12,000 open files: see ulimit -Hn)", err)
		}
	}
	return nil
}

func holdVotes(ctx context.Context, b *bench, t *trial, votes int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var arrived atomic.Int64
	answer, release := t.canned(), make(chan struct{})
	stop, err := startTrial(ctx, b, t, func() http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			arrived.Add(1)
			select {
			case <-release:
				answer.ServeHTTP(w, req)
			case <-ctx.Done():
			}
		})
	})
	if err != nil {
		return err
	}
	defer stop()

	all, going := errgroup.WithContext(ctx)
	for i := 1; i <= votes && going.Err() == nil; i++ {
		all.Go(func() error { return t.send(t.transport, t.newRequest(going)) })
		// In batches, which fit the queue of a listening socket.
		for i%20 == 0 && arrived.Load() < int64(i*t.Samples) && going.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}
	held := t.process.peakMemory()
	close(release)
	if err := all.Wait(); err != nil {
		return err
	}
	row(t.name, held, t.process.peakMemory())
	return nil
}
