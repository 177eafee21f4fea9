package main

import (
	"context"
	"fmt"
	"slices"
)

// hop is the unit of CPU time.
var hop = call{Name: "nginx, one hop", Nginx: true, Baseline: true}

var ordinaryMethod = fmt.Sprintf("The server's own CPU time per request, with logs and metrics on, under %d clients. Prompts are 1 KB, and the upstream "+
	"answers at once with about 1.5 KB, or a stream of 10 deltas. A hop is one unstreamed request through nginx to a plain HTTP upstream, with no log.", busyClients)

func measureCallsOverTLS(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with an HTTP/2 upstream over TLS", ordinaryMethod, ordinaryCalls(true),
		call{Name: "nginx over TLS, whole", Nginx: true, Secure: true},
		call{Name: "nginx over TLS, streamed", Deltas: 10, Nginx: true, Secure: true},
		call{Name: "Responses, whole, deleting 4 stored losers", Stored: true, Secure: true}.voted(),
		call{Name: "Responses, whole", Samples: 40, Secure: true}.voted())
}

func measureCallsOverHTTP(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with a plain HTTP/1.1 upstream", ordinaryMethod, ordinaryCalls(false),
		call{Name: "nginx, streamed", Deltas: 10, Nginx: true})
}

func measureInputs(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with large inputs", "The server's own CPU time per request, one at a time, with an HTTP/2 upstream over TLS. "+
		"Samples of JSON and tool calls differ in one record in a hundred. The upstream flushes each event, with no pause between them.", largeCalls())
}

// serverTable measures each call unvoted and voted, and then the others, which get a row each.
func serverTable(ctx context.Context, b *bench, title, method string, calls []call, others ...call) error {
	all := []call{hop}
	for _, c := range calls {
		all = append(all, c.unvoted(), c.voted())
	}
	used, err := measureUsage(ctx, b, b.perRow, append(all, others...))
	if err != nil {
		return err
	}
	b.hop = used[hop.Name].cpu

	cells := func(u usage) []string {
		if u.cpu == 0 {
			return []string{missing, missing, missing}
		}
		return []string{brief(u.cpu), inHops(b, u.cpu), u.memory}
	}
	line := func(name string, unvoted, voted usage) {
		if unvoted.cpu > 0 || voted.cpu > 0 {
			row(slices.Concat([]string{name}, cells(unvoted), cells(voted))...)
		}
	}
	heading(title, method, "Call", "Unvoted", "Hops", "Peak memory", "Vote of 5", "Hops", "Peak memory")
	line(hop.Name, used[hop.Name], usage{})
	for _, c := range calls {
		line(c.Name, used[c.unvoted().Name], used[c.voted().Name])
	}
	for _, c := range others {
		if c.Samples == 0 {
			line(c.Name, used[c.Name], usage{})
		} else {
			line(c.Name, usage{}, used[c.Name])
		}
	}
	return nil
}

// measureHop measures nginx, unless an earlier section has.
func measureHop(ctx context.Context, b *bench) error {
	if b.hop != 0 {
		return nil
	}
	used, err := measureUsage(ctx, b, b.perRow, []call{hop})
	b.hop = used[hop.Name].cpu
	return err
}
