package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

func measureAsk(b *bench) {
	measureHop(b)
	heading("Command line", "From start to exit, with an HTTP/2 upstream over TLS that answers at once: the median of repeated runs. "+
		"`ask` always votes and never streams, so one sample stands for an unvoted call.", "Command", "Time", "CPU", "Hops")
	timeCommand(b, "`scproxy version`", func() *exec.Cmd { return b.scproxy("version", "version") })
	calls := onEachAPI(call{Name: "one sample", Samples: 1, Secure: true}, call{Name: "vote of 5", Samples: 5, Secure: true})
	for _, c := range largeChatCalls() {
		if c.Deltas == 0 {
			calls = append(calls, c.voted())
		}
	}
	b.eachRow(calls, func(c call) {
		u, question := startUpstream(c.canned(), c.Secure), c.question()
		defer u.Close()
		timeCommand(b, "`ask`: "+c.Name, func() *exec.Cmd {
			cmd := b.scproxy(c.Name, "ask", "--upstream", u.URL+"/v1", "--model", sim.ModelName,
				"--api", strings.ToLower(c.API.String()), "--vote", fmt.Sprint(c.Samples))
			cmd.Stdin = strings.NewReader(question)
			return cmd
		})
	})
}

// timeCommand runs a command again and again, and prints its row.
func timeCommand(b *bench, name string, newCommand func() *exec.Cmd) {
	var took, cpu []time.Duration
	for end := time.Now().Add(b.perRow / 2); len(took) < sized(b, 3, 1) || time.Now().Before(end); {
		cmd, began := newCommand(), time.Now()
		output(cmd)
		took, cpu = append(took, time.Since(began)), append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	row(name, brief(median(took)), brief(median(cpu)), inHops(b, median(cpu)))
}
