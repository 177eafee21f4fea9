package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/scproxy/scproxy/proxy"
)

func saveConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func outputOf(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), args, &environment{stdout: &out, stderr: io.Discard})
	return out.String(), err
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	expect := func(want string, args ...string) {
		t.Helper()
		var flags serverFlags
		if _, err := kong.Must(&flags).Parse(args); err != nil {
			t.Fatal(err)
		}
		cfg, err := flags.load()
		if err != nil {
			t.Fatal(err)
		}
		last := cfg.Upstreams[len(cfg.Upstreams)-1]
		if got := fmt.Sprintln(cfg.Listen, cfg.AdminListen, last.URL, last.MaxConcurrent, cfg.Store); got != want+"\n" {
			t.Errorf("got %swant %s", got, want)
		}
	}
	t.Setenv("SCPROXY_CONFIG", saveConfig(t, `
		listen = ":1"
		store.path = "file"
		upstream = [{ url = "http://local", models = ["llama*"] }, { url = "http://file", max_concurrent = 7 }]`))
	expect(":1 127.0.0.1:8081 http://file 7 {file }")
	for name, value := range map[string]string{"LISTEN": ":2", "ADMIN_LISTEN": ":3", "UPSTREAM": "http://env", "STORE_URL": "redis://env"} {
		t.Setenv("SCPROXY_"+name, value)
	}
	expect(":2 :3 http://env 7 { redis://env}")
	expect(":4 :5 http://flag 7 { redis://flag}", "--listen", ":4", "--admin-listen=:5", "--upstream", "http://flag", "--store-url", "redis://flag")
}

func TestCheckNamesWhatWouldStopTheStart(t *testing.T) {
	t.Setenv("HELD_KEY", "sk-secret")
	good := saveConfig(t, "")
	if out, err := outputOf(t, "check", "--config", good); err != nil || out != good+" is valid\n" {
		t.Errorf("got %q, %v", out, err)
	}
	for want, args := range map[string][]string{
		"--config":                             nil,
		"missing.toml":                         {"--config", "missing.toml"},
		`config.toml: line 2: unknown key "a"`: {"--config", saveConfig(t, "\na = 1")},
		"no [[tenant]]":                        {"--config", saveConfig(t, "[[upstream]]\napi_key_env = 'HELD_KEY'")},
		"--upstream or SCPROXY_UPSTREAM: must": {"--config", good, "--upstream", "user:secret@host"},
		"--store-url or SCPROXY_STORE_URL":     {"--config", good, "--store-url", "redis://:secret@host:port"},
		`SCPROXY_ADMIN_LISTEN: "9" is not`:     {"--config", good, "--admin-listen", "9"},
		"unknown flag --port":                  {"--port"},
	} {
		_, err := outputOf(t, append([]string{"check"}, args...)...)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("got %q, want %q and no secret", got, want)
		}
	}
}

func TestCheckNamesBadFlagsBesideABadFile(t *testing.T) {
	_, err := outputOf(t, "check", "--config", saveConfig(t, "review.below = 2"), "--upstream", "nowhere", "--listen", "here")
	wantShown(t, fmt.Sprint(err), "line 1: review.below", "--upstream or", "--listen or")
}

func TestKeyPrintsLinesThatLetItsKeyIn(t *testing.T) {
	const name = `Zoë's "app" \`
	out, err := outputOf(t, "key", name)
	if err != nil {
		t.Fatal(err)
	}
	_, lines, _ := strings.Cut(out, "Add this to the config:")
	cfg, err := proxy.LoadConfig(saveConfig(t, lines))
	if err != nil {
		t.Fatal(err)
	}
	key := regexp.MustCompile(`(?m)^scp-\w{40,}$`).FindString(out)
	if got := cfg.Tenants[0]; got.Name != name || got.KeySHA256[0] != fmt.Sprintf("%x", sha256.Sum256([]byte(key))) {
		t.Errorf("got %+v from %s", got, out)
	}
	if again, _ := outputOf(t, "key"); strings.Contains(again, key) {
		t.Error("the same key was made twice")
	}
	if _, err := outputOf(t, "key", "bell\a"); err == nil {
		t.Error("a name that TOML cannot read was taken")
	}
}

func TestVersionNamesTheReleaseAndThePlatform(t *testing.T) {
	if out, err := outputOf(t, "version"); err != nil || !regexp.MustCompile(`^scproxy \d+\.\d+\.\d+\S* \(go.+/.+\)\n$`).MatchString(out) {
		t.Errorf("got %q, %v", out, err)
	}
}
