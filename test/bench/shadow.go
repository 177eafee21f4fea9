package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/proxy"
)

func measureShadow(ctx context.Context, b *bench) error {
	pairs := sized(b, 300, 20)
	heading("Shadow votes", fmt.Sprintf("The median time to the first byte of the body, over %d pairs of calls to one server, with an HTTP/2 upstream over TLS. "+
		"Calls go one at a time, and each waits for the last shadow vote to end.", pairs), "Call", "Unvoted", "`5; shadow`", "Difference")
	calls := append(ordinaryCalls(true), call{Name: "Responses, prompt of 100 KB", Prompt: 100_000, Secure: true})
	return b.eachRow(calls, func(c call) error { return compareShadow(ctx, b, c, pairs) })
}

func compareShadow(ctx context.Context, b *bench, c call, pairs int) error {
	const samples = 5
	model, answered := c.canned(), make(chan struct{}, samples)
	t, err := startTrial(ctx, b, c, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		model.ServeHTTP(w, req)
		answered <- struct{}{}
	}))
	if err != nil {
		return err
	}
	defer t.stop()

	var unvoted, shadowed []time.Duration
	for range pairs {
		for _, kind := range []struct {
			header string
			calls  int
			times  *[]time.Duration
		}{{"", 1, &unvoted}, {fmt.Sprint(samples, "; shadow"), samples, &shadowed}} {
			took, err := t.timeToFirstByte(ctx, kind.header)
			if err != nil {
				return err
			}
			*kind.times = append(*kind.times, took)
			for range kind.calls {
				select {
				case <-answered:
				case <-time.After(10 * time.Second):
					return fmt.Errorf("%q did not make %d calls", kind.header, kind.calls)
				}
			}
			time.Sleep(time.Millisecond) // for the count, and so that both kinds of call find the server idle
		}
	}
	plain, shadow := median(unvoted), median(shadowed)
	row(t.Name, brief(plain), brief(shadow), fmt.Sprintf("%+d µs", (shadow-plain).Microseconds()))
	return nil
}

func (t *trial) timeToFirstByte(ctx context.Context, header string) (time.Duration, error) {
	req := t.newRequest(ctx)
	if header != "" {
		req.Header.Set(proxy.Header, header)
	}
	began := time.Now()
	resp, err := t.transport.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if _, err := io.ReadFull(resp.Body, make([]byte, 1)); err != nil {
		return 0, err
	}
	took := time.Since(began)
	return took, t.check(resp)
}
