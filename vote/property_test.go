package vote

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var everyBallot = ballots(`1 1 1 2 2 3 1:km 1:km 1:m 1/x 1:km/x 1:km/y ! ! ? ? -
	{a=1,b=1} {a=1,b=1} {a=2,b=2,c=1} {a=2,b=2,c=2} {a=2,b=2,c=3} {a=2,b=1} {a=x+y} {a=y+x} {}
	f@{a=1} f@{a=1} f@{a=2,b=1} f@{a=2,b=2} f@{a=2,b=3} f@? g@{a=1} g@1 h@h~{a=1} h@h~{a=2} y//a y//b y//c y:m//a y:km y n f@y//a`)

// drawBallots takes a few sorts of ballot at a time, so that leads and early stops are common.
func drawBallots(t *rapid.T, n int) []Ballot {
	start := rapid.IntRange(0, len(everyBallot)-1).Draw(t, "start")
	pool := append(rapid.SliceOfN(rapid.SampledFrom(everyBallot), 1, 3).Draw(t, "pool"),
		everyBallot[start:min(start+rapid.IntRange(0, 6).Draw(t, "neighbours"), len(everyBallot))]...)
	return rapid.SliceOfN(rapid.SampledFrom(pool), n, n).Draw(t, "ballots")
}

// conclusion is all that a client can act on in a result.
type conclusion struct {
	status                        Status
	answer, tools                 string
	tie, weak, unexpected, judged bool
}

func conclude(rules Rules, r Result) conclusion {
	c := conclusion{
		tie: r.Tie, weak: r.Agreement < rules.MinAgreement, unexpected: rules.Expect != nil && r.Expected == 0,
		judged: rules.JudgePicks && r.Undecided() || rules.JudgeGroups && len(r.ToGroup()) > 0,
	}
	if r.Winner >= 0 {
		winner := r.Ballots[r.Winner]
		c.status, c.answer, c.tools = winner.Status, winner.Key, winner.Tools
	}
	return c
}

func TestEarlyModesMatchAllAndNoModeExceedsItsCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		judge := rapid.IntRange(0, 5).Draw(t, "judge")
		rules := Rules{
			Samples:      rapid.IntRange(1, 12).Draw(t, "samples"),
			Tiebreak:     rapid.IntRange(0, 16).Draw(t, "tiebreak"),
			MinAgreement: rapid.SampledFrom([]float64{0, 0, 0.5, 0.6, 0.75, 1}).Draw(t, "minAgreement"),
			Expect:       rapid.Ptr(rapid.SampledFrom(ballots("1 1:m 1/y 3 {a=1,b=1}")), true).Draw(t, "expect"),
			JudgePicks:   judge == 4,
			JudgeGroups:  judge == 5,
		}
		sampler := timed{ballots: drawBallots(t, rules.Cap())}
		for i, ms := range rapid.SliceOfN(rapid.IntRange(1, 50), rules.Cap(), rules.Cap()).Draw(t, "delays") {
			sampler.delays = append(sampler.delays, time.Duration(ms)*time.Millisecond+time.Duration(i))
		}
		var results [Adaptive + 1]Result
		rapid.SyncTest(t, func(*rapid.T) {
			for rules.Mode = range Adaptive + 1 {
				ctx, cancel := context.WithCancel(context.Background())
				results[rules.Mode] = Run(ctx, rules, sampler)
				cancel()
			}
		})
		all := results[All]
		for mode, r := range results {
			if len(r.Ballots) > rules.Cap() {
				t.Fatalf("%v drew %d samples", Mode(mode), len(r.Ballots))
			}
			if Mode(mode) == Adaptive {
				continue
			}
			if got, want := conclude(rules, r), conclude(rules, all); got != want {
				t.Fatalf("%v concluded %+v, all %+v", Mode(mode), got, want)
			}
			if r.Outcome != NoAnswer && !r.Tie && !inWinningGroup(all, r.Winner) {
				t.Fatalf("%v returned sample %d, which lost under all", Mode(mode), r.Winner)
			}
		}
	})
}

// An early stop must hold whatever the other samples are, not only the ones that were drawn.
func TestNoLaterSampleCouldChangeAnEarlyResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(3, 12).Draw(t, "samples")
		list := drawBallots(t, n)
		early := Replay(Rules{Samples: n, Mode: Fast}, list)
		for _, later := range everyBallot {
			if early.Samples == n {
				return
			}
			other := append(slices.Clone(list[:early.Samples]), slices.Repeat([]Ballot{later}, n-early.Samples)...)
			if got, want := conclude(Rules{}, early), conclude(Rules{}, Replay(Rules{Samples: n}, other)); got != want {
				t.Fatalf("stopped at %d with %+v, but %+v would give %+v", early.Samples, got, later, want)
			}
		}
	})
}

func TestAnAnswerThatOverHalfGiveAlwaysWins(t *testing.T) {
	answered := slices.DeleteFunc(slices.Clone(everyBallot), func(b Ballot) bool { return b.Status != Answered })
	rapid.Check(t, func(t *rapid.T) {
		usual, others := rapid.SampledFrom(answered).Draw(t, "usual"), drawBallots(t, rapid.IntRange(0, 6).Draw(t, "others"))
		list := rapid.Permutation(append(slices.Repeat([]Ballot{usual}, len(others)+1), others...)).Draw(t, "order")
		for _, mode := range []Mode{All, Fast, Cheap} {
			r := Replay(Rules{Samples: len(list), Mode: mode}, list)
			if winner := r.Ballots[r.Winner]; r.Tie || !winner.Joins(usual) || winner.Tools != usual.Tools {
				t.Fatalf("%v gave %s", mode, summary(r))
			}
		}
	})
}

// Among equal answers only the details decide, with no count of whole answers to lean on.
func TestDetailsThatOverHalfHaveAlwaysWin(t *testing.T) {
	details := rapid.Custom(func(t *rapid.T) string {
		value := rapid.SampledFrom([]string{"", "x", "X", "y", "x+y", "y+x", "x+x+y"})
		return fmt.Sprintf("{a=%s,b=%s,c=%s}", value.Draw(t, "a"), value.Draw(t, "b"), value.Draw(t, "c"))
	})
	rapid.Check(t, func(t *rapid.T) {
		usual, others := details.Draw(t, "usual"), rapid.SliceOfN(details, 0, 5).Draw(t, "others")
		words := rapid.Permutation(append(slices.Repeat([]string{usual}, len(others)+1), others...)).Draw(t, "order")
		var list []Ballot
		for _, word := range words {
			list = append(list, ballot("f@f~"+word))
		}
		if got := words[Replay(Rules{Samples: len(list)}, list).Winner]; got != usual {
			t.Fatalf("got %s", got)
		}
	})
}

func TestResultsAreConsistent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "samples")
		results := []Result{Replay(Rules{Samples: n, Lead: rapid.IntRange(0, 3).Draw(t, "lead")}, drawBallots(t, n))}
		if shown := results[0].ToGroup(); len(shown) > 0 {
			groups := make([][]int, 3)
			for _, sample := range shown {
				at := rapid.IntRange(0, 2).Draw(t, "group")
				groups[at] = append(groups[at], sample)
			}
			regrouped, err := results[0].Regroup(groups[:2])
			if err != nil || !slices.Contains(shown, regrouped.Winner) {
				t.Fatalf("regrouped to %s, %v", summary(regrouped), err)
			}
			results = append(results, regrouped)
		}
		for _, r := range results {
			votes := 0
			for _, n := range r.Votes {
				votes += n
			}
			soleLeader := len(r.Votes) > 0 && r.Agreement == float64(r.Votes[0])/float64(r.Samples) && (len(r.Votes) == 1 || r.Votes[1] < r.Votes[0])
			if votes+r.Failed != r.Samples || !r.Tie && r.Outcome != NoAnswer && !soleLeader {
				t.Fatalf("got %s of %d samples", summary(r), r.Samples)
			}
			for _, d := range r.Disputed() {
				if d.Share <= 0 || d.Share >= 1 {
					t.Fatalf("got %+v", d)
				}
			}
		}
	})
}

func inWinningGroup(r Result, index int) bool {
	winner, b := r.Ballots[r.Winner], r.Ballots[index]
	units, subjects := map[string]bool{"": true}, map[string]bool{"": true}
	for _, other := range r.Ballots {
		if other.Key == b.Key {
			units[other.Unit], subjects[other.Subject] = true, true
		}
	}
	return b.Key == winner.Key && b.Tools == winner.Tools &&
		(b.Unit == winner.Unit || len(units) == 2) && (b.Subject == winner.Subject || len(subjects) == 2)
}
