package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/proxy"
)

// A request is one request. It also travels in a header, so that the upstream
// knows whose call it has and what to do to it.
type request struct {
	ID        string // unique, and in the prompt and every reply
	Tenant    string
	Model     string // picks the upstream
	Vote      string // the header's value; empty for a plain call
	Fault     fault  // happens to some of its calls
	Behaviour behaviour
	Size      int    // of the prompt
	Sum       uint32 // of the body

	Path      string
	Prose     bool // its replies have no answer
	ReplySize int  // of the replies with the usual answer

	Stream, Gzip bool
}

const (
	responsesPath = "/v1/responses"
	chatPath      = "/v1/chat/completions"
	messagesPath  = "/v1/messages"
)

// earlyStopping lists the header values whose votes may end before every sample has.
var earlyStopping = []string{"5; mode=fast", "5; mode=cheap", "7; mode=adaptive", "7; lead=2"}

func (r request) stopsEarly() bool { return slices.Contains(earlyStopping, r.Vote) }

func (r request) shadowed() bool { return strings.HasSuffix(r.Vote, "shadow") }

// plain reports whether the client gets one call's response, byte for byte.
func (r request) plain() bool { return r.Vote == "" || r.shadowed() }

const (
	requestHeader = "X-Order"
	sumHeader     = "X-Sum" // of a response's whole body
	maxSamples    = 8       // that any vote below can draw, with its judge
)

var requestIDPattern = regexp.MustCompile(`mark[0-9a-f]{16}`)

// A behaviour is what a client does once it has begun a request.
type behaviour string

const (
	waits         behaviour = "waits"
	abandons      behaviour = "abandons" // leaves once all its samples hang at the upstream
	leaves        behaviour = "leaves"   // at any moment
	stallsSending behaviour = "stalls sending"
	stallsReading behaviour = "stalls reading"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (c *client) oneIn(n int) bool { return c.rng.IntN(n) == 0 }

func (c *client) newID() string { return fmt.Sprintf("mark%016x", c.rng.Uint64()) }

// randomRequest makes up a request that suits the scenario.
func (c *client) randomRequest() request {
	r := request{
		ID: c.newID(), Tenant: pick(c.rng, tenants...), Model: pick(c.rng, c.upstreams[:]...).model,
		Behaviour: waits, Size: c.rng.IntN(2000), Path: pick(c.rng, responsesPath, chatPath, messagesPath), Stream: c.oneIn(2), Gzip: c.oneIn(8),
		Vote: pick(c.rng, "", "", "", "1", "5", "3; detail", "2; tiebreak=6", "2; judge=pick", "2; judge=merge", "4; vary; instruct", "5; probe", "3; shadow"),
	}
	if c.oneIn(30) {
		r.Size = 200 << 10
	}
	r.Prose = r.Vote == "5; probe" && c.oneIn(2)
	switch {
	case c.timingFaults:
		if r.Vote != "" && c.oneIn(3) {
			r.Vote, r.Prose = pick(c.rng, earlyStopping...), false
		}
		c.addFault(&r, unbilledFaults, brokenReplies, timingFaults)
		c.addMisbehaviour(&r)
	case c.upstreamFaults:
		c.addFault(&r, unbilledFaults, brokenReplies)
	case c.lowMemory:
		// Three of the longest are more than one caller may hold.
		r.ReplySize = pick(c.rng, 10<<10, 10<<10, 50<<10, 50<<10, lowMemoryMB<<20/4)
	case r.shadowed() && !c.lowRateLimits:
		r.Vote = "" // shutdown cuts off a shadow's calls, which are then charged by estimate
	}
	return r
}

func (c *client) addFault(r *request, kinds ...[]fault) {
	switch {
	case r.Tenant == faulty && !c.timingFaults && c.oneIn(8):
		r.Vote, r.Behaviour, r.Prose = "3", abandons, false
	case !c.oneIn(4):
	case r.Tenant == metered:
		r.Fault = pick(c.rng, unbilledFaults...)
	default:
		r.Fault = pick(c.rng, pick(c.rng, kinds...)...)
	}
	if r.Fault == rejectsUpload {
		r.Size, r.Gzip = 1<<20, false
	}
}

func (c *client) addMisbehaviour(r *request) {
	switch n := c.rng.IntN(100); {
	case n < 12:
		r.Behaviour = leaves
	case n < 14:
		r.Behaviour = stallsSending
	case n < 16 && r.Vote == "":
		r.Behaviour, r.Stream = stallsReading, true
	}
}

func (r request) body() []byte {
	prompt := r.ID + strings.Repeat(" pad", r.Size/4)
	fields := fmt.Sprintf(`"input":%q`, prompt)
	if r.Path != responsesPath {
		fields = fmt.Sprintf(`"max_tokens":1000,"messages":[{"role":"user","content":%q}]`, prompt)
	}
	if r.Path == chatPath && r.Stream {
		fields += `,"stream_options":{"include_usage":true}`
	}
	body := fmt.Appendf(nil, `{"model":%q,"stream":%t,%s}`, r.Model, r.Stream, fields)
	if !r.Gzip {
		return body
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_, _ = w.Write(body)
	w.Close()
	return packed.Bytes()
}

func (r request) httpRequest(ctx context.Context, address string) *http.Request {
	body := r.body()
	r.Sum = crc32.ChecksumIEEE(body)
	encoded, _ := json.Marshal(r)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+r.Path, bytes.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, requestHeader: {string(encoded)}}
	if r.Path == messagesPath {
		req.Header.Set("X-Api-Key", r.Tenant)
		req.Header.Set("Anthropic-Version", "2023-06-01")
	} else {
		req.Header.Set("Authorization", "Bearer "+r.Tenant)
	}
	if r.Vote != "" {
		req.Header.Set(proxy.Header, r.Vote)
	}
	if r.Gzip {
		req.Header.Set("Content-Encoding", "gzip")
	}
	return req
}

// maxTokens is more than one call for the request can be charged, by usage or by estimate.
func (r request) maxTokens() int64 {
	if r.Behaviour == stallsReading {
		return int64(r.Size + oversizedStream)
	}
	return int64(r.Size/2 + r.ReplySize + 1000)
}

// foreignIDs returns the ids in text that are not the request's.
func (r request) foreignIDs(text string) []string {
	return requestIDPattern.FindAllString(strings.ReplaceAll(text, r.ID, ""), 3)
}
