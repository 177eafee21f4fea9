package proxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

const heldKey = "sk-held-by-the-proxy"

// holding returns an upstream at $UP whose key the proxy holds.
func holding(t testing.TB, lines ...string) string {
	t.Setenv("HELD_KEY", heldKey)
	return "[[upstream]]\nurl = '$UP'\napi_key_env = 'HELD_KEY'\n" + strings.Join(lines, "\n") + "\n"
}

func TestOnlyTenantsGetIn(t *testing.T) {
	key, hash := proxy.NewKey()
	next, nextHash := proxy.NewKey()
	r, up := startBefore(t, always(200, "{}"), holding(t)+fmt.Sprintf("[[tenant]]\nname = 'a'\nkey_sha256 = [%q, %q]", hash, strings.ToUpper(nextHash)))
	for _, headers := range [][]string{
		{"Authorization", ""}, withKey("wrong"), withKey(hash), withKey(heldKey), withKey(key[:len(key)-1]), withKey("wrong", "api-key", key),
		withKey("wrong", proxy.Header, "nonsense"), withKey("wrong", "Connection", "Upgrade", "Upgrade", "websocket"),
	} {
		for _, call := range [][2]string{{"POST", chatPath}, {"GET", "/v1/models"}, {"OPTIONS", "/"}, {"GET", "/metrics"}} {
			r.Call(call[0], call[1], chatBody, headers...).mustBeRefused(t, 401, "invalid_api_key")
		}
	}
	same(t, "calls that got through", len(up.Take()), 0)
	r.Call("GET", "/v1/models", "", withKey(key)...).mustSucceed(t)
	r.Call("GET", "/v1/models", "", "Authorization", "", "api-key", next).mustSucceed(t)
}

func TestTheServerIsNeverAnOpenRelay(t *testing.T) {
	up := startRecorder(t, always(200, "{}"))
	open := strings.ReplaceAll(holding(t), "$UP", up.URL)
	p := newLibrary(t, open)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	mustContain(t, fmt.Sprint(p.Serve(l)), "[[tenant]]")

	guarded := configFrom(t, open+tenantTOML("a"))
	r := startProxy(t, guarded)
	r.Call("GET", "/v1/models", "", withKey("key-a")...).mustSucceed(t)
	guarded.Tenants = nil
	_ = r.Reload(func() (proxy.Config, error) { return guarded, nil })
	r.Call("GET", "/v1/models", "").mustBeRefused(t, 401, "invalid_api_key")
}

func TestTheHeldKeyReplacesAllOfATenantsCredentials(t *testing.T) {
	t.Setenv("OWN_KEY", "sk-own")
	m := newModel(sim.Answers("4"))
	r, up := startBefore(t, m, holding(t)+tenantTOML("a")+tenantTOML("b", "api_key_env = 'OWN_KEY'"))
	for _, vote := range []string{"off", "3"} {
		for tenant, want := range map[string]string{"key-a": heldKey, "key-b": "sk-own"} {
			r.Vote(chatPath+"?api-key="+tenant+"&keep=1", vote, chatBody, withKey(tenant, "api-key", tenant, "x-api-key", tenant,
				"OpenAI-Organization", "org-theirs", "OpenAI-Project", "proj-theirs")...).mustSucceed(t)
			for _, call := range up.Take() {
				same(t, "Authorization", call.Header.Get("Authorization"), "Bearer "+want)
				same(t, "URI", call.URI, chatPath+"?keep=1")
				mustLack(t, fmt.Sprint(call.Header), tenant, "theirs", proxy.Header)
			}
		}
	}
	r.Vote(responsesPath, "3", responsesBody, withKey("key-b")...).mustSucceed(t)
	<-m.Deletions // Stop would wait only so long
	<-m.Deletions
	r.Stop()
	calls := up.Take()
	same(t, "samples and deletions", len(calls), 5)
	same(t, "a deletion's key", calls[4].Header.Get("Authorization"), "Bearer sk-own")
}

func TestTheHeldKeyCanGoInAnotherHeader(t *testing.T) {
	r, up := startBefore(t, always(200, "{}"), holding(t, "api_key_header = 'api-key'")+tenantTOML("a"))
	r.Call("GET", "/v1/models", "", withKey("key-a")...).mustSucceed(t)
	header := up.Take()[0].Header
	same(t, "credentials", header.Get("Authorization")+"|"+header.Get("Api-Key"), "|"+heldKey)
}

func TestWithNoHeldKeyOnlyAProvidersOwnKeyGoesUp(t *testing.T) {
	key, hash := proxy.NewKey()
	r, up := startBefore(t, always(200, "{}"), tenantTOML("a")+fmt.Sprintf("[[tenant]]\nname = 'b'\nkey_sha256 = [%q]", hash))
	for sent, want := range map[string]string{"key-a": "Bearer key-a", key: ""} {
		r.Call("GET", "/v1/files", "", withKey(sent)...).mustSucceed(t)
		same(t, "Authorization", up.Take()[0].Header.Get("Authorization"), want)
	}
}

func TestNothingSecretIsShown(t *testing.T) {
	logs, logged := newLogBook()
	model := sim.New(sim.Answers("private-answer"))
	r, _ := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Fail") == "" {
			model.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Www-Authenticate", req.Header.Get("Authorization"))
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, gzipOf(`{"error":{"message":"Incorrect key: `+req.Header.Get("Authorization")+`"}}`))
	}), holding(t)+monthly("samples = 99", "tokens = 9999")+tenantTOML("a"), logged)

	const body = `{"model":"m","input":"private-prompt"}`
	for _, vote := range []string{"off", "2"} {
		r.Vote(responsesPath+"?key=private-query", vote, body, withKey("key-a")...).mustSucceed(t)
		quoted := r.Vote(responsesPath, vote, body, withKey("key-a", "Fail", "yes")...)
		mustContain(t, quoted.String(), "401", "Incorrect key")
		mustLack(t, quoted.Body+fmt.Sprint(quoted.Header), heldKey)
	}
	r.Vote(responsesPath, `2; expect="private-expected"`, body, withKey("key-a")...)
	r.Vote(responsesPath, "private-header", body, withKey("key-a")...)
	r.Vote(responsesPath, "2", `{"private-prompt":1,"private-prompt":2}`, withKey("key-a")...)
	r.Vote(responsesPath, "2", body, withKey("private-outsider")...)
	shown := r.AdminGet("/budgets")
	r.Stop()
	same(t, "log lines", strings.Count(logs.String(), `"msg":"request"`), 8)
	mustLack(t, shown+logs.String()+r.AdminGet("/metrics"), heldKey, "key-a", "private")
}

func TestTenantsRoutes(t *testing.T) {
	r, up := startBefore(t, always(200, "{}"), holding(t)+tenantTOML("a")+tenantTOML("all", "routes = ['/v1']")+
		tenantTOML("more", "routes = ['/v1/files/', 'post /audio', 'GET /v1/batches/*/output']"))
	for tenant, calls := range map[string]map[bool][]string{
		"a": {true: {
			"POST /v1/responses", "POST /v1/chat/completions/", "POST /v1/completions", "POST /embeddings", "GET /v1/models", "GET /v1/models/org%2Fm",
			"GET /v1/responses/r", "DELETE /v1/responses/r", "POST /v1/responses/r/cancel", "GET /v1/responses/r/input_items",
			"POST /openai/deployments/d/chat/completions?api-version=1", "POST /v1beta/openai/chat/completions", "POST /api/v1/responses",
		}, false: {
			"GET /", "GET /v1/files", "GET /v1/responses", "GET /v1/responses/", "GET /v1/chat/completions", "GET /v1/chat/completions/c",
			"DELETE /v1/models/m", "POST /v1/files/responses", "GET /v1/files/models", "GET /v1/files?/v1/models", "GET /v1/conversations/c",
			"GET /v1/models/../files", "GET /v1/models/%2e%2e/files", "GET /v1/models/..%2Ffiles", "GET /v1/models/%252e%252e/files",
			"GET /v1/models/..;/files", "GET /v1/models/..%5Cfiles", "GET /v1/responses/.", "GET /v1/responses//", "GET /v1/responses/%20",
			"GET /v1/responses/%3F", "GET /v1/responses/%00", "GET /vs/models", "GET /v1/realtime",
		}},
		"more": {
			true:  {"GET /v1/files", "DELETE /v1/files/f", "POST /v1/audio/speech", "GET /v1/batches/b/output", "POST /v1/responses"},
			false: {"GET /v1/filesystem", "GET /v1/audio/voices", "GET /v1/batches", "GET /v1/files/../batches"},
		},
		"all": {true: {"GET /v1/files", "POST /v1/batches/b/cancel"}},
	} {
		for allowed, list := range calls {
			for _, call := range list {
				method, path, _ := strings.Cut(call, " ")
				got := r.Call(method, path, "", withKey("key-"+tenant)...)
				if passed := len(up.Take()) > 0; passed != allowed || !allowed && got.Get("error.code").Str != "route_not_allowed" {
					t.Errorf("%s by %s: got %v, want allowed = %v", call, tenant, got, allowed)
				}
			}
		}
	}
	r.Vote("/v1/files/responses", "3", responsesBody, withKey("key-a")...).mustBeRefused(t, 403, "route_not_allowed")
	r.Call("POST", chatPath, "", withKey("key-a", "X-HTTP-Method-Override", "GET")...).mustBeRefused(t, 403, "route_not_allowed")
	// This upstream ignores the upgrade, and would answer as to a plain GET.
	r.Call("GET", responsesPath, "", withKey("key-a", "Connection", "Upgrade", "Upgrade", "websocket")...).mustBeRefused(t, 403, "route_not_allowed")
}

func TestTenantsWebSockets(t *testing.T) {
	r, _ := startBefore(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, err := websocket.Accept(w, req, nil); err == nil {
			_, said, _ := conn.Read(req.Context())
			_ = conn.Write(req.Context(), websocket.MessageText, append(said, req.Header.Get("Authorization")...))
			_ = conn.CloseNow()
		}
	}), holding(t, "max_concurrent = 1")+tenantTOML("a")+tenantTOML("voice", "routes = ['/v1/realtime']"))
	for _, c := range []struct {
		key, path string
		status    int
	}{{"key-a", responsesPath, 101}, {"key-a", "/v1/realtime", 403}, {"key-voice", "/v1/realtime", 101}, {"wrong", responsesPath, 401}} {
		//nolint:bodyclose // the library closes it
		conn, resp, err := websocket.Dial(t.Context(), r.URL+c.path, &websocket.DialOptions{HTTPHeader: http.Header{"Api-Key": {c.key}}})
		if resp == nil || resp.StatusCode != c.status {
			t.Fatalf("%+v: %v", c, err)
		}
		if err == nil {
			_ = conn.Write(t.Context(), websocket.MessageText, []byte("Hello "))
			_, heard, _ := conn.Read(t.Context())
			same(t, "the echo", string(heard), "Hello Bearer "+heldKey)
			_ = conn.CloseNow()
		}
	}
}

func TestDefaultVotesAndCaps(t *testing.T) {
	r := start(t, sim.Answers("4"), `
		vote = { default = "2", max_samples = 6 }
		model = [{ match = "big*", drop = ["top_p"] }, { match = "big*", default = "4" }, { match = "tiny", default = "off" }]
	`+tenantTOML("a")+tenantTOML("b", "default = '3'", "max_samples = 99")+tenantTOML("c", "default = 'off'", "max_samples = 3"))
	for _, c := range [][4]string{
		{"a", "m", "", "2"}, {"b", "m", "", "3"}, {"c", "m", "", ""}, {"b", "big-1", "", "4"}, {"c", "big-1", "", "3"}, {"b", "tiny", "", ""},
		{"b", "big-1", "off", ""}, {"b", "tiny", "5", "5"}, {"b", "m", "50", "6"}, {"c", "m", "50", "3"},
	} {
		got := r.Vote(responsesPath, c[2], `{"model":"`+c[1]+`","input":"?"}`, withKey("key-"+c[0])...)
		same(t, fmt.Sprint(c), got.Verdict("Samples"), c[3])
	}
	empty := r.Request("POST", chatPath, chatBody, withKey("key-a")...)
	empty.Header.Set(proxy.Header, "")
	r.Do(empty).mustSucceed(t, "Outcome", "")
	r.Call("POST", responsesPath, withMembers(responsesBody, `"conversation":"c"`), withKey("key-a")...).mustSucceed(t, "Outcome", "skipped")
	same(t, "a bad body's error", r.Call("POST", responsesPath, "{", withKey("key-a")...).Get("error.code").Str, "invalid_json")
}
