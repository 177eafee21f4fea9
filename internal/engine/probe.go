package engine

import (
	"context"
	"io"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/vote"
)

// liveAfter is how many bytes of text, with no tool call, show that a reply is an agent's final answer.
const liveAfter = 400

// probe draws the first sample alone. If live is not nil, the sample may go to
// the client as it arrives.
func (s *sampler) probe(ctx context.Context, live *liveProbe) {
	t := s.targets[0]
	t.cached.Store(true)
	c := s.newCall(s.join(t, 1, 1), 0, 1)
	if live != nil {
		ctx = live.watch(ctx, c)
	}
	s.given, s.prepaid = 1, s.prepaid-1
	s.calls.run(ctx, c)
	s.assign(c, 1)
	s.read(0, 1)
}

// endsProbe reports whether a first sample leaves nothing to vote on.
func (s *sample) endsProbe() bool {
	if !s.arrived() {
		return s.call.FailedPermanently() || s.call.cut != nil
	}
	return s.ballot.Status != vote.Answered && s.ballot.Tools == "" && len(s.Calls) == 0
}

// A liveProbe passes a streamed first sample on to the client, once that has
// turned out to be prose.
type liveProbe struct {
	// caller ends when the client leaves. Unlike the vote's context, it has no timeout.
	caller context.Context
	// begin is given the client's response, once.
	begin func(c *call, resp *http.Response, body io.Reader)

	out *io.PipeWriter // nil until the sample is live
}

// watch returns the context for the call, which outlasts vote.timeout once it is live.
func (l *liveProbe) watch(voting context.Context, c *call) context.Context {
	ctx, cancel := context.WithCancelCause(l.caller)
	detach := context.AfterFunc(voting, func() { cancel(context.Cause(voting)) })
	c.job.OnProgress = func(resp *http.Response, reader *dialect.Reader, piece []byte) error {
		if l.out != nil {
			_, err := l.out.Write(piece)
			return err
		}
		if p := reader.Progress(); p.Streamed && p.TextBytes >= liveAfter && detach() {
			var rest *io.PipeReader
			rest, l.out = io.Pipe()
			context.AfterFunc(l.caller, func() { l.out.CloseWithError(l.caller.Err()) })
			c.job.NoRetry = true
			l.begin(c, resp, io.MultiReader(reader.Raw().Reader(), rest))
		}
		return nil
	}
	return ctx
}

// began reports whether the client is being sent the sample.
func (l *liveProbe) began() bool { return l != nil && l.out != nil }
