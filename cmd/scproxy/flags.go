package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/scproxy/scproxy/internal/config"
	"github.com/scproxy/scproxy/proxy"
)

// configFlags are shared by the commands that run the engine.
type configFlags struct {
	Config   string `placeholder:"FILE" env:"SCPROXY_CONFIG" help:"TOML config file."`
	Upstream string `placeholder:"URL" env:"SCPROXY_UPSTREAM" help:"Base URL of the API, as an SDK would be given it (default: OpenAI's)."`
	StoreURL string `placeholder:"URL" env:"SCPROXY_STORE_URL" help:"Redis or Valkey server for budgets and rate limits."`
}

// load reads the file, if there is one, and puts the flags over it.
func (f configFlags) load() (cfg proxy.Config, err error) {
	if cfg = proxy.DefaultConfig(); f.Config != "" {
		cfg, err = proxy.LoadConfig(f.Config)
	}
	err = errors.Join(err,
		override(&cfg, "upstream", f.Upstream, func(c *proxy.Config) { c.SetUpstream(f.Upstream) }),
		override(&cfg, "store-url", f.StoreURL, func(c *proxy.Config) { c.Store = proxy.StoreConfig{URL: f.StoreURL} }))
	return cfg, err
}

// override applies a flag, if it was given. It tries it on the defaults first,
// so that a bad value is blamed on the flag and not on a key of the file.
func override(cfg *proxy.Config, flag, value string, set func(*proxy.Config)) error {
	if value == "" {
		return nil
	}
	trial := proxy.DefaultConfig()
	set(&trial)
	if bad, ok := errors.AsType[*config.KeyError](trial.CheckServer()); ok {
		variable := "SCPROXY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		return fmt.Errorf("--%s or %s: %w", flag, variable, bad.Err)
	}
	set(cfg)
	return nil
}

// serverFlags are shared by serve and check.
type serverFlags struct {
	configFlags
	Listen      string `placeholder:"ADDR" env:"SCPROXY_LISTEN" help:"Address for the API (default: 127.0.0.1:8080)."`
	AdminListen string `placeholder:"ADDR" env:"SCPROXY_ADMIN_LISTEN" help:"Address for health, metrics and the status page (default: 127.0.0.1:8081)."`
}

// load returns a config that has passed the checks for serving.
func (f serverFlags) load() (proxy.Config, error) {
	cfg, err := f.configFlags.load()
	if err := errors.Join(err,
		override(&cfg, "listen", f.Listen, func(c *proxy.Config) { c.Listen = f.Listen }),
		override(&cfg, "admin-listen", f.AdminListen, func(c *proxy.Config) { c.AdminListen = f.AdminListen }),
	); err != nil {
		return cfg, err
	}
	if err := cfg.CheckServer(); err != nil {
		return cfg, err
	}
	return cfg, checkAddresses(cfg)
}

// checkAddresses refuses addresses that clash. llama-server has the same default
// address as the proxy, and a proxy that is its own upstream would loop.
func checkAddresses(cfg proxy.Config) error {
	if reaches(cfg.AdminListen, cfg.Listen) {
		return fmt.Errorf("listen and admin_listen both take %s: give each its own port", cfg.AdminListen)
	}
	for _, u := range cfg.Upstreams {
		if base, err := url.Parse(u.URL); err == nil && reaches(base.Host, cfg.Listen) {
			return fmt.Errorf("the upstream %s is the proxy's own address: choose another with --listen", base.Host)
		}
	}
	return nil
}

// reaches reports whether an address plainly leads to a listener, with no look-up.
func reaches(address, listener string) bool {
	host, port, _ := net.SplitHostPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	ownHost, ownPort, _ := net.SplitHostPort(strings.Replace(listener, "localhost:", "127.0.0.1:", 1))
	everywhere := ownHost == "" || net.ParseIP(ownHost).IsUnspecified()
	return port == ownPort && port != "0" && port != "" && (host == ownHost || everywhere && net.ParseIP(host).IsLoopback())
}
