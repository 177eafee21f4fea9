package main

import (
	"context"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

const redisServer = "redis-server"

// redisReads returns how often Redis has read from a client.
func redisReads(store *process) float64 {
	client := redis.NewClient(&redis.Options{Addr: store.address})
	defer client.Close()
	return must(figure(must(client.Info(context.Background(), "stats").Result()), "total_reads_processed:"))
}

// startRelay passes connections on to a server, adding a delay to each round trip, until the listener is closed.
func startRelay(server string, delay time.Duration) net.Listener {
	l := listen()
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
	return l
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
