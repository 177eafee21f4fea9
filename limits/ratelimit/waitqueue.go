package ratelimit

import "time"

// placesPerFree is how many places a caller may hold for each one still free. Alone it gets
// four fifths of the queue, and several flooding callers settle at equal shares.
const placesPerFree = 4

// A waitQueue holds all the waiting tickets of one priority.
type waitQueue struct {
	update   updater
	ready    fairQueue // tickets whose targets may have room
	blocked  map[targetID]*blockedQueue
	len      int
	byCaller map[string]int
}

// A blockedQueue holds the tickets of a target that has no room. They return to the ready queue
// one at a time, so the cost of dispatching does not grow with their number.
// At all times, either one is being retried or the alarm is set.
type blockedQueue struct {
	tickets  fairQueue
	retrying *Ticket
	wake     alarm
}

// fullFor reports whether a queue of the given size has no place for the caller.
func (q *waitQueue) fullFor(caller string, size int) bool {
	return q.byCaller[caller]/placesPerFree >= size-q.len
}

func (q *waitQueue) add(t *Ticket) {
	q.len++
	q.byCaller[t.caller]++
	q.ready.pushBack(t)
}

// served notes that some of t's calls have started. Any others go next.
func (q *waitQueue) served(t *Ticket, now time.Time) {
	q.ready.pop(t)
	t.started = true
	if t.queued > 0 {
		q.ready.pushFront(t)
	} else {
		q.forget(t, now)
	}
}

// remove takes out a ticket that no longer waits, whether ready or blocked.
func (q *waitQueue) remove(t *Ticket, now time.Time) {
	t.queue.remove(t)
	q.forget(t, now)
}

func (q *waitQueue) forget(t *Ticket, now time.Time) {
	q.len--
	if q.byCaller[t.caller]--; q.byCaller[t.caller] == 0 {
		delete(q.byCaller, t.caller)
	}
	if b := q.blocked[t.target]; b != nil && b.retrying == t {
		b.retrying = nil
	}
	q.retry(t.target, now)
}

// wouldOvertake reports whether t would start before tickets that its target blocked earlier.
func (q *waitQueue) wouldOvertake(t *Ticket) bool {
	b := q.blocked[t.target]
	return b != nil && b.retrying != t && !t.started
}

// block moves a ready ticket to its target's queue. If wait is positive, the target may have
// room for it after that long.
func (q *waitQueue) block(t *Ticket, wait time.Duration, now time.Time) {
	target := t.target
	b := q.blocked[target]
	if b == nil {
		b = &blockedQueue{}
		b.wake.fire = func() { q.update(func(now time.Time) { q.retry(target, now) }) }
		q.blocked[target] = b
	}
	q.ready.remove(t)
	if b.retrying == t {
		b.retrying = nil
		b.tickets.unpop(t)
		if b.tickets.front(now) != t { // the ticket now ahead of it may need less room
			q.retry(target, now)
			return
		}
	} else {
		b.tickets.pushBack(t)
	}
	if wait > 0 {
		b.wake.setBy(now.Add(wait))
	}
}

// retry returns a target's next blocked ticket to the ready queue, to see whether it may go.
func (q *waitQueue) retry(target targetID, now time.Time) {
	b := q.blocked[target]
	if b == nil {
		return
	}
	b.wake.stop()
	if b.retrying != nil {
		return
	}
	if b.retrying = b.tickets.front(now); b.retrying == nil {
		delete(q.blocked, target)
		return
	}
	b.tickets.pop(b.retrying)
	q.ready.pushFront(b.retrying)
}
