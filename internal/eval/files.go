package eval

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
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

var resultFiles = []string{ResultsFile, SummaryFile, ReportFile}

// A folder is where a job keeps its files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// overwrites reports whether the file at a path is one that a job writes.
func (f folder) overwrites(path string) bool {
	source, err := os.Stat(path)
	isSource := func(name string) bool {
		info, err := os.Stat(f.path(name))
		return err == nil && os.SameFile(source, info)
	}
	return err == nil && (isSource(SamplesFile) ||
		slices.ContainsFunc(resultFiles, func(name string) bool { return isSource(name) || isSource(partialPrefix+name) }))
}

// write saves the results. It replaces no file until all the new ones are written.
func (f folder) write(s *Summary) error {
	prefix := ""
	if _, err := os.Stat(f.path(ReportFile)); err == nil && s.Incomplete > 0 {
		prefix = partialPrefix
	}
	writers := map[string]func(*Summary, io.Writer) error{ResultsFile: writeResults, SummaryFile: writeSummary, ReportFile: writeReport}
	drafts := map[string]string{}
	for _, name := range resultFiles {
		file, err := os.CreateTemp(string(f), "."+name+"-*") // its mode is fileMode
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		buffer := bufio.NewWriter(file)
		if err := cmp.Or(writers[name](s, buffer), buffer.Flush(), file.Sync(), file.Close()); err != nil {
			return err
		}
		drafts[name] = file.Name()
	}
	for _, name := range resultFiles {
		_ = os.Remove(f.path(partialPrefix + name)) // an earlier failed run's, if any
		if err := os.Rename(drafts[name], f.path(prefix+name)); err != nil {
			return err
		}
	}
	s.Report = f.path(prefix + ReportFile)
	return nil
}
