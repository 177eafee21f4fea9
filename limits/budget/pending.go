package budget

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// maxPendingCharges bounds the charges kept, counted once for each counter. No
	// call starts during an outage, so only those already in flight add to them.
	maxPendingCharges = 100_000
	// flushInterval is the pause between retries, and the longest that a request waits for one.
	flushInterval = time.Second
)

var errStillFlushing = errors.New("earlier charges are still waiting for it")

// pendingCharges keeps the charges that a store failed to take, until it recovers.
// Refunds are not kept: a store that has lost the reservation would give away samples.
type pendingCharges struct {
	store    Store
	now      func() time.Time
	capacity int64 // for entries in queue
	ids      chargeIDs
	flushing singleflight.Group
	size     atomic.Int64 // entries in queue; written under mu

	mu       sync.Mutex
	queue    []*change
	retrying bool
}

// add queues the charges of a failed change.
func (p *pendingCharges) add(failed *change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var batch *change
	for _, e := range failed.entries {
		if !e.isCharge() || p.size.Load() >= p.capacity {
			continue
		}
		if batch == nil {
			batch = p.batchLocked(failed.id)
		}
		if batch.find(e.counter) == nil {
			p.size.Add(1)
		}
		queued := batch.include(e.counter)
		queued.add = clamp(queued.add + e.add)
	}
	if batch != nil && !p.retrying {
		p.retrying = true
		time.AfterFunc(flushInterval, p.retry)
	}
}

// batchLocked returns the change that charges with this id join. Only charges
// that were never sent, and so have no id, can be merged.
func (p *pendingCharges) batchLocked(id chargeID) *change {
	if len(p.queue) > 0 && id.isZero() {
		if last := p.queue[len(p.queue)-1]; last.id.isZero() && len(last.entries) < batchCounters {
			return last
		}
	}
	batch := &change{id: id}
	p.queue = append(p.queue, batch)
	return batch
}

// retry flushes without waiting for a request, so that other replicas see the charges.
func (p *pendingCharges) retry() {
	err := p.flush()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retrying = len(p.queue) > 0 && !errors.Is(err, errStoreClosed)
	if p.retrying {
		time.AfterFunc(flushInterval, p.retry)
	}
}

// flush applies any queued charges. Concurrent callers share one attempt.
func (p *pendingCharges) flush() error {
	if p.size.Load() == 0 {
		return nil
	}
	select {
	case result := <-p.flushing.DoChan("", func() (any, error) { return nil, p.drain() }):
		return result.Err
	case <-time.After(flushInterval):
		return errStillFlushing
	}
}

func (p *pendingCharges) drain() error {
	for c := p.oldest(); c != nil; c = p.oldest() {
		c.now = p.now()
		if err := p.store.apply(context.Background(), c); err != nil {
			return err
		}
		p.ids.release(c.id)
		p.mu.Lock()
		p.queue[0], p.queue = nil, p.queue[1:]
		p.size.Add(-int64(len(c.entries)))
		p.mu.Unlock()
	}
	return nil
}

// oldest returns the next change to send, or nil. It gives it an id, so no more charges join it.
func (p *pendingCharges) oldest() *change {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		return nil
	}
	c := p.queue[0]
	if c.id.isZero() {
		c.id = p.ids.next()
	}
	return c
}

// chargeID is an idempotency key: it makes a charge safe to resend after a lost
// reply. Redis keeps the last number of each series, and ignores any that is not
// higher. The local stores need none: when they fail, nothing has changed.
type chargeID struct {
	series string
	number int64
}

func (id chargeID) isZero() bool { return id.number == 0 }

// chargeIDs gives each series to one charge at a time, so Redis keeps only as
// many numbers as there were charges in flight at once.
type chargeIDs struct {
	mu   sync.Mutex
	idle []chargeID
}

func (ids *chargeIDs) next() chargeID {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if len(ids.idle) == 0 {
		return chargeID{series: rand.Text(), number: 1}
	}
	last := ids.idle[len(ids.idle)-1]
	ids.idle = ids.idle[:len(ids.idle)-1]
	return chargeID{series: last.series, number: last.number + 1}
}

// release frees the series of a charge that is known to have been applied.
func (ids *chargeIDs) release(used chargeID) {
	if used.isZero() {
		return
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	ids.idle = append(ids.idle, used)
}
