package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// configFile is the name of a server's config, in the folder that it runs in.
const configFile = "server.conf"

// A process is a server that is measured from outside.
type process struct {
	cmd     *exec.Cmd
	address string
	admin   string // only scproxy listens there
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// start runs a server in a folder of its own, with its output going to a file, and waits until that
// has the words that say it is ready. In its config, $ADDRESS, its $PORT and $ADMIN stand for free loopback addresses.
func (b *bench) start(cmd *exec.Cmd, config, ready string) *process {
	first, second := listen(), listen()
	p := &process{cmd, first.Addr().String(), second.Addr().String()}
	first.Close()
	second.Close()
	_, port, _ := strings.Cut(p.address, ":")
	config = strings.NewReplacer("$ADDRESS", p.address, "$PORT", port, "$ADMIN", p.admin).Replace(config)

	cmd.Dir = must(os.MkdirTemp(b.folder, ""))
	check(os.WriteFile(filepath.Join(cmd.Dir, configFile), []byte(config), 0o600))
	log := must(os.Create(filepath.Join(cmd.Dir, "log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(cmd.Start())
	for began, logged := time.Now(), []byte(nil); !strings.Contains(string(logged), ready); logged, _ = os.ReadFile(log.Name()) {
		if b.ctx.Err() != nil || time.Since(began) > 10*time.Second {
			p.stop()
			fail("%s did not start: %s", cmd.Path, logged)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return p
}

// stop lets the process end in good order, so that it can finish a profile.
func (p *process) stop() {
	const grace = 5 * time.Second
	_ = p.cmd.Process.Signal(os.Interrupt)
	defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
}

func (b *bench) startRedis() *process {
	return b.start(exec.CommandContext(b.ctx, redisServer, configFile), "bind 127.0.0.1\nport $PORT\nsave ''", "Ready to accept")
}

// startProxy runs scproxy with its usual logs and metrics.
func (b *bench) startProxy(c call, upstream string) *process {
	cmd := b.scproxy(c.Name, "serve", "--config", configFile, "--upstream", upstream+"/v1")
	return b.start(cmd, "listen = '$ADDRESS'\nadmin_listen = '$ADMIN'\n"+c.Config, "listening")
}

// startNginx runs one hop, with no log. It speaks HTTP/1.1 to the upstream.
func (b *bench) startNginx(c call, upstream string) *process {
	scheme, address, _ := strings.Cut(upstream, "://")
	buffering := "on"
	if c.Deltas > 0 {
		buffering = "off" // or it would hold events back
	}
	return b.start(exec.CommandContext(b.ctx, "nginx", "-p", ".", "-c", configFile, "-e", "stderr"), fmt.Sprintf(`
		daemon off; master_process off; pid pid; error_log stderr notice; events {}
		http {
			access_log off; keepalive_requests 100000000;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			upstream origin { server %s; keepalive 256; keepalive_requests 100000000; }
			server { listen $ADDRESS; location / { proxy_pass %s://origin; proxy_buffering %s; proxy_http_version 1.1; proxy_set_header Connection ""; } }
		}`, address, scheme, buffering), "event method") // logged once it listens
}

const cpuMetric = "process_cpu_seconds_total"

// cpu returns the user and system time that the process has had.
func (p *process) cpu() time.Duration {
	if p.cmd.Args[0] == "nginx" {
		stat := must(os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", p.cmd.Process.Pid))) // nginx has one thread
		return time.Duration(must(figure(string(stat), "")))
	}
	return time.Duration(p.metric(cpuMetric) * float64(time.Second))
}

// metric returns the value of one of scproxy's metrics that has no labels.
func (p *process) metric(name string) float64 {
	resp, err := http.Get("http://" + p.admin + "/metrics")
	check(err)
	defer resp.Body.Close()
	return must(figure(string(must(io.ReadAll(resp.Body))), "\n"+name+" "))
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
