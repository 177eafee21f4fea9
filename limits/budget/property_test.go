package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

func TestNoInterleavingOverspendsASampleBudget(t *testing.T) {
	forEachStore(t, func(t *testing.T, b *testLedger) {
		run := 0
		rapid.Check(t, func(t *rapid.T) {
			run++
			m := &spendingModel{testLedger: b, run: run, trueTime: newYearsEve(), billed: map[string]int64{}, charged: map[string]int64{}}
			b.clock.Store(m.trueTime.Unix())
			t.Repeat(map[string]func(*rapid.T){
				"vote":       m.vote,
				"next round": m.nextRound,
				"settle":     m.settle,
				"pass time":  m.passTime,
				"checkpoint": m.checkpoint,
				"crash":      m.crash,
				"":           m.audit,
			})
		})
	})
}

func TestOnlyCallsInFlightOverrunAUSDBudget(t *testing.T) {
	forEachStoreAndCluster(t, func(t *testing.T, b *testLedger) {
		run := 0
		rapid.Check(t, func(t *rapid.T) {
			run++
			// Limits reach millions of dollars, where a float with too few digits would lose nanodollars.
			budget := usdPer(Month, fmt.Sprint("run:", run), rapid.Int64Range(1, MaxCount/100).Draw(t, "limit"))
			replicas := []*Ledger{b.Ledger, newLedger(b.store, b.time)}
			type call struct {
				reservation *Reservation
				cost        int64
			}
			var inFlight []call
			var charged int64
			ceiling := budget.Limit - 1 // plus the calls that were in flight when the budget last admitted one
			start := func(t *rapid.T, r *Reservation, err error) {
				if charged >= budget.Limit {
					wantSpentError(t, err)
					settle(t, r, 0, 0)
					return
				}
				noError(t, err)
				inFlight = append(inFlight, call{r, rapid.Int64Range(0, budget.Limit).Draw(t, "cost")})
				ceiling = budget.Limit - 1
				for _, c := range inFlight {
					ceiling += c.cost
				}
			}
			finish := func(t *rapid.T) *Reservation {
				if len(inFlight) == 0 {
					t.Skip("no call is in flight")
				}
				i := rapid.IntRange(0, len(inFlight)-1).Draw(t, "call")
				c := inFlight[i]
				inFlight = slices.Delete(inFlight, i, i+1)
				c.reservation.Charge(Cost{Tokens: 7, NanoUSD: c.cost})
				charged += c.cost
				return c.reservation
			}
			t.Repeat(map[string]func(*rapid.T){
				"open": func(t *rapid.T) {
					r := replicas[rapid.IntRange(0, 1).Draw(t, "replica")].Reservation([]Budget{budget})
					samples, err := r.Open(drawContext(t), rapid.IntRange(0, 5).Draw(t, "samples"))
					start(t, r, errors.Join(err, r.Take(drawContext(t), samples)))
				},
				"next round": func(t *rapid.T) {
					r := finish(t)
					start(t, r, r.Take(drawContext(t), 1))
				},
				"settle": func(t *rapid.T) { settle(t, finish(t), 0, 0) },
				"": func(t *rapid.T) {
					if spent := b.spent(t, budget); spent != charged || spent > ceiling {
						t.Fatalf("%d is counted of %d charged, and calls in flight allow %d", spent, charged, ceiling)
					}
				},
			})
		})
	})
}

// spendingModel counts beside a ledger, by budget and calendar window.
type spendingModel struct {
	*testLedger
	run      int
	trueTime time.Time
	votes    []*modelVote

	billed  map[string]int64 // what the upstream may bill, which must never pass the limit
	charged map[string]int64 // the most that the ledger may count, so that it refuses nothing that fits
}

type modelVote struct {
	reservation *Reservation
	budgets     []Budget
	rounds      []modelRound
}

type modelRound struct {
	at      time.Time
	samples int
}

func calendarName(b Budget, at time.Time) string {
	layout := map[Period]string{Minute: "2006-01-02 15:04", Hour: "2006-01-02 15h", Day: "2006-01-02", Month: "2006-01"}
	return b.Owner + " in " + at.UTC().Format(layout[b.Per])
}

// owner keeps each run's counters apart, since the runs share a store.
func (m *spendingModel) owner(name string) string { return fmt.Sprint(m.run, ":", name) }

// audit catches a count that is too low at once, before anyone has to exploit it.
func (m *spendingModel) audit(t *rapid.T) {
	for _, b := range slices.Concat(m.budgets("a"), m.budgets("b")) {
		if name, counted := calendarName(b, m.time()), m.spent(t, b); counted < m.billed[name] || counted > m.charged[name] {
			t.Fatalf("%s counts %d, want %d to %d", name, counted, m.billed[name], m.charged[name])
		}
	}
}

func (m *spendingModel) budgets(caller string) []Budget {
	return []Budget{samplesPer(Minute, m.owner(caller), 7), samplesPer(Day, m.owner(caller), 16), samplesPer(Month, m.owner("total"), 25)}
}

func (m *spendingModel) vote(t *rapid.T) {
	budgets := m.budgets(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "caller"))
	for i := range budgets {
		budgets[i].Degrade = rapid.Bool().Draw(t, "degrade")
	}
	v := &modelVote{reservation: m.Reservation(budgets), budgets: budgets}
	m.votes = append(m.votes, v)
	m.reserve(t, v)
}

func (m *spendingModel) nextRound(t *rapid.T) {
	m.reserve(t, m.votes[m.pick(t)])
}

func (m *spendingModel) pick(t *rapid.T) int {
	if len(m.votes) == 0 {
		t.Skip("no vote is running")
	}
	return rapid.IntRange(0, len(m.votes)-1).Draw(t, "vote")
}

func (m *spendingModel) reserve(t *rapid.T, v *modelVote) {
	wanted := rapid.IntRange(1, 6).Draw(t, "wanted")
	granted, err := v.reservation.Open(drawContext(t), wanted)
	if _, spent := errors.AsType[*SpentError](err); spent && granted > 0 || !spent && err != nil || granted > wanted {
		t.Fatalf("Open(%d) = %d, %v", wanted, granted, err)
	}
	noError(t, v.reservation.Take(drawContext(t), granted))
	fits := int64(wanted)
	for _, b := range v.budgets {
		name := calendarName(b, m.time())
		left := b.Limit - m.charged[name]
		if fits = min(fits, left); !b.Degrade && left < int64(wanted) {
			fits = 0
		}
		m.charged[name] += int64(granted)
		if m.billed[name] += int64(granted); m.billed[name] > b.Limit {
			t.Fatalf("%s drew %d samples on a budget of %d", name, m.billed[name], b.Limit)
		}
	}
	if int64(granted) < fits {
		t.Fatalf("%d samples were granted though %d fit", granted, fits)
	}
	if granted > 0 {
		v.rounds = append(v.rounds, modelRound{m.time(), granted})
	}
}

func (m *spendingModel) settle(t *rapid.T) {
	i := m.pick(t)
	v, total := m.votes[i], 0
	for _, r := range v.rounds {
		unbilled := rapid.IntRange(0, r.samples).Draw(t, "unbilled")
		total += unbilled
		for _, b := range v.budgets {
			name := calendarName(b, r.at)
			m.billed[name] -= int64(unbilled)
			if !slices.ContainsFunc(v.rounds, func(other modelRound) bool { return calendarName(b, other.at) != name }) {
				m.charged[name] -= int64(unbilled)
			}
		}
	}
	v.reservation.Refund(total)
	_, err := v.reservation.Settle(drawContext(t))
	noError(t, err)
	v.rounds = nil // The reservation may go on to another round.
}

func drawContext(t *rapid.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	if rapid.Bool().Draw(t, "cancelled") {
		cancel()
	}
	return ctx
}

// passTime also redraws the clock's error, so that it can go back across a window's edge.
func (m *spendingModel) passTime(t *rapid.T) {
	steps := []time.Duration{0, 20 * time.Second, time.Minute, 24 * time.Hour, 31 * 24 * time.Hour}
	m.trueTime = m.trueTime.Add(rapid.SampledFrom(steps).Draw(t, "step"))
	m.clock.Store(m.trueTime.Unix() + rapid.Int64Range(-45, 45).Draw(t, "skew"))
}

// checkpoint runs one as far as a drawn step, where a later crash will find it.
func (m *spendingModel) checkpoint(t *rapid.T) {
	e, ok := m.store.(*Embedded)
	if !ok {
		t.Skip("this store has no checkpoints")
	}
	switch unsaved := e.seal(); rapid.SampledFrom([]string{"sealed", "counts written", "saved", "done"}).Draw(t, "step") {
	case "counts written":
		if unsaved {
			noError(t, e.db.save(e.sealed.counts, e.sealed.generation))
		}
	case "saved":
		if unsaved {
			noError(t, e.db.save(e.sealed.counts, e.sealed.generation+1))
		}
	case "done":
		noError(t, e.checkpoint())
	}
}

// crash abandons every running vote. An embedded store dies too, part-way through a write.
func (m *spendingModel) crash(t *rapid.T) {
	m.votes = nil
	e, ok := m.store.(*Embedded)
	if !ok {
		m.Ledger = newLedger(m.store, m.time)
		return
	}
	j := &e.active
	wipe := entry{counter: samplesPer(Month, m.owner("total"), 0).counterAt(m.time()), before: 1}
	record := encodeRecord(nil, j.generation, []entry{wipe})
	_, err := j.file.WriteAt(record[:rapid.IntRange(0, len(record)-1).Draw(t, "torn at")], j.size)
	noError(t, err)
	m.crashStore(t)
	m.reopen(t)
}
