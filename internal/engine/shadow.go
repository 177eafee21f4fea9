package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/internal/passthrough"
	"github.com/scproxy/scproxy/internal/payload"
	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/internal/verdict"
)

// Shadow gives the client the plain call, and afterwards holds the vote in the
// background with that call as its first sample. While the call is live, the
// only work for the vote is to copy its bytes.
func (e *Engine) Shadow(x *exchange.Exchange, p plan.Plan) (*http.Response, error) {
	// The clone is made first, since the call edits the request's address and credentials.
	original := x.Request.Clone(context.WithoutCancel(x.Request.Context()))
	original.Body = nil
	s := &shadowVote{
		engine: e, memory: x.Memory.Background(),
		spec: &Spec{id: verdict.NewID(), plan: p, original: original, access: x.Access},
	}
	s.body, s.loaded = x.Body.Loaded()
	if !s.loaded && x.Request.Body != nil && x.Request.Body != http.NoBody {
		x.Request.Body = s.request.watch(x.Request.Body, s.memory)
	}
	resp, err := passthrough.ForwardAs(x, &verdict.Verdict{ID: s.spec.id, Outcome: verdict.Shadow})
	if err != nil || resp.StatusCode/100 != 2 {
		s.memory.Release()
		return resp, err
	}
	s.header = resp.Header.Clone()
	resp.Body = s.response.watch(resp.Body, s.memory)
	s.response.onClose = func() {
		s.plain = x.Record
		if !e.shadows.start(original.Context(), s.run) {
			s.finish(s.newRecord(), context.Canceled)
		}
	}
	return resp, nil
}

// A shadowVote is a vote that no client waits for.
type shadowVote struct {
	engine *Engine
	spec   *Spec
	memory *payload.Claim

	// These are the plain call's. Its request is recorded only if it had not been loaded.
	body              string
	loaded            bool
	request, response recorder
	header            http.Header
	plain             observe.Record
}

func (s *shadowVote) newRecord() *observe.Record {
	p := &s.plain
	return &observe.Record{
		Start: time.Now(), Method: p.Method, Path: p.Path, Route: p.Route, Status: p.Status,
		Tenant: p.Tenant, Caller: p.Caller, Upstream: p.Upstream, Model: p.Model,
	}
}

func (s *shadowVote) run(ctx context.Context) {
	record := s.newRecord()
	ctx, span := s.engine.tracer.StartVote(ctx, s.spec.original.Header)
	defer span.End(record)
	s.finish(record, s.vote(ctx, record))
}

func (s *shadowVote) vote(ctx context.Context, record *observe.Record) (err error) {
	guard := panicGuard{logger: s.engine.logger, voteID: s.spec.id}
	defer guard.recoverTo(&err)
	if s.loaded {
		err = s.memory.Grow(len(s.body))
	} else {
		s.body, err = s.request.text(s.spec.original.Header, s.memory)
	}
	if err != nil {
		return err
	}
	if err := s.spec.read(s.body); err != nil {
		return err
	}
	record.Model = s.spec.request.Model
	if s.spec.targets[0].Name != record.Model {
		return errors.New("the plain call is the first sample, so models must start with the request's own")
	}
	first, err := s.firstSample()
	if err != nil {
		return err
	}
	v := newVoteRun(s.engine, s.spec, s.memory, record)
	v.sampler.samples[0].call, v.sampler.given = first, 1
	// The plain call has cached the prompt, unless that had to be asked for.
	first.target.cached.Store(!s.spec.request.Effects(dialect.Variation{Cache: true}).CacheControl)
	if err := v.reserve(ctx); err != nil {
		v.settle(ctx)
		return err
	}
	_, err = v.run(ctx)
	record.Priced = record.Priced && s.plain.Priced
	return err
}

// firstSample reads the plain call as if the vote had made it.
func (s *shadowVote) firstSample() (*call, error) {
	body, err := s.response.text(s.header, s.memory)
	if err != nil {
		return nil, err
	}
	reader := s.spec.request.NewReader(s.memory.Grow)
	_, _ = reader.WriteString(body) // the reply has the error too
	reply := reader.Finish()
	if reply.Err != nil {
		return nil, reply.Err
	}
	return &call{
		target: s.spec.targets[0], job: upstream.Job{Request: s.spec.request}, took: s.plain.Duration,
		Result: &upstream.Result{Attempt: upstream.Attempt{Status: s.plain.Status, Header: s.header, Reply: reply, Sent: true}},
		charge: charge{s.plain.InputTokens + s.plain.OutputTokens, s.plain.Cost, !s.plain.Priced},
	}, nil
}

// finish records the vote. An error means that it was not held to its end.
func (s *shadowVote) finish(record *observe.Record, err error) {
	if err != nil {
		record.Vote.ID, record.Vote.Outcome, record.Cause = s.spec.id, "dropped", apierror.WithoutQuotes(err)
	}
	record.Vote.Shadow, record.Duration = true, time.Since(record.Start)
	s.memory.Release()
	s.engine.observer.RecordShadow(record)
}
