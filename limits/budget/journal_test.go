package budget

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"
)

func journalEntries(spent int64) []entry {
	return []entry{
		{counter: samplesPer(Day, "a", 0).counterAt(newYearsEve()), spent: spent},
		{counter: tokensPer(Month, "total", 0).counterAt(newYearsEve()), spent: 10 * spent},
	}
}

func tableOf(entries []entry) table {
	counts := table{}
	for _, e := range entries {
		counts.set(e.counter, e.spent)
	}
	return counts
}

func wantReplay(t *testing.T, data []byte, generation uint64, want []entry) {
	t.Helper()
	if got := replay(data, generation); !reflect.DeepEqual(got, tableOf(want)) {
		t.Fatalf("replaying %x gave %v, want %v", data, got, want)
	}
}

func TestReplayStopsAtADamagedRecord(t *testing.T) {
	first := encodeRecord(nil, 7, journalEntries(1))
	both := slices.Concat(first, encodeRecord(nil, 7, journalEntries(2)))
	wantReplay(t, both, 7, journalEntries(2))
	wantReplay(t, both, 9, nil)
	wantReplay(t, slices.Concat(both, make([]byte, 4096)), 7, journalEntries(2))
	for i := len(first); i < len(both); i++ {
		wantReplay(t, both[:i], 7, journalEntries(1))
		flipped := slices.Clone(both)
		flipped[i] ^= 0x10
		wantReplay(t, flipped, 7, journalEntries(1))
	}
}

func FuzzJournal(f *testing.F) {
	record := encodeRecord(nil, 1, journalEntries(3))
	f.Add(record)
	f.Add(record[recordHeaderBytes:])
	f.Fuzz(func(t *testing.T, data []byte) {
		// The data is tried as a file, and as the counts of a record whose checksum is right.
		framed := append(binary.BigEndian.AppendUint32(make([]byte, 4), uint32(len(data))), data...)
		binary.BigEndian.PutUint32(framed, checksum(framed, 1))
		counts := replay(slices.Concat(framed, data), 1)

		var entries []entry
		for w, owners := range counts {
			for owner, spent := range owners {
				if (Budget{Owner: owner}).Validate() != nil || spent < 0 || spent > MaxCount {
					t.Fatalf("replay gave %q a count of %d", owner, spent)
				}
				entries = append(entries, entry{counter: counter{owner, w}, before: -1, spent: spent})
			}
		}
		wantReplay(t, encodeRecord(nil, 2, entries), 2, entries)
	})
}
