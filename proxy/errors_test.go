package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

func TestBadInputIsRefusedBeforeAnythingIsSentOrSpent(t *testing.T) {
	r := start(t, sim.Answers("4"), monthly("samples = 9"))
	for _, c := range [][4]string{
		{"many", chatBody, "invalid_self_consistency", "many"},
		{"3; mood=fast", chatBody, "invalid_self_consistency", "mood"},
		{"3", "", "invalid_request", "JSON object"},
		{"3", "[]", "invalid_request", "JSON object"},
		{"3", chatBody + "{}", "invalid_request", "JSON object"},
		{"3", withMembers(chatBody, `"model":"other"`), "invalid_request", "model"},
		{"3", `{"a":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}", "invalid_request", "512"},
		{"3", withMembers(chatBody, `"n":2`), "cannot_fan_out", "unsafe=skip"},
	} {
		r.Vote(chatPath, c[0], c[1]).mustBeRefused(t, 400, c[2], c[3])
	}
	r.Vote(chatPath, "3", chatBody, "Content-Encoding", "gzip").mustBeRefused(t, 400, "invalid_request", "gzip")
	twice := r.Request("POST", chatPath, chatBody)
	twice.Header[proxy.Header] = []string{"3", "5"}
	r.Do(twice).mustBeRefused(t, 400, "invalid_self_consistency", "more than once")
	same(t, "calls and samples spent", r.Model.Calls()+r.Spent("key", "samples"), 0)
}

func TestABodyTooLargeToVoteOnCanStillBePassedOn(t *testing.T) {
	huge := gzipOf(`{"input":"` + strings.Repeat(" ", 64<<20) + `"}`)
	r, up := startBefore(t, always(200, "{}"), "vote.default = '3'")
	r.Vote(responsesPath, "3", huge, "Content-Encoding", "gzip").mustBeRefused(t, 413, "request_too_large", "64 MiB")
	r.Call("POST", responsesPath, huge, "Content-Encoding", "gzip").mustSucceed(t, "Outcome", "skipped")
	if calls := up.Take(); len(calls) != 1 || calls[0].Body != huge {
		t.Errorf("%d calls went up, want one with the body as it was sent", len(calls))
	}
}

func TestAVoteThatDoesNotFitInMemoryIsRefused(t *testing.T) {
	r := start(t, sim.Answers("4"), "vote.max_memory_mb = 1")
	large := `{"input":"` + strings.Repeat("x", 600<<10) + `"}`
	r.Vote(responsesPath, "2", large).mustBeRefused(t, 429, "overloaded")
	r.Vote(responsesPath, "off", large).mustSucceed(t)
	r.Vote(responsesPath, "2", responsesBody).mustSucceed(t)
}

func TestASilentUpstreamTimesOut(t *testing.T) {
	r := start(t, func(ctx context.Context, _ sim.Call) sim.Reply { <-ctx.Done(); return sim.Reply{} }, "timeouts.upstream = '50ms'")
	got := r.Call("POST", chatPath, chatBody)
	got.mustBeRefused(t, 504, "upstream_timeout", "timeouts.upstream")
	same(t, "x-should-retry", got.Header.Get("X-Should-Retry"), "false")
}

func TestWhatABrokenUpstreamSendsIsNeverQuoted(t *testing.T) {
	for name, reply := range map[string]string{
		"no status line": "the \"secret\" of an earlier reply\r\n\r\n",
		"a bad header":   "HTTP/1.1 200 OK\r\nsecret\r\n\r\n",
		"a bad length":   "HTTP/1.1 200 OK\r\nContent-Length: secret\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			logs, logged := newLogBook()
			r, _ := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
					_, _ = io.WriteString(conn, reply)
					conn.Close()
				}
			}), "", logged)
			got := r.Call("POST", chatPath, chatBody)
			got.mustBeRefused(t, 502, "upstream_unreachable")
			r.Stop()
			mustContain(t, logs.String(), "upstream_unreachable")
			mustLack(t, got.Body+logs.String(), "secret")
		})
	}
}

func TestAResponseThatBreaksOffLooksBroken(t *testing.T) {
	r := start(t, sim.Cycle(sim.Reply{Text: "Well then", Drop: sim.DropMidway}), "")
	resp, err := r.HTTP.Do(r.Request(http.MethodPost, chatPath, withMembers(chatBody, `"stream":true`)))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); err == nil {
		t.Errorf("the stream ended cleanly: %s", body)
	}
}
