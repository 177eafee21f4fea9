// Package eval measures whether voting pays on a data set.
//
// A [Job] draws a fixed number of samples for each question, and saves them.
// Everything else is worked out offline: it replays the real stopping rules
// over many orderings of those samples, scores each way of voting against the
// gold answers, and recommends the cheapest that is close to the best. Gains
// are measured from the baseline: the request as the app sends it.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/eval/dataset"
	"github.com/scproxy/scproxy/internal/price"
)

// MaxSamples is the most samples of one question that a Job takes.
const MaxSamples = 100

// A Job is one evaluation.
type Job struct {
	Source string // the data set's file, or a name for it
	dataset.Set
	Samples  int // for each question
	Parallel int // calls at one time
	Out      string
	// DryRun only says what the job would send.
	DryRun bool

	Setup Setup
	// Draw makes one call to the model. It is called concurrently.
	Draw func(ctx context.Context, c Call) (Sample, error)
	// Price, if set, is for samples that were saved without a cost.
	Price *price.Price
	// Simulated labels the results as not those of a real model.
	Simulated bool

	Extract extract.Options
	// HeaderOptions are the options in force, such as "instruct; as=number".
	// The recommended header value ends with them.
	HeaderOptions string

	Log      io.Writer // for the plan
	Progress io.Writer // for the progress bar; nil for none
}

// Run draws the samples that Out lacks, and writes the results there. If calls
// failed but some questions have all their samples, it returns both a summary
// of those questions and an error.
func (j Job) Run(ctx context.Context) (*Summary, error) {
	items, err := j.prepare()
	if err != nil {
		return nil, err
	}
	if j.DryRun {
		return nil, j.dryRun(items)
	}
	if err := os.MkdirAll(j.Out, folderMode); err != nil {
		return nil, err
	}
	unlock, err := folder(j.Out).lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	failure, err := j.sample(ctx, items)
	if err != nil {
		return nil, err
	}
	complete := slices.DeleteFunc(slices.Clone(items), (*item).incomplete)
	left := len(items) - len(complete)
	if left > 0 {
		failure = fmt.Errorf("samples are missing for %d of %s, and the same command will ask for them again: %w", left, count(len(items), "question"), failure)
	}
	if len(complete) == 0 {
		return nil, failure
	}
	summary, err := j.analyse(ctx, complete, left, graded(items) == 0)
	if err != nil {
		return nil, err
	}
	if err := folder(j.Out).write(summary); err != nil {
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
	items, err := distinct(j.Questions, j.Extract)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Source, err)
	}
	stable := graded(items) == 0
	if stable && j.Samples < 2 {
		return nil, errors.New("without gold answers there is only stability to measure, which takes --samples 2 or more")
	}
	if folder(j.Out).overwrites(j.Source) {
		return nil, fmt.Errorf("%s is one of the files that eval writes: use another --out", j.Source)
	}
	for _, it := range items {
		it.plan(j.Setup, j.Samples, stable)
	}
	return items, nil
}

func (j Job) samplesPath() string { return folder(j.Out).path(SamplesFile) }

// restore fills in the items from the saved samples, and announces what is left to draw.
func (j Job) restore(items []*item, saved io.Reader) (total, missing int, err error) {
	byKey := make(map[string]*batch, len(items))
	for _, it := range items {
		for _, b := range it.batches() {
			byKey[b.key] = b
		}
	}
	unused := 0
	err = readRecords(saved, func(at slot, s Sample) {
		switch b := byKey[at.Key]; {
		case b == nil:
			unused++
		case at.Index >= 0 && at.Index < len(b.samples) && b.samples[at.Index] == nil:
			b.samples[at.Index] = &s
		}
	})
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", j.samplesPath(), err)
	}
	for _, it := range items {
		n, lacking := it.progress()
		total, missing = total+n, missing+lacking
	}
	j.announce(items, total, missing, unused)
	return total, missing, nil
}

func (j Job) dryRun(items []*item) error {
	var saved io.Reader = strings.NewReader("")
	if file, err := os.Open(j.samplesPath()); err == nil {
		defer file.Close()
		saved = file
	}
	_, _, err := j.restore(items, saved)
	return err
}

// sample fills in the items from the saved samples, and then from the model.
func (j Job) sample(ctx context.Context, items []*item) (failure, err error) {
	saved, err := openStore(j.samplesPath())
	if err != nil {
		return nil, err
	}
	defer saved.file.Close()
	total, missing, err := j.restore(items, saved.file)
	if err == nil {
		err = saved.prepareToAppend()
	}
	if err != nil {
		return nil, err
	}
	if missing > 0 {
		failure, err = newCollector(j, saved, missing, missing < total).collect(ctx, items)
	}
	if err = cmp.Or(err, saved.file.Sync()); err != nil {
		return nil, fmt.Errorf("%w\nSamples drawn so far are in %s, and the same command carries on from there", err, j.samplesPath())
	}
	return failure, nil
}
