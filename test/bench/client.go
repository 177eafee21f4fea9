package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scproxy/scproxy/proxy"
)

// A client makes one call to one server, again and again.
type client struct {
	call
	server  string
	payload []byte
	through http.RoundTripper
	sent    atomic.Int64
}

func newClient(c call, server string) *client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true, ForceAttemptHTTP2: true}
	return &client{call: c, server: server, payload: c.body(), through: transport}
}

func (c *client) newRequest() *http.Request { return c.request(c.server, c.payload) }

// send makes a request, and returns the time to the first byte of the response's
// body. It reads the rest, and fails unless that is a success in which every sample voted.
func (c *client) send(req *http.Request) (time.Duration, error) {
	c.sent.Add(1)
	began := time.Now()
	resp, err := c.through.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	var counted int
	for votes := range strings.SplitSeq(resp.Header.Get(proxy.Header+"-Votes"), ",") {
		n, _ := strconv.Atoi(strings.TrimSpace(votes)) // an unvoted call has none
		counted += n
	}
	if resp.StatusCode != http.StatusOK || counted != c.Samples {
		return 0, fmt.Errorf("got status %d with %v", resp.StatusCode, resp.Header)
	}
	if _, err := io.ReadFull(resp.Body, make([]byte, 1)); err != nil {
		return 0, err
	}
	took := time.Since(began)
	_, err = io.Copy(io.Discard, resp.Body)
	return took, err
}

// load has each of the call's clients send one request after another for so long,
// and at least one. It returns how many they sent.
func (c *client) load(length time.Duration) int64 {
	var all errgroup.Group
	before, end := c.sent.Load(), time.Now().Add(length)
	for range cmp.Or(c.Clients, busyClients) {
		all.Go(func() error {
			for {
				if _, err := c.send(c.newRequest()); err != nil || time.Now().After(end) {
					return err
				}
			}
		})
	}
	check(all.Wait())
	return c.sent.Load() - before
}
