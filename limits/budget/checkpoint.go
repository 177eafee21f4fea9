package budget

import (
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
	stop := make(chan struct{}) // unbuffered, so that stopping waits for a checkpoint in progress
	e.stop = sync.OnceFunc(func() { stop <- struct{}{} })
	go func() {
		for ticks := time.Tick(checkpointInterval); ; {
			select {
			case <-ticks:
			case <-e.wake:
			case <-stop:
				return
			}
			e.setFailure(e.checkpoint())
		}
	}()
}

// checkpoint moves a journal's counts into the database while changes go on in
// the other journal. After a failure, the next call tries the same counts again.
// Calls must not overlap.
func (e *Embedded) checkpoint() error {
	if e.seal() {
		if err := e.save(&e.sealed); err != nil {
			return err
		}
	}
	return e.db.expire(e.now())
}

// seal swaps the journals, unless the sealed one has yet to be saved. It reports whether there is anything to save.
func (e *Embedded) seal() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sealed.counts) == 0 && len(e.active.counts) > 0 {
		e.active, e.sealed = e.sealed, e.active
		select {
		case <-e.wake: // Drop any request for an early checkpoint, since this is one.
		default:
		}
		e.progress.Broadcast()
	}
	return len(e.sealed.counts) > 0
}

// save moves the older journal's counts into the database, and empties it to follow the other.
func (e *Embedded) save(j *journal) error {
	if err := e.db.save(j.counts, j.generation+1); err != nil {
		return err
	}
	_ = j.file.Truncate(0) // This only frees space: the old records fail the new generation's checksums.
	e.mu.Lock()
	defer e.mu.Unlock()
	j.generation, j.size, j.counts = j.generation+2, 0, table{}
	return nil
}

// setFailure refuses changes for the given reason, or allows them again if it is nil. A closed store stays closed.
func (e *Embedded) setFailure(failure error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !errors.Is(e.failure, errStoreClosed) {
		e.failure = failure
	}
	e.progress.Broadcast()
}

// awaitRoomLocked returns nil once a change may be made. It unlocks while it waits.
func (e *Embedded) awaitRoomLocked() error {
	for e.failure == nil && e.active.size >= checkpointBytes {
		select {
		case e.wake <- struct{}{}:
		default:
		}
		if e.active.size < maxJournalBytes {
			break
		}
		// The checkpoint clears this failure, if it ever ends.
		stall := time.AfterFunc(maxJournalWait, func() { e.setFailure(errDiskStalled) })
		e.progress.Wait()
		stall.Stop()
	}
	return e.failure
}
