package payload

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

// check compares the result of a claim, and the total after it.
func check(t *testing.T, m *Memory, got, want error, held int64) {
	t.Helper()
	if !errors.Is(got, want) || m.Held() != held {
		t.Fatalf("got %v with %d held, want %v with %d", got, m.Held(), want, held)
	}
}

func memoryOf(limit int64) *Memory {
	m := new(Memory)
	m.SetLimit(limit)
	return m
}

func TestHalfOfMemoryIsKeptForWorkUnderWay(t *testing.T) {
	m := memoryOf(100)
	a, b, c := m.NewClaim("a"), m.NewClaim("b"), m.NewClaim("c")
	check(t, m, a.AdmitVote(25), nil, 25)
	check(t, m, b.AdmitVote(25), nil, 50)
	check(t, m, c.AdmitVote(1), ErrNoMemory, 50)
	check(t, m, a.AdmitBody(25), nil, 75)
	check(t, m, a.AdmitBody(1), ErrNoMemory, 75)
	check(t, m, a.Grow(25), nil, 100)
	check(t, m, b.Grow(1), ErrNoMemory, 100)
	a.ShrinkTo(10)
	check(t, m, c.AdmitVote(1), nil, 36)
	a.Release()
	a.Release()
	check(t, m, a.Grow(10), nil, 26) // after its release, a claim would never give it back
}

func TestOneCallerLeavesAQuarterForTheRest(t *testing.T) {
	m := memoryOf(100)
	heavy := m.NewClaim("heavy")
	check(t, m, heavy.AdmitVote(50), nil, 50)
	check(t, m, m.NewClaim("heavy").AdmitVote(1), ErrNoMemory, 50)
	check(t, m, heavy.Grow(25), nil, 75)
	check(t, m, heavy.Grow(1), ErrNoMemory, 75)
	check(t, m, m.NewClaim("light").AdmitVote(25), nil, 100)
}

func TestBackgroundWorkNeverKeepsARequestOut(t *testing.T) {
	m := memoryOf(80)
	live := m.NewClaim("a")
	shadow := live.Background()
	check(t, m, shadow.Grow(10), nil, 10)
	check(t, m, shadow.Grow(1), ErrNoMemory, 10)
	check(t, m, live.AdmitVote(40), nil, 50)
	shadow.Release()
	check(t, m, live.Background().AdmitVote(1), ErrNoMemory, 40)
}

func TestConcurrentClaimsFillTheBoundExactly(t *testing.T) {
	m := memoryOf(1000)
	claims := []*Claim{m.NewClaim("a"), m.NewClaim("b")}
	var granted atomic.Int64
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for claims[i%2].Grow(1) == nil {
				granted.Add(1)
			}
		})
	}
	group.Wait()
	claims[0].Release()
	claims[1].Release()
	if granted.Load() != 1000 || m.Held() != 0 || len(m.byCaller) != 0 {
		t.Errorf("granted %d, and %d still held by %v", granted.Load(), m.Held(), m.byCaller)
	}
}
