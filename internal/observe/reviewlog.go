package observe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
)

const (
	maxReviewLog  = 1 << 30
	maxReviewHead = 8 << 20 // how much of a file is read to tell that it is a review log
)

// ErrReviewLogFull means that the review log has reached 1 GiB. Nothing in it
// is overwritten, so it takes no more until it is rotated.
var ErrReviewLogFull = errors.New("the review log has reached 1 GiB: move it aside and send SIGHUP")

// ReviewLog appends reviews to a JSON Lines file that only its owner can read.
// It is safe for concurrent use.
type ReviewLog struct {
	mu   sync.Mutex
	file *os.File // nil once closed
}

// OpenReviewLog opens or creates the review log at path.
func OpenReviewLog(path string) (*ReviewLog, error) {
	file, err := openReviewFile(path)
	if err != nil {
		return nil, err
	}
	return &ReviewLog{file: file}, nil
}

// Add appends r as one line. The request is kept whole, whatever its size,
// since part of a request is another request.
func (l *ReviewLog) Add(r Review) error {
	line, err := r.line()
	if err != nil {
		return fmt.Errorf("vote %s is left out of the review log: %w", r.VoteID, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return os.ErrClosed
	}
	return appendLine(l.file, line)
}

// Reopen switches to the file now at the log's path, after a rotation. If that
// fails, the old file stays in use.
func (l *ReviewLog) Reopen() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return os.ErrClosed
	}
	file, err := openReviewFile(l.file.Name())
	if err != nil {
		return err
	}
	old := l.file
	l.file = file
	return old.Close()
}

// Close closes the file. A second Close does nothing.
func (l *ReviewLog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	if file == nil {
		return nil
	}
	l.file = nil
	return file.Close()
}

func openReviewFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("review log: %w", err)
	}
	if err := checkAndRestrict(file); err != nil {
		file.Close()
		return nil, fmt.Errorf("review log %s: %w", path, err)
	}
	return file, nil
}

// checkAndRestrict checks that file is empty or a review log in this release's
// format, so that a mistyped path spoils nothing. It then makes the file private.
func checkAndRestrict(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	head, err := io.ReadAll(io.LimitReader(file, maxReviewHead))
	if err != nil {
		return err
	}
	head = bytes.TrimLeft(head, "\ufeff \t\r\n") // as an editor may have saved it
	switch version := gjson.GetBytes(head, "version").Int(); {
	case version > ReviewVersion:
		return fmt.Errorf("it has version %d, and this release writes version %d: upgrade, or choose another path", version, ReviewVersion)
	case len(head) > 0 && !gjson.GetBytes(head, "vote_id").Exists():
		return errors.New("the file holds something else: choose another path")
	}
	if info.Mode().Perm()&0o077 == 0 {
		return nil
	}
	return file.Chmod(0o600)
}

// appendLine writes line whole or not at all. It looks at the file each time,
// because log rotation may have truncated it and a crash may have left half a line.
func appendLine(file *os.File, line []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	if size+int64(len(line)) > maxReviewLog {
		return ErrReviewLogFull
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		line = slices.Insert(line, 0, '\n')
	}
	n, err := file.Write(line)
	if err != nil && n > 0 {
		return errors.Join(err, file.Truncate(size))
	}
	return err
}
