package budget

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	checkpointInterval = 5 * time.Second
	// checkpointBytes is the size of journal that prompts an early checkpoint.
	checkpointBytes = 2 << 20
	// maxJournalBytes is the size at which changes wait for a checkpoint. It bounds memory too.
	maxJournalBytes = 8 << 20
	// maxJournalWait is how long they wait before the disk is taken to have hung.
	maxJournalWait = 10 * time.Second
)

var errDiskStalled = errors.New("the disk is not keeping up")

func (e *Embedded) startCheckpoints() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		ticks := time.Tick(checkpointInterval)
		for {
			select {
			case <-ticks:
			case <-e.wake:
			case <-ctx.Done():
				return
			}
			e.setFailure(e.checkpoint())
		}
	})
	e.stop = func() {
		cancel()
		running.Wait()
	}
}

// checkpoint moves a journal's counts into the database while changes go on in
// the other journal. After a failure, the next call tries the same counts again.
// Calls must not overlap.
func (e *Embedded) checkpoint() error {
	if sealed := e.seal(); sealed.counts != nil {
		if err := e.db.save(sealed.counts, sealed.journal.generation+1); err != nil {
			return err
		}
		sealed.journal.reset(sealed.journal.generation + 2)
		e.mu.Lock()
		e.sealed.counts = nil
		e.mu.Unlock()
	}
	return e.db.expire(e.now())
}

// seal returns the layer to checkpoint, which has no counts if nothing changed.
func (e *Embedded) seal() layer {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sealed.counts == nil && len(e.active.counts) > 0 {
		e.active, e.sealed = e.sealed, e.active
		e.active.counts = table{}
		select {
		case <-e.wake: // Drop any request for an early checkpoint, since this is one.
		default:
		}
		e.wakeWaitersLocked()
	}
	return e.sealed
}

// setFailure refuses changes for the given reason, or allows them again if it is nil.
func (e *Embedded) setFailure(failure error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = failure
	e.wakeWaitersLocked()
}

func (e *Embedded) wakeWaitersLocked() {
	close(e.progress)
	e.progress = make(chan struct{})
}

// awaitRoomLocked returns nil once a change may be made. It unlocks while it waits.
func (e *Embedded) awaitRoomLocked() error {
	for e.failure == nil && e.active.journal.size >= checkpointBytes {
		select {
		case e.wake <- struct{}{}:
		default:
		}
		if e.active.journal.size < maxJournalBytes {
			break
		}
		progress := e.progress
		e.mu.Unlock()
		select {
		case <-progress:
		case <-time.After(maxJournalWait):
		}
		e.mu.Lock()
		if e.progress == progress {
			e.failure = errDiskStalled // The checkpoint clears it, if it ever ends.
		}
	}
	return e.failure
}
