package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"
)

// ModelName is the model that the server lists. It answers to any name.
const ModelName = "simulated-model"

const (
	maxBody    = 128 << 20
	maxChoices = 128
	maxStored  = 4096
	created    = "1700000000" // a fixed time keeps responses reproducible
)

// A Server is an http.Handler that answers Responses, chat completions and
// Messages calls, under any path prefix, from a script. It keeps the latest stored responses.
type Server struct {
	script   Script
	provider Provider
	stored   *lru.Cache[string, storedResponse]
	cache    *lru.Cache[prefix, struct{}]

	calls, samples, prewarms, tokens, nanodollars, deleted atomic.Int64
}

type storedResponse struct{ text, body string }

// New returns a server that replies as the script says, with the zero [Provider].
func New(script Script) *Server { return Provider{}.New(script) }

// New returns a server on the provider's terms that replies as the script says.
func (p Provider) New(script Script) *Server {
	s := &Server{script: script, provider: p}
	s.stored, _ = lru.New[string, storedResponse](maxStored) // fails only for a size below 1
	s.cache, _ = lru.New[prefix, struct{}](maxPrefixes)
	return s
}

// Calls returns the number of generation requests that reached the script.
func (s *Server) Calls() int { return int(s.calls.Load()) }

// Samples returns the number of samples asked for, which counts each choice of a call.
func (s *Server) Samples() int { return int(s.samples.Load()) }

// Tokens returns the input and output tokens billed, at one for every four bytes.
// A call is billed once its delay has passed, unless it has a literal Status or DropBefore.
func (s *Server) Tokens() int { return int(s.tokens.Load()) }

// Cost returns the dollars charged. Unlike [Server.Tokens], it counts in full a
// call that its client abandons, once the script has replied.
func (s *Server) Cost() float64 { return float64(s.nanodollars.Load()) / 1e9 }

// Stored returns the number of responses that can be fetched by id.
func (s *Server) Stored() int { return s.stored.Len() }

// Deleted returns the number of stored responses that clients deleted.
func (s *Server) Deleted() int { return int(s.deleted.Load()) }

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dir, last := path.Split(r.URL.Path)
	x := &exchange{provider: s.provider, Call: Call{
		Path: r.URL.Path, Header: r.Header,
		Chat:     strings.HasSuffix(r.URL.Path, "/chat/completions"),
		Messages: last == "messages" && (dir == "/v1/" || r.Header.Get("Anthropic-Version") != ""),
	}}
	switch {
	case r.Method == http.MethodPost && (x.Chat || x.Messages || last == "responses"):
		s.generate(w, r, x)
	case strings.HasSuffix(dir, "/responses/") && (r.Method == http.MethodGet || r.Method == http.MethodDelete):
		send(w, s.byID(r.Method, last))
	case r.Method == http.MethodGet && last == "models":
		send(w, ok(`{"object":"list","data":[{"id":"`+ModelName+`","object":"model","created":`+created+`,"owned_by":"scproxy"}]}`))
	default:
		send(w, Error(http.StatusNotFound, "unknown_url", "The simulated model does not serve "+r.Method+" "+r.URL.Path+"."))
	}
}

func (s *Server) byID(method, id string) Reply {
	response, found := s.stored.Peek(id)
	switch {
	case found && method == http.MethodGet:
		return ok(response.body)
	case found && s.stored.Remove(id):
		s.deleted.Add(1)
		return ok(`{"id":` + quote(id) + `,"object":"response.deleted","deleted":true}`)
	}
	return Error(http.StatusNotFound, "not_found", "No response has the id "+id+".")
}

func (s *Server) generate(w http.ResponseWriter, r *http.Request, x *exchange) {
	if code, why := s.read(x, http.MaxBytesReader(w, r.Body, maxBody)); why != "" {
		send(w, errorFor(x.Call, Error(http.StatusBadRequest, code, why)))
		return
	}
	var prefixes []prefix
	if s.provider.PromptCache {
		prefixes = readCache(x, s.cache)
	}
	ctx := r.Context()
	s.runScript(ctx, x)
	x.used.input = tokens(len(x.prompt) + len(x.Previous))
	var delay time.Duration
	for _, reply := range x.replies {
		x.used.output += outputTokens(reply)
		x.used.reasoning += tokens(len(reply.Reasoning))
		delay = max(delay, reply.Delay)
	}
	// The first reply with a status, or else the first of all, decides delivery.
	lead := x.replies[max(0, slices.IndexFunc(x.replies, func(r Reply) bool { return r.Status != 0 }))]
	if lead.Status == 0 && lead.Drop != DropBefore {
		s.nanodollars.Add(int64(math.Round(1000 * x.used.microdollars(s.provider))))
		wait(ctx, s.provider.InputTokenTime*time.Duration(x.used.input-x.used.cached))
		for _, p := range prefixes {
			s.cache.Add(p, struct{}{})
		}
	}
	if wait(ctx, delay); ctx.Err() != nil || lead.Drop == DropBefore {
		panic(http.ErrAbortHandler)
	}
	for name, values := range lead.Header { // scripts may spell names as the API's documentation does
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	if lead.Status != 0 {
		send(w, errorFor(x.Call, lead))
		return
	}
	s.respond(w, x)
}

// read fills an exchange from a request's body. It returns why the request is refused, if it is.
func (s *Server) read(x *exchange, from io.Reader) (code, why string) {
	body, err := io.ReadAll(from)
	if err != nil || !gjson.ValidBytes(body) {
		return "invalid_json", "The body could not be read as JSON."
	}
	if x.parse(body); x.N < 1 || x.N > maxChoices {
		return "invalid_value", fmt.Sprintf("n must be from 1 to %d.", maxChoices)
	}
	if x.Messages {
		if why := checkMessages(x); why != "" {
			return "invalid_value", why
		}
	}
	if id := x.previousID(); id != "" {
		previous, found := s.stored.Get(id)
		if !found {
			return "previous_response_not_found", "No response has the id " + id + "."
		}
		x.Previous = previous.text
	}
	return "", ""
}

// runScript numbers the request, and gets each choice's reply.
func (s *Server) runScript(ctx context.Context, x *exchange) {
	if x.prewarm() {
		x.Index, x.replies = int(s.prewarms.Add(1)), []Reply{{}}
		return
	}
	s.calls.Add(1)
	x.Index = int(s.samples.Add(int64(x.N))) - x.N
	for c := x.Call; len(x.replies) < c.N; c.Index++ {
		reply := s.script(ctx, c)
		if wantsThinking(x) {
			reply.Reasoning = cmp.Or(reply.Reasoning, "Let me think about this.")
		}
		x.replies = append(x.replies, reply)
	}
}

func (s *Server) respond(w http.ResponseWriter, x *exchange) {
	s.tokens.Add(int64(x.used.input + x.used.output))

	body, stream, idHeader := responseBody, streamResponse, "X-Request-Id"
	switch {
	case x.Chat:
		body, stream = chatBody, streamChat
	case x.Messages:
		body, stream, idHeader = messageBody, streamMessage, "Request-Id"
	case x.store():
		s.stored.Add(responseID(x), storedResponse{x.replies[0].Text, body(x)})
	}
	w.Header().Set(idHeader, fmt.Sprintf("req_sim%d", x.Index))
	if x.Stream {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		stream(x, events{w, x.replies[0]})
		return
	}
	send(w, Reply{Status: http.StatusOK, Body: body(x), Drop: x.replies[0].Drop})
}

func ok(body string) Reply { return Reply{Status: http.StatusOK, Body: body} }

// send writes a reply's literal status and body.
func send(w http.ResponseWriter, reply Reply) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(reply.Status)
	if reply.Drop == DropMidway {
		fmt.Fprint(w, reply.Body[:len(reply.Body)/2])
		flush(w)
		panic(http.ErrAbortHandler)
	}
	fmt.Fprint(w, reply.Body)
}

// quote returns s as a JSON string, leaving angle brackets alone as real servers do.
// This package shares no code with the proxy, so that a fault there cannot hide itself here.
func quote(s string) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
