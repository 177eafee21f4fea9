package eval

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// A result is the vote of all of one question's samples: a line of results.jsonl.
type result struct {
	Version   int                `json:"version"`
	Key       string             `json:"key"`
	Line      int                `json:"line"`
	Question  string             `json:"question"`
	System    string             `json:"system,omitempty"`
	Gold      string             `json:"gold,omitempty"`
	Answer    *string            `json:"answer"`
	Correct   *bool              `json:"correct,omitempty"`
	Baseline  *float64           `json:"baseline,omitempty"` // the share of its samples that are right
	Outcome   vote.Outcome       `json:"outcome"`
	Agreement float64            `json:"agreement"`
	Tie       bool               `json:"tie"`
	Samples   int                `json:"samples"`
	Failed    int                `json:"failed"`
	Diversity float64            `json:"diversity"`
	Tally     []Count            `json:"tally"`
	Fields    map[string]float64 `json:"fields,omitempty"` // as in a verdict
	Wrong     []string           `json:"wrong_fields,omitempty"`

	returned *Sample
}

// A Count is the votes for one answer.
type Count struct {
	Answer string `json:"answer"`
	Votes  int    `json:"votes"`
	// First is the earliest sample that gave it.
	First int `json:"first_sample"`
}

func resultOf(q *item) result {
	samples := q.voters
	v := replay(vote.Rules{Samples: len(samples)}, samples)
	texts := make([]string, len(samples))
	for i, s := range samples {
		texts[i] = s.Reasoning + s.reply()
	}
	r := result{
		Version: formatVersion, Key: q.key, Line: q.Line, Question: q.Text, System: q.System,
		Outcome: v.Outcome, Agreement: round(v.Agreement), Tie: v.Tie, Samples: v.Samples, Failed: v.Failed,
		Diversity: vote.Diversity(texts), Tally: tally(v), Fields: map[string]float64{}, returned: v.returned,
	}
	if v.returned.ballot.Status == vote.Answered {
		r.Answer = new(v.returned.answerText())
	}
	for _, d := range v.Disputed() {
		r.Fields[d.Path] = round(d.Share)
	}
	if q.graded() {
		r.Gold, r.Correct, r.Baseline, r.Wrong = q.Gold[0], &v.returned.right, new(round(q.noVote.score)), v.returned.wrongFields
	}
	return r
}

// IsWrong reports whether there is a gold answer, and the vote missed it.
func (r result) IsWrong() bool { return r.Correct != nil && !*r.Correct }

// Tally counts the samples' answers as a vote does, the leader first.
func Tally(samples []*Sample, options extract.Options) []Count {
	if len(samples) == 0 {
		return nil
	}
	for _, s := range samples {
		s.read(options)
	}
	return tally(replay(vote.Rules{Samples: len(samples)}, samples))
}

// tally names the answers behind a vote's counts.
func tally(v replayedVote) []Count {
	firsts, counts := v.Firsts(), make([]Count, len(v.Votes))
	keys := map[string]int{}
	for _, first := range firsts {
		keys[v.drawn[first].answer.Key]++
	}
	for i, first := range firsts {
		s := v.drawn[first]
		counts[i] = Count{Answer: s.answerText(), Votes: v.Votes[i], First: first}
		if keys[s.answer.Key] > 1 && len(s.Calls) == 0 {
			counts[i].Answer = label(s.answer)
		}
	}
	return counts
}

// label tells apart answers whose normalised text leaves out what splits them.
func label(a extract.Answer) string {
	unsaid := slices.DeleteFunc([]string{strings.TrimSuffix(a.Subject, ":"), a.Unit}, func(s string) bool { return strings.Contains(a.Text, s) })
	if len(unsaid) == 0 {
		return a.Text
	}
	return a.Text + " (" + strings.Join(unsaid, " ") + ")"
}
