package ratelimit

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/redistest"
)

func benchmarkCall(b *testing.B, l *Limiter, s Feedback) {
	b.ReportAllocs()
	ctx := b.Context()
	for b.Loop() {
		ticket, err := l.Join(Request{Caller: "caller", Target: busyTarget(), Calls: 1, PromptTokens: 100})
		if err != nil || ticket.Wait(ctx) != nil {
			b.Fatal("the call did not go")
		}
		ticket.Done(s)
	}
}

func highRates() Rates {
	return Rates{RequestsPerMinute: 1 << 30, TokensPerMinute: 1 << 30, MaxConcurrent: 100}
}

func BenchmarkCall(b *testing.B) {
	b.Run("no limits", func(b *testing.B) { benchmarkCall(b, New("", Rates{}, nil), Feedback{}) })
	b.Run("plenty left", func(b *testing.B) { benchmarkCall(b, New("", Rates{}, nil), plentyLeft()) })
	b.Run("configured", func(b *testing.B) { benchmarkCall(b, New("", highRates(), nil), Feedback{UsedTokens: 1}) })
	b.Run("shared", func(b *testing.B) {
		benchmarkCall(b, newReplica(connect(b, redistest.Start(b).URL), highRates()), Feedback{UsedTokens: 1})
	})
}

// BenchmarkQueue passes one ticket through a queue of many callers and targets, beside as many
// tickets again whose targets are paused. Its cost should not grow with their number.
func BenchmarkQueue(b *testing.B) {
	for _, size := range []int{10, 1000, 5000} {
		b.Run(fmt.Sprint(size, " waiting"), func(b *testing.B) {
			l := New("", Rates{MaxConcurrent: 1, MaxWaiting: 4 * size}, nil)
			requests, tickets := make([]Request, size), make([]*Ticket, size)
			for i := range size {
				name := strconv.Itoa(i)
				paused := Request{Caller: name, Target: Target{name, "paused"}, Calls: 1}
				pass(b, l, paused).Done(Feedback{Pause: time.Minute})
				ticket := join(b, l, paused)
				b.Cleanup(func() { abandon(b, ticket, 1) })
				requests[i] = Request{Caller: name, Target: Target{name, "open"}, Calls: 1}
			}
			for i, req := range requests {
				tickets[i] = join(b, l, req)
			}
			ctx := b.Context()
			for i := 0; b.Loop(); i = (i + 1) % size {
				if tickets[i].Wait(ctx) == nil {
					tickets[i].Done(Feedback{})
				}
				tickets[i], _ = l.Join(requests[i])
			}
		})
	}
}

// BenchmarkShared passes calls of 10 ms through replicas that are 20 ms from a real Redis.
// Where a limit binds, a run's calls/s may exceed it by one second's burst.
func BenchmarkShared(b *testing.B) {
	roomy := Rates{RequestsPerMinute: 6_000_000, TokensPerMinute: 1 << 30, MaxConcurrent: 1000}
	for _, c := range []struct {
		name              string
		rates             Rates
		replicas, clients int
	}{
		{"1 replica, 32 clients", roomy, 1, 32},
		{"1 replica, 256 clients", roomy, 1, 256},
		{"1 replica, limit 1500 a second", Rates{RequestsPerMinute: 90_000}, 1, 256},
		{"3 replicas, limit 1500 a second", Rates{RequestsPerMinute: 90_000}, 3, 256},
		{"3 replicas, 64 slots", Rates{MaxConcurrent: 64}, 3, 256},
	} {
		b.Run(c.name, func(b *testing.B) {
			server := connect(b, redistest.Start(b).URL)
			url := "redis://" + delayingRelay(b, server.Options().Addr, 20*time.Millisecond)
			var begun atomic.Int64
			var clients sync.WaitGroup
			b.ResetTimer()
			for range c.replicas {
				l := newReplica(connect(b, url), c.rates)
				for range c.clients {
					clients.Go(func() {
						for begun.Add(1) <= int64(b.N) {
							ticket := pass(b, l, Request{Calls: 1, PromptTokens: 100, MaxOutputTokens: 400})
							time.Sleep(10 * time.Millisecond)
							ticket.Done(Feedback{UsedTokens: 150})
						}
						if err := l.SharingErr(); err != nil {
							b.Error(err)
						}
					})
				}
			}
			clients.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}

// delayingRelay returns the address of a TCP relay that delays everything sent to the server.
func delayingRelay(b *testing.B, server string, delay time.Duration) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		conn, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer conn.Close()
		go func() { _, _ = io.Copy(client, conn) }()
		_, _ = io.Copy(delayedWriter{conn, delay}, client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

type delayedWriter struct {
	to    io.Writer
	delay time.Duration
}

func (w delayedWriter) Write(p []byte) (int, error) {
	time.Sleep(w.delay)
	return w.to.Write(p)
}
