package ratelimit

import (
	"container/list"
	"time"
)

// A fairQueue orders tickets: those that have started first, then one from each caller in
// rotation. Operations take amortised constant time. The zero value is empty.
//
// A ticket is late once it has used half of the time that it may wait. It then yields to its
// caller's other tickets and to callers that are new to the rotation, which have more time left
// to finish. It never yields to a caller that has been served, so flooding gains nothing.
type fairQueue struct {
	len       int
	started   list.List // of *Ticket
	rotation  list.List // of *callerQueue, none empty
	newcomers list.List // of *callerQueue, those not yet served
	byCaller  map[string]*callerQueue
}

// A callerQueue holds one caller's tickets, oldest first.
type callerQueue struct {
	onTime, late      list.List // of *Ticket
	place, asNewcomer *list.Element
}

// front returns the ticket to serve next, or nil.
func (q *fairQueue) front(now time.Time) *Ticket {
	if e := q.started.Front(); e != nil {
		return e.Value.(*Ticket)
	}
	if q.len == 0 {
		return nil
	}
	next := q.rotation.Front().Value.(*callerQueue).front(now)
	for e := q.newcomers.Front(); next.late && e != nil; e = q.newcomers.Front() {
		if t := e.Value.(*callerQueue).front(now); !t.late {
			return t
		}
		q.newcomers.Remove(e)
	}
	return next
}

func (c *callerQueue) front(now time.Time) *Ticket {
	for e := c.onTime.Front(); e != nil; e = c.onTime.Front() {
		t := e.Value.(*Ticket)
		if t.lateAt.IsZero() || !now.After(t.lateAt) {
			return t
		}
		c.onTime.Remove(e)
		t.late, t.place = true, c.late.PushBack(t)
	}
	return c.late.Front().Value.(*Ticket)
}

func (q *fairQueue) pushBack(t *Ticket) {
	q.len++
	t.queue, t.place = q, q.listFor(t).PushBack(t)
}

// pushFront adds t ahead of the others in its list. Its caller's place in the rotation stays.
func (q *fairQueue) pushFront(t *Ticket) {
	q.len++
	t.queue, t.place = q, q.listFor(t).PushFront(t)
}

func (q *fairQueue) remove(t *Ticket) {
	q.len--
	q.listFor(t).Remove(t.place)
	t.queue, t.place = nil, nil
	if c := q.byCaller[t.caller]; c != nil && c.onTime.Len()+c.late.Len() == 0 {
		q.rotation.Remove(c.place)
		q.newcomers.Remove(c.asNewcomer)
		delete(q.byCaller, t.caller)
	}
}

// pop removes t to serve it, which sends its caller to the back of the rotation.
func (q *fairQueue) pop(t *Ticket) {
	if c := q.byCaller[t.caller]; !t.started {
		q.rotation.MoveToBack(c.place)
		q.newcomers.Remove(c.asNewcomer)
	}
	q.remove(t)
}

// unpop undoes pop, because t could not be served after all.
func (q *fairQueue) unpop(t *Ticket) {
	q.pushFront(t)
	if !t.started {
		q.rotation.MoveToFront(q.byCaller[t.caller].place)
	}
}

func (q *fairQueue) listFor(t *Ticket) *list.List {
	if t.started {
		return &q.started
	}
	c := q.byCaller[t.caller]
	if c == nil {
		if q.byCaller == nil {
			q.byCaller = map[string]*callerQueue{}
		}
		c = &callerQueue{}
		c.place, c.asNewcomer = q.rotation.PushBack(c), q.newcomers.PushBack(c)
		q.byCaller[t.caller] = c
	}
	if t.late {
		return &c.late
	}
	return &c.onTime
}
