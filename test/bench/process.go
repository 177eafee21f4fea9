package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scproxy/scproxy/test/bench/profile"
)

// errSkipped leaves a row out of its table.
var errSkipped = errors.New("the row is not wanted, or cannot be measured on this machine")

func ignoreSkipped(err error) error {
	if errors.Is(err, errSkipped) {
		return nil
	}
	return err
}

// A process is a server that is measured from outside.
type process struct {
	cmd     *exec.Cmd
	address string
	admin   string // scproxy's only
}

// freeAddresses returns two addresses that nothing listens on.
func freeAddresses() (addresses [2]string, err error) {
	for i := range addresses {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return addresses, err
		}
		defer l.Close()
		addresses[i] = l.Addr().String()
	}
	return addresses, nil
}

// start runs a server, with its output going to a file, and waits until it listens.
func start(ctx context.Context, folder string, p *process) (*process, error) {
	log, err := os.Create(filepath.Join(folder, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = folder, log, log
	if err := p.cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, errSkipped
	} else if err != nil {
		return nil, err
	}
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			return p, conn.Close()
		}
	}
	p.stop()
	output, _ := os.ReadFile(log.Name())
	return nil, fmt.Errorf("%s did not start: %s", p.cmd.Path, output)
}

// stop lets the process end in good order, so that it can finish a profile.
func (p *process) stop() {
	const grace = 5 * time.Second
	_ = p.cmd.Process.Signal(os.Interrupt)
	defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
}

// prepare makes a server's folder with the given files.
func (b *bench) prepare(files map[string]string) (string, error) {
	folder, err := os.MkdirTemp(b.folder, "")
	for name, text := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)
		}
	}
	return folder, err
}

// environment returns the environment for a row's process, without any of the user's own settings or keys.
func (b *bench) environment(row string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		prefix, _, _ := strings.Cut(v, "_")
		return slices.Contains([]string{"SCPROXY", "OPENAI", "ANTHROPIC", "OTEL"}, prefix)
	}), "OPENAI_API_KEY=bench", "ANTHROPIC_API_KEY=bench", profile.Variable+"="+b.profilePrefix(row))
}

func (b *bench) scproxy(ctx context.Context, row string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.binary, args...)
	cmd.Env = b.environment(row)
	return cmd
}

// trust returns an environment variable that makes a Go program trust the upstream.
func (b *bench) trust(u upstream) (string, error) {
	if u.TLS != nil && (runtime.GOOS == "darwin" || runtime.GOOS == "windows") {
		return "", errSkipped // they ignore the variable
	}
	folder, err := b.prepare(map[string]string{"roots.pem": u.roots()})
	return "SSL_CERT_FILE=" + filepath.Join(folder, "roots.pem"), err
}

// startProxy runs scproxy with its usual logs and metrics.
func (b *bench) startProxy(ctx context.Context, row string, u upstream, config string) (*process, error) {
	trust, trustErr := b.trust(u)
	addresses, addressErr := freeAddresses()
	folder, err := b.prepare(map[string]string{"config.toml": config})
	if err := errors.Join(trustErr, addressErr, err); err != nil {
		return nil, err
	}
	cmd := b.scproxy(ctx, row, "serve", "--config", "config.toml", "--upstream", u.URL+"/v1", "--listen", addresses[0], "--admin-listen", addresses[1])
	cmd.Env = append(cmd.Env, trust)
	return start(ctx, folder, &process{cmd, addresses[0], addresses[1]})
}

// startNginx runs one hop, with no log. It speaks HTTP/1.1 to the upstream.
func (b *bench) startNginx(ctx context.Context, u upstream, streamed bool) (*process, error) {
	if runtime.GOOS != "linux" {
		return nil, errSkipped // its CPU time is read from /proc
	}
	scheme, _, _ := strings.Cut(u.URL, ":")
	buffering := "on"
	if streamed {
		buffering = "off" // or it would hold events back
	}
	addresses, addressErr := freeAddresses()
	folder, err := b.prepare(map[string]string{"nginx.conf": fmt.Sprintf(`
		daemon off; master_process off; pid pid; events {}
		http {
			access_log off; keepalive_requests 100000000;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			upstream origin { server %s; keepalive 256; keepalive_requests 100000000; }
			server { listen %s; location / { proxy_pass %s://origin; proxy_buffering %s; proxy_http_version 1.1; proxy_set_header Connection ""; } }
		}`, u.Listener.Addr(), addresses[0], scheme, buffering)})
	if err := errors.Join(addressErr, err); err != nil {
		return nil, err
	}
	return start(ctx, folder, &process{cmd: exec.CommandContext(ctx, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"), address: addresses[0]})
}

const cpuMetric = "process_cpu_seconds_total"

// cpu returns the user and system time that the process has had.
func (p *process) cpu() (time.Duration, error) {
	if p.admin == "" {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", p.cmd.Process.Pid)) // nginx has one thread
		nanoseconds, parseErr := figure(string(stat), "")
		return time.Duration(nanoseconds), errors.Join(err, parseErr)
	}
	seconds, err := p.metric(cpuMetric)
	return time.Duration(seconds * float64(time.Second)), err
}

// metric returns the value of one of scproxy's metrics that has no labels.
func (p *process) metric(name string) (float64, error) {
	resp, err := http.Get("http://" + p.admin + "/metrics")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	metrics, err := io.ReadAll(resp.Body)
	value, parseErr := figure(string(metrics), "\n"+name+" ")
	return value, errors.Join(err, parseErr)
}

// peakMemory returns the most that has been resident, which only Linux tells.
func (p *process) peakMemory() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	kibibytes, err := figure(string(status), "VmHWM:")
	if err != nil {
		return missing
	}
	return fmt.Sprintf("%.0f MiB", kibibytes/1024)
}

// figure returns the number that follows a label.
func figure(text, label string) (float64, error) {
	_, rest, _ := strings.Cut(text, label)
	for word := range strings.FieldsSeq(rest) {
		return strconv.ParseFloat(word, 64)
	}
	return 0, fmt.Errorf("found no figure for %q", label)
}
