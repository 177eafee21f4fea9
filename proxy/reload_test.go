package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// startReloadable returns a proxy, and a function that reloads it from other TOML text.
func startReloadable(t *testing.T, script sim.Script, toml string) (*testProxy, func(toml string) error) {
	m, store := startModel(t, script), configFrom(t, "").Store
	load := func(toml string) proxy.Config {
		cfg := configFrom(t, toml)
		if cfg.SetUpstream(m.URL); cfg.Store.URL == "" {
			cfg.Store = store
		}
		return cfg
	}
	r := startProxy(t, load(toml))
	r.Model = m
	return r, func(toml string) error { return r.Reload(func() (proxy.Config, error) { return load(toml), nil }) }
}

func TestReloadKeepsWhatWasSpent(t *testing.T) {
	r, reload := startReloadable(t, sim.Answers("4"), "")
	for _, step := range [][2]string{{monthly("samples = 10"), "7"}, {"", ""}, {monthly("samples = 20"), "14"}} {
		same(t, "Reload", reload(step[0]), nil)
		r.Vote(chatPath, "3", chatBody).mustSucceed(t, "Budget-Remaining", step[1])
	}
	same(t, "Reload", reload(monthly("samples = 4")), nil)
	r.Vote(chatPath, "1", chatBody).mustBeRefused(t, 429, "budget_exceeded", "has 0 left")
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	r, reload := startReloadable(t, sim.Answers("4"), "vote.max_samples = 2")
	for key, toml := range map[string]string{
		"listen": "listen = ':1'", "admin_listen": "admin_listen = ':1'", "timeouts": "timeouts.client = '1s'",
		"store": "store.url = 'redis://" + closedAddress(t) + "'", "review.path": "review.path = 'r.jsonl'",
	} {
		same(t, key, fmt.Sprint(reload(toml)), key+": changing it needs a restart")
	}
	unreadable := errors.New("unreadable")
	same(t, "Reload", r.Reload(func() (proxy.Config, error) { return proxy.Config{}, unreadable }), unreadable)
	mustContain(t, fmt.Sprint(r.Reload(func() (proxy.Config, error) { return proxy.Config{}, nil })), "DefaultConfig")
	r.Vote(chatPath, "5", chatBody).mustSucceed(t, "Samples", "2")
	mustContain(t, r.AdminGet("/metrics"), "scproxy_config_last_reload_successful 0")
}

func TestARevokedKeyFinishesItsVoteAndStartsNoOther(t *testing.T) {
	arrived, release := make(chan struct{}, 9), make(chan struct{})
	r, reload := startReloadable(t, func(context.Context, sim.Call) sim.Reply {
		arrived <- struct{}{}
		<-release
		return sim.Answer("4")
	}, tenantTOML("old"))
	done := make(chan result)
	go func() { done <- r.Vote(chatPath, "2", chatBody, withKey("key-old")...) }()
	<-arrived
	same(t, "Reload", reload(tenantTOML("new")), nil)
	r.Vote(chatPath, "2", chatBody, withKey("key-old")...).mustBeRefused(t, 401, "invalid_api_key")
	close(release)
	(<-done).mustSucceed(t, "Samples", "2")
	r.Vote(chatPath, "2", chatBody, withKey("key-new")...).mustSucceed(t)
}

func TestReloadUnderLoadDropsNothing(t *testing.T) {
	budget := monthly("samples = 100000", "tokens = 10000000")
	r, reload := startReloadable(t, sim.Answers("4"), budget)
	done := make(chan map[int]int)
	go func() {
		done <- statusesOf(100, func(i int) result { return r.Vote(chatPath, []string{"3", "off"}[i%2], chatBody) })
	}()
	for i := 0; ; i++ {
		select {
		case statuses := <-done:
			same(t, "successes", statuses[200], 100)
			same(t, "samples spent", r.Spent("key", "samples"), 150)
			same(t, "tokens spent", r.Spent("key", "tokens"), r.Model.Tokens())
			return
		default:
			same(t, "Reload", reload(fmt.Sprintf("%s[[upstream]]\nmax_concurrent = %d", budget, i%3*5)), nil)
		}
	}
}
