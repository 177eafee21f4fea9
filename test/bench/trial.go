package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// turn is how long a trial runs before the next does. Taking turns spreads
// whatever else the machine is doing over all of them.
const turn = 100 * time.Millisecond

// A trial is a kind of call, through a server process of its own.
type trial struct {
	namedCall
	clients  int // default busyClients
	nginx    bool
	secure   bool // the upstream speaks TLS
	baseline bool // others are compared with it, so -row does not leave it out
	config   string

	process   *process
	transport *http.Transport
	payload   []byte
	sent      int64         // with those that warmed it up
	cpu       time.Duration // per request, or 0 if it was left out
	memory    string
}

// runTrials keeps each trial under load for so long, and finds its CPU time and peak memory.
// It leaves out those that -row does not match or that this machine cannot run.
func runTrials(ctx context.Context, b *bench, length time.Duration, trials []*trial) error {
	var running []*trial
	for _, t := range trials {
		stop, err := startTrial(ctx, b, t, t.canned)
		if errors.Is(err, errSkipped) {
			continue
		} else if err != nil {
			return err
		}
		defer stop()
		running = append(running, t)
	}
	return interleave(ctx, length, running)
}

// startTrial starts a trial's upstream and server.
func startTrial(ctx context.Context, b *bench, t *trial, newModel func() http.Handler) (stop func(), err error) {
	if !t.baseline && !b.rows.MatchString(t.name) {
		return nil, errSkipped
	}
	u := startUpstream(newModel(), t.secure)
	if t.nginx {
		t.process, err = b.startNginx(ctx, u, t.Deltas > 0)
	} else {
		t.process, err = b.startProxy(ctx, t.name, u, t.config)
	}
	if err != nil {
		u.Close()
		return nil, err
	}
	t.transport, t.payload = newTransport(), t.body()
	return func() {
		t.transport.CloseIdleConnections()
		t.process.stop()
		u.Close()
	}, nil
}

func interleave(ctx context.Context, length time.Duration, trials []*trial) (err error) {
	cpuBefore, sentBefore, spent := make([]time.Duration, len(trials)), make([]int64, len(trials)), make([]time.Duration, len(trials))
	for i, t := range trials {
		if err := t.load(ctx, length/5); err != nil {
			return err
		}
		if cpuBefore[i], err = t.process.cpu(); err != nil {
			return err
		}
		sentBefore[i] = t.sent
	}
	for due := turn; due < length+turn; due += turn {
		for i, t := range trials {
			if spent[i] >= due { // one slow request can outlast several turns
				continue
			}
			began := time.Now()
			if err := t.load(ctx, turn); err != nil {
				return err
			}
			spent[i] += time.Since(began)
		}
	}
	for i, t := range trials {
		cpu, err := t.process.cpu()
		if err != nil {
			return err
		}
		t.cpu, t.memory = (cpu-cpuBefore[i])/time.Duration(t.sent-sentBefore[i]), t.process.peakMemory()
	}
	return nil
}

func (t *trial) newRequest(ctx context.Context) *http.Request {
	return t.request(ctx, "http://"+t.process.address, t.payload)
}

func (t *trial) load(ctx context.Context, length time.Duration) error {
	sent, err := sendFor(length, cmp.Or(t.clients, busyClients), func() error { return t.send(t.transport, t.newRequest(ctx)) })
	if t.sent += sent; err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	return nil
}

// sendFor has each client send one request after another, and at least one. It returns how many they sent.
func sendFor(length time.Duration, clients int, send func() error) (int64, error) {
	var all errgroup.Group
	var sent atomic.Int64
	end := time.Now().Add(length)
	for range clients {
		all.Go(func() error {
			for more := true; more; more = time.Now().Before(end) {
				if err := send(); err != nil {
					return err
				}
				sent.Add(1)
			}
			return nil
		})
	}
	err := all.Wait()
	return sent.Load(), err
}
