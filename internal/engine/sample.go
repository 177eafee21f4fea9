package engine

import (
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/verdict"
	"github.com/scproxy/scproxy/vote"
)

// The reasons why a sample casts no vote.
const (
	reasonError     = "error"
	reasonRefusal   = "refusal"
	reasonCutOff    = "cut-off"
	reasonNoAnswer  = "no-answer"
	reasonCopy      = "copy"
	reasonCancelled = "cancelled"
	reasonTimeout   = "timeout"
)

// A sample is one output of a model, with the answer found in it.
type sample struct {
	dialect.Sample
	call   *call
	choice int // its place among the call's samples
	answer extract.Answer
	ballot vote.Ballot
	reason string // empty if it votes
}

// arrived reports whether the model gave a reply, however it ended.
func (s *sample) arrived() bool { return s.choice < len(s.call.Samples()) }

// finished reports whether the model said all that it meant to.
func (s *sample) finished() bool { return s.reason == "" || s.reason == reasonNoAnswer }

// agrees reports whether two samples are one, or surely give the same answer.
func (s *sample) agrees(other *sample) bool {
	return s == other || s.reason == "" && s.ballot.Joins(other.ballot)
}

// quotedSize is about the memory that it takes to quote a reply in JSON: the
// encoder's buffer, its result, and the body that this goes into.
func quotedSize(r extract.Reply) int {
	size := len(r.Text)
	for _, c := range r.Calls {
		size += len(c.Name) + len(c.Arguments)
	}
	return 3 * size
}

// transcript returns all that a sample said.
func transcript(s dialect.Sample) string {
	if len(s.Calls) == 0 {
		return s.Reasoning + s.Text
	}
	parts := []string{s.Reasoning, s.Text}
	for _, c := range s.Calls {
		parts = append(parts, c.Name, c.Arguments)
	}
	return strings.Join(parts, "")
}

func toolCalls(calls []extract.Call) []verdict.ToolCall {
	var list []verdict.ToolCall
	for _, c := range calls {
		list = append(list, verdict.ToolCall{Name: c.Name, Arguments: c.Arguments})
	}
	return list
}
