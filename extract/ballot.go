package extract

import "github.com/scproxy/scproxy/vote"

// Ballot returns what a finished reply contributes to a vote, and the answer
// behind that, which is zero if the reply has none.
func (o Options) Ballot(r Reply) (vote.Ballot, Answer) {
	answer, found := o.Find(r)
	b := vote.Ballot{Status: vote.Unanswered}
	if found {
		b = answer.Ballot()
	}
	b.Tool = len(r.Calls) > 0
	return b, answer
}

// Ballot returns the vote that the answer casts.
func (a Answer) Ballot() vote.Ballot {
	return vote.Ballot{Status: vote.Answered, Key: a.Key, Unit: a.Unit, Subject: a.Subject}
}
