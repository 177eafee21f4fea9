package budget

import (
	"context"
	"fmt"
	"maps"
	"sync"
)

// maxMemoryOwners bounds the owners in one window of a [Memory].
const maxMemoryOwners = 1 << 20

// Memory is a store that lasts as long as its process.
//
// It never forgets spending to make room, so past about a million owners in one
// window, new ones get [ErrStoreUnavailable]. [Embedded] has no such limit.
type Memory struct {
	mu        sync.Mutex
	counts    table // nil once closed
	maxOwners int
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{counts: table{}, maxOwners: maxMemoryOwners}
}

// Close forgets every count.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts = nil
	return nil
}

func (m *Memory) apply(_ context.Context, c *change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counts == nil {
		return errStoreClosed
	}
	maps.DeleteFunc(m.counts, func(w window, _ map[string]int64) bool { return w.expiresIn(c.now) <= 0 })
	for i := range c.entries {
		e := &c.entries[i]
		e.before, _ = m.counts.get(e.counter)
		// Only a call that has yet to start is refused. A charge for one that has run is always taken.
		if e.before == 0 && len(m.counts[e.window]) >= m.maxOwners && c.admits {
			return fmt.Errorf("the memory store is full, with %d owners this %v", m.maxOwners, e.per)
		}
	}
	c.decide()
	for _, e := range c.entries {
		if e.spent == 0 {
			delete(m.counts[e.window], e.owner)
		} else {
			m.counts.set(e.counter, e.spent)
		}
	}
	return nil
}

func (m *Memory) ping(ctx context.Context) error { return m.apply(ctx, &change{}) }

func (m *Memory) owners(_ context.Context, windows []window, prefix string, limit int) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counts == nil {
		return nil, errStoreClosed
	}
	return m.counts.owners(windows, prefix, limit), nil
}
