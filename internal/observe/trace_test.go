package observe_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/scproxy/scproxy/internal/observe"
)

const callersTrace, callersSpan = "0123456789abcdef0123456789abcdef", "00000000000000aa"

func tracedRequest() http.Header {
	return http.Header{"Traceparent": {"00-" + callersTrace + "-" + callersSpan + "-01"}}
}

func recordingTracer() (*observe.Tracer, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	return observe.NewTracer(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))), spans
}

func attributes(span sdktrace.ReadOnlySpan) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes() {
		all[string(a.Key)] = fmt.Sprint(a.Value.AsInterface())
	}
	return all
}

func TestSpansLinkTheCallerToTheUpstream(t *testing.T) {
	tracer, spans := recordingTracer()
	out := tracedRequest()
	ctx, voteSpan := tracer.StartVote(t.Context(), tracedRequest())
	_, sampleSpan := tracer.StartSample(ctx, 2, "anthropic", "small", out)
	sampleSpan.End(observe.Sample{Status: 200, Retries: 1, InputTokens: 20, OutputTokens: 8, Result: "voted", Cost: 25e7, Priced: true})
	r := votedCall()
	r.Cost, r.Priced, r.Vote.Disputed = 15e8, true, 2
	voteSpan.End(r)

	sample, vote := spans.Ended()[0], spans.Ended()[1]
	if vote.Parent().SpanID().String() != callersSpan || sample.Parent().SpanID() != vote.SpanContext().SpanID() {
		t.Error("the spans do not descend from the caller's")
	}
	if got, want := out.Get("Traceparent"), "00-"+callersTrace+"-"+sample.SpanContext().SpanID().String()+"-01"; got != want {
		t.Errorf("the upstream got %s, want %s", got, want)
	}
	for span, want := range map[sdktrace.ReadOnlySpan]map[string]string{
		vote: {"scproxy.vote.outcome": "majority", "scproxy.vote.agreement": "0.75", "scproxy.vote.votes": "[3 1]", "scproxy.tenant": "search", "scproxy.vote.cost": "1.5"},
		sample: {
			"gen_ai.provider.name": "anthropic", "scproxy.sample.cost": "0.25",
			"gen_ai.request.model": "small", "gen_ai.usage.input_tokens": "20", "gen_ai.usage.output_tokens": "8", "scproxy.sample.index": "2",
		},
	} {
		got := attributes(span)
		for key, value := range want {
			if got[key] != value {
				t.Errorf("%s: %s = %q, want %q", span.Name(), key, got[key], value)
			}
		}
		for key := range got {
			if !strings.Contains(manual(), "`"+strings.TrimPrefix(key, "scproxy.vote.")+"`") {
				t.Errorf("the manual lacks the attribute %s", key)
			}
		}
	}
}

func TestASpanInTheContextBeatsTheHeader(t *testing.T) {
	tracer, spans := recordingTracer()
	ctx, outer := tracer.StartVote(t.Context(), nil)
	_, inner := tracer.StartVote(ctx, tracedRequest())
	inner.End(plainCall())
	outer.End(plainCall())
	if ended := spans.Ended(); ended[0].Parent().SpanID() != ended[1].SpanContext().SpanID() {
		t.Error("the span in the context is not the parent")
	}
}

func TestOnlyFailedSamplesAreErrors(t *testing.T) {
	for sample, want := range map[observe.Sample]string{
		{Result: "error", Status: 429}:   "429",
		{Result: "error", Status: 200}:   "error",
		{Result: "timeout"}:              "timeout",
		{Result: "cancelled"}:            "",
		{Result: "refusal", Status: 200}: "",
	} {
		tracer, spans := recordingTracer()
		_, span := tracer.StartSample(t.Context(), 0, "openai", "small", http.Header{})
		span.End(sample)
		ended := spans.Ended()[0]
		if got := attributes(ended)["error.type"]; got != want || (ended.Status().Code == codes.Error) != (want != "") {
			t.Errorf("%+v: error.type %q and status %v, want %q", sample, got, ended.Status(), want)
		}
	}
}

func TestAFailedVoteGivesItsCodeButNotItsCause(t *testing.T) {
	tracer, spans := recordingTracer()
	_, span := tracer.StartVote(t.Context(), nil)
	span.End(&observe.Record{Status: 502, Code: "upstream_unreachable", Cause: errors.New("secret")})
	ended := spans.Ended()[0]
	if all := fmt.Sprint(attributes(ended), ended.Status(), ended.Events()); strings.Contains(all, "secret") || !strings.Contains(all, "error.type:upstream_unreachable") {
		t.Errorf("got %s", all)
	}
}

func TestANilTracerCostsNothing(t *testing.T) {
	tracer, r, out := observe.NewTracer(nil), votedCall(), http.Header{}
	allocations := testing.AllocsPerRun(10_000, func() {
		ctx, vote := tracer.StartVote(t.Context(), out)
		_, sample := tracer.StartSample(ctx, 0, "openai", "small", out)
		sample.End(observe.Sample{})
		vote.End(r)
	})
	if allocations > 0 || len(out) > 0 {
		t.Errorf("%v allocations, headers %v", allocations, out)
	}
}
