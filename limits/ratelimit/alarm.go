package ratelimit

import "time"

// An alarm is a reusable timer. It may ring just after stop, so ring must check what is due.
type alarm struct {
	ring  func()
	timer *time.Timer
	due   time.Time // zero while stopped
}

// setBy makes the alarm ring at the given time, unless it is set to ring sooner.
// An alarm that has rung must be stopped before it is set again.
func (a *alarm) setBy(due time.Time) {
	if !a.due.IsZero() && !due.Before(a.due) {
		return
	}
	a.due = due
	if a.timer == nil {
		a.timer = time.AfterFunc(time.Until(due), a.ring)
	} else {
		a.timer.Reset(time.Until(due))
	}
}

func (a *alarm) stop() {
	if !a.due.IsZero() {
		a.due = time.Time{}
		a.timer.Stop()
	}
}
