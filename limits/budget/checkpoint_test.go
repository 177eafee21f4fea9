package budget

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
)

// savedCounts returns how many windows and counters the database holds.
func savedCounts(t *testing.T, e *Embedded) (windows, counters int) {
	t.Helper()
	noError(t, e.db.view(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte(windowsBucket)).ForEachBucket(func(name []byte) error {
			windows++
			counters += ownersIn(tx, decodeWindow(name)).Stats().KeyN
			return nil
		})
	}))
	return windows, counters
}

func fileSize(t testing.TB, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	noError(t, err)
	return info.Size()
}

func TestCheckpointsSaveAndExpireByThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := overEmbedded(t)
		e := b.embedded()
		e.startCheckpoints()
		wantSaved := func(want int) {
			t.Helper()
			time.Sleep(checkpointInterval)
			synctest.Wait()
			if windows, _ := savedCounts(t, e); windows != want {
				t.Fatalf("the database holds %d windows, want %d", windows, want)
			}
		}
		b.advance(time.Minute)
		b.take(t, 1, samplesPer(Minute, "a", 9), samplesPer(Day, "a", 9))
		wantSaved(2)
		if size := fileSize(t, b.path+".journal0") + fileSize(t, b.path+".journal1"); size != 0 {
			t.Errorf("the journals still hold %d bytes", size)
		}
		b.advance(windowGrace + time.Minute)
		wantSaved(1)

		idle := e.db.bolt.Stats()
		wantSaved(1)
		if now := e.db.bolt.Stats(); now.TxStats.GetWrite() != idle.TxStats.GetWrite() {
			t.Error("an idle store wrote to disk")
		}
	})
}

func TestReturnedSamplesLeaveNothingOnDisk(t *testing.T) {
	b := overEmbedded(t)
	e := b.embedded()
	for i := range 20_000 {
		r := b.take(t, 5, samplesPer(Day, keyOwner(i), 5))
		if i%2500 == 0 {
			noError(t, e.checkpoint()) // It catches this reservation in flight.
		}
		settle(t, r, 5, 0)
	}
	noError(t, e.checkpoint())
	if _, counters := savedCounts(t, e); counters != 0 || len(e.active.counts)+len(e.sealed.counts) != 0 {
		t.Errorf("%d counters are on disk, and %v in memory", counters, e.active.counts)
	}
	if size := fileSize(t, b.path); size > int64(32*os.Getpagesize()) {
		t.Errorf("the database has grown to %d bytes", size)
	}
}

func TestAFailedCheckpointRefusesChangesUntilOneSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := overEmbedded(t)
		e := b.embedded()
		setDiskSize := func(bytes int) {
			noError(t, e.db.update(func(*bolt.Tx) error { e.db.bolt.MaxSize = bytes; return nil }))
		}
		setDiskSize(1 << 20)
		for i := range 1000 {
			b.take(t, 1, samplesPer(Day, longOwner(i), 1))
		}
		e.startCheckpoints()
		time.Sleep(2 * checkpointInterval)
		synctest.Wait()
		wantUnavailable(t, b.Reservation([]Budget{samplesPer(Day, "a", 1)}), 1, 0)

		setDiskSize(0)
		time.Sleep(checkpointInterval)
		synctest.Wait()
		b.take(t, 1, samplesPer(Day, "a", 1))
		if _, counters := savedCounts(t, e); counters != 1000 {
			t.Errorf("%d counters were saved, want 1000", counters)
		}
	})
}

func longOwner(i int) string { return keyOwner(i) + strings.Repeat("x", 900) }

func TestAFullJournalWaitsForACheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := overEmbedded(t)
		e := b.embedded()
		owners := 0
		next := func() []Budget { owners++; return []Budget{samplesPer(Day, longOwner(owners), 1)} }
		for e.active.size < maxJournalBytes {
			b.take(t, 1, next()...)
		}
		if got := wantUnavailable(t, b.Reservation(next()), 1, 0); !strings.Contains(got, "not keeping up") {
			t.Fatalf("with no checkpoints running, got %s", got)
		}

		e.setFailure(nil)
		e.startCheckpoints()
		b.take(t, 1, next()...)
		synctest.Wait()
		if _, counters := savedCounts(t, e); counters != owners-2 {
			t.Errorf("%d counters were saved, want %d", counters, owners-2)
		}
	})
}
