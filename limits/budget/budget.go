// Package budget caps what callers spend, in samples, tokens or US dollars.
//
// A [Budget] allows its owner so much in each calendar minute, hour, day or
// month. A request makes a [Reservation] on the budgets that apply to it, takes
// each round of samples before drawing it, and settles at the end by returning
// those that were not billed. Samples are counted before they are drawn, so
// neither concurrency nor a crash can overspend them. Tokens and dollars are
// charged after use, so nobody is refused on a guess, and only the calls in
// flight can overrun such a budget.
//
// A [Ledger] keeps the counts in a [Store]: [Memory] for the life of a process,
// [Embedded] for one machine, or [Redis] for replicas.
package budget

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const maxOwnerBytes = 1024

// Unit is what a budget counts. Stores keep its number and name, so a new unit goes at the end.
type Unit uint8

// The units of a budget. All but Samples are charged after use, from a [Cost].
const (
	Samples Unit = iota
	Tokens
	USD // counted in nanodollars
	unitCount
)

// String returns "samples", "tokens" or "usd".
func (u Unit) String() string {
	if u >= unitCount {
		return fmt.Sprintf("Unit(%d)", uint8(u))
	}
	return [unitCount]string{"samples", "tokens", "usd"}[u]
}

// Value returns a count as people read it: nanodollars become dollars.
func (u Unit) Value(count int64) float64 {
	if u == USD {
		return float64(count) / 1e9
	}
	return float64(count)
}

// Text returns [Unit.Value] in decimal, without an exponent.
func (u Unit) Text(count int64) string {
	if u == USD {
		return strconv.FormatFloat(u.Value(count), 'f', -1, 64)
	}
	return strconv.FormatInt(count, 10)
}

// Cost is what calls used. A negative amount counts as zero.
type Cost struct {
	Tokens  int64
	NanoUSD int64
}

func (c Cost) byUnit() [unitCount]int64 {
	return [unitCount]int64{Tokens: c.Tokens, USD: c.NanoUSD}
}

// Period is the length of a budget's windows, which follow the calendar in UTC.
type Period uint8

// The periods of a budget.
const (
	Minute Period = iota
	Hour
	Day
	Month
)

// ParsePeriod reads "minute", "hour", "day" or "month", in any letter case.
func ParsePeriod(name string) (Period, error) {
	for p := range Month + 1 {
		if strings.EqualFold(name, p.String()) {
			return p, nil
		}
	}
	return 0, fmt.Errorf("%q is not a period: use minute, hour, day or month", name)
}

// String returns the name that [ParsePeriod] reads.
func (p Period) String() string {
	if p > Month {
		return fmt.Sprintf("Period(%d)", uint8(p))
	}
	return [...]string{"minute", "hour", "day", "month"}[p]
}

// End returns the end of the window that contains t.
func (p Period) End(t time.Time) time.Time {
	if p == Month {
		year, month, _ := t.UTC().Date()
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	}
	length := [...]time.Duration{time.Minute, time.Hour, 24 * time.Hour}[p]
	return t.Truncate(length).Add(length)
}

// Budget allows an owner to spend Limit in each window.
//
// Spending is recorded by owner, unit and period. A changed limit therefore
// keeps what was spent, and budgets that differ only in limit share one count.
type Budget struct {
	// Owner names whose spending is counted, such as "total" or "tenant:search",
	// in 1 to 1024 bytes. It is stored and listed, so it must not be a secret.
	Owner string
	Unit  Unit
	Per   Period
	// Limit is in samples, tokens or nanodollars.
	Limit int64
	// Degrade shrinks a vote that does not fit, if need be to a plain call, instead of refusing it.
	Degrade bool
}

// Validate returns an error if a store cannot count the budget.
func (b Budget) Validate() error {
	switch {
	case b.Owner == "" || len(b.Owner) > maxOwnerBytes:
		return fmt.Errorf("a budget's owner must have 1 to %d bytes, not %d", maxOwnerBytes, len(b.Owner))
	case b.Unit >= unitCount || b.Per > Month:
		return fmt.Errorf("a budget cannot count %v per %v", b.Unit, b.Per)
	case b.Unit == USD && b.Limit > MaxCount:
		return fmt.Errorf("a budget can allow at most %s usd per %v", USD.Text(MaxCount), b.Per)
	}
	return nil
}

func (b Budget) counterAt(t time.Time) counter {
	return counter{owner: b.Owner, window: windowAt(t, b.Unit, b.Per)}
}

// SpentError refuses a call that does not fit its budgets.
type SpentError struct {
	// Budget is the one that resets last, of those that refused.
	Budget Budget
	// Left is what remains of Budget, in its unit.
	Left int64
	// Resets is when the window of Budget ends.
	Resets time.Time
}

// Error describes the budget without naming its owner.
func (e *SpentError) Error() string {
	b := e.Budget
	return fmt.Sprintf("the budget of %s %v per %v has %s left until %s",
		b.Unit.Text(b.Limit), b.Unit, b.Per, b.Unit.Text(e.Left), e.Resets.Format(time.RFC3339))
}

// CountsUsage reports whether the budget is charged after use, from a [Cost].
func (b Budget) CountsUsage() bool { return b.Unit != Samples }
