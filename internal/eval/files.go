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

func (j Job) path(name string) string { return filepath.Join(j.Out, name) }

// overwritesSource reports whether the data set is one of the files that the job writes.
func (j Job) overwritesSource() bool {
	source, err := os.Stat(j.Source)
	isSource := func(name string) bool {
		info, err := os.Stat(j.path(name))
		return err == nil && os.SameFile(source, info)
	}
	return err == nil && (isSource(SamplesFile) ||
		slices.ContainsFunc(resultFiles, func(name string) bool { return isSource(name) || isSource(partialPrefix+name) }))
}

// write saves the results. It replaces no file until all the new ones are written.
func (j Job) write(s *Summary) error {
	prefix := ""
	if _, err := os.Stat(j.path(ReportFile)); err == nil && s.Incomplete > 0 {
		prefix = partialPrefix
	}
	writers := map[string]func(io.Writer) error{ResultsFile: s.writeResults, SummaryFile: s.writeJSON, ReportFile: s.writeReport}
	drafts := map[string]string{}
	for _, name := range resultFiles {
		file, err := os.CreateTemp(j.Out, "."+name+"-*") // its mode is fileMode
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		buffer := bufio.NewWriter(file)
		if err := cmp.Or(writers[name](buffer), buffer.Flush(), file.Sync(), file.Close()); err != nil {
			return err
		}
		drafts[name] = file.Name()
	}
	for _, name := range resultFiles {
		_ = os.Remove(j.path(partialPrefix + name)) // an earlier failed run's, if any
		if err := os.Rename(drafts[name], j.path(prefix+name)); err != nil {
			return err
		}
	}
	s.Report = j.path(prefix + ReportFile)
	return nil
}
