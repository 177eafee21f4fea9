package observe_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/observe"
)

func TestLiveAndShadowVotesGiveTheSameExtraCost(t *testing.T) {
	o, live, shadow := observe.New(nil), votedCall(), votedCall()
	live.Cost, live.Priced, live.Vote.FirstCost, live.Vote.FirstTokens = 5e9, true, 1e9, 30
	shadow.Cost, shadow.Priced, shadow.Vote, shadow.InputTokens = 4e9, true, live.Vote, 70
	o.Record(live)
	o.RecordShadow(shadow)
	s := o.Status()
	if s.Live != s.Shadow || s.Live.Dollars != (observe.ExtraCost{Votes: 1, First: 1, Extra: 4}) || s.Live.Tokens != (observe.ExtraCost{Votes: 1, First: 30, Extra: 110}) {
		t.Errorf("live %+v\nshadow %+v", s.Live, s.Shadow)
	}
	if s.Cost != (observe.Cost{Dollars: 9, Priced: 2}) {
		t.Errorf("got %+v", s.Cost)
	}
}

func TestAnUnknownCostIsLeftOutOfTheExtraCost(t *testing.T) {
	o, partial, noFirst := observe.New(nil), votedCall(), votedCall()
	partial.Cost, partial.Vote.FirstCost, partial.Vote.FirstTokens = 2e9, 1e9, 30
	noFirst.Cost, noFirst.Priced = 2e9, true
	o.Record(partial)
	o.Record(noFirst)
	if e := o.Status().Live; e.Votes != 2 || e.Dollars.Votes != 0 || e.Tokens.Votes != 1 {
		t.Errorf("got %+v", e)
	}
}

// The Wilson interval's ends are the two rates from which the observed one is 1.96 standard errors away.
func TestTheIntervalIsWilsons(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 300).Draw(t, "votes")
		k := rapid.IntRange(0, n).Draw(t, "overruled")
		o, r := observe.New(nil), votedCall()
		for i := range n {
			r.Vote.Overruled = i < k
			o.RecordShadow(r)
		}
		e, observed := o.Status().Shadow, float64(k)/float64(n)
		for _, end := range []float64{e.Low, e.High} {
			if e.Low >= e.High || math.Abs(math.Abs(observed-end)-1.96*math.Sqrt(end*(1-end)/float64(n))) > 1e-4 {
				t.Fatalf("%d of %d gave %v to %v", k, n, e.Low, e.High)
			}
		}
	})
}
