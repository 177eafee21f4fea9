package vote

import (
	"context"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

// ballots reads "34 5:km 5/x @pay ! ? -": answers, one with a unit and one with a
// subject, a tool call, a refusal, a reply with no answer, and a failure.
func ballots(words string) []Ballot {
	var list []Ballot
	for word := range strings.FieldsSeq(words) {
		word, tool := strings.CutPrefix(word, "@")
		b := Ballot{Tool: tool}
		switch word {
		case "!":
			b.Status = Refused
		case "?":
			b.Status = Unanswered
		case "-":
			b.Status = Failed
		default:
			b.Status = Answered
			word, b.Subject, _ = strings.Cut(word, "/")
			b.Key, b.Unit, _ = strings.Cut(word, ":")
		}
		list = append(list, b)
	}
	return list
}

func TestCount(t *testing.T) {
	for _, c := range []struct {
		samples   string
		outcome   Outcome
		winner    int
		agreement float64
		votes     []int
		declined  bool
	}{
		{"34 34", Unanimous, 0, 1, []int{2}, false},
		{"40 34 - 34 34", Majority, 1, 0.6, []int{3, 1}, false},
		{"1 34 34 2", Plurality, 1, 0.5, []int{2, 1, 1}, false},
		{"- 40 34 34 40", Tie, 1, 0.4, []int{2, 2}, false},
		{"5 5:km 7 ?", Plurality, 0, 0.5, []int{2, 1}, false},
		{"5 5:km 5:m 5:m", Plurality, 2, 0.5, []int{2, 1, 1}, false},
		{"5 5:km 5/x 5:km/x", Unanimous, 0, 1, []int{4}, false},
		{"5:km 5:km/y 5/x 5:km/x", Plurality, 2, 0.5, []int{2, 1, 1}, false},
		{"5:km/x 5:m/x 5:m 5/x", Plurality, 1, 0.5, []int{2, 1, 1}, false},
		{"34 !", Tie, 0, 0.5, []int{1}, false},
		{"34 ! !", NoAnswer, 1, 0, []int{1}, true},
		{"34 ? ? ?", Plurality, 0, 0.25, []int{1}, false},
		{"@pay ? ? ? ?", NoAnswer, 1, 0, []int{1}, true},
		{"@pay @pay ? no", Tie, 0, 0.5, []int{2, 1}, false},
		{"no no @pay @pay ?", NoAnswer, 0, 0, []int{2, 2}, true},
		{"? @pay @pay @pay", Majority, 1, 0.75, []int{3}, false},
		{"@? ? ?", NoAnswer, 1, 0, []int{}, false},
		{"- ! ?", NoAnswer, 2, 0, []int{}, false},
		{"? ! !", NoAnswer, 1, 0, []int{}, true},
		{"- -", NoAnswer, -1, 0, []int{}, false},
	} {
		list := ballots(c.samples)
		r := Replay(Rules{Samples: len(list)}, list)
		if r.Outcome != c.outcome || r.Winner != c.winner || r.Agreement != c.agreement ||
			!slices.Equal(r.Votes, c.votes) || r.Declined != c.declined {
			t.Errorf("%s: got %+v", c.samples, r)
		}
	}
}

func TestFirstsFollowTheVotes(t *testing.T) {
	list := ballots("- 7 5/x 5:km/y 5/y ? 5:km/x 5/x")
	if r := Replay(Rules{Samples: len(list)}, list); !slices.Equal(r.Votes, []int{3, 2, 1}) || !slices.Equal(r.Firsts(), []int{2, 3, 1}) {
		t.Errorf("got votes %v and firsts %v", r.Votes, r.Firsts())
	}
}

func TestSamplesDrawn(t *testing.T) {
	for _, c := range []struct {
		rules   Rules
		samples string
		started int
		stopped Stop
	}{
		{Rules{Samples: 5, Mode: Cheap}, "1 1 1 2 2", 3, StopDecided},
		{Rules{Samples: 5, Mode: Cheap}, "1 2 1 1 2", 4, StopDecided},
		{Rules{Samples: 5, Mode: Cheap}, "1 2 1 2 2", 5, ""},
		{Rules{Samples: 5, Mode: Cheap}, "! ! ! 1 1", 3, StopDecided},
		{Rules{Samples: 5, Mode: Cheap, MinAgreement: 0.8}, "1 1 1 1 1", 4, StopDecided},
		{Rules{Samples: 5, Mode: Cheap}, "1 2 3", 3, StopBudget},
		{Rules{Samples: 2, Tiebreak: 9}, "1 2 1 1 2 2", 4, ""},
		{Rules{Samples: 2, Tiebreak: 5}, "1 2 3 4 5 6", 5, ""},
		{Rules{Samples: 40, Mode: Adaptive}, strings.Repeat("1 ", 40), 4, StopLead},
		{Rules{Samples: 40, Mode: Adaptive}, "2 " + strings.Repeat("1 ", 39), 7, StopLead},
		{Rules{Samples: 40, Mode: Adaptive}, strings.Repeat("! ", 40), 4, StopLead},
		{Rules{Samples: 40, Mode: Adaptive}, strings.Repeat("? ", 40), 11, StopLead},
		{Rules{Samples: 12, Mode: Adaptive}, strings.Repeat("1 2 ", 6), 12, ""},
	} {
		if r := Replay(c.rules, ballots(c.samples)); len(r.Ballots) != c.started || r.Stopped != c.stopped {
			t.Errorf("%+v on %s: started %d and stopped %q, want %d and %q",
				c.rules, c.samples, len(r.Ballots), r.Stopped, c.started, c.stopped)
		}
	}
}

func TestExpectComparesLikeAnyOtherBallot(t *testing.T) {
	for _, c := range []struct {
		want, samples string
		votes         int
	}{
		{"5", "5 5:km 7", 2}, {"5", "5 5:km 5:m", 1}, {"5:km", "5 5 7", 2},
		{"5:km", "5 5:km", 2}, {"5:km", "5 5:m", 0}, {"4", "14 44", 0},
		{"5:km", "5/x 5:km/x", 2}, {"5/y", "5 5:km/x", 0},
	} {
		list := ballots(c.samples)
		if r := Replay(Rules{Samples: len(list), Expect: &ballots(c.want)[0]}, list); r.Expected != c.votes {
			t.Errorf("%s in %s: %d votes, want %d", c.want, c.samples, r.Expected, c.votes)
		}
	}
}

func TestJudgeCannotChooseWhatWasDeclined(t *testing.T) {
	for samples, want := range map[string][]int{
		"1 2 - ?":      {0, 1, 3},
		"1 1 2 2 @pay": {0, 1, 2, 3},
		"@pay ?":       {0, 1},
		"1 !":          {0, 1},
		"1 1 2 2 !":    {0, 1, 2, 3},
	} {
		list := ballots(samples)
		if got := Replay(Rules{Samples: len(list)}, list).Candidates(); !slices.Equal(got, want) {
			t.Errorf("%s: candidates %v, want %v", samples, got, want)
		}
	}
}

// timed is a sampler whose samples take the given times on a synctest clock.
type timed struct {
	ballots []Ballot
	delays  []time.Duration
}

func (s timed) Draw(ctx context.Context, first, count int, report Report) Stop {
	for i := first; i < first+count; i++ {
		go func() {
			select {
			case <-time.After(s.delays[i]):
				report(i, s.ballots[i])
			case <-ctx.Done():
				report(i, Ballot{Status: Failed})
			}
		}()
	}
	return ""
}

func TestTimeoutCountsTheRestAsFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		r := Run(ctx, Rules{Samples: 4, Mode: Fast, Tiebreak: 8},
			timed{ballots("1 2 1 1"), []time.Duration{time.Second, time.Second, time.Hour, time.Hour}})
		if r.Stopped != StopTimeout || r.Samples != 4 || r.Failed != 2 || r.Cancelled() != 0 {
			t.Errorf("got %+v", r)
		}
	})
}

// conclusion is all that a client can act on in a result.
type conclusion struct {
	answer                          string
	tie, declined, weak, unexpected bool
}

func conclude(rules Rules, r Result) conclusion {
	c := conclusion{
		tie: r.Outcome == Tie, declined: r.Declined,
		weak: r.Agreement < rules.MinAgreement, unexpected: rules.Expect != nil && r.Expected == 0,
	}
	if r.Outcome != NoAnswer {
		c.answer = r.Ballots[r.Winner].Key
	}
	return c
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "5000") // cases are cheap, and early stops near a tie are rare
	os.Exit(m.Run())
}

func TestEarlyModesMatchAllAndNoModeExceedsItsCap(t *testing.T) {
	kinds := ballots("1 1 1 1 2 2 3 1:km 1:km 1:m 1/x 1:km/x 1:km/y @a @a @b @? ! ! ? -")
	rapid.Check(t, func(t *rapid.T) {
		rules := Rules{
			Samples:      rapid.IntRange(1, 12).Draw(t, "samples"),
			Tiebreak:     rapid.IntRange(0, 16).Draw(t, "tiebreak"),
			MinAgreement: rapid.SampledFrom([]float64{0, 0, 0.5, 0.6, 0.75, 1}).Draw(t, "minAgreement"),
			Expect:       rapid.Ptr(rapid.SampledFrom(ballots("1 1:m 1/y 3")), true).Draw(t, "expect"),
		}
		// A few kinds at a time, so that clear leads and early stops are common.
		pool := rapid.SliceOfN(rapid.SampledFrom(kinds), 1, 5).Draw(t, "pool")
		sampler := timed{ballots: rapid.SliceOfN(rapid.SampledFrom(pool), rules.Cap(), rules.Cap()).Draw(t, "ballots")}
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
			if r.Outcome != NoAnswer && r.Outcome != Tie && !inWinningGroup(all, r.Winner) {
				t.Fatalf("%v returned sample %d, which lost under all", Mode(mode), r.Winner)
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
	return b.Key == winner.Key && b.Tool == winner.Tool &&
		(b.Unit == winner.Unit || len(units) == 2) && (b.Subject == winner.Subject || len(subjects) == 2)
}
