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
	return hold(rules, &live{ctx, sampler, make(chan arrival, rules.Cap())})
}

// Replay holds a vote on recorded ballots, which start and end in the order
// given. If the rules want more than there are, it ends with StopBudget.
func Replay(rules Rules, ballots []Ballot) Result {
	return hold(rules, &recording{ballots: ballots})
}

// A source starts samples and hands over their ballots.
type source interface {
	start(first, count int) Stop
	// wait returns the next samples to end. It is called only while some are running.
	wait() arrival
	expired() bool
}

type arrival struct {
	first   int
	ballots []Ballot
}

func hold(rules Rules, samples source) Result {
	p := progress{tally: newTally(), limit: rules.Samples}
	var stopped Stop // once set, samples are waited for but none is started
	result := func() Result { return newResult(&p.tally, p.ballots, rules.Expect, stopped) }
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
			case samples.expired():
				stopped = StopTimeout
			default:
				if stopped = samples.start(len(p.ballots), count); stopped == "" {
					p.ballots = append(p.ballots, make([]Ballot, count)...)
					p.rounds++
				}
			}
		}
		if p.ended == len(p.ballots) {
			return result()
		}
		a := samples.wait()
		for i, b := range a.ballots {
			if b.Status == Failed && samples.expired() {
				stopped = StopTimeout
			}
			p.ballots[a.first+i] = b
			p.add(a.first+i, b)
			if want := rules.Expect; want != nil && b.Joins(*want) && b.Unit == want.Unit && b.Subject == want.Subject {
				p.expectedSeen = true
			}
		}
	}
}

// live is the source of a running vote.
type live struct {
	ctx      context.Context
	sampler  Sampler
	arrivals chan arrival
}

func (l *live) start(first, count int) Stop {
	return l.sampler.Draw(l.ctx, first, count, func(first int, ballots ...Ballot) { l.arrivals <- arrival{first, ballots} })
}

func (l *live) wait() arrival { return <-l.arrivals }
func (l *live) expired() bool { return l.ctx.Err() != nil }

// recording is the source of a replayed vote.
type recording struct {
	ballots []Ballot
	ended   int
}

func (r *recording) start(first, count int) Stop {
	if first+count > len(r.ballots) {
		return StopBudget
	}
	return ""
}

func (r *recording) wait() arrival {
	r.ended++
	return arrival{r.ended - 1, r.ballots[r.ended-1 : r.ended]}
}

func (r *recording) expired() bool { return false }
