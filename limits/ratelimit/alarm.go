package ratelimit

import "time"

// An alarm is a reusable timer. It may fire just after stop, so fire must check what is due.
type alarm struct {
	fire  func()
	timer *time.Timer
	due   time.Time // zero while stopped
}

// setBy makes the alarm fire at the given time, unless it is set to fire sooner.
// An alarm that has fired must be stopped before it is set again.
func (a *alarm) setBy(due time.Time) {
	if !a.due.IsZero() && !due.Before(a.due) {
		return
	}
	a.due = due
	if a.timer == nil {
		a.timer = time.AfterFunc(time.Until(due), a.fire)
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
