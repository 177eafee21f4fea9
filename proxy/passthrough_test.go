package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// Each of these makes the proxy look at an unvoted call in another way.
var waysOfForwarding = map[string]string{
	"plain":   "",
	"counted": monthly("tokens = 100000000"),
	"limited": "[[upstream]]\nurl = '$UP'\ntokens_per_minute = 2000000000\nmax_concurrent = 1",
	"routed":  "[[upstream]]\nurl = '$UP/other'\nmodels = ['other']\n[[upstream]]\nurl = '$UP'",
	"by rule": "[[model]]\nmatch = 'other'\ndefault = '3'",
}

func TestAnUnvotedCallIsUnchanged(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
		_, _ = io.Copy(w, req.Body)
	})
	bodies := []string{"", chatBody, " {\"model\" : \"m\",\"model\":\"\\u006d\" }\n", "[]", "{", "\xff\x00", `{"input":"` + strings.Repeat("x", 300<<10) + `"}`}
	for name, toml := range waysOfForwarding {
		t.Run(name, func(t *testing.T) {
			r, up := startBefore(t, echo, toml)
			r.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
			for _, c := range [][3]string{
				{"POST", chatPath + "?b=%2f&a", ""}, {"POST", responsesPath, "off"}, {"PUT", chatPath, "5"}, {"POST", "/v1/a%2Fb//c", "nonsense"},
			} {
				for i, body := range bodies {
					req := r.Request(c[0], c[1], body, proxy.Header, c[2], "OpenAI-Organization", "org", "User-Agent", "app")
					if i%2 == 1 {
						req.ContentLength = -1
					}
					got := r.Do(req)
					if got.Status != 307 || got.Body != body || len(got.Header["Set-Cookie"]) != 2 || got.Verdict("Outcome") != "" {
						t.Fatalf("%v with %.20q: got %.200s and %v", c, body, got, got.Header)
					}
					sent := up.Take()[0]
					same(t, "the request", sent.Method+" "+sent.URI, c[0]+" "+c[1])
					sent.Header.Del("Content-Length")
					req.Header.Del(proxy.Header)
					same(t, "the headers", fmt.Sprint(sent.Header), fmt.Sprint(req.Header))
				}
			}
		})
	}
}

func TestAnUnvotedStreamIsNotHeldBackAndEndsWithItsClient(t *testing.T) {
	for name, toml := range waysOfForwarding {
		t.Run(name, func(t *testing.T) {
			ended := make(chan struct{})
			r, _ := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				_, _ = io.WriteString(w, "data: 1\n\n")
				w.(http.Flusher).Flush()
				<-req.Context().Done()
				close(ended)
			}), toml)
			resp, err := r.HTTP.Do(r.Request("POST", chatPath, chatBody))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadFull(resp.Body, make([]byte, len("data: 1\n\n"))); err != nil {
				t.Error(err)
			}
			resp.Body.Close()
			<-ended
			r.Stop()
			mustContain(t, r.AdminGet("/metrics"), "scproxy_held_bytes 0")
		})
	}
}

func TestAnUnvotedCallIsNeverRetried(t *testing.T) {
	r := start(t, sim.Cycle(sim.Error(503, "busy", "Busy."), sim.Reply{Drop: sim.DropBefore}), oneSlot)
	same(t, "the upstream's error", r.Call("POST", chatPath, chatBody).Get("error.code").Str, "busy")
	r.Call("POST", chatPath, chatBody, "Idempotency-Key", "once").mustBeRefused(t, 502, "upstream_unreachable")
	same(t, "calls", r.Model.Calls(), 2)
}

func TestTheUpstreamsPathStandsInForV1(t *testing.T) {
	up := startRecorder(t, always(200, "{}"))
	for _, c := range [][3]string{
		{"/openai/v1", "/v1/models", "/openai/v1/models"}, {"/openai/v1/", "/models", "/openai/v1/models"}, {"/v1", "/v1beta/x", "/v1/v1beta/x"},
		{"", "/v1/models", "/v1/models"}, {"/", "/healthz", "/healthz"}, {"/d?api-version=2", "/v1/models?a=1", "/d/models?api-version=2&a=1"},
	} {
		cfg := proxy.DefaultConfig()
		cfg.SetUpstream(strings.TrimSuffix(up.URL, "/v1") + c[0])
		startProxy(t, cfg).Call("GET", c[1], "").mustSucceed(t)
		same(t, c[0]+" with "+c[1], up.Take()[0].URI, c[2])
	}
}

func TestTheModelChoosesTheUpstreamAndTheKeyGoesOnlyWhereItMay(t *testing.T) {
	t.Setenv("HELD_KEY", heldKey)
	ups := map[string]*recorder{}
	var toml string
	for _, u := range [][2]string{
		{"local", "models = ['llama*']"}, {"trusted", "models = ['gpt-oss', 'llama-late']\nforward_key = true"},
		{"held", "models = ['claude*']\napi_key_env = 'HELD_KEY'"}, {"rest", ""},
	} {
		ups[u[0]] = startRecorder(t, sim.New(sim.Answers("4")))
		toml += fmt.Sprintf("[[upstream]]\nurl = %q\n%s\n", ups[u[0]].URL, u[1])
	}
	r := startProxy(t, configFrom(t, toml+tenantTOML("a")))
	keys := map[string]string{"local": "", "trusted": "Bearer key-a", "held": "Bearer " + heldKey, "rest": "Bearer key-a"}
	reached := func() (names string) {
		for _, name := range []string{"local", "trusted", "held", "rest"} {
			for _, call := range ups[name].Take() {
				names += name + " "
				same(t, name+"'s key", call.Header.Get("Authorization"), keys[name])
				same(t, name+" got the cookie", call.Header.Get("Cookie") != "", keys[name] == "Bearer key-a")
			}
		}
		return strings.TrimSpace(names)
	}
	const llama = `{"input":"?","model":"llama-late"}`
	for _, c := range []struct {
		call, body, want string
		headers          []string
	}{
		{"POST " + chatPath, llama, "local", nil},
		{"POST " + chatPath, `{"model":"gpt-4o"}`, "rest", nil},
		{"POST " + chatPath, `{}`, "rest", nil},
		{"POST " + chatPath, "\ufeff" + llama + ",", "local", nil},
		{"POST " + chatPath, gzipOf(llama), "local", []string{"Content-Encoding", "gzip"}},
		{"POST " + chatPath, llama, "", []string{"Content-Encoding", "unknown"}},
		{"POST " + chatPath, llama, "local trusted held rest", []string{proxy.Header, `4; models="llama-3,gpt-oss,claude-x,gpt-4o"`}},
		{"POST /v1/embeddings", llama, "local", []string{"Content-Type", "application/x-www-form-urlencoded"}},
		{"POST /v1/moderations", llama, "local", nil},
		{"POST /v1/moderations", `{"model":"claude-x"}`, "", nil},
		{"POST /v1/files", llama, "rest", []string{"Content-Type", "multipart/form-data; boundary=b"}},
		{"GET /v1/models", "", "rest", nil},
		{"GET /v1/models/llama-3", "", "local", nil},
		{"GET /v1/realtime?model=gpt-oss", "", "trusted", nil},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		r.Call(method, path, c.body, append(withKey("key-a", "Cookie", "session=1"), c.headers...)...)
		same(t, fmt.Sprintf("%s %q", c.call, c.body), reached(), c.want)
	}
}

func TestAModelThatNoUpstreamServesIsRefused(t *testing.T) {
	r := start(t, sim.Answers("4"), "[[upstream]]\nurl = '$MODEL'\nmodels = ['llama*']")
	for _, vote := range []string{"off", "3"} {
		r.Vote(chatPath, vote, chatBody).mustBeRefused(t, 400, "invalid_request", `"m"`)
	}
	r.Call("GET", "/v1/models", "").mustBeRefused(t, 400, "invalid_request", "no model", "catch-all")
}

func TestUnvotedCallsCountAgainstTheLimits(t *testing.T) {
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	r := start(t, func(context.Context, sim.Call) sim.Reply {
		arrived <- struct{}{}
		<-release
		return sim.Answer("4")
	}, oneSlot+"max_waiting = 1\n"+monthly("samples = 9"))
	done := make(chan result)
	go func() { done <- r.Call("POST", chatPath, chatBody) }()
	<-arrived
	go func() { done <- r.Vote(chatPath, "1", chatBody) }()
	r.AwaitMetric("scproxy_votes_waiting 1")
	for _, vote := range []string{"off", "2"} {
		refused := r.Vote(chatPath, vote, chatBody)
		refused.mustBeRefused(t, 429, "overloaded")
		same(t, "Retry-After", refused.Header.Get("Retry-After"), "1")
	}
	close(release)
	(<-done).mustSucceed(t)
	(<-done).mustSucceed(t)
	same(t, "spent", r.Spent("key", "samples"), 1)
}
