package budget

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/redistest"
)

func TestReplicasShareABudget(t *testing.T) {
	server := redistest.Start(t)
	first, second := overRedisAt(t, server.URL), overRedisAt(t, server.URL)
	budget := samplesPer(Day, "a", 9)
	r := first.take(t, 5, budget)
	wantRefusal(t, second.Reservation([]Budget{budget}), 5, 0)
	settle(t, r, 1, 0)
	wantRemaining(t, second.take(t, 5, budget), 0)
}

func TestAVoteTakesTwoRedisRoundTrips(t *testing.T) {
	proxy := startRedisProxy(t, redistest.Start(t))
	b := overRedisAt(t, proxy.url)
	samples := []Budget{samplesPer(Minute, "a", 99), samplesPer(Day, "total", 99)}
	b.take(t, 1, samples...) // This one connects and loads the script.

	proxy.replies.Store(0)
	settle(t, b.take(t, 5, append(samples, tokensPer(Day, "a", 999), usdPer(Day, "a", 999))...), 2, 100)
	if got := proxy.replies.Swap(0); got != 2 {
		t.Errorf("a vote took %d round trips, want 2", got)
	}
	settle(t, b.take(t, 5, samples...), 0, 100)
	if got := proxy.replies.Load(); got != 1 {
		t.Errorf("a vote with nothing to settle took %d round trips, want 1", got)
	}
	proxy.replies.Store(0)
	r := b.Reservation(append(samples, degrading(samplesPer(Day, "b", 3))))
	wantGrant(t, r, 5, 3)
	if settle(t, r, 1, 0); proxy.replies.Load() != 2 {
		t.Errorf("a degraded vote took %d round trips, want 2", proxy.replies.Load())
	}
}

func TestRedisKeysAreVersionedAndExpire(t *testing.T) {
	server := redistest.Start(t)
	b, client := overRedisAt(t, server.URL), clientOf(t, server)
	for i := range 50 {
		settle(t, b.take(t, 5, samplesPer(Day, keyOwner(i), 5), tokensPer(Day, keyOwner(i), 5)), 5, 0)
		settle(t, b.take(t, 0, tokensPer(Day, "total", 999)), 0, 1)
	}
	keys, err := client.Keys(t.Context(), "*").Result()
	noError(t, err)
	slices.Sort(keys)
	want := []string{"scproxy:v1:budget:tokens:day:1956528000:total", "scproxy:v1:receipt:" + b.store.(*Redis).ids.next().series}
	if !slices.Equal(keys, want) {
		t.Fatalf("Redis holds %q, want %q", keys, want)
	}
	for i, longest := range []time.Duration{windowGrace + 30*time.Second, 24 * time.Hour} {
		if ttl := client.TTL(t.Context(), keys[i]).Val(); ttl <= 0 || ttl > longest {
			t.Errorf("%s expires in %v, want up to %v", keys[i], ttl, longest)
		}
	}
}

func TestAFastClockDoesNotShortenACounter(t *testing.T) {
	server := redistest.Start(t)
	b := overRedisAt(t, server.URL)
	budget := samplesPer(Day, "a", 9)
	b.advance(-12 * time.Hour)
	b.take(t, 1, budget)
	b.advance(12 * time.Hour)
	b.take(t, 1, budget)
	if ttl := clientOf(t, server).TTL(t.Context(), redisPrefix+budget.counterAt(b.time()).redisName()+"a").Val(); ttl < 11*time.Hour {
		t.Errorf("the counter expires in %v", ttl)
	}
}

func TestTokensUsedDuringAnOutageAreChargedAfterIt(t *testing.T) {
	server := redistest.Start(t)
	b := overRedisAt(t, server.URL)
	samples, tokens := samplesPer(Day, "a", 99), tokensPer(Day, "a", 999)
	reservations := []*Reservation{b.take(t, 5, samples, tokens), b.take(t, 5, samples, tokens), b.take(t, 5, samples, tokens)}
	server.Do("SAVE")
	server.Stop()
	for _, r := range reservations {
		if err := trySettle(r, 1, 100); !errors.Is(err, ErrStoreUnavailable) {
			t.Fatalf("Settle failed with %v", err)
		}
	}
	server.Restart()
	awaitUp(t, b)
	b.wantSpent(t, tokens, 300)
	b.wantSpent(t, samples, 15)
}

func TestRedisIsDownWhileItRefusesWrites(t *testing.T) {
	for refusal, c := range map[string]struct{ cause, cure func(*redistest.Server) }{
		"OOM": {
			func(s *redistest.Server) { s.Do("CONFIG", "SET", "maxmemory", 1) },
			func(s *redistest.Server) { s.Do("CONFIG", "SET", "maxmemory", 0) },
		},
		"READONLY": {
			func(s *redistest.Server) {
				host, port, _ := net.SplitHostPort(s.Addr)
				s.Do("REPLICAOF", host, port) // It never gets data from itself.
			},
			func(s *redistest.Server) { s.Do("REPLICAOF", "NO", "ONE") },
		},
		"MISCONF": {
			func(s *redistest.Server) {
				noError(t, os.Mkdir(filepath.Join(s.Dir, "dump.rdb"), 0o700))
				s.Do("CONFIG", "SET", "save", "3600 1")
				s.Do("BGSAVE")
				s.Await("rdb_last_bgsave_status:err", "INFO", "persistence")
			},
			func(s *redistest.Server) { s.Do("CONFIG", "SET", "save", "") },
		},
	} {
		t.Run(refusal, func(t *testing.T) {
			server := redistest.Start(t)
			b, tokens := overRedisAt(t, server.URL), tokensPer(Day, "a", 99)
			r := b.take(t, 0, tokens)
			noError(t, b.Ping(t.Context()))

			c.cause(server)
			wantDown(t, b, refusal)
			wantUnavailable(t, r, 0, 40)

			c.cure(server)
			awaitUp(t, b)
			b.wantSpent(t, tokens, 40)
		})
	}
}

func TestAChangeWhoseReplyIsLostCountsOnce(t *testing.T) {
	server := redistest.Start(t)
	proxy := startRedisProxy(t, server)
	b := overRedisAt(t, proxy.url)
	samples, tokens := samplesPer(Day, "a", 99), tokensPer(Day, "a", 999)
	b.take(t, 5, samples)
	r := b.take(t, 5, samples, tokens)

	proxy.losingScripts.Store(true)
	if err := trySettle(r, 2, 100); !errors.Is(err, ErrStoreUnavailable) {
		t.Fatalf("Settle failed with %v", err)
	}
	proxy.losingScripts.Store(false)
	overRedisAt(t, server.URL).wantSpent(t, tokens, 100)

	awaitUp(t, b)
	settle(t, r, 2, 7)
	b.wantSpent(t, tokens, 107)
	b.wantSpent(t, samples, 8)
}
