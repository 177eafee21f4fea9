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
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
)

// Errors that a Job's Draw may wrap, to say how far a failure reaches. Every
// failure sets its question aside until the next run.
var (
	ErrEveryCall = errors.New("every call would fail")
	ErrQuestion  = errors.New("the question was rejected")
)

// maxFailuresInARow is how many failed questions, with no sample between them, end a run.
const maxFailuresInARow = 8

var errKeepsFailing = fmt.Errorf("gave up after %d questions failed in a row", maxFailuresInARow)

// A collector draws the samples that are missing.
type collector struct {
	job  Job
	file *os.File // samples.jsonl
	bar  *progressbar.ProgressBar

	mu             sync.Mutex
	worked         bool // this setup has given a sample, now or in an earlier run
	failuresInARow int
	failure        error // the latest call to fail; it leaves a gap in the samples
}

// collect fills in the items' samples, and appends them to the file at a path. It returns what ended the run early.
func (c *collector) collect(ctx context.Context, path string, items []*item) (err error) {
	if _, err := os.Stat(path); err == nil {
		// In the data set's order, the questions that failed last time would come first, and end this run too.
		items = slices.Clone(items)
		rand.Shuffle(len(items), func(a, b int) { items[a], items[b] = items[b], items[a] })
	}
	if c.file, err = openToAppend(path); err != nil {
		return err
	}
	defer c.file.Close()
	if err := cmp.Or(c.drawAll(ctx, items), c.file.Sync()); err != nil {
		return fmt.Errorf("%w\nSamples drawn so far are in %s, and the same command carries on from there", err, path)
	}
	return nil
}

func (c *collector) drawAll(ctx context.Context, items []*item) error {
	total, missing := progress(items)
	if missing == 0 {
		return nil
	}
	c.worked = missing < total
	c.bar = progressbar.NewOptions(missing,
		progressbar.OptionSetWriter(cmp.Or(c.job.Progress, io.Discard)),
		progressbar.OptionSetVisibility(c.job.Progress != nil),
		progressbar.OptionSetDescription("Sampling"),
		progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
	defer c.bar.Clear() //nolint:errcheck // the bar is decoration

	// An error stops new calls, but those under way are paid for, so they may finish.
	group, starting := errgroup.WithContext(ctx)
	group.SetLimit(c.job.Parallel)
	for _, it := range items {
		for _, b := range it.batches {
			for index := range b.samples {
				if b.samples[index] != nil || starting.Err() != nil {
					continue
				}
				group.Go(func() error {
					if err := starting.Err(); err != nil {
						return err
					}
					return c.draw(ctx, it, b, index)
				})
			}
		}
	}
	err := group.Wait()
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case errors.Is(err, errKeepsFailing):
		c.failure, err = fmt.Errorf("%w; %w", err, c.failure), nil
	}
	return err
}

func (c *collector) draw(ctx context.Context, it *item, b batch, index int) error {
	defer c.bar.Add(1) //nolint:errcheck // the bar is decoration
	if it.failed.Load() {
		return nil
	}
	b.call.Index = index
	sample, err := c.job.Draw(ctx, b.call)
	if err != nil {
		return c.fail(ctx, it, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.worked, c.failuresInARow, b.samples[index] = true, 0, &sample
	// An encoder makes one write, so a crash can spoil only this line.
	return newEncoder(c.file).Encode(record{formatVersion, b.key, index, c.job.Setup.Model, sample})
}

// fail notes a failed call, and returns an error if the run should end.
func (c *collector) fail(ctx context.Context, it *item, err error) error {
	if ctx.Err() != nil || errors.Is(err, ErrEveryCall) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = fmt.Errorf("the last failure was for line %d: %w", it.Line, err)
	counted := it.failed.Swap(true)
	// A stretch of rejected questions must not block the ones after it.
	if counted || c.worked && errors.Is(err, ErrQuestion) {
		return nil
	}
	if c.failuresInARow++; c.failuresInARow >= maxFailuresInARow {
		return errKeepsFailing
	}
	return nil
}
