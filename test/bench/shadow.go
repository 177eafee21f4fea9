package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/proxy"
)

func measureShadow(b *bench) {
	pairs := sized(b, 300, 20)
	heading("Shadow votes", fmt.Sprintf("The median time to the first byte of the body, over %d pairs of calls to one server, with an HTTP/2 upstream over TLS. "+
		"Calls go one at a time, and each waits for the last shadow vote to end.", pairs), "Call", "Unvoted", "`5; shadow`", "Difference")
	calls := append(ordinaryCalls(true), call{Name: "Responses, prompt of 100 KB", Prompt: 100_000, Secure: true})
	b.eachRow(calls, func(c call) { compareShadow(b, c, pairs) })
}

func compareShadow(b *bench, c call, pairs int) {
	model, answered := c.canned(), make(chan struct{}, 5)
	t := startTrial(b, c, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		model.ServeHTTP(w, req)
		answered <- struct{}{}
	}))
	defer t.stop()

	timeToFirstByte := func(req *http.Request, calls int) time.Duration {
		took := must(t.send(req))
		for range calls {
			select {
			case <-answered:
			case <-time.After(10 * time.Second):
				fail("%q did not make %d calls", req.Header.Get(proxy.Header), calls)
			}
		}
		time.Sleep(time.Millisecond) // for the count, and so that both kinds of call find the server idle
		return took
	}
	var unvoted, shadowed []time.Duration
	for range pairs {
		unvoted = append(unvoted, timeToFirstByte(t.newRequest(), 1))
		req := t.newRequest()
		req.Header.Set(proxy.Header, "5; shadow")
		shadowed = append(shadowed, timeToFirstByte(req, 5))
	}
	plain, shadow := median(unvoted), median(shadowed)
	row(t.Name, brief(plain), brief(shadow), fmt.Sprintf("%+d µs", (shadow-plain).Microseconds()))
}
