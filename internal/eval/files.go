package eval

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The files that a Job writes. They quote prompts and replies, so only their owner can read them.
const (
	SamplesFile = "samples.jsonl"
	ResultsFile = "results.jsonl"
	SummaryFile = "summary.json"
	ReportFile  = "report.html"
	lockFile    = ".lock"
	// partialPrefix starts the names of a failed run's results, where the folder has an earlier report.
	partialPrefix = "partial-"

	fileMode, folderMode = 0o600, 0o700
)

var resultWriters = map[string]func(*Summary, io.Writer) error{ResultsFile: writeResults, SummaryFile: writeSummary, ReportFile: writeReport}

// A folder is where a job keeps its files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// lock creates the folder and keeps a second run out of it, since both would pay for the same
// samples. It opens an empty database for bbolt's portable file lock, which ends with its process.
func (f folder) lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(f), folderMode); err != nil {
		return nil, err
	}
	db, err := bolt.Open(f.path(lockFile), fileMode, &bolt.Options{Timeout: time.Nanosecond})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("another eval is running in %s: wait for it to end, or use another --out", f)
	case err != nil:
		return func() {}, nil //nolint:nilerr // a file system without locks can still hold a run
	}
	return func() { _ = db.Close() }, nil
}

// overwrites reports whether the file at a path is one that a job writes.
func (f folder) overwrites(path string) bool {
	source, err := os.Stat(path)
	names := []string{SamplesFile}
	for name := range resultWriters {
		names = append(names, name, partialPrefix+name)
	}
	return err == nil && slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(f.path(name))
		return err == nil && os.SameFile(source, info)
	})
}

// write saves the results. It replaces no file until all the new ones are written.
func (f folder) write(s *Summary) error {
	prefix := ""
	if _, err := os.Stat(f.path(ReportFile)); err == nil && s.Incomplete > 0 {
		prefix = partialPrefix
	}
	drafts := map[string]string{}
	for name, write := range resultWriters {
		file, err := os.CreateTemp(string(f), "."+name+"-*") // its mode is fileMode
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		buffer := bufio.NewWriter(file)
		if err := cmp.Or(write(s, buffer), buffer.Flush(), file.Sync(), file.Close()); err != nil {
			return err
		}
		drafts[name] = file.Name()
	}
	for name, draft := range drafts {
		_ = os.Remove(f.path(partialPrefix + name)) // an earlier failed run's, if any
		if err := os.Rename(draft, f.path(prefix+name)); err != nil {
			return err
		}
	}
	s.Report = f.path(prefix + ReportFile)
	return nil
}
