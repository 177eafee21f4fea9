package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"path"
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
	cache    promptCache

	calls, samples, prewarms, tokens, nanodollars, deleted atomic.Int64
}

type storedResponse struct{ text, body string }

// New returns a server that replies as the script says, with the zero [Provider].
func New(script Script) *Server { return Provider{}.New(script) }

// New returns a server on the provider's terms that replies as the script says.
func (p Provider) New(script Script) *Server {
	s := &Server{script: script, provider: p}
	s.stored, _ = lru.New[string, storedResponse](maxStored) // fails only for a size below 1
	s.cache.readable, _ = lru.New[prefix, struct{}](maxPrefixes)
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
	route := Call{
		Chat:     strings.HasSuffix(r.URL.Path, "/chat/completions"),
		Messages: last == "messages" && (dir == "/v1/" || r.Header.Get("Anthropic-Version") != ""),
	}
	switch {
	case r.Method == http.MethodPost && (route.Chat || route.Messages || last == "responses"):
		s.generate(w, r, route)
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

func (s *Server) generate(w http.ResponseWriter, r *http.Request, route Call) {
	req, rejection := s.read(w, r, route)
	if rejection.Status != 0 {
		send(w, errorFor(route, rejection))
		return
	}
	var cacheable []prefix
	if s.provider.PromptCache {
		cacheable = prefixes(req)
	}
	used := usage{input: tokens(len(req.prompt) + len(req.Previous))}
	used.cached, used.written = s.cache.read(cacheable)

	ctx := r.Context()
	replies, lead := s.runScript(ctx, &req)
	var delay time.Duration
	for _, reply := range replies {
		used.output += outputTokens(reply)
		used.reasoning += tokens(len(reply.Reasoning))
		delay = max(delay, reply.Delay)
	}
	if lead.Status == 0 && lead.Drop != DropBefore {
		s.nanodollars.Add(int64(math.Round(1000 * used.microdollars(s.provider))))
		wait(ctx, s.provider.InputTokenTime*time.Duration(used.input-used.cached))
		s.cache.write(cacheable)
	}
	if wait(ctx, delay); ctx.Err() != nil || lead.Drop == DropBefore {
		panic(http.ErrAbortHandler)
	}
	for name, values := range lead.Header { // scripts may spell names as the API's documentation does
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	if lead.Status != 0 {
		send(w, errorFor(route, lead))
		return
	}
	s.respond(w, req, replies, used)
}

// read returns a request, or the error that rejects it.
func (s *Server) read(w http.ResponseWriter, r *http.Request, route Call) (req request, rejection Reply) {
	var body bytes.Buffer
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil || !gjson.ValidBytes(body.Bytes()) {
		return req, Error(http.StatusBadRequest, "invalid_json", "The body could not be read as JSON.")
	}
	req = parseRequest(r, body.Bytes(), route)
	if req.N < 1 || req.N > maxChoices {
		return req, Error(http.StatusBadRequest, "invalid_value", fmt.Sprintf("n must be from 1 to %d.", maxChoices))
	}
	if req.Messages {
		if why := checkMessages(req, s.provider); why != "" {
			return req, Error(http.StatusBadRequest, "invalid_value", why)
		}
	}
	if req.previousID != "" {
		previous, found := s.stored.Get(req.previousID)
		if !found {
			return req, Error(http.StatusBadRequest, "previous_response_not_found", "No response has the id "+req.previousID+".")
		}
		req.Previous = previous.text
	}
	return req, Reply{}
}

// runScript numbers the request, and returns each choice's reply and the one that decides delivery.
func (s *Server) runScript(ctx context.Context, req *request) (replies []Reply, lead Reply) {
	if req.prewarm {
		req.Index = int(s.prewarms.Add(1))
		return []Reply{{}}, Reply{}
	}
	s.calls.Add(1)
	req.Index = int(s.samples.Add(int64(req.N))) - req.N
	for c := req.Call; len(replies) < c.N; c.Index++ {
		reply := s.script(ctx, c)
		if wantsThinking(*req) {
			reply.Reasoning = cmp.Or(reply.Reasoning, "Let me think about this.")
		}
		if len(replies) == 0 || (lead.Status == 0 && reply.Status != 0) {
			lead = reply
		}
		replies = append(replies, reply)
	}
	return replies, lead
}

func (s *Server) respond(w http.ResponseWriter, req request, replies []Reply, used usage) {
	s.tokens.Add(int64(used.input + used.output))

	var out interface {
		body() string
		stream(events)
	}
	idHeader := "X-Request-Id"
	switch {
	case req.Chat:
		out = completion{req, replies, used}
	case req.Messages:
		out, idHeader = newMessage(req, replies[0], used, s.provider), "Request-Id"
	default:
		out = newResponse(req, replies[0], used)
		if req.store {
			s.stored.Add(responseID(req), storedResponse{replies[0].Text, out.body()})
		}
	}
	w.Header().Set(idHeader, fmt.Sprintf("req_sim%d", req.Index))
	if req.Stream {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		out.stream(events{w, replies[0]})
		return
	}
	send(w, Reply{Status: http.StatusOK, Body: out.body(), Drop: replies[0].Drop})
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
