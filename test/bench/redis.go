package main

import (
	"context"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

const redisServer = "redis-server"

// redisReads returns how often Redis has read from a client.
func redisReads(ctx context.Context, address string) (float64, error) {
	client := redis.NewClient(&redis.Options{Addr: address})
	defer client.Close()
	stats, err := client.Info(ctx, "stats").Result()
	if err != nil {
		return 0, err
	}
	return figure(stats, "total_reads_processed:")
}

// startRelay passes connections on to a server, adding a delay to each round trip, until the listener is closed.
func startRelay(server string, delay time.Duration) (net.Listener, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			go copyLate(far, near, delay/2)
			go copyLate(near, far, delay/2)
		}
	}()
	return l, nil
}

// copyLate passes on each read after a delay, until either side closes.
func copyLate(to, from net.Conn, delay time.Duration) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(delay)
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
