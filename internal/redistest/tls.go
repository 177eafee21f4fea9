package redistest

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// StartTLS is like [Start] for a server that accepts only TLS, with a rediss://
// URL. It also returns the pool that trusts the server's certificate.
func StartTLS(t testing.TB, options ...string) (*Server, *x509.CertPool) {
	t.Helper()
	// httptest has a certificate for loopback, which it gives out only through a server.
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	identity := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})
	identity = append(identity, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "identity.pem")
	if err := os.WriteFile(file, identity, 0o600); err != nil {
		t.Fatal(err)
	}
	onlyTLS := []string{"--port", "0", "--tls-auth-clients", "no", "--tls-cert-file", file, "--tls-key-file", file}
	s := start(t, "--tls-port", append(onlyTLS, options...)...)
	s.URL = "rediss://" + s.Addr
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(identity)
	return s, roots
}
