package ratelimit

import "time"

// backgroundRecheck is how often a background ticket looks whether live ones still wait for its target.
const backgroundRecheck = 250 * time.Millisecond

// dispatch starts every call that may start. It runs after each change.
func (l *Limiter) dispatch(now time.Time) {
	l.wake.stop()
	if l.serve(&l.queues[live], now) {
		l.serve(&l.queues[background], now)
	}
	l.shared.scheduleReport(now)
}

// serve starts calls from the front of q, and reports whether it reached the end.
//
// A ticket whose target has no room is set aside, so that it delays no other target. If the
// upstream as a whole has no room, everyone waits behind the ticket, so a large one cannot starve.
func (l *Limiter) serve(q *waitQueue, now time.Time) bool {
	for t := q.ready.front(now); t != nil; t = q.ready.front(now) {
		if l.local.neverFits(t) {
			l.refuse(t, now)
			continue
		}
		n, wait := l.targetRoom(t, now)
		if n == 0 || q.wouldOvertake(t) {
			q.block(t, wait, now)
			continue
		}
		if n, wait = l.localRoom(t, n, now); n > 0 {
			if leased := l.shared.room(t, n, now); leased > 0 {
				l.grant(t, leased, now)
				continue
			}
			wait = l.shared.ask(t, n, q.ready.len-1, now)
		}
		if wait > 0 { // otherwise the end of a call, or Redis's reply, dispatches
			l.wake.setBy(now.Add(wait))
		}
		return false
	}
	return true
}

// startNow starts all of a new ticket's calls without queueing it, if there is room.
func (l *Limiter) startNow(t *Ticket, now time.Time) bool {
	n, _ := l.targetRoom(t, now)
	if n < t.queued || l.local.neverFits(t) {
		return false
	}
	if n, _ = l.localRoom(t, n, now); n < t.queued || l.shared.room(t, n, now) < n {
		return false
	}
	l.take(t, n, now)
	l.shared.scheduleReport(now)
	return true
}

// targetRoom returns how many of t's calls its target allows now, or else how long to wait.
func (l *Limiter) targetRoom(t *Ticket, now time.Time) (int, time.Duration) {
	if t.priority == background && l.queues[live].blocked[t.target] != nil {
		return 0, backgroundRecheck
	}
	return l.targets.room(t, now)
}

// localRoom sets the tokens to charge t's calls, and returns how many of n the configured rates allow on this replica.
func (l *Limiter) localRoom(t *Ticket, n int, now time.Time) (int, time.Duration) {
	// The amount must not change while a call or a lease that was charged it has yet to be corrected.
	if t.inFlight == 0 && !l.shared.askedFor(t) {
		t.tokensEach = l.local.tokensToCharge(t.estimate)
	}
	return l.local.room(t, n, now)
}

// grant lets n calls of a queued ticket go. Any others are next in the queue.
func (l *Limiter) grant(t *Ticket, n int, now time.Time) {
	l.take(t, n, now)
	t.cancelExpiry()
	l.queues[t.priority].served(t, now)
	for range n {
		t.ready <- struct{}{}
	}
}

// refuse ends the wait of a ticket that has not started.
func (l *Limiter) refuse(t *Ticket, now time.Time) {
	t.refused = true
	t.cancelExpiry()
	l.queues[t.priority].remove(t, now)
	close(t.ready)
}

// take charges n of t's calls to every limit.
func (l *Limiter) take(t *Ticket, n int, now time.Time) {
	cost := usage{n, n * t.tokensEach}
	l.local.start(t.priority, cost, now)
	l.shared.start(t.priority, cost)
	l.targets.start(t, n, now)
	t.queued -= n
	t.inFlight += n
}

// release ends one of t's calls, and corrects what it was charged.
func (l *Limiter) release(t *Ticket, f Feedback, now time.Time) {
	if t.inFlight == 0 {
		panic("ratelimit: a Ticket ended more calls than it started")
	}
	t.inFlight--
	l.shared.end(t.priority, l.local.end(t, f, now))
	l.targets.end(t, f, now)
	for p := range l.queues {
		l.queues[p].retry(t.target, now)
	}
}
