package budget

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrStoreUnavailable is wrapped by the error of any call that its store could not serve.
var ErrStoreUnavailable = errors.New("the budget store is unavailable")

var errStoreClosed = errors.New("it has been closed")

// unavailable wraps a store's error, if there is one.
func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStoreUnavailable, cause)
}

// MaxCount is where a count stops growing: nine million dollars, in a [USD]
// budget. It is below 2^53, so Redis's scripts, which have only floats, count exactly.
const MaxCount = 9e15

func clamp(count int64) int64 { return min(max(count, 0), MaxCount) }

// batchCounters is roughly how many counters a bulk change takes to the store at once.
const batchCounters = 256

// Store holds a ledger's counts. It is a [*Memory], an [*Embedded] or a
// [*Redis], and is safe for concurrent use.
type Store interface {
	// apply makes the change atomically, with the effect of [change.decide].
	apply(ctx context.Context, c *change) error
	// owners lists those with the prefix that have a count in the windows. It may
	// repeat some, and may stop once it has limit different ones.
	owners(ctx context.Context, windows []window, prefix string, limit int) ([]string, error)
	// ping returns an error unless the store can be written to. It changes no count.
	ping(ctx context.Context) error
	// Close releases the store. Later calls fail with [ErrStoreUnavailable].
	Close() error
}

// change is one round trip to a store. It adds to counters, and then reserves
// as many of the wanted samples as their limits allow.
type change struct {
	now     time.Time
	entries []entry // each for a different counter
	admits  bool    // whether a call is waiting to start
	wanted  int64

	// The store sets these.
	granted int64
	id      chargeID // only if the change has a charge that may be applied without a reply
}

// entry is a change's part in one counter.
type entry struct {
	counter
	add       int64 // negative for a refund
	limit     int64 // no more samples are granted than fit under this
	hardLimit int64 // none are granted unless all that are wanted fit under this

	before int64 // set by a store that calls decide
	spent  int64 // set by every store
}

func (e entry) isCharge() bool { return e.add > 0 }

// find returns the counter's entry, or nil.
func (c *change) find(k counter) *entry {
	for i := range c.entries {
		if c.entries[i].counter == k {
			return &c.entries[i]
		}
	}
	return nil
}

// include returns the counter's entry, adding one without limits if need be.
func (c *change) include(k counter) *entry {
	if e := c.find(k); e != nil {
		return e
	}
	c.entries = append(c.entries, entry{counter: k, limit: MaxCount, hardLimit: MaxCount})
	return &c.entries[len(c.entries)-1]
}

// decide works out granted and each entry's spent from the counts before.
// redis.lua does the same inside Redis.
func (c *change) decide() {
	c.granted = c.wanted
	for i := range c.entries {
		e := &c.entries[i]
		e.spent = clamp(e.before + e.add)
		switch {
		case e.spent >= e.limit, e.unit == Samples && e.spent+c.wanted > e.hardLimit:
			c.granted = 0
		case e.unit == Samples:
			c.granted = min(c.granted, e.limit-e.spent)
		}
	}
	for i := range c.entries {
		if e := &c.entries[i]; e.unit == Samples {
			e.spent += c.granted
		}
	}
}
