package main

import (
	"fmt"
	"slices"
)

// hop is the unit of CPU time.
var hop = call{Name: "nginx, one hop", Nginx: true, Baseline: true}

var ordinaryMethod = fmt.Sprintf("The server's own CPU time per request, with logs and metrics on, under %d clients. Prompts are 1 KB, and the upstream "+
	"answers at once with about 1.5 KB, or a stream of 10 deltas. A hop is one unstreamed request through nginx to a plain HTTP upstream, with no log.", busyClients)

func measureCallsOverTLS(b *bench) {
	serverTable(b, "Server, with an HTTP/2 upstream over TLS", ordinaryMethod, ordinaryCalls(true),
		call{Name: "nginx over TLS, whole", Nginx: true, Secure: true},
		call{Name: "nginx over TLS, streamed", Deltas: 10, Nginx: true, Secure: true},
		call{Name: "Responses, whole, deleting 4 stored losers, vote of 5", Samples: 5, Stored: true, Secure: true},
		call{Name: "Responses, whole, vote of 40", Samples: 40, Secure: true})
}

func measureCallsOverHTTP(b *bench) {
	serverTable(b, "Server, with a plain HTTP/1.1 upstream", ordinaryMethod, ordinaryCalls(false),
		call{Name: "nginx, streamed", Deltas: 10, Nginx: true})
}

func measureInputs(b *bench) {
	serverTable(b, "Server, with large inputs", "The server's own CPU time per request, one at a time, with an HTTP/2 upstream over TLS. "+
		"Samples of JSON and tool calls differ in one record in a hundred. The upstream flushes each event, with no pause between them.", largeCalls())
}

// serverTable measures each call unvoted and voted, and then the others, which get a row each.
func serverTable(b *bench, title, method string, calls []call, others ...call) {
	all := []call{hop}
	for _, c := range calls {
		all = append(all, c.unvoted(), c.voted())
	}
	used := measureUsage(b, b.perRow, append(all, others...)...)
	b.hop = used[hop].cpu

	heading(title, method, "Call", "Unvoted", "Hops", "Peak memory", "Vote of 5", "Hops", "Peak memory")
	for _, c := range slices.Concat([]call{hop}, calls, others) {
		unvoted, voted := used[c.unvoted()], used[c.voted()]
		if c.Nginx {
			unvoted = used[c]
		} else if c.Samples > 0 {
			voted = used[c]
		}
		if unvoted.cpu > 0 || voted.cpu > 0 {
			row(slices.Concat([]string{c.Name}, usageCells(b, unvoted), usageCells(b, voted))...)
		}
	}
}

func usageCells(b *bench, u usage) []string {
	if u.cpu == 0 {
		return []string{missing, missing, missing}
	}
	return []string{brief(u.cpu), inHops(b, u.cpu), u.memory}
}

// measureHop measures nginx, unless an earlier section has.
func measureHop(b *bench) {
	if b.hop == 0 {
		b.hop = measureUsage(b, b.perRow, hop)[hop].cpu
	}
}
