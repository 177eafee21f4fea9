package budget

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// formatVersion covers the database and its journals.
	formatVersion = 1
	// minFileBytes is the size of a new bbolt file with the smallest pages.
	minFileBytes = 4 * 4096
	lockTimeout  = 250 * time.Millisecond
)

var (
	errNotAStore = errors.New("the file is not a budget store")
	errTruncated = errors.New("the file is empty, cut short or not a budget store: " +
		"if it was one, restore it from a backup, or delete it to start every budget from zero")
	errInUse = errors.New("another process, such as a running server, is using it: " +
		"stop that one, share the budgets through Redis (store.url), or count separate budgets in another file (store.path)")
)

// openDatabase locks the file, and returns it with the generation of the first journal to replay.
func openDatabase(path string) (db *database, generation uint64, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, 0, err
	}
	if err := createDatabase(path); err != nil {
		return nil, 0, err
	}
	if err := checkLength(path); err != nil {
		return nil, 0, err
	}
	if db, err = openBolt(path, false); err != nil {
		return nil, 0, err
	}
	err = db.update(func(tx *bolt.Tx) (err error) {
		generation, err = prepare(tx)
		return err
	})
	if err != nil {
		_ = db.bolt.Close()
	}
	return db, generation, err
}

// createDatabase makes the file if there is none. It gets its name only once it
// is complete, so a crash here leaves nothing that looks like a truncated store.
func createDatabase(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		return createDatabase(target)
	}
	draft := fmt.Sprintf("%s.new%08x", path, rand.Uint32())
	defer os.Remove(draft)
	db, err := openBolt(draft, false)
	if err != nil {
		return err
	}
	if err := db.bolt.Close(); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces the file of a process that got here first.
	if err := os.Link(draft, path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(draft, path) // Some volumes have no hard links.
}

// checkLength refuses a file that lacks pages. bbolt would take an empty one for
// new, and crash on others. Opened read-only, it reads only the header.
func checkLength(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() < minFileBytes {
		return errTruncated
	}
	db, err := openBolt(path, true)
	if err != nil {
		return err
	}
	defer db.bolt.Close()
	return db.view(func(tx *bolt.Tx) error {
		if tx.Size() > db.length.Load() {
			return errTruncated
		}
		return nil
	})
}

func openBolt(path string, readOnly bool) (*database, error) {
	db := &database{}
	options := &bolt.Options{Timeout: lockTimeout, FreelistType: bolt.FreelistMapType, ReadOnly: readOnly}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		db.file, err = os.OpenFile(name, flag, mode)
		return db.file, err
	}
	err := recoverFaults(func() (err error) {
		db.bolt, err = bolt.Open(path, 0o600, options)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errInUse
	case errors.Is(err, bolterrors.ErrInvalid):
		return nil, errNotAStore
	}
	return db, err
}

// prepare sets up a new file, or checks the format of an old one.
func prepare(tx *bolt.Tx) (generation uint64, err error) {
	if first, _ := tx.Cursor().First(); first == nil {
		return createBuckets(tx)
	}
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return 0, errNotAStore
	}
	switch version := getNumber(meta, versionKey); {
	case version == 0:
		return 0, errNotAStore
	case version > formatVersion:
		return 0, fmt.Errorf("a newer release wrote it, in format %d; this one reads format %d", version, formatVersion)
	}
	return getNumber(meta, generationKey), nil
}

func createBuckets(tx *bolt.Tx) (generation uint64, err error) {
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return 0, err
	}
	_, err = tx.CreateBucket([]byte(windowsBucket))
	generation = uint64(rand.Uint32()) // Journals left by a deleted database must not match.
	return generation, errors.Join(err, putNumber(meta, versionKey, formatVersion), putNumber(meta, generationKey, generation))
}
