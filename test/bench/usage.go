package main

import (
	"context"
	"fmt"
	"time"
)

// turn is how long a trial runs before the next does. Taking turns spreads
// whatever else the machine is doing over all of them.
const turn = 100 * time.Millisecond

// A usage is what a server needed for a call. It is zero for one that was left out.
type usage struct {
	cpu          time.Duration // per request
	memory       string
	warmUp, sent int64 // requests
}

// measureUsage keeps a server under load for so long with each call, in turns. It returns their usage by name.
func measureUsage(ctx context.Context, b *bench, length time.Duration, calls []call) (map[string]usage, error) {
	type run struct {
		*trial
		usage
		cpuBefore, spent time.Duration
	}
	var runs []*run
	defer func() {
		for _, r := range runs {
			r.stop()
		}
	}()
	err := b.eachRow(calls, func(c call) error {
		t, err := startTrial(ctx, b, c, c.canned())
		if err != nil {
			return err
		}
		r := &run{trial: t}
		runs = append(runs, r)
		if r.warmUp, err = t.load(ctx, length/5); err != nil {
			return err
		}
		r.cpuBefore, err = t.process.cpu()
		return err
	})
	if err != nil {
		return nil, err
	}
	for due := turn; due < length+turn; due += turn {
		for _, r := range runs {
			if r.spent >= due { // one slow request can outlast several turns
				continue
			}
			began := time.Now()
			sent, err := r.load(ctx, turn)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.Name, err)
			}
			r.sent, r.spent = r.sent+sent, r.spent+time.Since(began)
		}
	}
	usages := map[string]usage{}
	for _, r := range runs {
		cpu, err := r.process.cpu()
		if err != nil {
			return nil, err
		}
		r.cpu, r.memory = (cpu-r.cpuBefore)/time.Duration(r.sent), r.process.peakMemory()
		usages[r.Name] = r.usage
	}
	return usages, nil
}
