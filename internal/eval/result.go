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
}

// A Count is the votes for one answer.
type Count struct {
	Answer string `json:"answer"`
	Votes  int    `json:"votes"`
	// First is the earliest sample that gave it.
	First int `json:"first_sample"`
}

// voteOfAll holds one vote of all the samples, in the order drawn.
func voteOfAll(samples []*scoredSample) vote.Result {
	return replay(vote.Rules{Samples: len(samples)}, samples)
}

func (q *scoredItem) result() result {
	samples := q.all()
	v := voteOfAll(samples)
	texts := make([]string, len(samples))
	for i, s := range samples {
		texts[i] = s.Reasoning + s.reply()
	}
	r := result{
		Version: formatVersion, Key: q.key, Line: q.Line, Question: q.Text, System: q.System,
		Outcome: v.Outcome, Agreement: round(v.Agreement), Tie: v.Tie, Samples: v.Samples, Failed: v.Failed,
		Diversity: vote.Diversity(texts), Tally: tally(samples, v), Fields: map[string]float64{},
	}
	won := returned(samples, v)
	if won.ballot.Status == vote.Answered {
		r.Answer = new(won.answerText())
	}
	for _, d := range v.Disputed() {
		r.Fields[d.Path] = round(d.Share)
	}
	if q.graded() {
		r.Gold, r.Correct, r.Baseline, r.Wrong = q.Gold[0], &won.right, new(round(meanOf(q.baseline).score)), won.wrongFields
	}
	return r
}

func (r result) wrong() bool { return r.Correct != nil && !*r.Correct }

// Tally counts the samples' answers as a vote does, the leader first.
func Tally(samples []*Sample, options extract.Options) []Count {
	scored := make([]*scoredSample, len(samples))
	for i, s := range samples {
		scored[i] = readSample(s, options)
	}
	return tally(scored, voteOfAll(scored))
}

// tally names the answers behind a vote's counts.
func tally(samples []*scoredSample, v vote.Result) []Count {
	firsts, counts := v.Firsts(), make([]Count, len(v.Votes))
	keys := map[string]int{}
	for _, first := range firsts {
		keys[samples[first].answer.Key]++
	}
	for i, first := range firsts {
		s := samples[first]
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
