package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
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

const busyClients = 32

// A call is a row of a table: a kind of request and reply, and what they go through. The zero call
// is an unvoted one to Responses over plain HTTP, with a prompt of 1 KB and about 1.5 KB of prose in reply.
type call struct {
	Name    string
	API     api
	Samples int
	Deltas  int // in the stream, if it is one
	Prompt  int // bytes
	Fields  int // in the reply, if it is JSON
	Tools   int // that the reply calls
	Stored  bool

	Clients  int    // default busyClients
	Secure   bool   // the upstream speaks TLS
	Nginx    bool   // stands in for scproxy
	Config   string // scproxy's
	Baseline bool   // others are compared with it, so -row does not leave it out
}

// onEachAPI returns each of the calls on each API.
func onEachAPI(calls ...call) (list []call) {
	for _, c := range calls {
		for _, c.API = range apis {
			list = append(list, c.named(c.API.String()+", "+c.Name))
		}
	}
	return list
}

func ordinaryCalls(secure bool) []call {
	return onEachAPI(call{Name: "whole", Secure: secure}, call{Name: "streamed", Deltas: 10, Secure: secure})
}

func largeCalls() []call {
	return onEachAPI(
		call{Name: "JSON of 5,000 fields", Fields: 5000, Clients: 1, Secure: true},
		call{Name: "200 tool calls", Tools: 200, Clients: 1, Secure: true},
		call{Name: "stream of 10,000 deltas", Deltas: 10_000, Clients: 1, Secure: true},
		call{Name: "prompt of 20 MB", Prompt: 20_000_000, Clients: 1, Secure: true})
}

// largeChatCalls is for the tables that leave it to the server's to show how the APIs differ.
func largeChatCalls() []call {
	return slices.DeleteFunc(largeCalls(), func(c call) bool { return c.API != chat })
}

func (c call) named(name string) call {
	c.Name = name
	return c
}

func (c call) unvoted() call { return c.named(c.Name + ", unvoted") }

func (c call) voted() call {
	c.Samples = 5
	return c.named(c.Name + ", vote of 5")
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
func (c call) request(server string, body []byte) *http.Request {
	req, _ := http.NewRequest(http.MethodPost, server+c.API.path(), bytes.NewReader(body)) // the URL is sound
	req.Header = http.Header{"Authorization": {"Bearer bench"}, "Content-Type": {"application/json"}}
	if c.API == messages {
		req.Header = http.Header{"X-Api-Key": {"bench"}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"}}
	}
	if c.Samples > 0 {
		req.Header.Set(proxy.Header, strconv.Itoa(c.Samples))
	}
	return req
}
