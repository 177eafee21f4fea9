package observe

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/verdict"
)

// ReviewVersion is the version of the review log's format. Adding a field does not raise it.
const ReviewVersion = 1

// maxExcerpt bounds each text of a review that is only there for people to read.
const maxExcerpt = 16 << 10

// Review is a vote that deserves a second look. Its JSON form is a row of an
// eval data set, so it has no "answer": that is for a reviewer to add.
type Review struct {
	Time   time.Time `json:"time"`
	VoteID string    `json:"vote_id"`
	Tenant string    `json:"tenant,omitempty"`
	Model  string    `json:"model,omitempty"`

	// System and Question repeat Body's text for the reviewer, and may be empty.
	System   string `json:"system,omitempty"`
	Question string `json:"question,omitempty"`

	Outcome   string         `json:"outcome"`
	Agreement float64        `json:"agreement"`
	Shadow    bool           `json:"shadow,omitempty"`
	Overruled bool           `json:"overruled,omitempty"`
	Ballots   []ReviewBallot `json:"ballots,omitempty"`

	// The request as the app sent it, named as in a batch file. URL is its path, without the query.
	URL  string          `json:"url,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
}

// ReviewBallot is one sample's reply, with its answer or the reason it has none.
type ReviewBallot struct {
	Answer    string             `json:"answer,omitempty"`
	Reason    string             `json:"reason,omitempty"`
	Text      string             `json:"text,omitempty"`
	ToolCalls []verdict.ToolCall `json:"tool_calls,omitempty"`
}

// line encodes r as one line of valid UTF-8. It does not change what r points to.
func (r Review) line() ([]byte, error) {
	if len(r.Body) == 0 && r.Question == "" {
		return nil, errors.New("it has no request")
	}
	r.Time, r.Model, r.URL = r.Time.UTC(), truncate(r.Model, maxName), truncate(r.URL, maxText)
	r.System, r.Question = truncate(r.System, maxExcerpt), truncate(r.Question, maxExcerpt)
	r.Ballots = slices.Clone(r.Ballots)
	for i, b := range r.Ballots {
		r.Ballots[i] = b.truncated()
	}
	body, removed, err := withoutCredentials(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = bytes.ToValidUTF8(body, []byte("\uFFFD"))

	var line strings.Builder
	encoder := json.NewEncoder(&line) // takes the line breaks out of Body
	encoder.SetEscapeHTML(false)      // people read these lines, <answer> tags and all
	err = encoder.Encode(struct {
		Version int `json:"version"`
		Review
		Removed []string `json:"removed,omitempty"`
	}{ReviewVersion, r, removed})
	return []byte(unicodeLineBreaks.Replace(line.String())), err
}

// unicodeLineBreaks escapes the characters that JSON allows in a string, but
// that some editors and Python's splitlines take for the end of a line.
var unicodeLineBreaks = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (b ReviewBallot) truncated() ReviewBallot {
	short := ReviewBallot{Answer: truncate(b.Answer, maxExcerpt), Reason: truncate(b.Reason, maxText), Text: truncate(b.Text, maxExcerpt)}
	for _, call := range b.ToolCalls {
		short.ToolCalls = append(short.ToolCalls, verdict.ToolCall{Name: truncate(call.Name, maxName), Arguments: truncate(call.Arguments, maxExcerpt)})
	}
	return short
}
