package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// A cannedUpstream answers every call with one body.
type cannedUpstream string

func (c cannedUpstream) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(c)), Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

// BenchmarkVote measures a vote of five without any network.
func BenchmarkVote(b *testing.B) {
	reply := httptest.NewRecorder()
	text := strings.Repeat("One more step of reasoning. ", 36) + "<answer>4</answer>"
	sim.New(sim.Cycle(sim.Reply{Text: text})).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, responsesPath, strings.NewReader(`{"store":false}`)))
	p, err := proxy.New(proxy.DefaultConfig())
	if err != nil {
		b.Fatal(err)
	}
	defer p.Close()
	// Without an id, equal replies are not taken for copies.
	transport := p.Transport(cannedUpstream(strings.ReplaceAll(reply.Body.String(), "resp_sim0", "")))
	b.ReportAllocs()
	for b.Loop() {
		req, _ := http.NewRequest(http.MethodPost, "https://model.test"+responsesPath, strings.NewReader(responsesBody))
		req.Header.Set(proxy.Header, "5")
		resp, err := transport.RoundTrip(req)
		if err != nil || resp.Header.Get(proxy.Header+"-Votes") != "5" {
			b.Fatal(resp, err)
		}
		resp.Body.Close()
	}
}
