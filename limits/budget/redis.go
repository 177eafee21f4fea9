package budget

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scproxy/scproxy/limits/internal/redisclient"
)

const (
	// redisPrefix starts every key. A release that changes their layout changes its version.
	redisPrefix = "scproxy:v1:"
	// clusterTag follows the prefix in a cluster, to put every key in one slot. redis.lua has it too.
	clusterTag = "{budgets}:"
	// redisTimeout bounds a whole command: waiting for a connection, dialling and the reply.
	redisTimeout = time.Second
	// chargeIDSeconds is the longest outage after which a resent charge is still recognised.
	chargeIDSeconds = 24 * 60 * 60
	redisScanCount  = 1000
)

//go:embed redis.lua
var changeLua string

var changeScript = redis.NewScript(changeLua)

// Redis is a store that replicas share: a Redis or Valkey server, a cluster, or
// the master that Sentinel names.
type Redis struct {
	client *redisclient.Client
	ids    chargeIDs
}

// OpenRedis returns a store for a redis:// or rediss:// URL. The URL names a
// server, any node of a cluster, or with ?master_name=NAME, a sentinel. The
// store connects on first use, so opening succeeds while the server is down.
func OpenRedis(url string) (*Redis, error) {
	options, err := redisclient.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return &Redis{client: redisclient.New(options, redisTimeout)}, nil
}

// ValidateRedisURL returns the error that [OpenRedis] would, and opens nothing.
func ValidateRedisURL(url string) error {
	_, err := redisclient.ParseURL(url)
	return err
}

// Client returns the store's connections, for rate limits to share. Each command
// is sent at most once, and ends within a second.
func (r *Redis) Client() redis.Scripter { return r.client }

// Close releases the connections.
func (r *Redis) Close() error { return r.client.Close() }

func (r *Redis) keyPrefix(ctx context.Context) (string, error) {
	sharded, err := r.client.Sharded(ctx)
	if sharded {
		return redisPrefix + clusterTag, err
	}
	return redisPrefix, err
}

// redisName returns the part of a counter's key between the prefix and the owner.
func (w window) redisName() string {
	return "budget:" + w.unit.String() + ":" + w.per.String() + ":" + strconv.FormatInt(w.end, 10) + ":"
}

func (r *Redis) apply(ctx context.Context, c *change) error {
	ctx = context.WithoutCancel(ctx) // The caller must learn what the script changed.
	prefix, err := r.keyPrefix(ctx)
	if err != nil {
		return redisError(err)
	}
	if c.id.isZero() && slices.ContainsFunc(c.entries, entry.isCharge) {
		c.id = r.ids.next()
	}
	keys := make([]string, 0, len(c.entries)+1)
	args := append(make([]any, 0, 3+5*len(c.entries)), c.wanted, c.id.number, chargeIDSeconds)
	for _, e := range c.entries {
		keys = append(keys, prefix+e.redisName()+e.owner)
		// The expiry is relative, so the server's clock does not matter.
		args = append(args, e.add, e.limit, e.hardLimit, e.unit == Samples, int64(max(e.expiresIn(c.now)/time.Second, 1)))
	}
	if !c.id.isZero() {
		keys = append(keys, prefix+"receipt:"+c.id.series)
	}
	reply, err := changeScript.Run(ctx, r.client, keys, args...).Int64Slice()
	if err != nil {
		return redisError(err)
	}
	r.ids.release(c.id)
	if len(reply) == 0 { // An earlier attempt applied the charge.
		return nil
	}
	c.granted = reply[0]
	for i, spent := range reply[1:] {
		c.entries[i].spent = spent
	}
	return nil
}

func (r *Redis) ping(ctx context.Context) error {
	prefix, err := r.keyPrefix(ctx)
	if err == nil {
		err = r.client.Eval(ctx, "return redis.call('SET', KEYS[1], 1, 'EX', 60)", []string{prefix + "ping"}).Err()
	}
	return redisError(err)
}

func (r *Redis) owners(ctx context.Context, windows []window, prefix string, limit int) ([]string, error) {
	pattern := redisPrefix + "*budget:*:" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(prefix) + "*"
	found := map[string]bool{}
	for cursor := uint64(0); ; {
		keys, next, err := r.client.Scan(ctx, clusterTag, cursor, pattern, redisScanCount)
		if err != nil {
			return nil, redisError(err)
		}
		for _, w := range windows {
			start := w.redisName()
			for _, key := range keys {
				name := strings.TrimPrefix(key[len(redisPrefix):], clusterTag)
				if owner, ok := strings.CutPrefix(name, start); ok && strings.HasPrefix(owner, prefix) {
					found[owner] = true
				}
			}
		}
		if cursor = next; cursor == 0 || len(found) >= limit {
			return slices.Collect(maps.Keys(found)), nil
		}
	}
}

func redisError(err error) error {
	if errors.Is(err, redis.ErrClosed) {
		return errStoreClosed
	}
	return err
}

// chargeID is an idempotency key: it makes a charge safe to resend after a lost
// reply. Redis keeps the last number of each series, and ignores any that is not
// higher. The local stores need none: when they fail, nothing has changed.
type chargeID struct {
	series string
	number int64
}

func (id chargeID) isZero() bool { return id.number == 0 }

// chargeIDs gives each series to one charge at a time, so Redis keeps only as
// many numbers as there were charges in flight at once.
type chargeIDs struct {
	mu   sync.Mutex
	idle []chargeID
}

func (ids *chargeIDs) next() chargeID {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if len(ids.idle) == 0 {
		return chargeID{series: rand.Text(), number: 1}
	}
	last := ids.idle[len(ids.idle)-1]
	ids.idle = ids.idle[:len(ids.idle)-1]
	return chargeID{series: last.series, number: last.number + 1}
}

// release frees the series of a charge that is known to have been applied.
func (ids *chargeIDs) release(used chargeID) {
	if used.isZero() {
		return
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	ids.idle = append(ids.idle, used)
}
