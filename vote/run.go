package vote

import "context"

// A Sampler draws the samples of one vote.
type Sampler interface {
	// Draw starts count samples, numbered from first, without waiting for them.
	// Each must then be reported exactly once, promptly after ctx ends if not
	// before. If Draw cannot start them all, it starts none and says why.
	Draw(ctx context.Context, first, count int, report Report) Stop
}

// Report hands in the ballots of consecutive samples that ended together. It
// never blocks.
type Report func(first int, ballots ...Ballot)

// Run holds one vote. If ctx ends first, it counts what has arrived, and the
// samples still running fail. Samples that the result lists as Cancelled are
// still running when Run returns: the caller ends them by cancelling ctx.
func Run(ctx context.Context, rules Rules, sampler Sampler) Result {
	type arrival struct {
		first   int
		ballots []Ballot
	}
	var (
		arrivals = make(chan arrival, rules.Cap())
		report   = func(first int, ballots ...Ballot) { arrivals <- arrival{first, ballots} }
		ballots  = make([]Ballot, rules.Cap())
		p        = progress{limit: rules.Samples}
		t        tally
		stopped  Stop // once set, samples are waited for but none is started
	)
	for {
		if t.ended == p.limit && p.limit < rules.Tiebreak && t.result(ballots, "").Outcome == Tie {
			p.limit = min(p.limit+2, rules.Tiebreak)
		}
		if stopped == "" && t.ended < p.limit {
			var start int
			switch start, stopped = rules.next(&t, p); {
			case stopped != "":
				return rules.result(&t, ballots[:p.started], stopped)
			case start == 0:
			case ctx.Err() != nil:
				stopped = StopTimeout
			default:
				if stopped = sampler.Draw(ctx, p.started, start, report); stopped == "" {
					p.started += start
					p.rounds++
				}
			}
		}
		if t.ended == p.started {
			return rules.result(&t, ballots[:p.started], stopped)
		}
		a := <-arrivals
		for i, b := range a.ballots {
			if b.Status == Failed && ctx.Err() != nil {
				stopped = StopTimeout
			}
			ballots[a.first+i] = b
			t.add(a.first+i, b)
		}
	}
}

func (r Rules) result(t *tally, ballots []Ballot, stopped Stop) Result {
	result := t.result(ballots, stopped)
	if r.Expect != nil {
		result.Expected, _ = t.votesFor(*r.Expect)
	}
	return result
}

// Replay holds a vote on recorded ballots, which start and end in the order
// given. If the rules want more than there are, it ends with StopBudget.
func Replay(rules Rules, ballots []Ballot) Result {
	return Run(context.Background(), rules, recording(ballots))
}

type recording []Ballot

func (r recording) Draw(_ context.Context, first, count int, report Report) Stop {
	if first+count > len(r) {
		return StopBudget
	}
	for i := first; i < first+count; i++ {
		report(i, r[i:i+1]...)
	}
	return ""
}
