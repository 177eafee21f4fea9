package vote

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// repeated writes 40 ballots, or 40 runs of them. A # becomes the number of the run.
func repeated(words string) (all string) {
	for i := range 40 {
		all += strings.ReplaceAll(words, "#", fmt.Sprint(i)) + " "
	}
	return all
}

func TestSamplesDrawn(t *testing.T) {
	cheap, auto, lead := Rules{Samples: 5, Mode: Cheap}, Rules{Samples: 40, Mode: Adaptive}, Rules{Samples: 9, Lead: 2}
	for _, c := range []struct {
		rules   Rules
		samples string
		started int
		stopped Stop
	}{
		{cheap, "1 1 1 2 2", 3, StopDecided},
		{cheap, "1 2 1 1 2", 4, StopDecided},
		{cheap, "1 2 1 2 2", 5, ""},
		{cheap, "! ! ! 1 1", 3, StopDecided},
		{cheap, "? ? ? 1 1", 3, StopDecided},
		{cheap, repeated("f@{a=1}"), 3, StopDecided},
		{cheap, repeated("{a=1,s=x#}"), 5, ""},
		{cheap, "1 2 3", 3, StopBudget},
		{Rules{Samples: 5, Mode: Cheap, JudgePicks: true}, repeated("?"), 5, ""},
		{Rules{Samples: 5, Mode: Cheap, MinAgreement: 0.8}, "1 1 1 1 1", 4, StopDecided},
		{Rules{Samples: 2, Tiebreak: 9}, "1 2 1 1 2 2", 4, ""},
		{Rules{Samples: 2, Tiebreak: 5}, "1 2 3 4 5 6", 5, ""},
		{Rules{Samples: 2, Tiebreak: 5}, "? 1 ? ? 1", 4, ""},

		{auto, repeated("1"), 4, StopLead},
		{auto, "2 " + repeated("1"), 7, StopLead},
		{auto, "? " + repeated("1"), 7, StopLead},
		{auto, "- " + repeated("1"), 6, StopLead},
		{auto, "1 " + repeated("?"), 7, StopLead},
		{auto, repeated("!"), 4, StopLead},
		{auto, repeated("?"), 4, StopLead},
		{auto, repeated("-"), 11, StopLead},
		{auto, repeated("1 2"), 40, ""},
		{auto, repeated("f@{} g@{}"), 40, ""},
		{auto, repeated("{a=1,s=x#}"), 4, StopLead},
		{auto, repeated("f@{q=x#}"), 4, StopLead},
		{auto, repeated("{l=x+y} {l=y+x}"), 4, StopLead},
		{auto, "{a=1,b=1,s=x} " + repeated("{a=1,s=x#}"), 7, StopLead},
		{auto, "{s=} " + repeated("{s=x#}"), 4, StopLead},
		{auto, "{s=} {s=} " + repeated("{s=x#}"), 10, StopLead},
		{auto, repeated("{l=k:1:x#+m:2:y#} {l=m:2:p#+k:1:q#}"), 4, StopLead},
		{auto, "{l=k:2+m:1} {l=k:2+m:1} " + repeated("{l=k:1+m:2}"), 10, StopLead},
		{auto, repeated("{a=1,b=1} {a=1,b=2}"), 12, StopLead},
		{auto, repeated("{a=x} {a=y}"), 40, ""},
		{auto, repeated("{total=#}"), 40, ""},
		{Rules{Samples: 2, Mode: Adaptive}, "1 2", 2, ""},
		{Rules{Samples: 3, Mode: Adaptive}, "1 1 2", 2, StopLead},

		{lead, repeated("1"), 2, StopLead},
		{lead, repeated("?"), 2, StopLead},
		{lead, "2 " + repeated("1"), 4, StopLead},
		{lead, "? " + repeated("1"), 4, StopLead},
		{lead, "- " + repeated("1"), 3, StopLead},
		{lead, repeated("#"), 9, ""},
		{lead, repeated("{a=1,s=x#}"), 4, StopLead},
		{Rules{Samples: 6, Lead: 4}, "1 1 1 2 1 1", 6, ""},
		{Rules{Samples: 5, Lead: 4}, "1 1 1 2 1", 4, StopLead},
		{Rules{Samples: 3, Lead: 4}, "1 1 1", 3, ""},
	} {
		if r := Replay(c.rules, ballots(c.samples)); len(r.Ballots) != c.started || r.Stopped != c.stopped {
			t.Errorf("%+v on %.50s: started %d and stopped %q, want %d and %q",
				c.rules, c.samples, len(r.Ballots), r.Stopped, c.started, c.stopped)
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
