// Package redisclient runs scripts on a Redis or Valkey server, a cluster, or
// the master that Sentinel names.
//
// A URL does not say whether its server belongs to a cluster, so the first
// command asks. Commands are never sent twice, because one whose reply was lost
// may have run.
package redisclient

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Client is a [redis.Scripter] whose commands each end within a timeout. It is safe for concurrent use.
type Client struct {
	server  *redis.Client
	cluster *redis.ClusterClient // nil with Sentinel
	timeout time.Duration
	route   atomic.Pointer[route] // nil until the server has answered
}

// route says where commands go.
type route struct {
	client  redis.UniversalClient
	sharded bool
}

// New returns a client that connects on first use, so it succeeds while the server is down.
func New(o Options, timeout time.Duration) *Client {
	c := &Client{timeout: timeout}
	if o.Sentinel != nil {
		c.server = newSentinelClient(*o.Sentinel, timeout)
		c.route.Store(&route{client: c.server})
	} else {
		c.server, c.cluster = newServerClient(*o.Server, timeout), newClusterClient(*o.Server, timeout)
	}
	return c
}

// Close releases the connections.
func (c *Client) Close() error {
	if c.cluster == nil {
		return c.server.Close()
	}
	return errors.Join(c.server.Close(), c.cluster.Close())
}

// Sharded reports whether the keys of one script must share a hash slot.
func (c *Client) Sharded(ctx context.Context) (bool, error) {
	r, err := c.findRoute(ctx)
	return r.sharded, err
}

func (c *Client) findRoute(ctx context.Context) (route, error) {
	if r := c.route.Load(); r != nil {
		return *r, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	r := route{client: c.server}
	// These keys are in different slots. Unlike INFO, a script needs no further permission.
	err := c.server.Eval(ctx, "return 1", []string{"scproxy:a", "scproxy:b"}).Err()
	if r.sharded = redis.HasErrorPrefix(err, "CROSSSLOT"); r.sharded {
		err = c.server.Do(ctx, "cluster", "slots").Err() // The cluster client finds the nodes this way.
		if err == nil {
			r.client = c.cluster
		} else if _, refused := errors.AsType[redis.Error](err); refused && !redis.IsLoadingError(err) {
			err = nil // A managed service hides its nodes, and routes each command itself.
		}
	}
	if err == nil {
		c.route.Store(&r)
	}
	return r, err
}

// sendOnce stops a cluster client from repeating a command after a broken connection. It still follows redirects.
type sendOnce struct{ *redis.Cmd }

func (sendOnce) NoRetry() bool { return true }

func (c *Client) process(ctx context.Context, cmd redis.Cmder) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	r, err := c.findRoute(ctx)
	if err != nil {
		cmd.SetErr(err)
		return
	}
	err = r.client.Process(ctx, cmd)
	if cluster, ok := r.client.(*redis.ClusterClient); ok && err != nil {
		cluster.ReloadState(ctx) // The node may have been replaced. This does not wait.
	}
}

func (c *Client) eval(ctx context.Context, name, script string, keys []string, args []any) *redis.Cmd {
	words := append(make([]any, 0, 3+len(keys)+len(args)), name, script, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	cmd := redis.NewCmd(ctx, append(words, args...)...)
	c.process(ctx, sendOnce{cmd})
	return cmd
}

// Eval runs a script.
func (c *Client) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	return c.eval(ctx, "eval", script, keys, args)
}

// EvalSha runs a script that the server has cached.
func (c *Client) EvalSha(ctx context.Context, sha1 string, keys []string, args ...any) *redis.Cmd {
	return c.eval(ctx, "evalsha", sha1, keys, args)
}

// EvalRO runs a script that only reads.
func (c *Client) EvalRO(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	return c.eval(ctx, "eval_ro", script, keys, args)
}

// EvalShaRO runs a cached script that only reads.
func (c *Client) EvalShaRO(ctx context.Context, sha1 string, keys []string, args ...any) *redis.Cmd {
	return c.eval(ctx, "evalsha_ro", sha1, keys, args)
}

// ScriptExists reports which scripts the server in the URL has cached.
func (c *Client) ScriptExists(ctx context.Context, hashes ...string) *redis.BoolSliceCmd {
	return c.server.ScriptExists(ctx, hashes...)
}

// ScriptLoad caches a script on the server in the URL. [redis.Script.Run] does so on any node that needs it.
func (c *Client) ScriptLoad(ctx context.Context, script string) *redis.StringCmd {
	return c.server.ScriptLoad(ctx, script)
}

// Scan returns one page of the keys that match the pattern, from the node that holds the key near.
func (c *Client) Scan(ctx context.Context, near string, cursor uint64, pattern string, count int64) (keys []string, next uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	r, err := c.findRoute(ctx)
	if cluster, ok := r.client.(*redis.ClusterClient); ok && err == nil {
		r.client, err = cluster.MasterForKey(ctx, near)
	}
	if err != nil {
		return nil, 0, err
	}
	return r.client.Scan(ctx, cursor, pattern, count).Result()
}
