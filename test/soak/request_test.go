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
	Fault     fault  // befalls some of its calls
	Behaviour behaviour
	Size      int    // of the prompt
	Sum       uint32 // of the body

	Chat, Stream, Gzip bool
}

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
		Behaviour: waits, Size: c.rng.IntN(2000), Chat: c.oneIn(2), Stream: c.oneIn(2), Gzip: c.oneIn(8),
		Vote: pick(c.rng, "", "", "", "1", "5", "3; detail", "2; tiebreak=6", "2; judge=pick", "2; judge=merge", "4; vary; instruct"),
	}
	if c.oneIn(30) {
		r.Size = 200 << 10
	}
	switch c.scenario {
	case upstreamFaults:
		c.addFault(&r, unbilledFaults, brokenReplies)
	case timingFailures:
		if r.Vote != "" && c.oneIn(2) {
			r.Vote = pick(c.rng, "5; mode=fast", "5; mode=cheap", "7; mode=adaptive")
		}
		c.addFault(&r, unbilledFaults, brokenReplies, timingFaults)
		c.addMisbehaviour(&r)
	}
	return r
}

func (c *client) addFault(r *request, kinds ...[]fault) {
	switch {
	case r.Tenant == faulty && c.scenario == upstreamFaults && c.oneIn(8):
		r.Vote, r.Behaviour = "3", abandons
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
	if r.Chat {
		fields = fmt.Sprintf(`"messages":[{"role":"user","content":%q}]`, prompt)
	}
	if r.Chat && r.Stream {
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
	path, body := "/v1/responses", r.body()
	if r.Chat {
		path = "/v1/chat/completions"
	}
	r.Sum = crc32.ChecksumIEEE(body)
	encoded, _ := json.Marshal(r)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+path, bytes.NewReader(body))
	req.Header = http.Header{"Authorization": {"Bearer " + r.Tenant}, "Content-Type": {"application/json"}, requestHeader: {string(encoded)}}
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
	return int64(r.Size/2 + 1000)
}

// foreignIDs returns the marks in text that are not the request's.
func (r request) foreignIDs(text string) []string {
	return requestIDPattern.FindAllString(strings.ReplaceAll(text, r.ID, ""), 3)
}
