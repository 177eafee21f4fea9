package budget

import (
	"testing"
	"time"
)

func TestMemoryDropsReturnedAndExpiredCounts(t *testing.T) {
	b := overMemory(t)
	counts := b.store.(*Memory).counts
	kept := samplesPer(Minute, "kept", 5)
	b.take(t, 5, kept)
	for i := range 100 {
		settle(t, b.take(t, 5, samplesPer(Minute, keyOwner(i), 5)), 5, 0)
	}
	first := kept.counterAt(b.time()).window
	if len(counts[first]) != 1 {
		t.Errorf("%d owners are held, want 1", len(counts[first]))
	}
	b.advance(windowGrace + time.Minute)
	b.take(t, 1, kept)
	if counts[first] != nil {
		t.Error("the old window is still held")
	}
}

func TestAFullMemoryRefusesNewOwnersAndForgetsNobody(t *testing.T) {
	b := overMemory(t)
	b.store.(*Memory).maxOwners = 1
	first, second := tokensPer(Day, "first", 50), tokensPer(Day, "second", 50)
	running := b.take(t, 0, second)
	settle(t, b.take(t, 0, first), 0, 10)

	wantUnavailable(t, b.Reservation([]Budget{tokensPer(Day, "third", 50)}), 0, 0)
	settle(t, running, 0, 20)
	settle(t, b.take(t, 0, first), 0, 10)
	b.wantSpent(t, first, 20)
	b.wantSpent(t, second, 20)
}
