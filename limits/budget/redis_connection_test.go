package budget

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scproxy/scproxy/internal/redistest"
	"github.com/scproxy/scproxy/limits/internal/redisclient"
)

// openTestRedis is OpenRedis with a timeout that a busy machine cannot reach.
func openTestRedis(t testing.TB, url string, changes ...func(*redis.Options)) *Redis {
	t.Helper()
	options, err := redisclient.ParseURL(url)
	noError(t, err)
	for _, change := range changes {
		change(options.Server)
	}
	r := &Redis{client: redisclient.New(options, time.Minute)}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func clientOf(t testing.TB, server *redistest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// openHungRedis returns a store whose server never answers.
func openHungRedis(t testing.TB) *Redis {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	r, err := OpenRedis("redis://" + listener.Addr().String())
	noError(t, err)
	t.Cleanup(func() { _, _ = r.Close(), listener.Close() })
	return r
}

// redisProxy stands between a client and its server, to count and to lose replies.
type redisProxy struct {
	url           string
	replies       atomic.Int64
	losingScripts atomic.Bool // scripts still run, but the connection breaks before their replies
}

// isScriptReply matches a list that is empty or starts with a number, unlike the replies that set up a connection.
var isScriptReply = regexp.MustCompile(`^\*(0\r|\d+\r\n:)`)

func startRedisProxy(t testing.TB, server *redistest.Server) *redisProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &redisProxy{url: "redis://" + listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client, server.Addr)
		}
	}()
	return r
}

func (r *redisProxy) serve(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	reply := make([]byte, 1<<16)
	for n, err := server.Read(reply); err == nil; n, err = server.Read(reply) {
		if r.replies.Add(1); r.losingScripts.Load() && isScriptReply.Match(reply[:n]) {
			return
		}
		_, _ = client.Write(reply[:n])
	}
}

func TestRedisURLErrorsQuoteNothing(t *testing.T) {
	for _, url := range []string{
		"", "127.0.0.1:6379", "http://:hunter2@127.0.0.1:1", "redis://:hunter2%@127.0.0.1:1", "redis://:1/hunter2@127.0.0.1:1",
		"redis://127.0.0.1:1?hunter2@127.0.0.1:1", "redis://127.0.0.1:1#hunter2@127.0.0.1:1", "redis://:hunter2@127.0.0.1:1/x",
		"redis://127.0.0.1:1?master_name=&password=hunter2", "redis://127.0.0.1:1?master_name=m&route_randomly=true",
	} {
		if _, err := OpenRedis(url); !errors.Is(err, redisclient.ErrURL) || !errors.Is(ValidateRedisURL(url), err) {
			t.Errorf("OpenRedis(%q) failed with %v", url, err)
		}
	}
}

func TestRedisPasswords(t *testing.T) {
	server := redistest.Start(t, "--requirepass", "p@ss/word", "--user", "proxy", "on", ">other", "~scproxy:*", "+@all")
	budget := samplesPer(Day, "a", 9)
	overRedisAt(t, "redis://:p%40ss%2Fword@"+server.Addr+"/3").take(t, 2, budget)
	wantRemaining(t, overRedisAt(t, "redis://proxy:other@"+server.Addr+"/3").take(t, 2, budget), 5)

	for _, credentials := range []string{"", ":hunter2@", "proxy:hunter2@"} {
		message := wantUnavailable(t, overRedisAt(t, "redis://"+credentials+server.Addr).Reservation([]Budget{budget}), 1, 0)
		if strings.Contains(message, "hunter2") {
			t.Errorf("the error holds the password: %s", message)
		}
	}
}

func TestRedisOverTLS(t *testing.T) {
	server, roots := redistest.StartTLS(t, "--requirepass", "hunter2")
	url, budget := "rediss://:hunter2@"+server.Addr, samplesPer(Day, "a", 9)
	if message := wantUnavailable(t, overRedisAt(t, url).Reservation([]Budget{budget}), 1, 0); !strings.Contains(message, "certificate") {
		t.Errorf("an untrusted server gave %s", message)
	}

	var handshakes atomic.Int64
	trusting := openTestRedis(t, url, func(o *redis.Options) {
		o.TLSConfig.RootCAs = roots
		o.TLSConfig.VerifyConnection = func(tls.ConnectionState) error { handshakes.Add(1); return nil }
	})
	r := newTestLedger(trusting).take(t, 2, budget)
	wantGrant(t, r, 1, 1)
	wantRemaining(t, r, 6)
	if handshakes.Load() != 1 {
		t.Errorf("%d connections were made, want 1", handshakes.Load())
	}
	wantNoFailureAfterRestart(t, server, r)
}

func TestAHungRedisIsUnavailable(t *testing.T) {
	wantUnavailable(t, newTestLedger(openHungRedis(t)).Reservation([]Budget{samplesPer(Day, "a", 9)}), 1, 0)
}

func TestRedisRecoversByItself(t *testing.T) {
	server := redistest.Start(t)
	server.Stop()
	b := overRedisAt(t, server.URL)
	r := b.Reservation([]Budget{samplesPer(Day, "a", 9)})
	for range 300 {
		wantUnavailable(t, r, 1, 0)
	}
	server.Restart()
	awaitUp(t, b)
	wantGrant(t, r, 1, 1)
	wantRemaining(t, r, 8)
	wantNoFailureAfterRestart(t, server, r)
}

func wantNoFailureAfterRestart(t *testing.T, server *redistest.Server, r *Reservation) {
	t.Helper()
	if runtime.GOOS == "windows" {
		return // There, go-redis cannot check an idle connection.
	}
	server.Restart()
	wantGrant(t, r, 1, 1)
}
