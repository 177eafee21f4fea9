package eval

import (
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// A Sample is one reply from the model.
type Sample struct {
	Text         string     `json:"text"`
	Calls        []ToolCall `json:"tool_calls,omitempty"`
	Reasoning    string     `json:"reasoning,omitempty"` // where the API gives it apart from the text
	Ending       Ending     `json:"ending,omitempty"`
	InputTokens  int        `json:"input_tokens"`
	OutputTokens int        `json:"output_tokens"`
	Cost         *float64   `json:"cost,omitempty"` // in US dollars, if the call could be priced
}

// A ToolCall is an [extract.Call] as samples.jsonl stores it.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Custom    bool   `json:"custom,omitempty"`
}

// Ending says why a reply cannot hold an answer. It is empty for a normal reply.
type Ending string

// The abnormal endings.
const (
	CutOff  Ending = "cut-off"
	Refused Ending = "refused"
)

func (s *Sample) cast(options extract.Options) (vote.Ballot, extract.Answer) {
	switch s.Ending {
	case "":
		reply := extract.Reply{Text: s.Text}
		for _, c := range s.Calls {
			reply.Calls = append(reply.Calls, extract.Call(c))
		}
		return options.Ballot(reply)
	case Refused:
		return vote.Ballot{Status: vote.Refused}, extract.Answer{}
	}
	return vote.Ballot{Status: vote.Failed}, extract.Answer{}
}

// reply returns the text and the tool calls, for a person to read.
func (s *Sample) reply() string {
	if len(s.Calls) == 0 {
		return s.Text
	}
	return strings.TrimSpace(s.Text + "\n" + s.callText())
}

func (s *Sample) callText() string {
	calls := make([]string, len(s.Calls))
	for i, c := range s.Calls {
		calls[i] = c.Name + "(" + c.Arguments + ")"
	}
	return strings.Join(calls, " ")
}
