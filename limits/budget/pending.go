package budget

import (
	"context"
	"errors"
	"slices"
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
	timer    *time.Timer
	flushing singleflight.Group
	size     atomic.Int64 // entries in queue; written under mu

	mu    sync.Mutex
	queue []*change // the first belongs to drain, which may be sending it
}

// add queues the charges of a failed change.
func (p *pendingCharges) add(failed *change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(failed.entries, entry.isCharge) || p.size.Load() >= p.capacity {
		return
	}
	batch := p.batchLocked(failed.id)
	before := len(batch.entries)
	for _, e := range failed.entries {
		if e.isCharge() {
			queued := batch.include(e.counter)
			queued.add = clamp(queued.add + e.add)
		}
	}
	p.size.Add(int64(len(batch.entries) - before))
	p.timer.Reset(flushInterval)
}

// batchLocked returns the change that charges with this id join. Those with an
// id may have been applied already, so they are never merged with others.
func (p *pendingCharges) batchLocked(id chargeID) *change {
	if len(p.queue) > 1 && id.isZero() {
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
	if err := p.flush(); p.size.Load() > 0 && !errors.Is(err, errStoreClosed) {
		p.timer.Reset(flushInterval)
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
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) > 0 {
		c := p.queue[0]
		c.now = p.now()
		p.mu.Unlock()
		err := p.store.apply(context.Background(), c)
		p.mu.Lock()
		if err != nil {
			return err
		}
		p.queue[0], p.queue = nil, p.queue[1:]
		p.size.Add(-int64(len(c.entries)))
	}
	return nil
}
