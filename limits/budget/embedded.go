package budget

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	active   layer
	sealed   layer         // being checkpointed; its counts are nil between checkpoints
	progress chan struct{} // closed and replaced when a full journal may have room again
	failure  error         // why changes are refused, if they are
}

// layer is a journal and the counts that it holds.
type layer struct {
	journal *journal
	counts  table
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

// openEmbedded recovers the store, but leaves checkpoints to the caller.
func openEmbedded(path string, now func() time.Time) (*Embedded, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	db, generation, err := openDatabase(path)
	if err != nil {
		return nil, err
	}
	e := &Embedded{db: db, now: now, wake: make(chan struct{}, 1), stop: func() {}, progress: make(chan struct{})}
	e.close = sync.OnceValue(e.shutDown)
	if err := e.replay(path, generation); err != nil {
		return nil, errors.Join(err, e.closeJournals(), db.bolt.Close())
	}
	return e, nil
}

// replay moves whatever the journals hold into the database. There are two, which
// alternate: one is written to while the other is checkpointed.
func (e *Embedded) replay(path string, generation uint64) error {
	// The lock is on the file itself, so every link to it must find the same journals.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	counts := table{}
	for i, l := range []*layer{&e.active, &e.sealed} {
		g := generation + uint64(i)
		file, err := os.OpenFile(fmt.Sprintf("%s.journal%d", path, g%2), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		l.journal = &journal{file: file, generation: g}
		data, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		replayRecords(data, g, counts)
	}
	if err := e.db.save(counts, generation+2); err != nil {
		return err
	}
	e.active.journal.reset(generation + 2)
	e.sealed.journal.reset(generation + 3)
	e.active.counts = table{}
	return nil
}

// Close writes a last checkpoint, after which the database file alone holds every count.
func (e *Embedded) Close() error {
	return e.close()
}

func (e *Embedded) shutDown() error {
	e.stop()
	e.setFailure(errStoreClosed)
	// Two are needed if an earlier checkpoint failed: the first only repeats that one.
	unsaved := errors.Join(e.checkpoint(), e.checkpoint())
	err := errors.Join(unsaved, e.closeJournals())
	if err == nil {
		// Remove them while the database is still locked, before another process can own them.
		err = errors.Join(os.Remove(e.active.journal.file.Name()), os.Remove(e.sealed.journal.file.Name()))
	}
	return errors.Join(err, e.db.bolt.Close())
}

func (e *Embedded) closeJournals() (err error) {
	for _, j := range []*journal{e.active.journal, e.sealed.journal} {
		if j != nil {
			err = errors.Join(err, j.file.Close())
		}
	}
	return err
}

func (e *Embedded) ping(context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failure != nil {
		return e.failure
	}
	return errors.Join(e.active.journal.probe(), e.db.view(func(*bolt.Tx) error { return nil }))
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
	if err := e.active.journal.append(c.entries); err != nil {
		return err
	}
	for _, entry := range c.entries {
		if entry.spent != entry.before {
			e.active.counts.set(entry.counter, entry.spent)
		}
	}
	return nil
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
	for _, l := range []layer{e.sealed, e.active} {
		for _, w := range windows {
			for owner, spent := range l.counts[w] {
				if strings.HasPrefix(owner, prefix) {
					counts.set(counter{owner, w}, spent)
				}
			}
		}
	}
	return counts, e.failure
}
