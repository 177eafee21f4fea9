package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/engine"
	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/proxy"
)

// A sampler draws each sample as a vote of one, so that the proxy's retries,
// rate limits and budgets apply to it.
type sampler struct {
	client
	options string
	log     io.Writer
	dropped sync.Once
}

func (s *sampler) draw(ctx context.Context, c eval.Call) (eval.Sample, error) {
	value := "1; usage=winner"
	if !c.Baseline {
		value += "; " + s.options
	}
	offset := c.Index
	if c.Warm { // these follow the vote's first sample
		value, offset = value+"; temperature="+engine.DefaultTemperature, offset+1
	}
	r, err := s.vote(ctx, c.Request.Vary(dialect.Variation{SeedOffset: offset}), value)
	if err != nil {
		return eval.Sample{}, s.markRecurring(err)
	}
	if r.verdict.Outcome == proxy.Skipped {
		return eval.Sample{}, fmt.Errorf("%w: the budget is spent", eval.ErrEveryCall)
	}
	if slices.Contains(r.verdict.Adjusted, "temperature=dropped") {
		s.dropped.Do(func() {
			fmt.Fprintf(s.log, "\r%s takes no temperature, so none is sent.\n", gjson.Get(c.Request.Body, "model").Str)
		})
	}
	return sampleOf(r), nil
}

func sampleOf(r reply) eval.Sample {
	tokens := r.usage.Tokens()
	sample := eval.Sample{Text: r.Text, Reasoning: r.Reasoning, InputTokens: int(tokens.Input), OutputTokens: int(tokens.Output), Cost: r.verdict.Cost}
	for _, call := range r.Calls {
		sample.Calls = append(sample.Calls, eval.ToolCall(call))
	}
	sample.Ending = map[dialect.Ending]eval.Ending{dialect.CutOff: eval.CutOff, dialect.Refused: eval.Refused}[r.Ending]
	return sample
}

// markRecurring marks an error that will recur, for every question or for this one.
func (s *sampler) markRecurring(err error) error {
	e, ok := errors.AsType[*callError](err)
	if !ok {
		return err
	}
	switch {
	case e.status == http.StatusUnauthorized:
		return fmt.Errorf("%w (check %s): %w", eval.ErrEveryCall, s.provider.keyVariable(), err)
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w (check --model, --upstream and --api): %w", eval.ErrEveryCall, err)
	case e.status == http.StatusPaymentRequired, e.Code == "budget_exceeded", e.Code == "unpriced_model", e.OutOfQuota():
		return fmt.Errorf("%w: %w", eval.ErrEveryCall, err)
	case e.status == http.StatusBadRequest, e.status == http.StatusForbidden, e.status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", eval.ErrQuestion, err)
	}
	return err
}
