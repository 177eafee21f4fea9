package observe

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Tracer makes a span for each vote and each sample. A nil *Tracer is valid,
// and does and allocates nothing.
type Tracer struct{ tracer trace.Tracer }

// NewTracer returns a Tracer that uses p, or nil if p is nil.
func NewTracer(p trace.TracerProvider) *Tracer {
	if p == nil {
		return nil
	}
	return &Tracer{p.Tracer("github.com/scproxy/scproxy")}
}

// VoteSpan is a vote under way. The zero value does nothing.
type VoteSpan struct{ span trace.Span }

// StartVote begins a vote's span. Its parent is the span in ctx, or else the
// one that the traceparent in h names.
func (t *Tracer) StartVote(ctx context.Context, h http.Header) (context.Context, VoteSpan) {
	if t == nil {
		return ctx, VoteSpan{}
	}
	kind := trace.SpanKindInternal
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(h))
		kind = trace.SpanKindServer
	}
	ctx, span := t.tracer.Start(ctx, "vote", trace.WithSpanKind(kind))
	return ctx, VoteSpan{span}
}

// End finishes the span with what r says. It does not keep r.
func (s VoteSpan) End(r *Record) {
	if s.span == nil {
		return
	}
	defer s.span.End()
	if !s.span.IsRecording() {
		return
	}
	// Token counts are left to the samples, or a sum over spans would be double.
	setText(s.span, "gen_ai.request.model", r.Model)
	setText(s.span, "scproxy.route", r.Route)
	setText(s.span, "scproxy.tenant", r.Tenant)
	s.span.SetAttributes(attribute.Int("http.response.status_code", r.Status))
	s.setVote(r)
	setCost(s.span, "scproxy.vote.cost", r.Cost, r.Priced)
	switch {
	case r.Code != "":
		setError(s.span, r.Code)
	case r.Status >= http.StatusInternalServerError:
		setError(s.span, strconv.Itoa(r.Status))
	}
}

func (s VoteSpan) setVote(r *Record) {
	v := &r.Vote
	setText(s.span, "scproxy.vote.id", v.ID)
	setText(s.span, "scproxy.vote.mode", v.Mode)
	setText(s.span, "scproxy.vote.outcome", v.Outcome)
	setText(s.span, "scproxy.vote.stopped", v.Stopped)
	setCount(s.span, "scproxy.vote.disputed", int64(v.Disputed))
	if r.counted() {
		s.span.SetAttributes(attribute.Float64("scproxy.vote.agreement", v.Agreement))
	}
	if r.decided() {
		s.span.SetAttributes(
			attribute.Bool("scproxy.vote.tie", v.Tie),
			attribute.Bool("scproxy.vote.overruled", v.Overruled),
			attribute.IntSlice("scproxy.vote.votes", v.Votes),
		)
	}
	if r.voted() {
		s.span.SetAttributes(
			attribute.Bool("scproxy.vote.shadow", v.Shadow),
			attribute.Int("scproxy.vote.asked", v.Asked),
			attribute.Int("scproxy.vote.used", v.Used),
			attribute.Int("scproxy.vote.failed", v.Failed),
			attribute.Int("scproxy.vote.cancelled", v.Cancelled),
		)
	}
}

// SampleSpan is a sample under way. The zero value does nothing.
type SampleSpan struct{ span trace.Span }

// Sample is how one call of a vote ended.
type Sample struct {
	End time.Time

	Status, Retries           int // Status is 0 when no response came
	InputTokens, OutputTokens int64

	Cost   int64 // in nanodollars
	Priced bool

	// Result is "voted", "error", "refusal", "cut-off", "no-answer",
	// "cancelled" or "timeout".
	Result string
}

// StartSample begins a sample's span under the one in ctx, and names it in the
// traceparent of out, which must be that sample's own headers.
func (t *Tracer) StartSample(ctx context.Context, index int, vendor, model string, out http.Header) (context.Context, SampleSpan) {
	if t == nil {
		return ctx, SampleSpan{}
	}
	model = truncatedCopy(model)
	ctx, span := t.tracer.Start(ctx, strings.TrimSpace("chat "+model), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", vendor), // the API spoken, whoever serves it
		attribute.String("gen_ai.request.model", model),
		attribute.Int("scproxy.sample.index", index),
	))
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(out))
	return ctx, SampleSpan{span}
}

// End finishes the span.
func (s SampleSpan) End(sample Sample) {
	if s.span == nil {
		return
	}
	defer s.span.End(trace.WithTimestamp(sample.End))
	setText(s.span, "scproxy.sample.result", sample.Result)
	setCost(s.span, "scproxy.sample.cost", sample.Cost, sample.Priced)
	setCount(s.span, "http.response.status_code", int64(sample.Status))
	setCount(s.span, "http.request.resend_count", int64(sample.Retries))
	setCount(s.span, "gen_ai.usage.input_tokens", sample.InputTokens)
	setCount(s.span, "gen_ai.usage.output_tokens", sample.OutputTokens)
	switch {
	case sample.Result == "error" && sample.Status >= http.StatusBadRequest:
		setError(s.span, strconv.Itoa(sample.Status))
	case sample.Result == "error", sample.Result == "timeout":
		setError(s.span, sample.Result)
	}
}

func setText(span trace.Span, key, value string) {
	if value != "" {
		span.SetAttributes(attribute.String(key, truncatedCopy(value)))
	}
}

func setCost(span trace.Span, key string, nanodollars int64, priced bool) {
	if priced {
		span.SetAttributes(attribute.Float64(key, dollars(nanodollars)))
	}
}

func setCount(span trace.Span, key string, value int64) {
	if value > 0 {
		span.SetAttributes(attribute.Int64(key, value))
	}
}

// setError gives only the kind of error, since an upstream's message may quote the
// prompt or the key.
func setError(span trace.Span, kind string) {
	setText(span, "error.type", kind)
	span.SetStatus(codes.Error, "")
}
