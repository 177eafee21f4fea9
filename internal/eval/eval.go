// Package eval measures whether voting pays on a data set.
//
// A [Job] draws a fixed number of samples for each question, and saves them.
// Everything else is worked out offline: it replays the real stopping rules
// over many orderings of those samples, scores each way of voting against the
// gold answers, and recommends the cheapest that is close to the best.
package eval

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/scproxy/scproxy/extract"
)

// The files that a Job writes.
const (
	SamplesFile = "samples.jsonl"
	ResultsFile = "results.jsonl"
	SummaryFile = "summary.json"
	ReportFile  = "report.html"
	lockFile    = ".lock"
)

// MaxSamples is the most samples of one question that a Job takes.
const MaxSamples = 100

// A Job is one evaluation.
type Job struct {
	Source    string // the data set's file, or a name for it
	Questions []Question
	Samples   int // for each question
	Parallel  int // calls at one time
	Out       string

	Setup Setup
	// Draw makes one call to the model. It is called concurrently.
	Draw func(ctx context.Context, q Question) (Sample, error)
	// Simulated labels the results as not those of a real model.
	Simulated bool

	Extract extract.Options
	// HeaderOptions are the options in force, such as "instruct; as=number".
	// The recommended header value ends with them.
	HeaderOptions string

	Log      io.Writer // for the plan and the progress bar
	Progress bool      // whether Log is a terminal
}

// Run draws the samples that Out lacks, and writes the results there. If calls
// failed but some questions have all their samples, it returns both a summary
// of those questions and an error.
func (j Job) Run(ctx context.Context) (*Summary, error) {
	items, err := j.prepare()
	if err != nil {
		return nil, err
	}
	unlock, err := j.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	failure, err := j.sample(ctx, items)
	if err != nil {
		return nil, err
	}
	complete := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.missing() > 0 })
	left := len(items) - len(complete)
	if left > 0 {
		failure = fmt.Errorf("samples are missing for %d of %s, and the same command will ask for them again: %w", left, count(len(items), "question"), failure)
	}
	if len(complete) == 0 {
		return nil, failure
	}
	summary, err := j.analyse(ctx, complete, left)
	if err != nil {
		return nil, err
	}
	if err := j.write(summary); err != nil {
		return nil, err
	}
	return summary, failure
}

// prepare makes every check that can be made before anything is spent.
func (j Job) prepare() ([]*item, error) {
	if j.Samples < 1 || j.Samples > MaxSamples {
		return nil, fmt.Errorf("--samples must be from 1 to %d, not %d", MaxSamples, j.Samples)
	}
	if j.Parallel < 1 {
		return nil, fmt.Errorf("--parallel must be at least 1, not %d", j.Parallel)
	}
	questions, err := distinct(j.Questions, j.Extract)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Source, err)
	}
	items := make([]*item, len(questions))
	for i, q := range questions {
		items[i] = &item{Question: q, key: j.Setup.key(q), samples: make([]*Sample, j.Samples)}
	}
	if graded(items) == 0 && j.Samples < 2 {
		return nil, errors.New("without gold answers there is only stability to measure, which takes --samples 2 or more")
	}
	for _, name := range []string{SamplesFile, ResultsFile, SummaryFile, ReportFile} {
		if sameFile(j.Source, j.path(name)) {
			return nil, fmt.Errorf("%s is one of the files that eval writes: use another --out", j.Source)
		}
	}
	return items, os.MkdirAll(j.Out, 0o755)
}

// sample fills in the items from the saved samples, and then from the model.
func (j Job) sample(ctx context.Context, items []*item) (failure, err error) {
	byKey := make(map[string]*item, len(items))
	for _, it := range items {
		byKey[it.key] = it
	}
	missing, unused := len(items)*j.Samples, 0
	saved, err := openStore(j.path(SamplesFile), func(at slot, s Sample) {
		switch it := byKey[at.Key]; {
		case it == nil:
			unused++
		case at.Index >= 0 && at.Index < j.Samples && it.samples[at.Index] == nil:
			it.samples[at.Index] = &s
			missing--
		}
	})
	if err != nil {
		return nil, err
	}
	j.announce(items, missing, unused)
	if missing > 0 {
		failure, err = j.collect(ctx, items, saved, missing)
	}
	if err = cmp.Or(err, saved.close()); err != nil {
		return nil, fmt.Errorf("%w\nSamples drawn so far are in %s, and the same command carries on from there", err, j.path(SamplesFile))
	}
	return failure, nil
}

func (j Job) announce(items []*item, missing, unused int) {
	if withGold := graded(items); withGold > 0 {
		fmt.Fprintf(j.Log, "%s, %d with a gold answer.\n", count(len(items), "question"), withGold)
	} else {
		fmt.Fprintf(j.Log, "%s, none with an \"answer\": measuring stability, not accuracy.\n", count(len(items), "question"))
	}
	if repeats := len(j.Questions) - len(items); repeats > 0 {
		fmt.Fprintf(j.Log, "Skipping %s of a question.\n", count(repeats, "repeat"))
	}
	if unused > 0 {
		fmt.Fprintf(j.Log, "Keeping, but not using, %s from other questions, models or settings.\n", count(unused, "saved sample"))
	}
	fmt.Fprintf(j.Log, "Making %s to %s (%s a question, %d already saved).\n",
		count(missing, "call"), j.Setup.Model, count(j.Samples, "sample"), len(items)*j.Samples-missing)
}

func (j Job) write(s *Summary) error {
	return errors.Join(
		writeFile(j.path(ResultsFile), s.writeResults),
		writeFile(j.path(SummaryFile), s.writeJSON),
		writeFile(j.path(ReportFile), s.writeReport))
}

func (j Job) path(name string) string { return filepath.Join(j.Out, name) }

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	return cmp.Or(write(buffer), buffer.Flush(), file.Close())
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// graded counts the items that have a gold answer.
func graded(items []*item) int {
	n := 0
	for _, it := range items {
		if it.Gold != "" {
			n++
		}
	}
	return n
}
