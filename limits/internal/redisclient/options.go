package redisclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// poolSize allows several thousand commands a second at 20 ms each. Connections are made as they are needed.
const poolSize = 128

// ErrURL quotes nothing, since any part of a malformed URL may be the password.
var ErrURL = errors.New("the Redis URL must look like redis://[user:password@]host:port[/db], " +
	"or rediss:// for TLS, with any special characters in the password percent-encoded; " +
	"for Sentinel, add ?master_name=NAME, with &addr=host:port for each further sentinel")

// Options is a parsed URL. Exactly one of its fields is set.
type Options struct {
	// Server is a single server, or any node of a cluster.
	Server *redis.Options
	// Sentinel is set if the URL has master_name.
	Sentinel *redis.FailoverOptions
}

// ParseURL reads a URL in go-redis's format. It opens nothing.
func ParseURL(url string) (Options, error) {
	if strings.Contains(url, "#") {
		return Options{}, ErrURL
	}
	if server, err := redis.ParseURL(url); err == nil {
		return Options{Server: server}, nil
	}
	// Every script writes, so the options that send commands to replicas cannot work.
	s, err := redis.ParseFailoverURL(url)
	if err != nil || s.MasterName == "" || s.ReplicaOnly || s.RouteByLatency || s.RouteRandomly {
		return Options{}, ErrURL
	}
	return Options{Sentinel: s}, nil
}

func newServerClient(o redis.Options, timeout time.Duration) *redis.Client {
	o.MaxRetries, o.DialerRetries = -1, 1
	o.DialTimeout, o.ReadTimeout, o.ContextTimeoutEnabled = timeout, timeout, true
	o.Protocol, o.DisableIdentity = 2, true
	o.PoolSize = cmp.Or(o.PoolSize, poolSize)
	o.Dialer = dialer(o.TLSConfig)
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(&o)
}

func newSentinelClient(o redis.FailoverOptions, timeout time.Duration) *redis.Client {
	o.MaxRetries, o.DialerRetries = -1, 1
	o.DialTimeout, o.ReadTimeout, o.ContextTimeoutEnabled = timeout, timeout, true
	o.Protocol, o.DisableIdentity = 2, true
	o.PoolSize = cmp.Or(o.PoolSize, poolSize)
	o.Dialer = dialer(o.TLSConfig)
	return redis.NewFailoverClient(&o)
}

// newClusterClient reaches every node with the options of the one that the URL names.
func newClusterClient(seed redis.Options, timeout time.Duration) *redis.ClusterClient {
	return redis.NewClusterClient(&redis.ClusterOptions{
		Addrs:                    []string{seed.Addr},
		ContextTimeoutEnabled:    true,
		DisableRoutingPolicies:   true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		NewClient: func(node *redis.Options) *redis.Client {
			o := seed
			o.Addr = node.Addr
			return newServerClient(o, timeout)
		},
	})
}

func dialer(config *tls.Config) func(ctx context.Context, network, addr string) (net.Conn, error) {
	dial := redis.NewDialer(&redis.Options{TLSConfig: config})
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if secure, ok := conn.(*tls.Conn); ok {
			conn = tlsSocket{secure}
		}
		return conn, err
	}
}

// tlsSocket lets go-redis check a TLS connection's socket before reusing it.
// Otherwise each idle connection that the server had closed would fail one call.
type tlsSocket struct{ *tls.Conn }

func (c tlsSocket) SyscallConn() (syscall.RawConn, error) {
	return c.NetConn().(syscall.Conn).SyscallConn()
}
