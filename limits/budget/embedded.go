package budget

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Embedded is a store in local files, for one process at a time.
//
// Each change is appended to a journal before it takes effect, without a disk
// sync, so a process that is killed forgets nothing. Every five seconds the
// journal is checkpointed into a bbolt database, which is synced; a power cut
// can lose the changes since the last checkpoint finished. Only those recent
// changes are held in memory, however many owners there are.
type Embedded struct {
	db    *database
	now   func() time.Time
	wake  chan struct{} // asks for an early checkpoint
	stop  func()        // ends the background checkpoints and waits for them
	close func() error

	mu sync.Mutex
	// A counter's value is in the first of active, sealed and db that has it.
	active   journal
	sealed   journal   // being checkpointed, or else empty and next to be active
	progress sync.Cond // tells changes that a full journal may have room again
	failure  error     // why changes are refused, if they are
}

// OpenEmbedded opens the store in the file at path, creating it and its folder
// if need be. The journals lie beside it, as path.journal0 and path.journal1,
// until it is closed. A file that is empty or cut short is an error.
func OpenEmbedded(path string) (*Embedded, error) {
	e, err := openEmbedded(path, time.Now)
	if err != nil {
		return nil, fmt.Errorf("opening the budget store %s: %w", path, err)
	}
	e.startCheckpoints()
	return e, nil
}

// openEmbedded moves whatever the journals hold into the database, but leaves later checkpoints to the caller.
func openEmbedded(path string, now func() time.Time) (*Embedded, error) {
	db, generation, err := openDatabase(path)
	if err != nil {
		return nil, err
	}
	e := &Embedded{db: db, now: now, wake: make(chan struct{}, 1), stop: func() {}}
	e.progress.L, e.close = &e.mu, sync.OnceValue(e.shutDown)
	for i, j := range []*journal{&e.active, &e.sealed} {
		if err = j.open(path, generation+uint64(i)); err == nil {
			err = e.save(j)
		}
		if err != nil {
			_, _, _ = e.active.file.Close(), e.sealed.file.Close(), db.bolt.Close()
			return nil, err
		}
	}
	return e, nil
}

// Close writes a last checkpoint, after which the database file alone holds every count.
func (e *Embedded) Close() error {
	return e.close()
}

func (e *Embedded) shutDown() error {
	e.stop()
	e.setFailure(errStoreClosed)
	// Two are needed if an earlier checkpoint failed: the first only repeats that one.
	err := errors.Join(e.checkpoint(), e.checkpoint(), e.active.file.Close(), e.sealed.file.Close())
	if err == nil {
		// Remove them while the database is still locked, before another process can own them.
		err = errors.Join(os.Remove(e.active.file.Name()), os.Remove(e.sealed.file.Name()))
	}
	return errors.Join(err, e.db.bolt.Close())
}

func (e *Embedded) ping(context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failure != nil {
		return e.failure
	}
	return errors.Join(e.active.probe(), e.db.view(func(*bolt.Tx) error { return nil }))
}

func (e *Embedded) apply(_ context.Context, c *change) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.awaitRoomLocked(); err != nil {
		return err
	}
	for i := range c.entries {
		if c.entries[i].before, err = e.getLocked(c.entries[i].counter); err != nil {
			return err
		}
	}
	c.decide()
	return e.active.append(c.entries)
}

func (e *Embedded) getLocked(c counter) (int64, error) {
	if spent, ok := e.active.counts.get(c); ok {
		return spent, nil
	}
	if spent, ok := e.sealed.counts.get(c); ok {
		return spent, nil
	}
	return e.db.get(c)
}

func (e *Embedded) owners(_ context.Context, windows []window, prefix string, limit int) ([]string, error) {
	counts, err := e.recent(windows, prefix)
	for _, w := range windows {
		if err == nil {
			err = e.db.fill(counts, w, prefix, limit)
		}
	}
	if err != nil {
		return nil, err
	}
	return counts.owners(windows, prefix, limit), nil
}

// recent copies the matching counts that the database may not hold yet, zeros included.
func (e *Embedded) recent(windows []window, prefix string) (table, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	counts := table{}
	for _, unsaved := range []table{e.sealed.counts, e.active.counts} {
		for _, w := range windows {
			for owner, spent := range unsaved[w] {
				if strings.HasPrefix(owner, prefix) {
					counts.set(counter{owner, w}, spent)
				}
			}
		}
	}
	return counts, e.failure
}
