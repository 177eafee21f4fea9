package budget

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// commitCounts bounds a transaction, which holds every page that it alters in memory.
	commitCounts = 2048

	metaBucket    = "meta"
	versionKey    = "version"
	generationKey = "generation" // of the first journal that the database does not hold
	windowsBucket = "windows"    // a bucket for each window, from owner to count
)

// database is the bbolt file that holds an embedded store's checkpoints.
type database struct {
	bolt   *bolt.DB
	file   *os.File     // the one that bolt has open
	length atomic.Int64 // of the file, as last seen
}

func (db *database) get(c counter) (spent int64, err error) {
	err = db.view(func(tx *bolt.Tx) error {
		if owners := ownersIn(tx, c.window); owners != nil {
			spent = int64(getNumber(owners, c.owner))
		}
		return nil
	})
	return spent, err
}

// fill adds to counts up to limit more of the window's owners that have the prefix.
func (db *database) fill(counts table, w window, prefix string, limit int) error {
	return db.view(func(tx *bolt.Tx) error {
		owners := ownersIn(tx, w)
		if owners == nil {
			return nil
		}
		cursor, start := owners.Cursor(), []byte(prefix)
		for owner, value := cursor.Seek(start); owner != nil && bytes.HasPrefix(owner, start) && limit > 0; owner, value = cursor.Next() {
			c := counter{string(owner), w}
			if _, ok := counts.get(c); !ok {
				counts.set(c, int64(binary.BigEndian.Uint64(value)))
				limit--
			}
		}
		return nil
	})
}

// save writes the counts, and then notes that journals before generation are no
// longer needed. If it is interrupted, replaying those journals restores the rest.
func (db *database) save(counts table, generation uint64) error {
	var pending []entry
	for w, owners := range counts {
		// In order, each transaction touches few pages.
		for _, owner := range slices.Sorted(maps.Keys(owners)) {
			pending = append(pending, entry{counter: counter{owner, w}, spent: owners[owner]})
			if len(pending) < commitCounts {
				continue
			}
			if err := db.update(func(tx *bolt.Tx) error { return putCounts(tx, pending) }); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	return db.update(func(tx *bolt.Tx) error {
		return errors.Join(putCounts(tx, pending), putNumber(tx.Bucket([]byte(metaBucket)), generationKey, generation))
	})
}

func putCounts(tx *bolt.Tx, entries []entry) error {
	for _, e := range entries {
		owners, err := tx.Bucket([]byte(windowsBucket)).CreateBucketIfNotExists(e.appendTo(nil))
		if err == nil {
			err = putNumber(owners, e.owner, uint64(e.spent))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expire drops the windows that are no longer needed. It writes only if there are any.
func (db *database) expire(now time.Time) error {
	var expired []window
	err := db.view(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte(windowsBucket)).ForEachBucket(func(name []byte) error {
			if w := decodeWindow(name); w.expiresIn(now) <= 0 {
				expired = append(expired, w)
			}
			return nil
		})
	})
	if err != nil || expired == nil {
		return err
	}
	return db.update(func(tx *bolt.Tx) (err error) {
		for _, w := range expired {
			err = errors.Join(err, tx.Bucket([]byte(windowsBucket)).DeleteBucket(w.appendTo(nil)))
		}
		return err
	})
}

func (db *database) view(read func(*bolt.Tx) error) error {
	return db.guard(func() error { return db.bolt.View(read) })
}

func (db *database) update(write func(*bolt.Tx) error) error {
	return db.guard(func() error { return db.bolt.Update(write) })
}

// guard refuses a transaction if something else has truncated the file. If bbolt
// read a header that is gone, it would never release its lock.
func (db *database) guard(transaction func() error) error {
	length := db.length.Load()
	info, err := db.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < length {
		return errTruncated
	}
	db.length.Store(info.Size())
	return recoverFaults(transaction)
}

// recoverFaults returns an error where bbolt panics or faults on a damaged page.
func recoverFaults(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return use()
}

func ownersIn(tx *bolt.Tx, w window) *bolt.Bucket {
	return tx.Bucket([]byte(windowsBucket)).Bucket(w.appendTo(nil))
}

// getNumber returns zero for a missing key.
func getNumber(b *bolt.Bucket, key string) uint64 {
	if value := b.Get([]byte(key)); value != nil {
		return binary.BigEndian.Uint64(value)
	}
	return 0
}

// putNumber deletes the key for a zero.
func putNumber(b *bolt.Bucket, key string, n uint64) error {
	if n == 0 {
		return b.Delete([]byte(key))
	}
	return b.Put([]byte(key), binary.BigEndian.AppendUint64(nil, n))
}
