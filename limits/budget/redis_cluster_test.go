package budget

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/scproxy/scproxy/internal/redistest"
)

// budgetNode returns the index of the master that holds the budgets.
func budgetNode(t testing.TB, nodes []*redistest.Server) int {
	t.Helper()
	slot, err := clientOf(t, nodes[0]).ClusterKeySlot(t.Context(), clusterTag).Result()
	noError(t, err)
	return int(slot) * len(nodes) / 16384
}

func otherNode(t testing.TB, nodes []*redistest.Server) *redistest.Server {
	t.Helper()
	return nodes[(budgetNode(t, nodes)+1)%len(nodes)]
}

func TestReplicasShareBudgetsThroughAnyNodeOfACluster(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t, 3)
	budgets := []Budget{samplesPer(Day, "tenant:{a}", 9), tokensPer(Month, "total", 999)}
	increment := redis.NewScript("return redis.call('INCR', KEYS[1])")
	for _, node := range nodes {
		node.Do("ACL", "SETUSER", "proxy", "on", ">secret", "~scproxy:*", "+@all")
		node.Do("ACL", "SETUSER", "default", "resetkeys")
	}
	var b *testLedger
	for i, node := range nodes {
		b = overRedisAt(t, "redis://proxy:secret@"+node.Addr)
		noError(t, b.Ping(t.Context()))
		settle(t, b.take(t, 3, budgets...), 0, 10)
		b.wantSpent(t, budgets[1], int64(10*(i+1)))
		// Each node serves one of these keys, as it might a rate limit's.
		for _, key := range []string{"scproxy:{a}", "scproxy:{b}", "scproxy:{c}"} {
			if got, err := increment.Run(t.Context(), b.store.(*Redis).Client(), []string{key}).Int(); got != i+1 || err != nil {
				t.Errorf("through node %d, %s became %d, %v", i, key, got, err)
			}
		}
	}
	wantRefusal(t, b.Reservation(budgets), 1, 0)
}

func TestAClusterOfOneShardSharesCountsWithUntaggedKeys(t *testing.T) {
	t.Parallel()
	node := redistest.StartCluster(t, 1)[0]
	b, budget := overRedisAt(t, node.URL), samplesPer(Day, "a", 20)
	untagged := redisPrefix + budget.counterAt(b.time()).redisName() + "a"
	node.Do("SET", untagged, 4)
	wantRemaining(t, b.take(t, 5, budget), 11)
	if got := node.Do("INCRBY", untagged, 3); got != "12" {
		t.Errorf("a replica without the tag counts %s, want 12", got)
	}
	b.wantSpent(t, budget, 12)

	// A service that routes commands itself refuses to list its nodes.
	node.Do("ACL", "SETUSER", "narrow", "on", ">secret", "~scproxy:*", "+@all", "-cluster")
	narrow := overRedisAt(t, "redis://narrow:secret@"+node.Addr)
	wantRemaining(t, narrow.take(t, 1, budget, samplesPer(Day, "total", 99)), 7)
}

func TestAClusterDoesNotRepeatARefundWhoseReplyIsLost(t *testing.T) {
	t.Parallel()
	node := redistest.StartCluster(t, 1)[0]
	proxy := startRedisProxy(t, node)
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(proxy.url, "redis://"))
	node.Do("CONFIG", "SET", "cluster-announce-ip", host, "cluster-announce-port", port)
	b, budget := overRedisAt(t, proxy.url), samplesPer(Day, "a", 99)
	b.take(t, 5, budget)
	r := b.take(t, 5, budget)

	proxy.losingScripts.Store(true)
	if err := trySettle(r, 2, 0); !errors.Is(err, ErrStoreUnavailable) {
		t.Fatalf("Settle failed with %v", err)
	}
	proxy.losingScripts.Store(false)
	b.wantSpent(t, budget, 8)
}

func TestBudgetsFollowAClusterFailover(t *testing.T) {
	t.Parallel()
	master := redistest.StartCluster(t, 1)[0]
	replica := redistest.StartClusterReplica(t, master)
	b, budget := overRedisAt(t, master.URL), samplesPer(Day, "a", 9)
	b.take(t, 4, budget)
	replica.Await("keys=2", "INFO", "keyspace")

	master.Stop()
	wantDown(t, b, "")
	replica.Do("CLUSTER", "FAILOVER", "TAKEOVER")
	awaitUp(t, b)
	wantRemaining(t, b.take(t, 1, budget), 4)
}

func TestASentinelAndItsMasterHaveSeparatePasswords(t *testing.T) {
	master := redistest.Start(t)
	sentinel := redistest.StartSentinel(t, "main", master)
	master.Do("ACL", "SETUSER", "proxy", "on", ">hunter2", "~scproxy:*", "+@all")
	master.Do("ACL", "SETUSER", "default", "resetkeys")
	sentinel.Do("ACL", "SETUSER", "default", ">hunter3")
	url := "redis://:hunter3@" + sentinel.Addr + "/2?master_name=main&username=proxy&password=hunter2"
	noError(t, overRedisAt(t, url).Ping(t.Context()))
	for _, password := range []string{"hunter2", "hunter3"} {
		err := overRedisAt(t, strings.Replace(url, password, "hunter4", 1)).Ping(t.Context())
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("a wrong password gave %v", err)
		}
	}
}

func TestBudgetsFollowASentinelFailover(t *testing.T) {
	t.Parallel()
	master := redistest.Start(t)
	replica := redistest.StartReplica(t, master)
	sentinel := redistest.StartSentinel(t, "main", master)
	budget := samplesPer(Day, "a", 9)
	overRedisAt(t, master.URL).take(t, 3, budget)

	stopped := redistest.Start(t)
	stopped.Stop()
	b := overRedisAt(t, stopped.URL+"?master_name=main&addr="+sentinel.Addr)
	wantRemaining(t, b.take(t, 1, budget), 5)
	replica.Await("4", "GET", redisPrefix+budget.counterAt(b.time()).redisName()+"a")

	sentinel.Await("OK", "SENTINEL", "FAILOVER", "main")
	replica.Await("role:master", "INFO", "replication")
	master.Stop()
	awaitUp(t, b)
	wantRemaining(t, b.take(t, 1, budget), 4)
	wantDown(t, overRedisAt(t, strings.Replace(sentinel.URL, "main", "unknown", 1)), "")
}
