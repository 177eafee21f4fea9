//go:build unix

package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// publish updates a folder as the kubelet does a ConfigMap's, and returns the file's path.
func publish(t *testing.T, folder, text string) string {
	t.Helper()
	version, next, path := t.TempDir(), filepath.Join(folder, "..data_tmp"), filepath.Join(folder, "config.toml")
	writeFile(t, filepath.Join(version, "config.toml"), text)
	err := errors.Join(os.Symlink(version, next), os.Rename(next, filepath.Join(folder, "..data")), os.Symlink("..data/config.toml", path))
	if err != nil && !errors.Is(err, os.ErrExist) {
		t.Fatal(err)
	}
	return path
}

func TestAChangeIsReportedOnceItHasSettled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var w fileWatcher
	w.add(path)
	expect := func(what, want string) {
		t.Helper()
		got := ""
		for range want {
			got += map[bool]string{false: ".", true: "!"}[w.poll()]
		}
		if got != want {
			t.Errorf("%s: the polls gave %s, want %s", what, got, want)
		}
	}
	expect("no change", ".....")
	for _, text := range []string{"a", "ab", "abc"} {
		writeFile(t, path, text)
		expect("a slow writer", "..")
	}
	expect("the writer is done", "!....")
	writeFile(t, path, "abcd")
	w.forget()
	expect("a change that was read already", ".....")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("a removal", "..!..")
}

func TestNoStartOfAConfigLiftsItsSafeguards(t *testing.T) {
	_, hash := proxy.NewKey()
	const (
		upstream = "[[upstream]]\nurl = 'http://127.0.0.1:1/v1'\n"
		budget   = "[[budget]]\nscope = 'total'\nsamples = 5\n"
		own      = "[[tenant.budget]]\nsamples = 1\n"
	)
	tenant := fmt.Sprintf("[[tenant]]\nname = 'a'\nkey_sha256 = [%q]\n", hash)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, rest := range []string{budget + tenant + own + upstream, upstream + budget + tenant + own, upstream + tenant + own + budget, upstream + budget + tenant} {
		whole := "vote.max_samples = 3\n" + rest
		folder := t.TempDir()
		path := publish(t, folder, whole)
		r := &reloader{flags: serverFlags{configFlags: configFlags{Config: path}}}
		var err error
		if r.current, err = r.load(); err != nil {
			t.Fatal(err)
		}
		p, err := proxy.New(r.current)
		if err != nil {
			t.Fatal(err)
		}
		applied := func(load func() (proxy.Config, error)) bool {
			var log bytes.Buffer
			r.apply(p, load, slog.New(slog.NewTextHandler(&log, nil)))
			return strings.Contains(log.String(), "reloaded the config")
		}
		for size := range len(whole) - 1 {
			if writeFile(t, path, whole[:size]); applied(r.loadIfWhole) {
				t.Fatalf("applied %q", whole[:size])
			}
		}
		if writeFile(t, path, whole); !applied(r.loadIfWhole) {
			t.Error("the whole file was refused")
		}
		if publish(t, folder, upstream); !applied(r.loadIfWhole) {
			t.Error("a shorter file that replaced it was refused")
		}
		if writeFile(t, path, ""); !applied(r.load) {
			t.Error("a reload that was asked for was refused")
		}
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestTheFilesThatAConfigNamesAreWatched(t *testing.T) {
	identity, prices := filepath.Join(t.TempDir(), "identity.pem"), filepath.Join(t.TempDir(), "prices.json")
	writeFile(t, prices, `{"m": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}}`)
	writeIdentity(t, identity)
	r := &reloader{flags: serverFlags{configFlags: configFlags{Config: saveConfig(t, fmt.Sprintf("tls = {cert_file = %q, key_file = %[1]q}\nprices.path = %q", identity, prices))}}}
	if _, err := r.load(); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{identity, prices} {
		if writeFile(t, path, "changed"); !r.watcher.refresh() {
			t.Errorf("a change to %s went unnoticed", path)
		}
	}
}

func TestAMissingFileThatAConfigNamesIsWatched(t *testing.T) {
	for _, line := range []string{"prices.path = %q", "tls = {cert_file = %q, key_file = %[1]q}"} {
		path := filepath.Join(t.TempDir(), "later")
		r := &reloader{flags: serverFlags{configFlags: configFlags{Config: saveConfig(t, fmt.Sprintf(line, path))}}}
		if _, err := r.load(); err == nil {
			t.Fatalf("%s: the config loaded without its file", line)
		}
		if writeFile(t, path, "mounted"); !r.watcher.refresh() {
			t.Errorf("%s: the file's arrival went unnoticed", line)
		}
	}
}

func writeIdentity(t *testing.T, path string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	identity := donor.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate[0]}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestServeReloadsAMountedConfig(t *testing.T) {
	model := httptest.NewServer(sim.New(sim.Answers("4")))
	defer model.Close()
	folder := t.TempDir()
	s := startServing(t, "--config", publish(t, folder, "vote.max_samples = 2"), "--upstream", model.URL+"/v1")
	publish(t, folder, "vote.max_samples = 3")
	s.await("reloaded the config")
	if got := s.samples(); got != 3 {
		t.Errorf("a vote had %d samples, want 3", got)
	}
}
