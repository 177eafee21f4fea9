package ratelimit

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scproxy/scproxy/internal/redistest"
)

const upstreamName = "https://user:secret@upstream.example/v1"

func connect(t testing.TB, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	options.MaxRetries, options.DialerRetries, options.ContextTimeoutEnabled, options.ReadTimeout = -1, 1, true, time.Minute
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// newReplica returns a Limiter that a slow machine does not cut off from Redis.
func newReplica(client redis.Scripter, r Rates) *Limiter {
	l := New(upstreamName, r, client)
	l.shared.store.timeout = time.Minute
	return l
}

// eventually polls for something that a round trip brings about. Redis cannot run on a fake clock.
func eventually(t *testing.T, l *Limiter, what string, holds func() bool) {
	t.Helper()
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); <-poll.C {
		l.mu.Lock()
		ok := holds()
		l.mu.Unlock()
		if ok {
			return
		}
	}
	t.Fatal("never happened:", what)
}

func awaitIdle(t *testing.T, l *Limiter) {
	t.Helper()
	eventually(t, l, "going idle", func() bool { return !l.shared.busy && l.shared.reportAt.due.IsZero() })
}

// heldByRedis returns a ticket that Redis has told to wait.
func heldByRedis(t *testing.T, l *Limiter, req Request) *Ticket {
	t.Helper()
	joined := time.Now()
	ticket := join(t, l, req)
	eventually(t, l, "a refusal", func() bool {
		if ticket.queued < req.Calls {
			t.Error("the ticket started")
			return true
		}
		return l.shared.leases[ticket.priority].askAfter.After(joined)
	})
	return ticket
}

// eachLimit has limits that one vote of five calls, at 100 tokens each, uses up for minutes.
func eachLimit() map[string]Rates {
	return map[string]Rates{
		"requests": {RequestsPerMinute: 1},
		"tokens":   {TokensPerMinute: 100},
		"slots":    {MaxConcurrent: 5},
	}
}

func checkSharing(t *testing.T, client redis.Scripter, rates Rates) {
	t.Helper()
	a, b := newReplica(client, rates), newReplica(client, rates)
	vote := Request{Calls: 5, PromptTokens: 100}
	first := pass(t, a, vote)
	second := heldByRedis(t, b, vote)
	for range 5 {
		first.Done(Feedback{Unsent: true})
	}
	await(t, second, 5)
}

func TestReplicasShareEachLimit(t *testing.T) {
	for name, rates := range eachLimit() {
		t.Run(name, func(t *testing.T) { checkSharing(t, connect(t, redistest.Start(t).URL), rates) })
	}
}

func TestReplicasShareOnACluster(t *testing.T) {
	seed := connect(t, redistest.StartCluster(t, 2)[0].URL)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{seed.Options().Addr}, ReadTimeout: time.Minute})
	defer client.Close()
	checkSharing(t, client, Rates{RequestsPerMinute: 1, TokensPerMinute: 100, MaxConcurrent: 5})
}

func TestReplicasShareRealUsage(t *testing.T) {
	client, rates := connect(t, redistest.Start(t).URL), Rates{TokensPerMinute: 6000}
	a, b := newReplica(client, rates), newReplica(client, rates)
	pass(t, a, Request{Calls: 1, PromptTokens: 1}).Done(Feedback{UsedTokens: 60_000})
	awaitIdle(t, a)
	abandon(t, heldByRedis(t, b, Request{Calls: 1, PromptTokens: 1}), 1)
}

func TestReplicasBackgroundCallsHoldBackOnlyEachOther(t *testing.T) {
	limits := eachLimit()
	limits["slots"] = Rates{MaxConcurrent: 3}
	for name, rates := range limits {
		t.Run(name, func(t *testing.T) {
			client := connect(t, redistest.Start(t).URL)
			a, b := newReplica(client, rates), newReplica(client, rates)
			shadow := Request{Calls: 1, PromptTokens: 100, Background: true}
			pass(t, a, shadow)
			held := heldByRedis(t, b, shadow)
			pass(t, b, Request{Calls: 2, PromptTokens: 100})
			abandon(t, held, 1)
		})
	}
}

func TestReplicasNeverExceedTheSharedCap(t *testing.T) {
	client, rates := connect(t, redistest.Start(t).URL), Rates{MaxConcurrent: 4}
	r := newTestLimiter(t, rates)
	replicas := []*Limiter{newReplica(client, rates), newReplica(client, rates), newReplica(client, rates)}
	for i := range 30 {
		ticket := join(t, replicas[i%3], Request{Calls: 5, Background: i%5 == 0})
		if i%4 == 3 {
			abandon(t, ticket, 5)
		} else {
			r.run(t.Context(), "", ticket, 5, 2*time.Millisecond, Feedback{})
		}
	}
	r.calls.Wait()
	if r.peak > 4 || len(r.starts) != 23*5 {
		t.Errorf("%d calls, %d at once", len(r.starts), r.peak)
	}
	for _, l := range replicas {
		awaitIdle(t, l)
		if left := leftovers(l); left != "" {
			t.Error(left)
		}
	}
	pass(t, newReplica(client, rates), Request{Calls: 4})
}

// A slow machine only makes the calls take longer, so this cannot fail by chance.
func TestReplicasKeepToTheRateTogether(t *testing.T) {
	const perSecond, each = 1000, 600
	client, rates := connect(t, redistest.Start(t).URL), Rates{RequestsPerMinute: 60 * perSecond}
	r := newTestLimiter(t, rates)
	for range 3 {
		l := newReplica(client, rates)
		for range each {
			r.run(t.Context(), "", join(t, l, Request{Calls: 1}), 1, 0, Feedback{})
		}
	}
	r.calls.Wait()
	for i, s := range r.starts {
		if allowed := perSecond * (s.at + time.Second + leaseLife).Seconds(); float64(i) > allowed {
			t.Fatalf("%d calls had started after %v", i, s.at)
		}
	}
}

// A slowClient counts round trips, and holds them until it is released.
type slowClient struct {
	redis.Scripter
	trips   atomic.Int32
	release chan struct{}
}

func (c *slowClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	c.trips.Add(1)
	select {
	case <-c.release:
	case <-ctx.Done():
	}
	return c.Scripter.EvalSha(ctx, sha, keys, args...)
}

func TestOneRoundTripServesEveryWaitingCall(t *testing.T) {
	client := &slowClient{Scripter: connect(t, redistest.Start(t).URL), release: make(chan struct{})}
	l := newReplica(client, Rates{RequestsPerMinute: 600_000, TokensPerMinute: 60_000_000})
	var tickets []*Ticket
	for range 500 {
		tickets = append(tickets, join(t, l, Request{Calls: 5, PromptTokens: 100}))
	}
	close(client.release)
	for _, ticket := range tickets {
		await(t, ticket, 5)
	}
	if trips := client.trips.Load(); trips > 4 {
		t.Errorf("%d round trips", trips)
	}
}

func TestNoLimitsNeedNoRoundTrip(t *testing.T) {
	client := &slowClient{}
	l := newReplica(client, Rates{})
	pass(t, l, Request{Calls: 1}).Done(Feedback{UsedTokens: 7})
	if awaitIdle(t, l); client.trips.Load() > 0 {
		t.Error("Redis was asked")
	}
}

func TestUnusedLeaseIsGivenBack(t *testing.T) {
	client, rates := connect(t, redistest.Start(t).URL), Rates{MaxConcurrent: 10}
	a := newReplica(client, rates)
	for range 3 { // the later leases are larger than one call
		pass(t, a, Request{Calls: 1})
	}
	pass(t, newReplica(client, rates), Request{Calls: 7})
}

func TestBusyReplicaLeavesRoomForOneThatWaits(t *testing.T) {
	client, rates := connect(t, redistest.Start(t).URL), Rates{MaxConcurrent: 1}
	busy, other := newReplica(client, rates), newReplica(client, rates).shared.store
	otherAsks := func(calls int) int {
		granted, _, err := other.exchange(replicaStatus{rates: rates}, leaseRequest{calls: calls})
		if err != nil {
			t.Fatal(err)
		}
		return granted.calls
	}
	running := pass(t, busy, Request{Calls: 1})
	if otherAsks(1) != 0 {
		t.Fatal("the only slot was granted twice")
	}
	// The claim must be older than the busy replica's next request, and outlast a slow test.
	state := client.Get(t.Context(), other.key).Val()
	state = regexp.MustCompile(`"since":\d+`).ReplaceAllString(state, `"since":1`)
	client.Set(t.Context(), other.key, shiftTimes(state, time.Hour), 0)

	running.Done(Feedback{})
	next := heldByRedis(t, busy, Request{Calls: 1})
	if otherAsks(1) != 1 {
		t.Fatal("the replica that waited did not get the slot")
	}
	otherAsks(0) // It reports that it holds no slot.
	await(t, next, 1)
}

// shiftTimes moves every time in a stored value, all of which are Unix milliseconds.
func shiftTimes(value string, by time.Duration) string {
	return regexp.MustCompile(`:\d{13}\b`).ReplaceAllStringFunc(value, func(field string) string {
		ms, _ := strconv.ParseInt(field[1:], 10, 64)
		return ":" + strconv.FormatInt(ms+by.Milliseconds(), 10)
	})
}

func TestSlotsExpireUnlessRenewed(t *testing.T) {
	url, rates := redistest.Start(t).URL, Rates{MaxConcurrent: 1}
	crashing, client := connect(t, url), connect(t, url)
	a, b := newReplica(crashing, rates), newReplica(client, rates)
	age := func() {
		key := a.shared.store.key
		client.Set(t.Context(), key, shiftTimes(client.Get(t.Context(), key).Val(), -slotTTL), 0)
	}
	renewalSet := func() bool { return !a.shared.busy && a.shared.reportAt.due.Equal(a.shared.lastTrip.Add(slotRenewal)) }
	pass(t, a, Request{Calls: 1})
	eventually(t, a, "a renewal being set", renewalSet)

	age()
	a.shared.reportAt.fire()
	eventually(t, a, "the renewal", renewalSet)
	ticket := heldByRedis(t, b, Request{Calls: 1})

	_ = crashing.Close()
	age()
	await(t, ticket, 1)
}

func TestStateIsVersionedAndExpires(t *testing.T) {
	client := connect(t, redistest.Start(t).URL)
	pass(t, newReplica(client, Rates{RequestsPerMinute: 1}), Request{Calls: 5})
	keys := client.Keys(t.Context(), "*").Val()
	if len(keys) != 1 || !strings.HasPrefix(keys[0], "scproxy:v1:gate:") || strings.Contains(keys[0], "secret") {
		t.Fatalf("keys %q", keys)
	}
	if life := client.TTL(t.Context(), keys[0]).Val(); life < 4*time.Minute || life > 5*time.Minute {
		t.Errorf("five minutes of debt expire in %v", life)
	}
}

// In the fixture, one replica has started five calls of 100 tokens, and another has a claim.
func TestStateWrittenBy261fce1IsUnderstood(t *testing.T) {
	var stored struct{ Key, Value string }
	var state struct{ At int64 }
	file, err := os.ReadFile("testdata/redis-261fce1.json")
	if err != nil || json.Unmarshal(file, &stored) != nil || json.Unmarshal([]byte(stored.Value), &state) != nil {
		t.Fatal("unreadable fixture:", err)
	}
	client := connect(t, redistest.Start(t).URL)
	for name, rates := range eachLimit() {
		t.Run(name, func(t *testing.T) {
			for _, age := range []time.Duration{0, 2 * time.Second} { // with the claim, and after it has lapsed
				client.Set(t.Context(), stored.Key, shiftTimes(stored.Value, time.Since(time.UnixMilli(state.At))-age), 0)
				l := newReplica(client, rates)
				abandon(t, heldByRedis(t, l, Request{Calls: 1, PromptTokens: 1}), 1)
				awaitIdle(t, l)
			}
		})
	}
}

func TestLimiterGoesOnAloneAndRejoins(t *testing.T) {
	server, rates := redistest.Start(t), Rates{MaxConcurrent: 1}
	a := newReplica(connect(t, server.URL), rates)
	server.Stop()

	running := pass(t, a, Request{Calls: 1})
	if a.SharingErr() == nil {
		t.Error("no SharingErr")
	}
	abandoned := join(t, a, Request{Calls: 1})
	if a.Waiting() != 1 {
		t.Error("the replica's own cap did not hold")
	}
	abandon(t, abandoned, 1)

	server.Restart()
	eventually(t, a, "sharing again", a.shared.working)
	ticket := heldByRedis(t, newReplica(connect(t, server.URL), rates), Request{Calls: 1})
	running.Done(Feedback{})
	await(t, ticket, 1)
}

func TestSharingErrClearsWithoutTraffic(t *testing.T) {
	client := connect(t, redistest.Start(t).URL)
	l := newReplica(client, Rates{RequestsPerMinute: 600})
	client.ConfigSet(t.Context(), "maxmemory", "1")
	pass(t, l, Request{Calls: 1}).Done(Feedback{})
	if err := l.SharingErr(); err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Fatalf("SharingErr = %v while Redis refuses writes", err)
	}
	client.ConfigSet(t.Context(), "maxmemory", "0")
	if awaitIdle(t, l); l.SharingErr() != nil {
		t.Error(l.SharingErr())
	}
}

func TestClosedClientIsNotRetried(t *testing.T) {
	client := connect(t, redistest.Start(t).URL)
	l := newReplica(client, Rates{MaxConcurrent: 1})
	_ = client.Close()
	pass(t, l, Request{Calls: 1}).Done(Feedback{})
	awaitIdle(t, l)
}

func TestHungRedisDelaysOnlyTheFirstCall(t *testing.T) {
	client := connect(t, redistest.Start(t).URL)
	l := New("upstream", Rates{MaxConcurrent: 100}, &slowClient{Scripter: client})
	pass(t, l, Request{Calls: 1}).Done(Feedback{})

	l.shared.reportAt.fire() // not even while it tries Redis again
	var calls sync.WaitGroup
	for range 20 {
		ticket := join(t, l, Request{Calls: 1})
		if l.Waiting() > 0 {
			t.Fatal("a call is waiting for Redis")
		}
		calls.Go(func() {
			await(t, ticket, 1)
			ticket.Done(Feedback{})
		})
	}
	calls.Wait()
}
