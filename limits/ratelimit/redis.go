package ratelimit

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisTimeout bounds a whole round trip: waiting for a connection, dialling and the reply.
const redisTimeout = time.Second

//go:embed redis.lua
var leaseLua string

var leaseScript = redis.NewScript(leaseLua)

// A replicaStatus is what a replica tells Redis on every round trip.
type replicaStatus struct {
	rates       Rates
	slots       [priorities]int // in flight or leased
	corrections [priorities]usage
}

// A leaseRequest asks for calls of so many tokens each, and for extra room if there is any.
// The zero value asks for nothing.
type leaseRequest struct {
	priority          priority
	calls, tokensEach int
	extra             usage
}

// A redisStore keeps one upstream's shared limits under a single key, so it works on a Cluster.
type redisStore struct {
	client       redis.Scripter // nil if nothing is shared
	timeout      time.Duration
	key, replica string
}

func newRedisStore(name string, client redis.Scripter) *redisStore {
	// The name is hashed because it may be a URL with a password in it.
	key := fmt.Sprintf("scproxy:v1:gate:%.16x", sha256.Sum256([]byte(name)))
	return &redisStore{client: client, timeout: redisTimeout, key: key, replica: rand.Text()}
}

// exchange reports the status and returns the lease granted, or else how long to wait before asking again.
func (s *redisStore) exchange(status replicaStatus, want leaseRequest) (granted usage, wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	r, fix := status.rates, status.corrections
	reply, err := leaseScript.Run(ctx, s.client, []string{s.key},
		s.replica, slotTTL.Milliseconds(), r.MaxConcurrent, status.slots[live], status.slots[background],
		want.priority == background, want.calls,
		r.RequestsPerMinute, burstFor(r.RequestsPerMinute), fix[live].calls, fix[background].calls, 1, want.extra.calls,
		r.TokensPerMinute, burstFor(r.TokensPerMinute), fix[live].tokens, fix[background].tokens, want.tokensEach, want.extra.tokens,
	).Int64Slice()
	if err != nil {
		return usage{}, 0, fmt.Errorf("sharing rate limits through Redis: %w", err)
	}
	return usage{int(reply[0]), int(reply[1])}, time.Duration(reply[2]) * time.Millisecond, nil
}
