package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// wants reports whether -row asks for a call, and this machine can measure it.
func (b *bench) wants(c call) bool {
	switch {
	case c.Nginx && (runtime.GOOS != "linux" || !installed("nginx")): // its CPU time is read from /proc
		return false
	case c.Secure && (runtime.GOOS == "darwin" || runtime.GOOS == "windows"): // they ignore SSL_CERT_FILE
		return false
	}
	return c.Baseline || b.rows.MatchString(c.Name)
}

// eachRow measures the calls that are wanted, one after another.
func (b *bench) eachRow(calls []call, measure func(call) error) error {
	for _, c := range calls {
		if !b.wants(c) {
			continue
		}
		if err := measure(c); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return nil
}

// A trial is a call with an upstream and a server process of its own.
type trial struct {
	call
	upstream  *httptest.Server
	process   *process
	transport *http.Transport
	payload   []byte
}

func startTrial(ctx context.Context, b *bench, c call, model http.Handler) (t *trial, err error) {
	t = &trial{call: c, upstream: startUpstream(model, c.Secure), transport: newTransport(), payload: c.body()}
	if c.Nginx {
		t.process, err = b.startNginx(ctx, c, t.upstream)
	} else {
		t.process, err = b.startProxy(ctx, c, t.upstream)
	}
	if err != nil {
		t.upstream.Close()
	}
	return t, err
}

func (t *trial) stop() {
	t.transport.CloseIdleConnections()
	t.process.stop()
	t.upstream.Close()
}

func (t *trial) newRequest(ctx context.Context) *http.Request {
	return t.request(ctx, "http://"+t.process.address, t.payload)
}

// load sends the trial's call for so long, and returns how many it sent.
func (t *trial) load(ctx context.Context, length time.Duration) (int64, error) {
	return t.sendFor(length, func() error { return t.send(t.transport, t.newRequest(ctx)) })
}

// sendFor has each client send one request after another, and at least one. It returns how many they sent.
func (c call) sendFor(length time.Duration, send func() error) (int64, error) {
	var all errgroup.Group
	var sent atomic.Int64
	end := time.Now().Add(length)
	for range cmp.Or(c.Clients, busyClients) {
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
