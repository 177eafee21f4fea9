package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

type api int

const (
	responses api = iota
	chat
	messages
)

var apis = []api{responses, chat, messages}

func (a api) String() string { return [...]string{"Responses", "Chat", "Messages"}[a] }

func (a api) path() string {
	return [...]string{"/v1/responses", "/v1/chat/completions", "/v1/messages"}[a]
}

// A call is a kind of request, and of reply. The zero call is an unvoted one to
// Responses, with a prompt of 1 KB and a reply of about 1.5 KB in prose.
type call struct {
	API     api
	Samples int
	Deltas  int // in the stream, if it is one
	Prompt  int // bytes
	Fields  int // in the reply, if it is JSON
	Tools   int // that the reply calls
	Stored  bool
}

// A namedCall is a row of a table.
type namedCall struct {
	name string
	call
}

// onEachAPI returns each of the calls on each API.
func onEachAPI(calls ...namedCall) (list []namedCall) {
	for _, c := range calls {
		for _, c.API = range apis {
			list = append(list, namedCall{c.API.String() + ", " + c.name, c.call})
		}
	}
	return list
}

func ordinaryCalls() []namedCall {
	return onEachAPI(namedCall{"whole", call{}}, namedCall{"streamed", call{Deltas: 10}})
}

func largeCalls() []namedCall {
	return onEachAPI(
		namedCall{"JSON of 5,000 fields", call{Fields: 5000}},
		namedCall{"200 tool calls", call{Tools: 200}},
		namedCall{"stream of 10,000 deltas", call{Deltas: 10_000}},
		namedCall{"prompt of 20 MB", call{Prompt: 20_000_000}})
}

func (c namedCall) unvoted() namedCall { return namedCall{c.name + ", unvoted", c.call} }

func (c namedCall) voted() namedCall {
	c.Samples = cmp.Or(c.Samples, 5)
	return namedCall{fmt.Sprintf("%s, vote of %d", c.name, c.Samples), c.call}
}

func (c call) question() string {
	const line = "A line of \"context\" that the model is to read first.\n"
	return strings.Repeat(line, cmp.Or(c.Prompt, 1000)/len(line))
}

func (c call) body() []byte {
	input, other := `"messages":[{"role":"user","content":%q}]`, fmt.Sprintf(`"store":%t`, c.Stored)
	switch c.API {
	case responses:
		input = `"input":%q`
	case messages:
		other = `"max_tokens":100000`
	}
	return fmt.Appendf(nil, `{"model":%q,"stream":%t,%s,`+input+`}`, sim.ModelName, c.Deltas > 0, other, c.question())
}

// request returns a request with the body, to a server such as "http://127.0.0.1:8080".
func (c call) request(ctx context.Context, server string, body []byte) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, server+c.API.path(), bytes.NewReader(body)) // the URL is sound
	req.Header = http.Header{"Authorization": {"Bearer bench"}, "Content-Type": {"application/json"}}
	if c.API == messages {
		req.Header = http.Header{"X-Api-Key": {"bench"}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"}}
	}
	if c.Samples > 0 {
		req.Header.Set(proxy.Header, strconv.Itoa(c.Samples))
	}
	return req
}

// check fails unless the response is a success in which every sample voted.
func (c call) check(status int, h http.Header) error {
	var counted int
	for votes := range strings.SplitSeq(h.Get(proxy.Header+"-Votes"), ",") {
		n, _ := strconv.Atoi(strings.TrimSpace(votes)) // an unvoted call has none
		counted += n
	}
	if status != http.StatusOK || counted != c.Samples {
		return fmt.Errorf("got status %d with %v", status, h)
	}
	return nil
}

// send makes the request, and reads and checks the response.
func (c call) send(through http.RoundTripper, req *http.Request) error {
	resp, err := through.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return err
	}
	return c.check(resp.StatusCode, resp.Header)
}

func newTransport() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true, ForceAttemptHTTP2: true}
}
