package proxy_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// writeIdentity saves a new certificate for loopback with its key, and returns a transport that trusts it alone.
func writeIdentity(t *testing.T, path string) *http.Transport {
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	if err := errors.Join(keyErr, certificateErr, privateErr, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableKeepAlives: true}
}

func TestTheCertificateIsRenewedOnReload(t *testing.T) {
	path := filepath.Join(t.TempDir(), "identity.pem")
	trusting := writeIdentity(t, path)
	cfg := proxy.DefaultConfig()
	cfg.TLS = proxy.TLSConfig{CertFile: path, KeyFile: path}
	cfg.SetUpstream(startModel(t, sim.Answers("4")).URL)
	r := startProxy(t, cfg)
	r.URL, r.HTTP.Transport = strings.Replace(r.URL, "http:", "https:", 1), trusting
	r.Vote(chatPath, "3", chatBody).mustSucceed(t, "Samples", "3")

	reload := func() error { return r.Reload(func() (proxy.Config, error) { return cfg, nil }) }
	if err := os.Remove(path); err != nil || reload() == nil {
		t.Errorf("a missing certificate was reloaded (%v)", err)
	}
	r.Call("GET", "/v1/models", "").mustSucceed(t)
	r.HTTP.Transport = writeIdentity(t, path)
	same(t, "Reload", reload(), nil)
	r.Call("GET", "/v1/models", "").mustSucceed(t)
}

func adminStatus(p *proxy.Proxy, path, token string) int {
	req, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	p.Admin().ServeHTTP(w, req)
	return w.Code
}

func TestTheAdminTokenOpensPrivatePagesOffLoopback(t *testing.T) {
	r, reload := startReloadable(t, sim.Answers("4"), "")
	same(t, "with no token set", adminStatus(r.Proxy, "/budgets", ""), 403)
	for _, token := range []string{"first", "second"} {
		t.Setenv("ADMIN_TOKEN", token)
		same(t, "Reload", reload("admin_token_env = 'ADMIN_TOKEN'"), nil)
		for path, outsider := range map[string]int{"/": 401, "/budgets": 401, "/metrics": 200, "/healthz": 200, "/readyz": 200} {
			same(t, path+" with the token", adminStatus(r.Proxy, path, token), 200)
			same(t, path+" with another", adminStatus(r.Proxy, path, "other"), outsider)
		}
	}
}

func TestShutdownLetsAVoteFinish(t *testing.T) {
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	r := start(t, func(context.Context, sim.Call) sim.Reply {
		arrived <- struct{}{}
		<-release
		return sim.Answer("4")
	}, "")
	done := make(chan result)
	go func() { done <- r.Vote(chatPath, "2", chatBody) }()
	<-arrived
	go r.Stop()
	for adminStatus(r.Proxy, "/readyz", "") != http.StatusServiceUnavailable {
		runtime.Gosched()
	}
	same(t, "/healthz", adminStatus(r.Proxy, "/healthz", ""), 200)
	close(release)
	(<-done).mustSucceed(t, "Samples", "2")
}
