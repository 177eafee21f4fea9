package vote

import "context"

// A Sampler draws the samples of one vote.
type Sampler interface {
	// Draw starts count samples, numbered from first. Each must then be reported
	// exactly once, promptly after ctx ends if not before. In modes Fast and Cheap,
	// Draw must not wait for them. If it cannot start them all, it starts none and says why.
	Draw(ctx context.Context, first, count int, report Report) Stop
}

// Report hands in the ballots of consecutive samples that ended together. It
// never blocks.
type Report func(first int, ballots ...Ballot)

// Run holds one vote. If ctx ends first, it counts what has arrived, and the
// samples still running fail. Samples that the result lists as Cancelled are
// still running when Run returns: the caller ends them by cancelling ctx.
func Run(ctx context.Context, rules Rules, sampler Sampler) Result {
	return run(ctx, rules, sampler, rules.Cap())
}

// Replay holds a vote on recorded ballots, which start and end in the order
// given. If the rules want more than there are, it ends with StopBudget.
func Replay(rules Rules, ballots []Ballot) Result {
	return run(context.Background(), rules, recording(ballots), len(ballots))
}

// recording is the Sampler of a replayed vote.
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

// An arrival is one call of a Report.
type arrival struct {
	first   int
	ballots []Ballot
}

// run holds a vote whose sampler will start at most maxSamples.
func run(ctx context.Context, rules Rules, sampler Sampler, maxSamples int) Result {
	// Each arrival has a sample of its own, so the channel is never full.
	arrivals := make(chan arrival, maxSamples)
	report := func(first int, ballots ...Ballot) {
		if len(ballots) > 0 {
			arrivals <- arrival{first, ballots}
		}
	}
	p := progress{tally: tally{values: map[string]value{}}, limit: rules.Samples}
	var stopped Stop // once set, samples are waited for but none is started
	result := func() Result { return newResult(&p.tally, rules.Expect, stopped) }
	for {
		if p.ended == p.limit && p.limit < rules.Tiebreak && result().Tie {
			p.limit = min(p.limit+2, rules.Tiebreak)
		}
		if stopped == "" && p.ended < p.limit {
			var count int
			switch count, stopped = rules.next(&p); {
			case stopped != "":
				return result()
			case count == 0:
			case ctx.Err() != nil:
				stopped = StopTimeout
			default:
				if stopped = sampler.Draw(ctx, len(p.ballots), count, report); stopped == "" {
					p.ballots = append(p.ballots, make([]Ballot, count)...)
					p.rounds++
				}
			}
		}
		if p.ended == len(p.ballots) {
			return result()
		}
		a := <-arrivals
		for i, b := range a.ballots {
			if b.Status == Failed && ctx.Err() != nil {
				stopped = StopTimeout
			}
			p.ballots[a.first+i] = b
			p.add(a.first + i)
			if want := rules.Expect; want != nil && b.Joins(*want) && b.Unit == want.Unit && b.Subject == want.Subject {
				p.expectedSeen = true
			}
		}
	}
}
