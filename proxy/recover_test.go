package proxy_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// A trappedModel is a transport whose replies panic when read, if they say "trap".
type trappedModel struct{ *model }

func (m trappedModel) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, req)
	resp := w.Result()
	if strings.Contains(w.Body.String(), "trap") {
		resp.Body = io.NopCloser(m)
	}
	return resp, nil
}

func (trappedModel) Read([]byte) (int, error) { panic("a private prompt") }

func TestAPanicFailsOnlyItsSample(t *testing.T) {
	var log bytes.Buffer
	trap := sim.Reply{Text: "trap"}
	r := start(t, bySeed(trap, trap, sim.Answer("4")), "[[upstream]]\nurl = '$MODEL'\nmax_concurrent = 1", jsonLogger(&log))
	r.Client = newClient(r.URL, &http.Client{Transport: r.Transport(trappedModel{r.Model})})
	chatAPI.ask(r, "3").is(t, "200 plurality 4 [1]/3 failed=2")
	same(t, "code", chatAPI.ask(r, "2").is(t, "500 no-answer []/2 failed=2").code(), "internal_error")
	r.Stop()
	same(t, "stacks logged", strings.Count(log.String(), "panic in a vote"), 2)
	same(t, "the panic's text is logged", strings.Contains(log.String(), "private"), false)
}

// judgeTrap panics as the span of a call to the judge's model starts.
type judgeTrap struct{ *tracetest.SpanRecorder }

func (judgeTrap) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if span.Name() == "chat wise" {
		panic("trap")
	}
}

func TestAPanicAfterTheSamplesFailsOnlyItsVote(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		tracing := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(judgeTrap{tracetest.NewSpanRecorder()}))
		r := start(t, bySeed(tagged("5", "4")...), "judge.model = 'wise'", proxy.WithTracerProvider(tracing))
		same(t, "code", a.ask(r, "2; judge=pick").code(), "internal_error")
		a.ask(r, "2").is(t, "200 tie 5 [1 1]/2")
	})
}

// firstSampleTrap panics a minute after the span of the first sample starts.
type firstSampleTrap struct{ *tracetest.SpanRecorder }

func (firstSampleTrap) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if slices.Contains(span.Attributes(), attribute.Int("scproxy.sample.index", 0)) {
		time.Sleep(time.Minute) // on synctest's clock
		panic("trap")
	}
}

func TestAVoteThatPanicsEndsItsCallsAndPaysForThem(t *testing.T) {
	eachAPIInBubble(t, func(t *testing.T, a api) {
		tracing := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(firstSampleTrap{tracetest.NewSpanRecorder()}))
		script := bySeed(sim.Answer("4"), sim.Answer("4"), delayed(time.Hour, sim.Answer("4")))
		r := startInBubble(t, script, "vote.keepalive = '1h'\n"+monthly("tokens = 9999"), proxy.WithTracerProvider(tracing))
		same(t, "code", a.ask(r, "3; detail").code(), "internal_error")
		same(t, "tokens were charged", r.Spent("key", "tokens") > 0, true)
	})
}
