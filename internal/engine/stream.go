package engine

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/exchange"
	"github.com/scproxy/scproxy/internal/observe"
)

// deliverStream holds a streamed vote. The response begins before the vote ends
// if a probe goes live, or if a load balancer or an SDK might otherwise give up.
func deliverStream(ctx context.Context, x *exchange.Exchange, v *voteRun) (*http.Response, error) {
	s := &earlyStream{
		exchange: x, request: v.request, ticker: time.NewTicker(x.Settings.Vote.KeepAlive.Duration),
		live: make(chan response, 1), done: make(chan struct{}),
	}
	ctx, s.cancel = context.WithCancel(ctx)
	if v.plan.Probe && v.request.HasTools() && !v.plan.Guarded() {
		v.live = &liveProbe{caller: ctx, begin: func(c *call, resp *http.Response, body io.Reader) { s.live <- v.liveResponse(c, resp, body) }}
	}
	go func() {
		defer close(s.done)
		s.final, s.err = v.run(ctx)
		if v.live.began() {
			v.live.out.CloseWithError(v.sampler.samples[0].call.Err)
		} else if s.err != nil && ctx.Err() == nil {
			s.final, s.err = v.errorResponse(s.err, ""), nil
		}
	}()

	r, ready := s.wait()
	switch {
	case !ready:
		r = v.pendingResponse()
		s.next = strings.NewReader(v.request.Dialect.KeepAlive())
	case s.isLive:
		s.next, s.last = r.body, true
	default:
		s.ticker.Stop()
		s.cancel()
		if s.err != nil {
			return nil, s.err
		}
		return r.send(x), nil
	}
	return x.Response(r.status, r.header, -1, s), nil
}

// An earlyStream is the body of a response that began before its vote ended: a
// keep-alive at each tick, and then a sample's events or an error.
type earlyStream struct {
	exchange *exchange.Exchange
	request  *dialect.Request
	ticker   *time.Ticker
	cancel   context.CancelFunc

	live  chan response // has the response of a probe that went live
	done  chan struct{} // closed once final and err are set
	final response
	err   error // set only if the client has gone

	isLive   bool
	next     io.Reader
	last     bool // nothing follows next
	finished sync.Once
}

// wait returns the response, or false at the next tick.
func (s *earlyStream) wait() (r response, ready bool) {
	select {
	case r = <-s.live:
	case <-s.done:
		if len(s.live) == 0 {
			return s.final, true
		}
		r = <-s.live
	case <-s.ticker.C:
		return response{}, false
	}
	s.isLive = true
	return r, true
}

func (s *earlyStream) Read(p []byte) (int, error) {
	for {
		n, err := s.next.Read(p)
		if s.last {
			return n, err
		} else if n > 0 || len(p) == 0 {
			return n, nil
		}
		r, ready := s.wait()
		switch {
		case !ready:
			s.next = strings.NewReader(s.request.Dialect.KeepAlive())
		case s.isLive:
			s.next, s.last = r.body, true
		case s.err != nil:
			return 0, s.err
		default:
			s.finish()
			s.next, s.last = s.ending(r), true
		}
	}
}

func (s *earlyStream) ending(r response) io.Reader {
	if r.streamed {
		return r.body
	}
	body, _ := io.ReadAll(r.body) // it is in memory
	return strings.NewReader(s.request.ErrorEvent(r.status, string(body), r.verdictJSON))
}

// finish records the status that the response would have had.
func (s *earlyStream) finish() {
	s.finished.Do(func() { s.exchange.Finish(cmp.Or(s.final.status, observe.StatusClientLeft)) })
}

func (s *earlyStream) Close() error {
	s.ticker.Stop()
	s.cancel()
	<-s.done
	s.finish()
	s.exchange.Memory.Release()
	return nil
}
