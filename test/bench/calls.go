package main

import (
	"context"
	"fmt"
	"slices"
)

const busyClients = 32

var ordinaryMethod = fmt.Sprintf("The server's own CPU time per request, with logs and metrics on, under %d clients. Prompts are 1 KB, and the upstream "+
	"answers at once with about 1.5 KB, or a stream of 10 deltas. A hop is one unstreamed request through nginx to a plain HTTP upstream, with no log.", busyClients)

func measureCallsOverTLS(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with an HTTP/2 upstream over TLS", ordinaryMethod, busyClients, true, ordinaryCalls(),
		&trial{namedCall: namedCall{"nginx over TLS, whole", call{}}, nginx: true, secure: true},
		&trial{namedCall: namedCall{"nginx over TLS, streamed", call{Deltas: 10}}, nginx: true, secure: true},
		&trial{namedCall: namedCall{"Responses, whole, deleting 4 stored losers", call{Stored: true}}.voted(), secure: true},
		&trial{namedCall: namedCall{"Responses, whole", call{Samples: 40}}.voted(), secure: true})
}

func measureCallsOverHTTP(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with a plain HTTP/1.1 upstream", ordinaryMethod, busyClients, false, ordinaryCalls(),
		&trial{namedCall: namedCall{"nginx, streamed", call{Deltas: 10}}, nginx: true})
}

func measureInputs(ctx context.Context, b *bench) error {
	return serverTable(ctx, b, "Server, with large inputs", "The server's own CPU time per request, one at a time, with an HTTP/2 upstream over TLS. "+
		"Samples of JSON and tool calls differ in one record in a hundred. The upstream flushes each event, with no pause between them.", 1, true, largeCalls())
}

// serverTable measures each call unvoted and voted, and then the other trials, which get a row each.
func serverTable(ctx context.Context, b *bench, title, method string, clients int, secure bool, calls []namedCall, others ...*trial) error {
	var pairs []*trial
	for _, c := range calls {
		pairs = append(pairs, &trial{namedCall: c.unvoted(), secure: secure}, &trial{namedCall: c.voted(), secure: secure})
	}
	hop := newHopTrial()
	for _, t := range pairs {
		t.clients = clients
	}
	if err := runTrials(ctx, b, b.perRow, slices.Concat([]*trial{hop}, pairs, others)); err != nil {
		return err
	}
	b.hop = hop.cpu

	cells := func(t *trial) []string {
		if t == nil || t.cpu == 0 {
			return []string{missing, missing, missing}
		}
		return []string{brief(t.cpu), inHops(b, t.cpu), t.memory}
	}
	line := func(name string, unvoted, voted *trial) {
		if figures := append(cells(unvoted), cells(voted)...); slices.ContainsFunc(figures, func(s string) bool { return s != missing }) {
			row(append([]string{name}, figures...)...)
		}
	}
	heading(title, method, "Call", "Unvoted", "Hops", "Peak memory", "Vote of 5", "Hops", "Peak memory")
	line(hop.name, hop, nil)
	for i, c := range calls {
		line(c.name, pairs[2*i], pairs[2*i+1])
	}
	for _, t := range others {
		if t.Samples == 0 {
			line(t.name, t, nil)
		} else {
			line(t.name, nil, t)
		}
	}
	return nil
}

func newHopTrial() *trial {
	return &trial{namedCall: namedCall{name: "nginx, one hop"}, nginx: true, baseline: true}
}

// measureHop measures nginx, unless an earlier section has.
func measureHop(ctx context.Context, b *bench) error {
	if b.hop != 0 {
		return nil
	}
	hop := newHopTrial()
	err := runTrials(ctx, b, b.perRow, []*trial{hop})
	b.hop = hop.cpu
	return err
}
