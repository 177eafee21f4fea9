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

	// The rest is worked out anew on each run.
	ballot vote.Ballot
	answer extract.Answer
	right  bool
	// wrongFields is sorted, and fieldScore is the share of the question's fields that are not in it.
	wrongFields []string
	fieldScore  float64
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

// read finds the sample's answer and its ballot.
func (s *Sample) read(options extract.Options) {
	switch s.Ending {
	case "":
		reply := extract.Reply{Text: s.Text}
		for _, c := range s.Calls {
			reply.Calls = append(reply.Calls, extract.Call(c))
		}
		s.ballot, s.answer = options.Ballot(reply)
	case Refused:
		s.ballot.Status = vote.Refused
	default:
		s.ballot.Status = vote.Failed
	}
}

// answerText includes the arguments of tool calls, which a verdict's answer leaves out.
func (s *Sample) answerText() string {
	if len(s.Calls) > 0 && s.ballot.Fields != nil {
		return s.callText()
	}
	return s.answer.Text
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
