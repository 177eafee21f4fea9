package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	openai "github.com/openai/openai-go/v3/responses"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
	"github.com/scproxy/scproxy/test/bench/profile"
)

// inMemory calls a handler with no socket in between.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, req)
	return w.Result(), nil
}

func measureAllocations(ctx context.Context, b *bench) error {
	const server = "http://model.invalid" // never dialled
	p, err := proxy.New(localConfig(server))
	if err != nil {
		return err
	}
	defer p.Close()
	plain, vote := call{}, call{Samples: 5}
	model, question := inMemory{plain.canned()}, plain.question()
	body := plain.body()

	direct := func(c call, through http.RoundTripper) func() error {
		return func() error { return c.send(through, c.request(ctx, server, body)) }
	}
	sdk := func(c call, options ...option.RequestOption) func() error {
		service := openai.NewResponseService(append(options,
			option.WithBaseURL(server+"/v1/"), option.WithHTTPClient(&http.Client{Transport: model}))...)
		params := openai.ResponseNewParams{Model: sim.ModelName}
		params.Input.OfString = param.NewOpt(question)
		return func() error {
			var resp *http.Response
			if _, err := service.New(ctx, params, option.WithResponseInto(&resp)); err != nil {
				return err
			}
			return c.check(resp.StatusCode, resp.Header)
		}
	}
	transport, handler := p.Transport(model), inMemory{p.Handler(model)}
	heading("Middleware, in memory", "Time and allocations for one Responses call at a time, with the upstream in memory. They include the client's and the upstream's.",
		"Form", "Without it", "Unvoted", "Vote of 5")
	for _, form := range []struct {
		name  string
		calls []func() error
	}{
		{"`Transport`", []func() error{direct(plain, model), direct(plain, transport), direct(vote, transport)}},
		{"`Handler`", []func() error{direct(plain, model), direct(plain, handler), direct(vote, handler)}},
		{"`Option`, in openai-go", []func() error{sdk(plain), sdk(plain, p.Option("")), sdk(vote, p.Option("5"))}},
	} {
		cells := []string{form.name}
		for i, call := range form.calls {
			cost, err := repeat(ctx, b, form.name+", "+[]string{"without it", "unvoted", "vote of 5"}[i], call)
			if err != nil {
				return fmt.Errorf("%s: %w", form.name, err)
			}
			cells = append(cells, cost)
		}
		row(cells...)
	}
	return nil
}

// repeat returns a call's mean time and allocations.
func repeat(ctx context.Context, b *bench, name string, call func() error) (string, error) {
	if !b.rows.MatchString(name) {
		return missing, nil
	}
	if err := call(); err != nil { // the first call builds tables
		return "", err
	}
	defer profile.Start(b.profilePrefix(name))()
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	n, began := 0, time.Now()
	for ; n == 0 || time.Since(began) < b.perRow/3; n++ {
		if err := call(); err != nil {
			return "", err
		}
	}
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	return fmt.Sprintf("%s, %d allocations", brief(took/time.Duration(n)), (after.Mallocs-before.Mallocs)/uint64(n)), ctx.Err()
}
