// Package redistest runs real Redis or Valkey servers, clusters and sentinels on loopback for a test.
package redistest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const host = "127.0.0.1"

// startTimeout outlasts the 30 seconds for which a sentinel stands still after a stall.
const startTimeout = 2 * time.Minute

// Server is a server process that ends with its test.
type Server struct {
	// URL is the server's address, as redis://127.0.0.1:port.
	URL string
	// Addr is the server's host and port.
	Addr string
	// Dir is where the server saves its files.
	Dir string

	t       testing.TB
	program string
	args    []string
	process *exec.Cmd

	port, clusterPort string
}

// Start runs a server with any further command-line options. If none is
// installed it skips the test, or fails it when the variable CI is set.
func Start(t testing.TB, options ...string) *Server {
	t.Helper()
	return start(t, "--port", options...)
}

// start adds portOption to the options, with a free port.
func start(t testing.TB, portOption string, options ...string) *Server {
	t.Helper()
	s := &Server{t: t, program: findProgram(t), Dir: t.TempDir(), port: reservePort(t)}
	s.Addr, s.URL = host+":"+s.port, "redis://"+host+":"+s.port
	s.args = slices.Concat(options, []string{portOption, s.port, "--bind", host, "--save", "", "--repl-diskless-sync-delay", "0"})
	t.Cleanup(s.Stop)
	s.Restart()
	return s
}

// Stop kills the server. It does nothing if the server is stopped.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	s.process = nil
}

// Do runs a command on a server without TLS or a password, and returns its reply as text.
func (s *Server) Do(command ...any) string {
	s.t.Helper()
	reply, err := s.do(command)
	if err != nil {
		s.t.Fatalf("%v: %v", command, err)
	}
	return reply
}

func (s *Server) do(command []any) (string, error) {
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 2, ReadTimeout: startTimeout})
	defer client.Close()
	reply, err := client.Do(context.Background(), command...).Result()
	return fmt.Sprint(reply), err
}

// Restart stops the server and starts it at the same address, holding only
// what the last SAVE command wrote. It returns once the server is ready.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	process := exec.Command(s.program, s.args...)
	process.Dir = s.Dir
	output, err := process.StdoutPipe()
	process.Stderr = process.Stdout
	if err := errors.Join(err, process.Start()); err != nil {
		s.t.Fatal(err)
	}
	s.process = process
	defer time.AfterFunc(startTimeout, func() { _ = process.Process.Kill() }).Stop()

	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") || strings.Contains(lines.Text(), "+monitor master") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return
		}
		log.WriteString(lines.Text() + "\n")
	}
	s.t.Fatalf("%s did not start. Its log says:\n%s", s.program, &log)
}

func findProgram(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"valkey-server", "redis-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const missing = "neither valkey-server nor redis-server is installed"
	if os.Getenv("CI") != "" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// reservePort returns a port that refuses connections until a server binds it by number.
// An open connection keeps the kernel from giving it to anyone else, even across a restart.
func reservePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), accepted.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}
