package upstream

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"
)

func post(t *testing.T, transport *Transport, url, body string) (string, error) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestSilentUpstreamTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/midway" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	for _, path := range []string{"/at-once", "/midway"} {
		_, err := post(t, newTransport(t, 50*time.Millisecond), server.URL+path, "{}")
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
			t.Errorf("silent %s: got %v", path, err)
		}
	}
}

func TestUpstreamThatTakesNoUploadTimesOut(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0") // it never accepts
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	_, err = post(t, newTransport(t, 50*time.Millisecond), "http://"+l.Addr().String(), strings.Repeat(" ", 32<<20))
	if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
		t.Errorf("got %v", err)
	}
}

func TestConnectionsToLlamaServerAreNotReusedOnceItStreams(t *testing.T) {
	for name, reused := range map[string]bool{"llama.cpp": false, "uvicorn": true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Server", name)
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, r.RemoteAddr)
		}))
		transport := newTransport(t, time.Minute)
		first, err1 := post(t, transport, server.URL, "{}")
		second, err2 := post(t, transport, server.URL, "{}")
		if err := errors.Join(err1, err2); err != nil || (first == second) != reused {
			t.Errorf("%s: calls came from %s and %s (%v)", name, first, second, err)
		}
		server.Close()
	}
}

func TestAServerHangsUpOnTheUpload(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere, a reset may discard what has arrived")
	}
	upload := strings.Repeat("x", 32<<20)
	for answer, want := range map[string]string{"HTTP/1.1 401 No\r\nContent-Length: 2\r\n\r\nno": "no", "": ""} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.CopyN(io.Discard, conn, 1<<20)
			_, _ = io.WriteString(conn, answer)
			conn.Close()
		}))
		t.Cleanup(server.Close)
		for range 20 {
			if got, err := post(t, newTransport(t, time.Hour), server.URL, upload); got != want || (err == nil) != (want != "") {
				t.Fatalf("after %q: got %q, %v", answer, got, err)
			}
		}
	}
}
