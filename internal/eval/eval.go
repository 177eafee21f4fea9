// Package eval measures whether voting pays on a data set.
//
// A [Job] draws a fixed number of samples for each question, and saves them.
// Everything else is worked out offline: it replays the real stopping rules
// over many orderings of those samples, scores each way of voting against the
// gold answers, and recommends the cheapest that is close to the best. Gains
// are measured from the baseline: the request as the app sends it.
package eval

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	items, err := j.prepare()
	if err != nil {
		return nil, err
	}
	out := folder(j.Out)
	if !j.DryRun {
		unlock, err := out.lock()
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	unused, err := restore(out.path(SamplesFile), items)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", out.path(SamplesFile), err)
	}
	j.announce(items, unused)
	if j.DryRun {
		return nil, nil
	}
	c := &collector{job: j}
	if err := c.collect(ctx, out.path(SamplesFile), items); err != nil {
		return nil, err
	}
	complete := filter(items, func(it *item) bool { return !slices.Contains(it.samples, nil) })
	left, failure := len(items)-len(complete), c.failure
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
	if err := out.write(summary); err != nil {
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
	stable := !slices.ContainsFunc(items, (*item).graded)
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

// filter returns a new list of the items that pass a test.
func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func countIf[T any](list []T, test func(T) bool) int { return len(filter(list, test)) }
