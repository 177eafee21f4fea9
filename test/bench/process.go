package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scproxy/scproxy/test/bench/profile"
)

// configFile is the name of a server's config, in the folder that it runs in.
const configFile = "server.conf"

// A process is a server that is measured from outside.
type process struct {
	cmd     *exec.Cmd
	address string
	admin   string // only scproxy listens there
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// freePorts returns two ports that nothing listens on.
func freePorts() (ports [2]string, err error) {
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return ports, err
		}
		defer l.Close()
		ports[i] = strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// start runs a server in a folder of its own, with its output going to a file, and waits
// until that has the words that say it is ready. In its config, $PORT and $ADMIN_PORT stand for free ports.
func (b *bench) start(ctx context.Context, cmd *exec.Cmd, config, ready string) (*process, error) {
	ports, portsErr := freePorts()
	folder, err := os.MkdirTemp(b.folder, "")
	if err := errors.Join(portsErr, err); err != nil {
		return nil, err
	}
	config = strings.NewReplacer("$PORT", ports[0], "$ADMIN_PORT", ports[1]).Replace(config)
	log, err := os.Create(filepath.Join(folder, "log"))
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, configFile), []byte(config), 0o600)); err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd, "127.0.0.1:" + ports[0], "127.0.0.1:" + ports[1]}
	var output []byte
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if output, _ = os.ReadFile(log.Name()); strings.Contains(string(output), ready) {
			return p, nil
		}
	}
	p.stop()
	return nil, fmt.Errorf("%s did not start: %s", cmd.Path, output)
}

// stop lets the process end in good order, so that it can finish a profile.
func (p *process) stop() {
	const grace = 5 * time.Second
	_ = p.cmd.Process.Signal(os.Interrupt)
	defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
}

// environment returns the environment for a row's process, without any of the user's own settings or keys.
func (b *bench) environment(row string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		prefix, _, _ := strings.Cut(v, "_")
		return slices.Contains([]string{"SCPROXY", "OPENAI", "ANTHROPIC", "OTEL"}, prefix)
	}), "OPENAI_API_KEY=bench", "ANTHROPIC_API_KEY=bench", "SSL_CERT_FILE="+b.certificate, profile.Variable+"="+b.profilePrefix(row))
}

func (b *bench) scproxy(ctx context.Context, row string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.binary, args...)
	cmd.Env = b.environment(row)
	return cmd
}

func (b *bench) startRedis(ctx context.Context) (*process, error) {
	return b.start(ctx, exec.CommandContext(ctx, redisServer, configFile), "bind 127.0.0.1\nport $PORT\nsave ''", "Ready to accept")
}

// startProxy runs scproxy with its usual logs and metrics.
func (b *bench) startProxy(ctx context.Context, c call, upstream *httptest.Server) (*process, error) {
	cmd := b.scproxy(ctx, c.Name, "serve", "--config", configFile, "--upstream", upstream.URL+"/v1")
	return b.start(ctx, cmd, "listen = '127.0.0.1:$PORT'\nadmin_listen = '127.0.0.1:$ADMIN_PORT'\n"+c.Config, "listening")
}

// startNginx runs one hop, with no log. It speaks HTTP/1.1 to the upstream.
func (b *bench) startNginx(ctx context.Context, c call, upstream *httptest.Server) (*process, error) {
	scheme, address, _ := strings.Cut(upstream.URL, "://")
	buffering := "on"
	if c.Deltas > 0 {
		buffering = "off" // or it would hold events back
	}
	return b.start(ctx, exec.CommandContext(ctx, "nginx", "-p", ".", "-c", configFile, "-e", "stderr"), fmt.Sprintf(`
		daemon off; master_process off; pid pid; error_log stderr notice; events {}
		http {
			access_log off; keepalive_requests 100000000;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			upstream origin { server %s; keepalive 256; keepalive_requests 100000000; }
			server { listen 127.0.0.1:$PORT; location / { proxy_pass %s://origin; proxy_buffering %s; proxy_http_version 1.1; proxy_set_header Connection ""; } }
		}`, address, scheme, buffering), "event method") // logged once it listens
}

const cpuMetric = "process_cpu_seconds_total"

// cpu returns the user and system time that the process has had.
func (p *process) cpu() (time.Duration, error) {
	if p.cmd.Args[0] == "nginx" {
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
