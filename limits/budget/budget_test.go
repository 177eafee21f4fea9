package budget

import (
	"strings"
	"testing"
	"time"
)

func TestWindowsFollowTheCalendarInUTC(t *testing.T) {
	for _, c := range []struct {
		per     Period
		at, end string
	}{
		{Minute, "2031-03-04T05:06:00Z", "2031-03-04T05:07:00Z"},
		{Minute, "2031-03-04T05:06:59.999999999Z", "2031-03-04T05:07:00Z"},
		{Hour, "2031-03-04T05:06:07+05:45", "2031-03-04T00:00:00Z"},
		{Day, "2031-03-04T20:00:00-08:00", "2031-03-06T00:00:00Z"},
		{Month, "2032-02-29T23:59:59Z", "2032-03-01T00:00:00Z"},
		{Month, "2031-01-31T00:00:00Z", "2031-02-01T00:00:00Z"},
		{Month, "2032-01-01T03:00:00+09:00", "2032-01-01T00:00:00Z"},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		noError(t, err)
		if got := windowAt(at, Samples, c.per).resets().Format(time.RFC3339); got != c.end {
			t.Errorf("the %v of %s ends at %s, want %s", c.per, c.at, got, c.end)
		}
	}
}

func TestParsePeriod(t *testing.T) {
	for name, want := range map[string]Period{"minute": Minute, "Hour": Hour, "DAY": Day, "month": Month} {
		if got, err := ParsePeriod(name); got != want || err != nil {
			t.Errorf("ParsePeriod(%q) = %v, %v", name, got, err)
		}
	}
	if _, err := ParsePeriod("week"); err == nil || !strings.Contains(err.Error(), `"week"`) {
		t.Errorf("ParsePeriod(week) failed with %v", err)
	}
}

func FuzzParsePeriod(f *testing.F) {
	f.Add("Month")
	f.Add("Period(4)")
	f.Fuzz(func(t *testing.T, name string) {
		if p, err := ParsePeriod(name); err == nil && (p > Month || !strings.EqualFold(name, p.String())) {
			t.Errorf("ParsePeriod(%q) = %v", name, p)
		}
	})
}

func TestMalformedCallsAreErrors(t *testing.T) {
	b := overMemory(t)
	for want, budget := range map[string]Budget{
		"not 0":       {},
		"not 1025":    {Owner: strings.Repeat("x", 1025)},
		"Unit(7)":     {Owner: "a", Unit: 7},
		"Period(4)":   {Owner: "a", Unit: Tokens, Per: 4},
		"9000000 usd": usdPer(Day, "a", MaxCount+1),
	} {
		r := b.Reservation([]Budget{samplesPer(Day, "b", 9), budget})
		if err := attempt(r, 1, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
		settle(t, r, 1, 1)
	}
	if _, err := b.Reservation([]Budget{samplesPer(Day, "b", 9)}).Open(t.Context(), -1); err == nil {
		t.Error("Open(-1) succeeded")
	}
	b.wantSpent(t, samplesPer(Day, "b", 9), 0)
}
