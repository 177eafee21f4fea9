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

// Client runs commands that each end within a timeout. It is safe for concurrent use.
type Client struct {
	// Eval and EvalSha, which are all that [redis.Script.Run] calls, go to the node
	// that has their keys. The interface's other methods go to the server in the URL.
	redis.Scripter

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
	c.Scripter = c.server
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

func (c *Client) eval(ctx context.Context, name, script string, keys []string, args []any) *redis.Cmd {
	words := append(make([]any, 0, 3+len(keys)+len(args)), name, script, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	cmd := redis.NewCmd(ctx, append(words, args...)...)
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	r, err := c.findRoute(ctx)
	if err != nil {
		cmd.SetErr(err)
	} else if r.client.Process(ctx, sendOnce{cmd}) != nil && r.client == c.cluster {
		c.cluster.ReloadState(ctx) // The node may have been replaced. This does not wait.
	}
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

// Scan returns one page of the keys that match the pattern, from the node that nearKey belongs to.
func (c *Client) Scan(ctx context.Context, nearKey string, cursor uint64, pattern string, count int64) (keys []string, next uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	r, err := c.findRoute(ctx)
	if err == nil && r.client == c.cluster {
		r.client, err = c.cluster.MasterForKey(ctx, nearKey)
	}
	if err != nil {
		return nil, 0, err
	}
	return r.client.Scan(ctx, cursor, pattern, count).Result()
}
