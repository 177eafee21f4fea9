package budget

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/redistest"
)

// testingT is the part of testing.TB that rapid.T also has.
type testingT interface {
	Helper()
	Fatalf(format string, args ...any)
}

// testLedger is a ledger over one kind of store, with a clock that the test moves.
type testLedger struct {
	*Ledger
	clock atomic.Int64 // Unix seconds
	path  string       // of an embedded store
}

// newYearsEve is half a minute before every period rolls over.
func newYearsEve() time.Time { return time.Date(2031, 12, 31, 23, 59, 30, 0, time.UTC) }

func newTestLedger(s Store) *testLedger {
	b := &testLedger{}
	b.clock.Store(newYearsEve().Unix())
	b.Ledger = newLedger(s, b.time)
	return b
}

func (b *testLedger) time() time.Time         { return time.Unix(b.clock.Load(), 0) }
func (b *testLedger) advance(d time.Duration) { b.clock.Add(int64(d / time.Second)) }
func (b *testLedger) embedded() *Embedded     { return b.store.(*Embedded) }

func overMemory(testing.TB) *testLedger { return newTestLedger(NewMemory()) }

// overEmbedded leaves checkpoints to the test.
func overEmbedded(t testing.TB) *testLedger {
	b := newTestLedger(nil)
	b.path = filepath.Join(t.TempDir(), "state", "budgets.db")
	b.reopen(t)
	t.Cleanup(func() { _ = b.store.Close() })
	return b
}

func overRedis(t testing.TB) *testLedger { return overRedisAt(t, redistest.Start(t).URL) }

// overCluster is given the node that does not hold the budgets.
func overCluster(t testing.TB) *testLedger {
	return overRedisAt(t, otherNode(t, redistest.StartCluster(t, 2)).URL)
}

func overRedisAt(t testing.TB, url string) *testLedger {
	t.Helper()
	return newTestLedger(openTestRedis(t, url))
}

type storeKind struct {
	name string
	open func(testing.TB) *testLedger
}

func storeKinds() []storeKind {
	return []storeKind{{"memory", overMemory}, {"embedded", overEmbedded}, {"redis", overRedis}}
}

func forEachStore(t *testing.T, test func(*testing.T, *testLedger)) {
	for _, kind := range storeKinds() {
		t.Run(kind.name, func(t *testing.T) { test(t, kind.open(t)) })
	}
}

// forEachStoreAndCluster is for the tests that touch many keys. A new cluster takes two seconds to serve.
func forEachStoreAndCluster(t *testing.T, test func(*testing.T, *testLedger)) {
	t.Parallel()
	forEachStore(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, overCluster(t)) })
}

func (b *testLedger) reopen(t testingT) {
	t.Helper()
	e, err := openEmbedded(b.path, b.time)
	noError(t, err)
	b.Ledger = newLedger(e, b.time)
}

// crashStore drops the embedded store's files as a killed process would, writing nothing.
func (b *testLedger) crashStore(t testingT) {
	t.Helper()
	e := b.embedded()
	e.stop()
	e.setFailure(errStoreClosed)
	noError(t, errors.Join(e.active.file.Close(), e.sealed.file.Close(), e.db.bolt.Close()))
}

func samplesPer(per Period, owner string, limit int64) Budget {
	return Budget{Owner: owner, Unit: Samples, Per: per, Limit: limit}
}

func tokensPer(per Period, owner string, limit int64) Budget {
	return Budget{Owner: owner, Unit: Tokens, Per: per, Limit: limit}
}

// keyOwner returns a distinct name as long, and as scattered, as a key's hash.
func keyOwner(i int) string {
	return fmt.Sprintf("key:%016x%048d", uint64(i)*0x9e3779b97f4a7c15, i)
}

func usdPer(per Period, owner string, nanodollars int64) Budget {
	return Budget{Owner: owner, Unit: USD, Per: per, Limit: nanodollars}
}

func degrading(b Budget) Budget {
	b.Degrade = true
	return b
}

// take opens a reservation and takes exactly n samples.
func (b *testLedger) take(t testingT, n int, budgets ...Budget) *Reservation {
	t.Helper()
	r := b.Reservation(budgets)
	wantGrant(t, r, n, n)
	return r
}

func (b *testLedger) spent(t testingT, budget Budget) int64 {
	t.Helper()
	spent, err := b.Spent(context.Background(), budget)
	noError(t, err)
	return spent[0]
}

func (b *testLedger) wantSpent(t testingT, budget Budget, want int64) {
	t.Helper()
	if got := b.spent(t, budget); got != want {
		t.Fatalf("%s has spent %d %v this %v, want %d", budget.Owner, got, budget.Unit, budget.Per, want)
	}
}

// wantGrant opens the reservation for n samples, and takes those that it grants.
func wantGrant(t testingT, r *Reservation, n, want int) {
	t.Helper()
	if got, err := r.Open(context.Background(), n); got != want || err != nil {
		t.Fatalf("Open(%d) = %d, %v; want %d", n, got, err, want)
	}
	noError(t, r.Take(context.Background(), want))
}

// attempt charges the tokens, and then takes n samples, or opens an unvoted call if n is 0.
func attempt(r *Reservation, n int, tokens int64) error {
	r.Charge(Cost{Tokens: tokens})
	if n > 0 {
		return r.Take(context.Background(), n)
	}
	_, err := r.Open(context.Background(), 0)
	return err
}

func wantSpentError(t testingT, err error) SpentError {
	t.Helper()
	spent, ok := errors.AsType[*SpentError](err)
	if !ok {
		t.Fatalf("got %v, want a SpentError", err)
	}
	return *spent
}

func wantRefusal(t testingT, r *Reservation, n int, tokens int64) SpentError {
	t.Helper()
	return wantSpentError(t, attempt(r, n, tokens))
}

func wantUnavailable(t testingT, r *Reservation, n int, tokens int64) (message string) {
	t.Helper()
	err := attempt(r, n, tokens)
	if !errors.Is(err, ErrStoreUnavailable) {
		t.Fatalf("got %v, want ErrStoreUnavailable", err)
	}
	return err.Error()
}

// wantRemaining settles the reservation.
func wantRemaining(t testingT, r *Reservation, want int64) {
	t.Helper()
	got, err := r.Settle(context.Background())
	if got == nil || err != nil {
		t.Fatalf("Settle() = %v, %v; want %d", got, err, want)
	}
	if *got != want {
		t.Fatalf("%d samples remain, want %d", *got, want)
	}
}

func wantDown(t testingT, b *testLedger, cause string) {
	t.Helper()
	if err := b.Ping(context.Background()); !errors.Is(err, ErrStoreUnavailable) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("Ping gave %v, want ErrStoreUnavailable with %q", err, cause)
	}
}

// awaitUp polls, because a client that has lost its server takes a while to find it again,
// and pending charges may be in the middle of an attempt that fails.
func awaitUp(t testingT, b *testLedger) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for now := range time.Tick(20 * time.Millisecond) {
		if err := b.Ping(context.Background()); err == nil || now.After(deadline) {
			noError(t, err)
			return
		}
	}
}

func trySettle(r *Reservation, unbilled int, tokens int64) error {
	r.Refund(unbilled)
	r.Charge(Cost{Tokens: tokens})
	_, err := r.Settle(context.Background())
	return err
}

func settle(t testingT, r *Reservation, unbilled int, tokens int64) {
	t.Helper()
	noError(t, trySettle(r, unbilled, tokens))
}

func noError(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}
