package proxy

import (
	"context"
	"errors"
	"net/http"

	"github.com/openai/openai-go/v3/option"

	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/panics"
	"github.com/scproxy/scproxy/internal/upstream"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// madeBy marks the context of a call that a Proxy has made. A second layer of
// that Proxy must not vote on each sample, charge for it again, or wait for the
// place under a rate limit that the first layer holds.
type madeBy struct{ proxy *Proxy }

// through is the origin of a middleware's requests. It gives next each call as
// a copy, since samples share their headers and some transports change a request.
// The copy's [madeBy] value is the upstream whose limits the call has passed.
func (p *Proxy) through(next roundTripFunc) exchange.Origin {
	return exchange.Origin{Next: func(to upstream.Destination) http.RoundTripper {
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			return next(own(context.WithValue(req.Context(), madeBy{p}, to), req))
		})
	}}
}

// RoundTrip serves a request as the server would, but in this process: it goes
// to the configured upstreams, whatever host its URL names. The caller is
// trusted, and needs no tenant's key.
func (p *Proxy) RoundTrip(req *http.Request) (*http.Response, error) {
	req = own(req.Context(), req)
	if to, marked := req.Context().Value(madeBy{p}).(upstream.Destination); marked {
		req.Header.Del(Header) // code between the layers may have set it
		return p.service.Forward(req, to)
	}
	return p.service.Handle(req, exchange.Origin{})
}

// Transport returns a RoundTripper that votes, making its calls with next, or
// with [http.DefaultTransport] if that is nil. Requests keep their own URL and
// credentials; of the configured upstreams, only the limits and native_n apply.
func (p *Proxy) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return roundTripFunc(func(req *http.Request) (*http.Response, error) { return p.intercept(req, next.RoundTrip) })
}

// Option returns an openai-go option that votes, for a client or for one call.
// The value, such as "5; mode=cheap", is sent as [Header]; as with any option,
// the last one given wins. If it is empty, no header is set.
func (p *Proxy) Option(value string) option.RequestOption {
	middleware := option.WithMiddleware(p.intercept)
	if value == "" {
		return middleware
	}
	return both(option.WithHeader(Header, value), middleware)
}

func (p *Proxy) intercept(req *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	if _, marked := req.Context().Value(madeBy{p}).(upstream.Destination); marked {
		return next(req)
	}
	return p.service.Handle(own(req.Context(), req), p.through(func(req *http.Request) (resp *http.Response, err error) {
		// A sample has a goroutine of its own, where a panic would end the program.
		defer func() {
			if cause := recover(); cause != nil {
				resp, err = nil, p.panicked(cause)
			}
		}()
		if resp, err = next(req); err != nil {
			return nil, err
		}
		if resp.Header == nil {
			resp.Header = http.Header{}
		}
		if resp.Body == nil {
			resp.Body = http.NoBody
		}
		return resp, nil
	}))
}

var errPanicked = errors.New("the code behind the middleware panicked")

// panicked logs a panic of the wrapped code, as net/http's server would.
func (p *Proxy) panicked(cause any) error {
	if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
		panics.Log(p.options.Logger, errPanicked.Error(), cause)
	}
	return errPanicked
}

// own returns a copy of a request that can be changed.
func own(ctx context.Context, req *http.Request) *http.Request {
	req = req.Clone(ctx)
	if req.Header == nil {
		req.Header = http.Header{}
	}
	return req
}

// An sdkOption is an openai-go option, whose C the SDK does not export.
type sdkOption[C any] interface{ Apply(C) error }

type optionPair[C any] [2]sdkOption[C]

func both[C any](first, second sdkOption[C]) optionPair[C] { return optionPair[C]{first, second} }

func (o optionPair[C]) Apply(config C) error {
	return errors.Join(o[0].Apply(config), o[1].Apply(config))
}
