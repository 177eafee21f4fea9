package budget

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/scproxy/scproxy/internal/redistest"
)

// voteOn does a vote's bookkeeping: it reserves five samples, returns two and charges tokens.
func voteOn(b *testing.B, l *Ledger, budgets []Budget) {
	r := l.Reservation(budgets)
	wantGrant(b, r, 5, 5)
	settle(b, r, 2, 100)
}

func largeBudgets() []Budget {
	return []Budget{samplesPer(Day, keyOwner(1), MaxCount), tokensPer(Month, keyOwner(1), MaxCount), samplesPer(Month, "total", MaxCount)}
}

// BenchmarkVote runs a vote's bookkeeping under three budgets.
func BenchmarkVote(b *testing.B) {
	for _, kind := range storeKinds() {
		b.Run(kind.name, func(b *testing.B) {
			store, budgets := kind.open(b).store, largeBudgets()
			if e, ok := store.(*Embedded); ok {
				e.now = time.Now
				e.startCheckpoints()
			}
			ledger := NewLedger(store)
			b.ReportAllocs()
			for b.Loop() {
				voteOn(b, ledger, budgets)
			}
		})
	}
}

func BenchmarkRedisRoundTrips(b *testing.B) {
	proxy := startRedisProxy(b, redistest.Start(b))
	ledger, budgets := overRedisAt(b, proxy.url).Ledger, largeBudgets()
	voteOn(b, ledger, budgets)
	proxy.replies.Store(0)
	for b.Loop() {
		voteOn(b, ledger, budgets)
	}
	b.ReportMetric(float64(proxy.replies.Load())/float64(b.N), "round-trips/op")
}

// BenchmarkMillionOwners reports the embedded store's greatest live heap and its
// file's size when a million owners vote once each. Run it with -benchtime 1x.
func BenchmarkMillionOwners(b *testing.B) {
	for _, c := range []struct {
		name     string
		unbilled int
	}{{"billed", 0}, {"rejected", 5}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				voteOnceEach(b, 1_000_000, c.unbilled)
			}
		})
	}
}

func voteOnceEach(b *testing.B, owners, unbilled int) {
	ledger := newTestLedger(nil)
	ledger.path = filepath.Join(b.TempDir(), "budgets.db")
	ledger.reopen(b)
	ledger.embedded().startCheckpoints()
	var peak uint64
	for i := range owners {
		settle(b, ledger.take(b, 5, samplesPer(Month, keyOwner(i), 5)), unbilled, 0)
		if i%10_000 == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapAlloc)
		}
	}
	for i := 0; i < owners; i += 997 {
		ledger.wantSpent(b, samplesPer(Month, keyOwner(i), 5), int64(5-unbilled))
	}
	noError(b, ledger.store.Close())
	b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
	b.ReportMetric(float64(fileSize(b, ledger.path))/1e6, "file-MB")
}
