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
	"math/rand/v2"
	"os"
	"slices"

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
	stable := !slices.ContainsFunc(j.Questions, func(q dataset.Question) bool { return len(q.Gold) > 0 })
	items, err := j.prepare(stable)
	if err != nil {
		return nil, err
	}
	if j.DryRun {
		return nil, j.restore(items)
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
	complete := filter(items, func(it *item) bool { return !slices.Contains(it.drawn(), nil) })
	left := len(items) - len(complete)
	if left > 0 {
		failure = fmt.Errorf("samples are missing for %d of %s, and the same command will ask for them again: %w", left, count(len(items), "question"), failure)
	}
	if len(complete) == 0 {
		return nil, failure
	}
	summary, err := j.analyse(ctx, complete, left, stable)
	if err != nil {
		return nil, err
	}
	if err := folder(j.Out).write(summary); err != nil {
		return nil, err
	}
	return summary, failure
}

// prepare makes every check that can be made before anything is spent.
func (j Job) prepare(stable bool) ([]*item, error) {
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
func (j Job) restore(items []*item) error {
	byKey := make(map[string]*batch, len(items))
	for _, it := range items {
		for _, b := range it.batches() {
			byKey[b.key] = b
		}
	}
	unused := 0
	err := readRecords(j.samplesPath(), func(r record) {
		switch b := byKey[r.Key]; {
		case b == nil:
			unused++
		case r.Index >= 0 && r.Index < len(b.samples) && b.samples[r.Index] == nil:
			b.samples[r.Index] = &r.Sample
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", j.samplesPath(), err)
	}
	j.announce(items, unused)
	return nil
}

// sample fills in the items from the saved samples, and then from the model.
func (j Job) sample(ctx context.Context, items []*item) (failure, err error) {
	if err := j.restore(items); err != nil {
		return nil, err
	}
	if _, err := os.Stat(j.samplesPath()); err == nil {
		// In the data set's order, the questions that failed last time would come first, and end this run too.
		items = slices.Clone(items)
		rand.Shuffle(len(items), func(a, b int) { items[a], items[b] = items[b], items[a] })
	}
	file, err := openToAppend(j.samplesPath())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	failure, err = (&collector{job: j, file: file}).collect(ctx, items)
	if err = cmp.Or(err, file.Sync()); err != nil {
		return nil, fmt.Errorf("%w\nSamples drawn so far are in %s, and the same command carries on from there", err, j.samplesPath())
	}
	return failure, nil
}

// filter returns a new list of the items that pass a test.
func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
