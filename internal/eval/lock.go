package eval

import (
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lock keeps a second run out of the folder, where both would pay for the same
// samples. It holds an empty database open for the sake of bbolt's portable file
// lock, which ends with its process.
func (f folder) lock() (unlock func(), err error) {
	db, err := bolt.Open(f.path(lockFile), fileMode, &bolt.Options{Timeout: time.Nanosecond})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("another eval is running in %s: wait for it to end, or use another --out", f)
	case err != nil:
		return func() {}, nil //nolint:nilerr // a file system without locks can still hold a run
	}
	return func() { _ = db.Close() }, nil
}
