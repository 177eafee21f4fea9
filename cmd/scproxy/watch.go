package main

import (
	"maps"
	"os"
	"time"
)

const (
	watchInterval = time.Second
	settlePolls   = 2 // in a row with no change, before a file is taken to be whole
)

// A fileWatcher polls files for changes. Polling follows a swapped symlink, as
// in a mounted ConfigMap, and works on mounts that send no change events.
type fileWatcher struct {
	files     map[string]os.FileInfo // as they were last seen
	pollsLeft int                    // before a change is reported; 0 if there is none
}

// add watches more files, from their present state.
func (w *fileWatcher) add(paths ...string) {
	if w.files == nil {
		w.files = map[string]os.FileInfo{}
	}
	for _, path := range paths {
		if _, watched := w.files[path]; !watched {
			w.files[path] = statFile(path)
		}
	}
}

// poll reports a change once, when all the files have stopped changing.
func (w *fileWatcher) poll() bool {
	if w.refresh() {
		w.pollsLeft = settlePolls + 1
	}
	settled := w.pollsLeft == 1
	w.pollsLeft = max(w.pollsLeft-1, 0)
	return settled
}

// forget drops the changes so far, for a caller that is about to read the files.
func (w *fileWatcher) forget() {
	w.refresh()
	w.pollsLeft = 0
}

func (w *fileWatcher) refresh() (changed bool) {
	before := maps.Clone(w.files)
	for path := range w.files {
		w.files[path] = statFile(path)
	}
	return !maps.EqualFunc(before, w.files, sameVersion)
}

// statFile returns nil for a missing file, and for a pipe, which cannot be read twice.
func statFile(path string) os.FileInfo {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
