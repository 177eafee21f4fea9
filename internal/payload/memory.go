// Package payload reads HTTP bodies into memory, within a limit for each body
// and a bound on all of them together.
package payload

import (
	"errors"
	"sync"
)

// ErrNoMemory means that the bound on held bytes has been reached.
var ErrNoMemory = errors.New("the proxy is holding as much memory as vote.max_memory_mb allows")

// Memory bounds the bytes that requests hold between them. It is safe for
// concurrent use, and its zero value admits nothing.
//
//   - New votes may fill half, and the bodies of other requests three quarters.
//     The rest is for the replies to votes under way, which have been paid for.
//   - One caller may hold three quarters, and at most a quarter of that counts
//     against other callers' new requests. So no caller can lock the others out.
//   - Background work may hold an eighth, which never counts against new requests.
type Memory struct {
	mu          sync.Mutex
	limit, held int64
	background  int64
	byCaller    map[string]int64
}

// SetLimit changes the bound.
func (m *Memory) SetLimit(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = bytes
}

// Held returns the bytes now claimed.
func (m *Memory) Held() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.held
}

// NewClaim starts a claim for one of a caller's requests.
func (m *Memory) NewClaim(caller string) *Claim { return &Claim{memory: m, caller: caller} }

// admitsLocked reports whether there is room for more new work of the caller's,
// within so many quarters of the bound.
func (m *Memory) admitsLocked(caller string, bytes, quarters int64) bool {
	live, room := m.held-m.background+bytes, m.limit/4*quarters
	if live <= room {
		return true
	}
	var largest int64
	for other, held := range m.byCaller {
		if other != caller {
			largest = max(largest, held)
		}
	}
	return live-max(largest-m.limit/4, 0) <= room
}

// A Claim is one request's part of a Memory. It is safe for concurrent use.
type Claim struct {
	memory     *Memory
	caller     string
	background bool

	// These are under memory.mu.
	held     int64
	released bool
}

// Background starts a separate claim on the same memory, for work that no client waits for.
func (c *Claim) Background() *Claim { return &Claim{memory: c.memory, background: true} }

// AdmitVote claims bytes for a vote that has not begun.
func (c *Claim) AdmitVote(bytes int) error { return c.take(int64(bytes), 2) }

// AdmitBody claims bytes for a request's body.
func (c *Claim) AdmitBody(bytes int) error { return c.take(int64(bytes), 3) }

// Grow claims bytes for work under way. A negative number gives them back, and never fails.
func (c *Claim) Grow(bytes int) error { return c.take(int64(bytes), 4) }

func (c *Claim) take(bytes, quarters int64) error {
	m := c.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	var fits bool
	if c.background {
		fits = m.background+bytes <= m.limit/8 && m.held+bytes <= m.limit/2
	} else {
		fits = m.held+bytes <= m.limit && m.byCaller[c.caller]+bytes <= m.limit/4*3 && m.admitsLocked(c.caller, bytes, quarters)
	}
	if !fits && bytes > 0 {
		return ErrNoMemory
	}
	if !c.released { // nothing would give these bytes back
		c.addLocked(max(bytes, -c.held))
	}
	return nil
}

// Held returns the bytes now claimed.
func (c *Claim) Held() int {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	return int(c.held)
}

// ShrinkTo gives back all but so many bytes.
func (c *Claim) ShrinkTo(bytes int) {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	c.addLocked(min(int64(bytes)-c.held, 0))
}

// Release gives back everything. Later claims are checked against the bound, but not counted.
func (c *Claim) Release() {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	c.addLocked(-c.held)
	c.released = true
}

func (c *Claim) addLocked(bytes int64) {
	m := c.memory
	c.held, m.held = c.held+bytes, m.held+bytes
	switch total := m.byCaller[c.caller] + bytes; {
	case c.background:
		m.background += bytes
	case total == 0:
		delete(m.byCaller, c.caller)
	case m.byCaller == nil:
		m.byCaller = map[string]int64{c.caller: total}
	default:
		m.byCaller[c.caller] = total
	}
}
