package budget

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/internal/redistest"
)

// Commit 261fce1 wrote testdata/v1, from the same five requests to each store.
// The embedded one was killed during a checkpoint, so its database and both of
// its journals each hold counts that the others lack.

func wantVersion1Counts(t *testing.T, b *testLedger) {
	t.Helper()
	for budget, want := range map[Budget]int64{
		samplesPer(Minute, "key:5f1c", 0):     4,
		tokensPer(Day, "key:5f1c", 0):         730,
		samplesPer(Hour, "tenant:billing", 0): 12,
		tokensPer(Month, "tenant:billing", 0): 5410,
		samplesPer(Day, "tenant:crashed", 0):  3,
		samplesPer(Month, "total", 0):         19,
	} {
		b.wantSpent(t, budget, want)
	}
	want := []string{"key:5f1c", "tenant:billing", "tenant:crashed", "total"}
	if got, err := b.Owners(t.Context(), "", 9); !slices.Equal(got, want) || err != nil {
		t.Errorf("Owners gave %q, %v", got, err)
	}
}

func TestAVersion1FileOpensWholeAndTakesDollars(t *testing.T) {
	b, folder := newTestLedger(nil), t.TempDir()
	noError(t, os.CopyFS(folder, os.DirFS("testdata/v1")))
	b.path = filepath.Join(folder, "budgets.db")
	b.reopen(t)
	wantVersion1Counts(t, b)

	usd := usdPer(Month, "total", MaxCount)
	r := b.take(t, 0, usd)
	r.Charge(Cost{NanoUSD: MaxCount - 1})
	settle(t, r, 0, 0)
	b.crashStore(t)
	b.reopen(t)
	wantVersion1Counts(t, b)
	b.wantSpent(t, usd, MaxCount-1)
	noError(t, b.store.Close())
}

func TestVersion1RedisKeysKeepCounting(t *testing.T) {
	t.Parallel()
	commands, err := os.ReadFile("testdata/v1/redis.txt")
	noError(t, err)
	for _, server := range []*redistest.Server{redistest.Start(t), redistest.StartCluster(t, 1)[0]} {
		for line := range strings.Lines(string(commands)) {
			set := strings.Fields(line)
			server.Do(set[0], set[1], set[2], set[3], set[4])
		}
		b := overRedisAt(t, server.URL)
		wantVersion1Counts(t, b)
		b.take(t, 2, samplesPer(Month, "total", 21))
		if got := server.Do("GET", "scproxy:v1:budget:samples:month:1956528000:total"); got != "21" {
			t.Errorf("the old key holds %s, want 21", got)
		}
	}
}

// Whichever journal is blocked, the other may have been saved and emptied by then.
func TestAnOpeningThatFailsHalfWayLosesNothing(t *testing.T) {
	for _, blocked := range []string{".journal0", ".journal1"} {
		b, folder := newTestLedger(nil), t.TempDir()
		noError(t, os.CopyFS(folder, os.DirFS("testdata/v1")))
		b.path = filepath.Join(folder, "budgets.db")
		journal, aside := b.path+blocked, filepath.Join(folder, "aside")
		noError(t, errors.Join(os.Rename(journal, aside), os.Mkdir(journal, 0o700)))
		wantOpenError(t, b.path, blocked)

		noError(t, errors.Join(os.Remove(journal), os.Rename(aside, journal)))
		b.reopen(t)
		wantVersion1Counts(t, b)
		noError(t, b.store.Close())
	}
}
