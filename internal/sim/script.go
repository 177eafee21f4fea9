// Package sim is a simulated model behind OpenAI's and Anthropic's APIs. It serves
// the demo, the tests and the benchmarks, and no language model is involved.
//
// It has two layers. A [Server] speaks the wire formats (Responses, chat
// completions and Messages), caches and charges as its [Provider] does, and asks a
// [Script] what to say. [Model] supplies a script that works through the problems
// of each [Task], and sometimes errs.
package sim

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// A Script decides the reply to one sample. It is called concurrently, and once
// for each choice of a chat call with n. The context ends when the client leaves.
type Script func(ctx context.Context, c Call) Reply

// A Call is one request for a sample.
type Call struct {
	Index  int // counts the server's samples from 0, in order of arrival
	Path   string
	Header http.Header
	Body   []byte

	Chat       bool // chat completions, not Responses
	Messages   bool // Anthropic's Messages, not Responses
	Stream     bool
	N          int    // the choices asked for, at least 1
	Seed       uint64 // 0 if the request has none
	Model      string
	System     string // the instructions and system messages
	Text       string // the last user message
	ToolResult string // the last result of a tool call
	Previous   string // the text of the response that previous_response_id names
}

// A Reply is what the simulated model does with one sample. Among the choices
// of a chat call with n, the longest Delay applies, and the first reply with a
// Status, or else the first reply, decides the other matters of delivery.
type Reply struct {
	Text      string
	Refusal   string
	Reasoning string
	Tools     []ToolCall
	CutOff    bool // the reply ran out of tokens

	Delay  time.Duration // between the prefill and the first byte
	Pieces int           // the deltas that each streamed text is cut into; default 3
	Pause  func()        // runs after each streamed delta has been flushed
	Header http.Header   // extra response headers
	Drop   Drop

	// Status, when set, sends Body as it is, in place of a generated response.
	// Its type is JSON unless Header says otherwise. Nothing is billed.
	Status int
	Body   string
}

// A ToolCall is a call of one of the client's functions.
type ToolCall struct {
	Name      string
	Arguments string // JSON text
}

// Drop says when the server breaks the connection.
type Drop int

// The zero Drop leaves the connection alone.
const (
	DropBefore Drop = iota + 1 // before any byte of the response
	DropMidway                 // after a stream's first delta, or half of a body
)

// Cycle returns a script that gives the replies in turn, over and over.
func Cycle(replies ...Reply) Script {
	return func(_ context.Context, c Call) Reply { return replies[c.Index%len(replies)] }
}

// Answers returns a script that gives the answers in turn, each in answer tags.
func Answers(answers ...string) Script {
	replies := make([]Reply, len(answers))
	for i, answer := range answers {
		replies[i] = Answer(answer)
	}
	return Cycle(replies...)
}

// Answer returns a reply with a little reasoning and the answer in tags.
func Answer(answer string) Reply {
	return Reply{Text: "Working through it step by step.\n<answer>" + answer + "</answer>"}
}

// Error returns a reply that fails with an error in OpenAI's shape, or on Messages in Anthropic's.
func Error(status int, code, message string) Reply {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	body := fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, quote(message), kind, quote(code))
	return Reply{Status: status, Body: body}
}
