package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

func measureAsk(ctx context.Context, b *bench) error {
	if err := measureHop(ctx, b); err != nil {
		return err
	}
	heading("Command line", "From start to exit, with an HTTP/2 upstream over TLS that answers at once: the median of repeated runs. "+
		"`ask` always votes and never streams, so one sample stands for an unvoted call.", "Command", "Time", "CPU", "Hops")
	if err := timeCommand(b, "`scproxy version`", func() *exec.Cmd { return b.scproxy(ctx, "version", "version") }); err != nil {
		return err
	}
	calls := onEachAPI(namedCall{"one sample", call{Samples: 1}}, namedCall{"vote of 5", call{Samples: 5}})
	for _, c := range largeCalls() {
		if c.API == chat && c.Deltas == 0 {
			calls = append(calls, c.voted())
		}
	}
	for _, c := range calls {
		if err := ignoreSkipped(timeAsk(ctx, b, c)); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func timeAsk(ctx context.Context, b *bench, c namedCall) error {
	if !b.rows.MatchString(c.name) {
		return errSkipped
	}
	u, question := startUpstream(c.canned(), true), c.question()
	defer u.Close()
	trust, err := b.trust(u)
	if err != nil {
		return err
	}
	return timeCommand(b, "`ask`: "+c.name, func() *exec.Cmd {
		cmd := b.scproxy(ctx, c.name, "ask", "--upstream", u.URL+"/v1", "--model", sim.ModelName,
			"--api", strings.ToLower(c.API.String()), "--vote", fmt.Sprint(c.Samples))
		cmd.Env, cmd.Stdin = append(cmd.Env, trust), strings.NewReader(question)
		return cmd
	})
}

// timeCommand runs a command again and again, and prints its row.
func timeCommand(b *bench, name string, newCommand func() *exec.Cmd) error {
	var took, cpu []time.Duration
	for end := time.Now().Add(b.perRow / 2); len(took) < sized(b, 3, 1) || time.Now().Before(end); {
		cmd, began := newCommand(), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %.500s", err, out)
		}
		took, cpu = append(took, time.Since(began)), append(cpu, cpuUsed(cmd))
	}
	row(name, brief(median(took)), brief(median(cpu)), inHops(b, median(cpu)))
	return nil
}

func cpuUsed(finished *exec.Cmd) time.Duration {
	return finished.ProcessState.UserTime() + finished.ProcessState.SystemTime()
}
