package observe_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/observe"
	_ "github.com/scproxy/scproxy/internal/seeded"
)

func TestEachPeriodHoldsExactlyItsVotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOf(rapid.SampledFrom([]time.Duration{0, time.Second, 7 * time.Second, 5 * time.Minute, time.Hour, 24 * time.Hour})).Draw(t, "gaps")
		rapid.SyncTest(t, func(t *rapid.T) {
			o := observe.New(nil)
			var times []time.Time
			for _, gap := range gaps {
				times = append(times, time.Now())
				o.Record(votedCall())
				time.Sleep(gap)
			}
			for _, series := range o.Status().Series {
				checkSeries(t, series, times)
			}
		})
	})
}

func checkSeries(t *rapid.T, series observe.Series, votes []time.Time) {
	step := time.Duration(series.StepSeconds) * time.Second
	start := series.Start
	for _, period := range series.Periods {
		var want int64
		for _, at := range votes {
			if at.Truncate(step).Equal(start) {
				want++
			}
		}
		if period.Votes != want {
			t.Fatalf("the %v from %v hold %d votes, want %d", step, start, period.Votes, want)
		}
		start = start.Add(step)
	}
	if left := time.Until(start); left <= 0 || left > step {
		t.Fatalf("the last period of %v ends in %v", step, left)
	}
}

func TestTotalsOutliveTheCharts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := observe.New(nil)
		o.Record(votedCall())
		o.Record(&observe.Record{Vote: observe.Vote{Outcome: "skipped", Asked: 5}})
		time.Sleep(48 * time.Hour)
		want := observe.Tally{Outcomes: [12]int64{1: 1, 7: 1}, Votes: 1, Counted: 1, Agreement: 0.75, Asked: 9, Used: 5, Saved: 4, Failed: 2}
		if s := o.Status(); s.Total != want || s.Outcomes[1] != "majority" || s.Outcomes[7] != "skipped" {
			t.Errorf("got %+v in the order %v, want %+v", s.Total, s.Outcomes, want)
		}
	})
}

func TestRecentVerdictsAreBoundedAndNewestFirst(t *testing.T) {
	o, r := observe.New(nil), votedCall()
	r.Model = strings.Repeat("€", 1000)
	for i := range 60 {
		r.Vote.ID = strconv.Itoa(i)
		o.Record(r)
	}
	recent := o.Status().Verdicts["all"]
	if len(recent) != 25 || recent[0].ID != "59" || recent[24].ID != "35" || recent[0].Model != strings.Repeat("€", 42)+"…" {
		t.Errorf("got %+v", recent)
	}
}

func TestHistoryKeepsNothingOfTheRecord(t *testing.T) {
	o, r, buffer := observe.New(nil), votedCall(), []byte("small")
	r.Model = unsafe.String(&buffer[0], len(buffer)) // as a server that reuses its buffers would
	o.Record(r)
	copy(buffer, "xxxxx")
	r.Vote.Votes[0] = 0
	if v := o.Status().Verdicts["all"][0]; v.Model != "small" || v.Votes != "3,1" {
		t.Errorf("got %+v", v)
	}
}
