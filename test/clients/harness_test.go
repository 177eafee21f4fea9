// Package clients tests the proxy with OpenAI's and Anthropic's SDKs for Python
// and Node, which install.sh puts in this folder.
package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/scproxy/scproxy/proxy"
)

// A job asks a client program to use its SDK once.
type job struct {
	BaseURL string `json:"base_url"`
	API     string `json:"api"` // "chat", "responses" or "messages"
	// Call is "create", "stream", "helper" (the SDK's stream helper), "parse"
	// (structured output), "tools" (a tool-calling loop) or, on Messages, "streamed_tools".
	Call     string `json:"call"`
	Vote     string `json:"vote"`
	Previous string `json:"previous,omitempty"` // previous_response_id
	Thinking bool   `json:"thinking"`           // ask for thinking, on Messages
}

// A result is what the client program got from its SDK.
type result struct {
	ID      string        `json:"id"`
	Text    string        `json:"text"`
	Verdict proxy.Verdict `json:"verdict"` // from the body
	Header  string        `json:"header"`  // the Outcome header, which helpers hide
	Error   string        `json:"error"`   // the code of the error that was raised, or else its type
	Class   string        `json:"class"`   // the SDK's name for that error
	Status  int           `json:"status"`  // that error's, unless it came within a stream
}

// A client does jobs. Its SDK keeps the default settings, retries included.
type client func(*testing.T, job) result

// startClient runs a program until the test ends, since an SDK is slow to load.
func startClient(t *testing.T, interpreter, program, sdk string) client {
	t.Helper()
	if _, err := os.Stat(sdk); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI must run test/clients/install.sh: %v", err)
		}
		t.Skip("the SDK is not installed: run test/clients/install.sh")
	}
	_, statErr := os.Stat(program) // tells go test that its cached result depends on the program
	cmd := exec.CommandContext(t.Context(), interpreter, program)
	cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1")
	cmd.Stderr = t.Output()
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(statErr, inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	jobs, results := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(t *testing.T, j job) (r result) {
		t.Helper()
		if err := errors.Join(jobs.Encode(j), results.Decode(&r)); err != nil {
			t.Fatalf("%s has stopped: %v", program, err)
		}
		return r
	}
}

// A server is the proxy on a real port.
type server struct {
	url   string
	proxy *proxy.Proxy
	log   bytes.Buffer
	// keptAlive is closed once the proxy has written to a client three times. While
	// it has no samples, that is the headers and at least two keep-alives.
	keptAlive chan struct{}
}

func startProxy(t *testing.T, model http.Handler, cfg proxy.Config) *server {
	t.Helper()
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	cfg.SetUpstream(upstream.URL + "/v1")
	cfg.Store.Path = filepath.Join(t.TempDir(), "budgets.db")

	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{url: "http://" + l.Addr().String(), keptAlive: make(chan struct{})}
	if s.proxy, err = proxy.New(cfg, proxy.WithLogger(slog.New(slog.NewJSONHandler(&s.log, nil)))); err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	var writes atomic.Int64
	wrote := func() {
		if writes.Add(1) == 3 {
			close(s.keptAlive)
		}
	}
	go func() { served <- s.proxy.Serve(watchedListener{l, wrote}) }()
	t.Cleanup(func() {
		if err := errors.Join(s.proxy.Shutdown(context.Background()), <-served, s.proxy.Close()); err != nil {
			t.Error(err)
		}
	})
	return s
}

// stop shuts the server down, and returns how many requests it got.
func (s *server) stop(t *testing.T) int {
	t.Helper()
	if err := s.proxy.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	return strings.Count(s.log.String(), `"msg":"request"`)
}

type watchedListener struct {
	net.Listener
	wrote func()
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return watchedConn{conn, l.wrote}, err
}

type watchedConn struct {
	net.Conn
	wrote func()
}

func (c watchedConn) Write(p []byte) (int, error) {
	defer c.wrote()
	return c.Conn.Write(p)
}
