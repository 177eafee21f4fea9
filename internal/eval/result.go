package eval

import (
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

// A result is the vote of all of one question's samples: a line of results.jsonl.
type result struct {
	Version   int          `json:"version"`
	Key       string       `json:"key"`
	Line      int          `json:"line"`
	Question  string       `json:"question"`
	System    string       `json:"system,omitempty"`
	Gold      string       `json:"gold,omitempty"`
	Answer    *string      `json:"answer"`
	Correct   *bool        `json:"correct,omitempty"`
	Outcome   vote.Outcome `json:"outcome"`
	Agreement float64      `json:"agreement"`
	Tie       bool         `json:"tie"`
	Samples   int          `json:"samples"`
	Failed    int          `json:"failed"`
	Diversity float64      `json:"diversity"`
	Tally     []Count      `json:"tally"`
}

// A Count is the votes for one answer.
type Count struct {
	Answer string `json:"answer"`
	Votes  int    `json:"votes"`
	// First is the earliest sample that gave it.
	First int `json:"first_sample"`
}

// A countedItem is a question's samples as ballots.
type countedItem struct {
	*item
	ballots []vote.Ballot
	answers []extract.Answer // with no Key where a sample has none
	gold    vote.Ballot
}

func newCountedItem(it *item, options extract.Options) countedItem {
	p := countedItem{item: it, ballots: make([]vote.Ballot, len(it.samples)), answers: make([]extract.Answer, len(it.samples))}
	if it.Gold != "" {
		gold, _ := options.Parse(it.Gold) // distinct has checked it
		p.gold = gold.Ballot()
	}
	for i, s := range it.samples {
		p.ballots[i], p.answers[i] = s.ballot(options)
	}
	return p
}

func (s Sample) ballot(options extract.Options) (vote.Ballot, extract.Answer) {
	switch s.Ending {
	case "":
		return options.Ballot(extract.Reply{Text: s.Text})
	case Refused:
		return vote.Ballot{Status: vote.Refused}, extract.Answer{}
	}
	return vote.Ballot{Status: vote.Failed}, extract.Answer{}
}

// winner returns the ballot of the answer that a vote returns, if it has one.
func winner(r vote.Result) vote.Ballot {
	if r.Outcome == vote.NoAnswer {
		return vote.Ballot{}
	}
	return r.Ballots[r.Winner]
}

func voteOfAll(ballots []vote.Ballot) vote.Result {
	return vote.Replay(vote.Rules{Samples: len(ballots)}, ballots)
}

func (p countedItem) result() result {
	v := voteOfAll(p.ballots)
	texts := make([]string, len(p.samples))
	for i, s := range p.samples {
		texts[i] = s.Reasoning + s.Text
	}
	r := result{
		Version: formatVersion, Key: p.key, Line: p.Line, Question: p.Text, System: p.System, Gold: p.Gold,
		Outcome: v.Outcome, Agreement: round(v.Agreement), Tie: v.Outcome == vote.Tie, Samples: v.Samples, Failed: v.Failed,
		Diversity: vote.Diversity(texts), Tally: p.tally(),
	}
	if v.Outcome != vote.NoAnswer {
		r.Answer = new(p.answers[v.Winner].Text)
	}
	if p.Gold != "" {
		r.Correct = new(winner(v).Joins(p.gold))
	}
	return r
}

// Tally counts the samples' answers as a vote does, the leader first.
func Tally(samples []*Sample, options extract.Options) []Count {
	return newCountedItem(&item{samples: samples}, options).tally()
}

// tally names the answers behind a vote's counts, the leader first.
func (p countedItem) tally() []Count {
	v := voteOfAll(p.ballots)
	firsts, counts := v.Firsts(), make([]Count, len(v.Votes))
	for i, first := range firsts {
		a := p.answers[first]
		if slices.ContainsFunc(firsts, func(other int) bool { return other != first && p.answers[other].Key == a.Key }) {
			a.Text = label(a)
		}
		counts[i] = Count{Answer: a.Text, Votes: v.Votes[i], First: first}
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
